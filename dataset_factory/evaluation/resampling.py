"""How much a figure owes to the choice of test photos.

The photos are dealt into groups, and the figure is measured again without each group in turn: the
delete-a-group jackknife (Kott, 2001).
"""

import numpy as np
from scipy.special import stdtrit

GROUPS = 12
#: Student's factor for a 95% interval from so many groups.
T = float(stdtrit(GROUPS - 1, 0.975))


def without_each_group(classes: np.ndarray, photos: np.ndarray | None = None) -> np.ndarray:
    """(GROUPS, N) masks of the rows that stay. Each of the `classes` (N,) is spread evenly.

    Objects with the same of `photos` (N,) stay or go together, if there are several photos.
    """
    if photos is not None:
        _, first, number = np.unique(photos, return_index=True, return_inverse=True)
        if len(first) > 1:
            return without_each_group(classes[first])[:, number]
    order = np.lexsort((np.random.default_rng(0).random(len(classes)), classes))
    return np.argsort(order) % GROUPS != np.arange(GROUPS)[:, None]


def variance(replicates: np.ndarray) -> np.ndarray:
    """Of figures (...), from their values (GROUPS, ...) without each group. NaN is passed over."""
    values = np.ma.masked_invalid(replicates)
    return np.ma.filled((GROUPS - 1) * values.var(axis=0), 0.25)


def wilson(share: np.ndarray | float, count: np.ndarray | float, z: float = 1.96) -> np.ndarray:
    """(2, ...) Wilson's 95% interval for a `share` of `count` things."""
    pull = z**2 / np.maximum(count, 1e-9)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (np.array([share + pull / 2 - half, share + pull / 2 + half]) / (1 + pull)).clip(0, 1)


def share_interval(
    share: np.ndarray | float, replicates: np.ndarray, count: np.ndarray | float
) -> np.ndarray:
    """(2, ...) A 95% interval for a figure from 0 to 1 that rests on `count` photos.

    It is Wilson's, for the size of a plain sample that varies as much. One photo's worth of
    variance is added, so that a perfect score on few photos still has a wide interval.
    """
    count = np.maximum(count, 1e-3)
    middle = (share * count + 0.5) / (count + 1)
    return wilson(share, middle * (1 - middle) / (variance(replicates) + 0.5 / count**2), T)
