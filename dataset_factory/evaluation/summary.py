"""Runs over several seeds: their means and intervals."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..schemas.errors import check_range, check_seed
from .accuracy import half_width

MOST_SEEDS = 1000

Figures = Mapping[str, float]


def seed_range(seeds: int, first: int) -> range:
    check_range(seeds, 1, MOST_SEEDS, "The number of seeds")
    check_seed(first)
    return range(first, first + seeds)


def means(runs: Sequence[Figures]) -> dict[str, float]:
    return {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}


def intervals(runs: Sequence[Figures]) -> dict[str, float]:
    """The half width of each figure's 95% interval. One run has none."""
    return {key: half_width([run[key] for run in runs]) for key in runs[0] if len(runs) > 1}


def with_interval(mean: Figures, half_widths: Figures, key: str, sign: str = "") -> str:
    """One figure as text, such as "61.5 ±1.2"."""
    return f"{mean[key]:{sign}.1f}" + (f" ±{half_widths[key]:.1f}" if key in half_widths else "")


def interval_legend(seeds: int) -> str:
    if seeds == 1:
        return "Percent, one seed."
    return f"Percent: mean and 95% interval over {seeds} seeds."
