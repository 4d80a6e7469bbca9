"""The probability that each label is wrong, given scores that were made without it.

Labels are (N, A): 1, 0, or -1 for unknown, which is never judged.
"""

from typing import NamedTuple

import numpy as np

from .confusions import exposure
from .one_of import Groups, outside, possible_values

#: A split's rates are drawn to those of all labels as if by this many labels of each kind.
PRIOR_LABELS = 10
#: No true negative is likelier than this to be labelled 1.
MOST_STRAY = 0.45
_STEPS = 300


class _Rates(NamedTuple):
    """The shares of true positives labelled 0 and of true negatives labelled 1, and the share of
    the latter that come from look-alikes."""

    lost: float
    stray: float
    similar: float


class Noise(NamedTuple):
    """The errors among a split's `labels` known labels.

    `rate` is the WALR that explains them: the share of true positives that were labelled as
    something else. `missing` and `spurious` are the expected numbers of wrong 0s and wrong 1s.
    """

    rate: float
    missing: float
    spurious: float
    labels: int


def wrong_labels(
    scores: np.ndarray,
    given: np.ndarray,
    groups: np.ndarray,
    one_of: Groups = (),
    confusions: np.ndarray | None = None,
) -> tuple[np.ndarray, dict[str, Noise]]:
    """The probability (N, A) that each label is wrong, and the noise of each group of rows.

    Args:
        scores: (N, A), out-of-fold probabilities that the attributes are truly there.
        given: (N, A), the labels.
        groups: (N,), such as splits. Each has its own rates of error.
        one_of: Lists of columns of which an image has exactly one. There an error is a swap.
        confusions: (A, A), the `confusion_matrix`. With it, a wrong label is likelier where the
            photo shows something similar, as far as the labels bear that out.

    Example:
        >>> wrong, noise = wrong_labels(scores, labels.attributes, labels.split)
    """
    known, free = given >= 0, outside(one_of, given.shape[1])
    splits = {name: groups == name for name in dict.fromkeys(groups[known.any(axis=1)])}
    present = np.zeros(given.shape, np.float32)
    if (judged := known & free).any():
        exposed = (
            np.ones_like(scores) if confusions is None else exposure(scores, confusions * free)
        )
        start = _Rates(0.05, 0.01, 0.3)
        overall = _error_rates(scores[judged], given[judged], exposed[judged], start, 1)
        for rows in splits.values():
            if (own := judged & rows[:, None]).any():
                rates = _error_rates(scores[own], given[own], exposed[own], overall, PRIOR_LABELS)
                stray = stray_rates(rates.stray, rates.similar, exposed[own])
                present[own] = posterior(scores[own].astype(float), given[own], rates.lost, stray)
    if one_of:
        _after_swaps(present, scores, given, one_of, list(splits.values()))
    noise = {}
    for name, rows in splits.items():
        own = known & rows[:, None]
        noise[name] = _noise(present[own].astype(np.float64), given[own], (own & free)[own])
    return np.where(known, np.abs((given == 1) - present), np.float32(0)), noise


def posterior(
    scores: np.ndarray, given: np.ndarray, lost: float | np.ndarray, stray: float | np.ndarray
) -> np.ndarray:
    """The probability of each attribute, given its score and its label of 1 or 0.

    `lost` is the share of true positives labelled 0, and `stray` that of true negatives labelled 1.
    """
    present = scores * np.where(given == 1, 1 - lost, lost)
    absent = (1 - scores) * np.where(given == 1, stray, 1 - stray)
    return present / np.maximum(present + absent, 1e-30)


def stray_rates(stray: float, similar: float, exposed: np.ndarray | None) -> np.ndarray | float:
    """Each true negative's chance of a 1, if the `similar` share of them follow its `exposure`."""
    if exposed is None:
        return stray
    return np.minimum(stray * (1 + similar * (exposed - 1)), max(stray, MOST_STRAY))


