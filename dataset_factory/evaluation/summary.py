"""Figures in percent from runs with several seeds: their means and intervals."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..schemas.errors import check_range, check_seed
from .accuracy import half_width
from .resampling import T, variance, wilson, without_each_group

MOST_SEEDS = 1000

Figures = Mapping[str, float]
#: Each figure, measured without each group of test images.
Replicates = dict[str, list[float]]


def seed_range(seeds: int, first: int) -> range:
    check_range(seeds, 1, MOST_SEEDS, "The number of seeds")
    check_seed(first)
    return range(first, first + seeds)


def replicates_of(measure: Callable[[np.ndarray], Figures], classes: np.ndarray) -> Replicates:
    """`measure` takes a mask of the test images, whose `classes` are (N,).

    A class with one image keeps it, since each class counts alike.
    """
    alone = np.bincount(classes)[classes] == 1
    found = [measure(kept | alone) for kept in without_each_group(classes)]
    return {key: [figures[key] for figures in found] for key in found[0]}


def mean_replicates(runs: Sequence[Replicates]) -> Replicates:
    return {key: np.mean([run[key] for run in runs], axis=0).tolist() for key in runs[0]}


def means(runs: Sequence[Figures]) -> dict[str, float]:
    return {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}


def intervals(
    runs: Sequence[Figures], replicates: Replicates, images: int | None = None
) -> dict[str, float]:
    """The half width of each figure's 95% interval, over the seeds and the test images.

    Resampling shows no spread where all of the `images` are right, or all wrong. So no interval is
    narrower than the one for such a count.
    """
    least = 0.0 if images is None else 100 * float(wilson(0.0, images)[1])
    found = {}
    for key in runs[0]:
        by_seeds = half_width([run[key] for run in runs]) if len(runs) > 1 else 0
        by_images = T * np.sqrt(variance(np.array(replicates[key])))
        found[key] = max(float(np.hypot(by_seeds, by_images)), least)
    return found


def with_interval(mean: Figures, half_widths: Figures, key: str, sign: str = "") -> str:
    """One figure as text, such as "61.5 ± 1.2". With a `sign` it is a difference."""
    if sign:
        return f"{mean[key]:{sign}.1f} ± {half_widths[key]:.1f}"
    return interval_text(mean[key], half_widths[key])


def interval_text(value: float, half: float, digits: int = 1, most: float = 100) -> str:
    """Such as "61.5 ± 1.2", or where that would pass 0 or `most`, "99.5 (98.3 to 100.0)"."""
    if half <= value <= most - half:
        return f"{value:.{digits}f} ± {half:.{digits}f}"
    return bounded_text(value, (max(value - half, 0), min(value + half, most)), digits)


def bounded_text(value: float, interval: Sequence[float] | None, digits: int = 3) -> str:
    """Such as "0.912 (0.884 to 0.935)"."""
    ends = f" ({interval[0]:.{digits}f} to {interval[1]:.{digits}f})" if interval else ""
    return f"{value:.{digits}f}{ends}"


def interval_legend(seeds: int) -> str:
    over = "the test images, with one seed" if seeds == 1 else f"{seeds} seeds and the test images"
    return f"Percent: mean and 95% interval over {over}."
