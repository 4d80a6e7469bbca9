"""A sweep's runs, reduced to a mean and a 95% band for each method and WALR."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

from ..evaluation.accuracy import half_width

MEASURES = {"mauroc": "mAUROC", "map50": "mAP@50", "mla": "mLA", "f1": "F1", "harmonic": "H"}


class Band(NamedTuple):
    """`half_width` is that of Student's 95% interval for the mean, and None for a single run."""

    mean: float
    half_width: float | None
    runs: int


def sweep_bands(runs: Iterable[Mapping[str, Any]]) -> dict[tuple[str, float], dict[str, Band]]:
    """By (method, WALR), in sorted order, the band of each measure that has values."""
    groups = defaultdict(list)
    for run in runs:
        groups[run["method"], run["walr"]].append(run)
    return {
        point: {
            key: Band(fmean(values), half_width(values) if len(values) > 1 else None, len(values))
            for key in MEASURES
            if (values := [run[key] for run in groups[point] if run.get(key) is not None])
        }
        for point in sorted(groups)
    }