def _error_rates(
    scores: np.ndarray, given: np.ndarray, exposed: np.ndarray, prior: _Rates, count: int
) -> _Rates:
    """By expectation-maximisation. The `prior` counts as `count` labels of each kind."""
    # Labels are binned by their score and exposure, so that the steps cost the same for any number.
    level = np.rint(10 * (np.log(scores + 1e-7) - np.log(1 - scores + 1e-7))).astype(np.int64)
    reach = np.rint(3 * np.sqrt(exposed)).astype(np.int64)
    cell = 2 * ((level - level.min()) * (reach.max() + 1) + reach) + given
    used = np.flatnonzero(np.bincount(cell))
    sizes, labels = np.bincount(cell)[used], used % 2
    values, exposed = (np.bincount(cell, x)[used] / sizes for x in (scores, exposed))
    lost, stray, similar = prior
    for _ in range(_STEPS):
        present = sizes * posterior(values, labels, lost, stray_rates(stray, similar, exposed))
        absent = sizes - present
        false = absent * labels
        near = false @ (similar * exposed / (1 + similar * (exposed - 1)))
        by_likeness = (near + count * prior.stray * prior.similar) / (absent @ exposed + count)
        anywhere = false.sum() - near + count * prior.stray * (1 - prior.similar)
        lost = (present @ (1 - labels) + count * prior.lost) / (present.sum() + count)
        stray = by_likeness + anywhere / (absent.sum() + count)
        similar = by_likeness / stray
    return _Rates(float(lost), float(stray), float(similar))


def _after_swaps(
    present: np.ndarray,
    scores: np.ndarray,
    given: np.ndarray,
    one_of: Groups,
    splits: list[np.ndarray],
) -> None:
    """Fill in the groups' columns of `present`: the probability of each value, given the labels."""
    kept, swapped = [], []
    for group in one_of:
        allowed, shares = possible_values(given[:, group]), scores[:, group] + np.float32(1e-12)
        kept.append(shares * allowed)
        swapped.append(
            shares * (allowed.sum(axis=1, keepdims=True) - allowed) / np.float32(len(group) - 1)
        )
    if_kept, if_swapped = (np.stack([x.sum(axis=1) for x in k], axis=1) for k in (kept, swapped))
    overall = _swap_rate(if_kept, if_swapped, 0.05, 1)
    for rows in splits:
        rate = _swap_rate(if_kept[rows], if_swapped[rows], overall, PRIOR_LABELS)
        for group, stays, moves in zip(one_of, kept, swapped, strict=True):
            joint = (1 - rate) * stays[rows] + rate * moves[rows]
            present[np.ix_(rows, np.array(group))] = joint / joint.sum(axis=1, keepdims=True)


def _swap_rate(if_kept: np.ndarray, if_swapped: np.ndarray, prior: float, count: int) -> float:
    """By expectation-maximisation, from the labels' likelihood without a swap and with one."""
    telling, rate = if_kept != if_swapped, prior
    odds = if_kept[telling].astype(np.float64) / if_swapped[telling]
    for _ in range(_STEPS // 5):
        rate = ((rate / (rate + (1 - rate) * odds)).sum() + count * prior) / (len(odds) + count)
    return float(rate)


def _noise(present: np.ndarray, given: np.ndarray, free: np.ndarray) -> Noise:
    """Outside groups, a moved label leaves no trace where it lands on a true positive, so the rate
    exceeds the shares of missing and of spurious labels. It is the larger that they imply."""
    missing, spurious = present[given == 0].sum(), (1 - present[given == 1]).sum()
    stray = (1 - present[free & (given == 1)]).sum() / max((1 - present[free]).sum(), 1e-9)
    by_missing = missing / max(present.sum(), 1e-9) / max(1 - stray, 1e-9)
    by_spurious = spurious / max((given == 1).sum(), 1)
    return Noise(
        float(min(max(by_missing, by_spurious), 1)), float(missing), float(spurious), len(given)
    )
