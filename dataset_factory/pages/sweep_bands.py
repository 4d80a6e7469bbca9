"""A sweep's runs, reduced to a mean and a 95% band for each kind of noise, method and WALR."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

from ..evaluation.accuracy import half_width
from ..schemas.metrics import GZSL_FIGURES, QUALITY

MEASURES = QUALITY | {"harmonic": GZSL_FIGURES["harmonic"]}


class Band(NamedTuple):
    """`half_width` is that of Student's 95% interval for the mean, and None for a single run."""

    mean: float
    half_width: float | None
    runs: int


def sweep_bands(runs: Iterable[Mapping[str, Any]]) -> dict[tuple[str, str, float], dict[str, Band]]:
    """By (kind, method, WALR), in the order of the runs, the bands of the measures with values."""
    groups = defaultdict(list)
    for run in runs:
        groups[run.get("kind", "uniform"), run["method"], run["walr"]].append(run)
    return {
        point: {
            key: Band(fmean(values), half_width(values) if len(values) > 1 else None, len(values))
            for key in MEASURES
            if (values := [run[key] for run in groups[point] if run.get(key) is not None])
        }
        for point in groups
    }
