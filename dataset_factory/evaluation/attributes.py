"""The quality of attribute detectors, as functions of arrays.

`scores`, `labels` and `truth` are (N, A). Truth is 1, 0, or -1 for unknown, which is left out. A
label of -1 claims nothing, so it can miss a positive but never be a false one.
Each measure gives (A,) values from 0 to 1, with NaN where it is undefined.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..annotators.grid import cell_of
from ..annotators.ranking import auroc
from ..schemas.accuracy import Share
from ..schemas.labels import Labels, Locations
from ..schemas.measurements import group_name
from ..schemas.metrics import ATTRIBUTE_MEANS, ATTRIBUTE_MEASURES
from ..schemas.record import Record
from ..schemas.vocabulary import positions
from .answers import plain_share
from .resampling import share_interval, without_each_group

#: The ZSLA paper's values: AP is taken over the top 50, and locations on ResNet's 7 × 7 cells.
TOP = 50
GRID = 7
MIN_POSITIVES = 5

#: By measure, the two ends of its 95% interval over the choice of images.
Intervals = dict[str, tuple[float, float]]


class AttributeScore(Record):
    """One attribute. A measure is None where it can't be taken."""

    name: str
    seen: bool
    positives: int
    auroc: float | None
    ap: float | None
    ap50: float | None
    la: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    intervals: Intervals = {}


class MeanScore(Record):
    """Means over the `attributes` that could be scored, of which `located` had locations."""

    mauroc: float | None
    map: float | None
    map50: float | None
    mla: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    attributes: int
    located: int
    unscored: int
    intervals: Intervals = {}


class GroupScore(Record):
    """A `one_of` group: the share of the `rows` with a known value that got just that value."""

    name: str
    attributes: tuple[str, ...]
    rows: int
    accuracy: float | None


class AttributeScores(Record):
    """`group_accuracy` is the mean over `groups`. Of the images whose labels are all known,
    `exact_match` is the share that are wholly right, and `whole_images` has its count and interval.

    Over all labels whose truth is known, `wrong_positives` is the share of the claimed ones that
    are false, `missed_positives` that of the true ones not claimed, and `unknown` that left at -1.
    """

    seen: MeanScore
    novel: MeanScore
    per_attribute: tuple[AttributeScore, ...]
    groups: tuple[GroupScore, ...] = ()
    group_accuracy: float | None = None
    exact_match: float | None = None
    whole_images: Share = Share()
    wrong_positives: float | None = None
    missed_positives: float | None = None
    unknown: float | None = None


def score_attributes(
    predicted: Labels,
    truth: Labels,
    seen: Collection[str],
    min_positives: int = MIN_POSITIVES,
    one_of: Sequence[Sequence[str]] = (),
    intervals: bool = False,
    asked: np.ndarray | None = None,
) -> AttributeScores:
    """Score the predictions for the rows of `truth`, joined by id and by attribute name.

    Args:
        predicted: Labels, and scores if there are any. Without them the labels are ranked.
        truth: The rows to score.
        seen: The attributes that count as seen. All others are novel.
        min_positives: An attribute is scored if it has so many positives, and a negative.
        one_of: Groups of names, of which an image has exactly one.
        intervals: Also find each measure's interval, which takes 13 times as long.
        asked: (rows of `truth`, attributes of `predicted`) false where a question doesn't apply.
            Its scores mean nothing there, so only the whole image's rightness counts those cells.

    Example:
        >>> score_attributes(folder.labels("factored"), test_labels, vocabulary.seen).novel.map
    """
    truth, predicted = truth.select(predicted.names), predicted.align(truth.ids)
    whole = plain_share(_wholly_right(predicted, truth, one_of))
    if asked is not None:
        truth = replace(truth, attributes=np.where(asked, truth.attributes, -1))
    measures = _measures(predicted, truth)
    positives = (truth.attributes == 1).sum(axis=0)
    scored = (positives >= min_positives) & ~np.isnan(measures["auroc"])
    rows = [
        AttributeScore(
            name=name,
            seen=name in seen,
            positives=int(positives[i]),
            **{k: None if not scored[i] or np.isnan(v[i]) else v[i] for k, v in measures.items()},
        )
        for i, name in enumerate(truth.names)
    ]
    is_seen = np.array([row.seen for row in rows], bool)
    means = [_means([row for row in rows if row.seen == kind]) for kind in (True, False)]
    if intervals and scored.any():
        found = _intervals(predicted, truth, measures, scored, [is_seen, ~is_seen])
        rows = [row.replace(intervals=own) for row, own in zip(rows, found[:-2], strict=True)]
        means = [mean.replace(intervals=own) for mean, own in zip(means, found[-2:], strict=True)]
    groups = [_group_score(names, predicted, truth) for names in one_of]
    claimed, known = predicted.attributes == 1, truth.attributes >= 0
    return AttributeScores(
        seen=means[0],
        novel=means[1],
        per_attribute=tuple(rows),
        groups=tuple(groups),
        group_accuracy=_mean(group.accuracy for group in groups),
        exact_match=whole.accuracy,
        whole_images=whole,
        wrong_positives=_share(truth.attributes[claimed & known] == 0),
        missed_positives=_share(~claimed[truth.attributes == 1]),
        unknown=_share(predicted.attributes[known] < 0),
    )


def whole_average_precision(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The mean over the positives of the precision at each one's score, as in scikit-learn.

    Args:
        scores: (N, A).
        truth: (N, A) of 1, 0 and -1.

    Example:
        >>> whole_average_precision(np.array([[0.9], [0.8], [0.1]]), np.array([[1], [0], [1]]))
        array([0.83333333])
    """
    found = np.full(scores.shape[1], np.nan)
    for column, (values, labels) in enumerate(zip(-scores.T, truth.T, strict=True)):
        if len(hits := np.sort(values[labels == 1])):
            claimed = np.searchsorted(np.sort(values[labels >= 0]), hits, "right")
            found[column] = np.mean(np.searchsorted(hits, hits, "right") / claimed)
    return found


def average_precision(scores: np.ndarray, truth: np.ndarray, top: int = TOP) -> np.ndarray:
    """The mean of the precision at each hit among the `top` scores, and 0 with no hit.

    Ties are broken in a fixed random order, since rows often stand sorted by class.

    Args:
        scores: (N, A).
        truth: (N, A) of 1, 0 and -1.
        top: How many of the best rows count.

    Example:
        >>> average_precision(scores, truth, top=50).mean()
    """
    shuffle = np.random.default_rng(0).permutation(len(scores))
    found = np.zeros(scores.shape[1])
    for column, (values, labels) in enumerate(
        zip(scores[shuffle].T, truth[shuffle].T, strict=True)
    ):
        order = np.argsort(-values[labels >= 0], kind="stable")[:top]
        ranks = 1 + np.flatnonzero(labels[labels >= 0][order] == 1)
        if len(ranks):
            found[column] = np.mean(np.arange(1, len(ranks) + 1) / ranks)
    return found


def localisation_accuracy(peaks: np.ndarray, located: Locations, grid: int = GRID) -> np.ndarray:
    """The share of located positives whose peak is in a located cell or one that shares a side.

    `peaks` is (N, A, 2), x and y from 0 to 1.
    """
    width = peaks.shape[1]
    peak = np.divmod(cell_of(peaks[located.row, located.attribute], (grid, grid)), grid)
    near = np.abs(np.subtract(peak, np.divmod(cell_of(located.xy, (grid, grid)), grid))).sum(0) <= 1
    label = located.row * width + located.attribute
    hits, total = (np.bincount(np.unique(x) % width, minlength=width) for x in (label[near], label))
    return np.where(total > 0, hits / np.maximum(total, 1), np.nan)


def binary_measures(labels: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall and F1. A detector that never fires has precision 0.

    Args:
        labels: (N, A). Only a 1 claims an attribute.
        truth: (N, A) of 1, 0 and -1.

    Example:
        >>> binary_measures(scores >= 0.5, truth)["f1"].mean()
    """
    claimed = ((labels == 1) & (truth >= 0)).sum(axis=0)
    actual = (truth == 1).sum(axis=0)
    right = ((labels == 1) & (truth == 1)).sum(axis=0)
    return {
        "precision": right / np.maximum(claimed, 1),
        "recall": np.where(actual > 0, right / np.maximum(actual, 1), np.nan),
        "f1": np.where(actual > 0, 2 * right / np.maximum(claimed + actual, 1), np.nan),
    }


def exact_match(labels: np.ndarray, truth: np.ndarray) -> float | None:
    """Of the rows with a known label, the share that claim all their positives and no negative."""
    known = truth >= 0
    wrong = (((labels == 1) != (truth == 1)) & known).any(axis=1)[known.any(axis=1)]
    return _share(~wrong)


def _wholly_right(predicted: Labels, truth: Labels, one_of: Sequence[Sequence[str]]) -> np.ndarray:
    """For each row whose labels are all known, whether it claims just its positives."""
    known = truth.attributes >= 0
    for columns in (positions(names, truth.names) for names in one_of):
        known[:, columns] |= (truth.attributes[:, columns] == 1).any(axis=1, keepdims=True)
    return ((predicted.attributes == 1) == (truth.attributes == 1))[known.all(axis=1)].all(axis=1)


def _intervals(
    predicted: Labels,
    truth: Labels,
    measures: dict[str, np.ndarray],
    scored: np.ndarray,
    means_over: Sequence[np.ndarray],
) -> list[Intervals]:
    """For each attribute, and then for the mean over each of the masks (A,) in `means_over`."""
    parts = without_each_group(truth.label, truth.photo)
    again = [_measures(predicted.take(kept), truth.take(kept)) for kept in parts]
    positives, negatives = ((truth.attributes == label).sum(axis=0) for label in (1, 0))
    counts = {
        "auroc": np.minimum(positives, negatives),
        "ap50": positives.clip(max=TOP),
        "precision": ((predicted.attributes == 1) & (truth.attributes >= 0)).sum(axis=0),
    }
    found: list[Intervals] = [{} for _ in range(len(scored) + len(means_over))]
    for (key, values), mean in zip(measures.items(), ATTRIBUTE_MEANS, strict=True):
        usable, count = scored & ~np.isnan(values), counts.get(key, positives)
        replicates = np.array([np.where(np.isnan(own[key]), values, own[key]) for own in again])
        each = share_interval(values, replicates, count).T
        for column in np.flatnonzero(usable):
            found[column][key] = _rounded(each[column])
        for place, over in enumerate((usable & mask for mask in means_over), len(scored)):
            if over.any():
                ends = share_interval(
                    values[over].mean(), replicates[:, over].mean(axis=1), count[over].sum()
                )
                found[place][mean] = _rounded(ends)
    return found


def _rounded(ends: np.ndarray) -> tuple[float, float]:
    """Outward, to three decimals."""
    return float(np.floor(1000 * ends[0]) / 1000), float(np.ceil(1000 * ends[1]) / 1000)


def _share(mask: np.ndarray) -> float | None:
    return float(mask.mean()) if mask.size else None


def _group_score(names: Sequence[str], predicted: Labels, truth: Labels) -> GroupScore:
    columns = positions(names, truth.names)
    true = truth.attributes[:, columns] == 1
    rows = true.any(axis=1)
    return GroupScore(
        name=group_name(names),
        attributes=tuple(names),
        rows=int(rows.sum()),
        accuracy=exact_match(predicted.attributes[:, columns][rows], true[rows]),
    )


def _measures(predicted: Labels, truth: Labels) -> dict[str, np.ndarray]:
    scores = predicted.scores
    if scores is None:
        scores = np.where(predicted.attributes < 0, 0.5, predicted.attributes)
    return {
        "auroc": auroc(scores, truth.attributes),
        "ap": whole_average_precision(scores, truth.attributes),
        "ap50": average_precision(scores, truth.attributes),
        "la": np.full(len(truth.names), np.nan)
        if predicted.peaks is None
        else localisation_accuracy(predicted.peaks, truth.locations),
        **binary_measures(predicted.attributes, truth.attributes),
    }


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _means(rows: Sequence[AttributeScore]) -> MeanScore:
    scored = sum(row.auroc is not None for row in rows)
    return MeanScore(
        **{
            mean: _mean(getattr(row, measure) for row in rows)
            for mean, measure in zip(ATTRIBUTE_MEANS, ATTRIBUTE_MEASURES, strict=True)
        },
        attributes=scored,
        located=sum(row.la is not None for row in rows),
        unscored=len(rows) - scored,
    )
