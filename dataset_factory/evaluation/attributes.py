"""The quality of attribute detectors, as functions of arrays.

`scores`, `labels` and `truth` are (N, A). Truth is 1, 0, or -1 for unknown, which is left out.
Each measure gives (A,) values from 0 to 1, with NaN where it is undefined.
"""

from collections.abc import Collection, Sequence

import numpy as np

from ..annotators.grid import cell_of
from ..annotators.ranking import auroc
from ..schemas.labels import Labels, Locations
from ..schemas.record import Record

TOP = 50
GRID = 7
MIN_POSITIVES = 5


class AttributeScore(Record):
    """One attribute. A measure is None where it can't be taken."""

    name: str
    seen: bool
    positives: int
    auroc: float | None
    ap50: float | None
    la: float | None
    precision: float | None
    recall: float | None
    f1: float | None


class MeanScore(Record):
    """Means over the `attributes` that could be scored, of which `located` had locations."""

    mauroc: float | None
    map50: float | None
    mla: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    attributes: int
    located: int
    unscored: int


class AttributeScores(Record):
    seen: MeanScore
    novel: MeanScore
    per_attribute: tuple[AttributeScore, ...]


def score_attributes(
    predicted: Labels, truth: Labels, seen: Collection[str], min_positives: int = MIN_POSITIVES
) -> AttributeScores:
    """Score the predictions for the rows of `truth`, joined by id and by attribute name.

    Labels without scores are ranked as they are. An attribute is scored if it has a negative and
    at least `min_positives` positives.
    """
    truth = truth.select(predicted.names)
    measures = _measures(predicted.align(truth.ids), truth)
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
    return AttributeScores(
        seen=_means([row for row in rows if row.seen]),
        novel=_means([row for row in rows if not row.seen]),
        per_attribute=tuple(rows),
    )


def average_precision(scores: np.ndarray, truth: np.ndarray, top: int = TOP) -> np.ndarray:
    """The mean of the precision at each hit among the `top` scores, and 0 with no hit.

    Ties are broken in a fixed random order, since rows often stand sorted by class.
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
    """Precision, recall and F1. A detector that never fires has precision 0."""
    claimed = ((labels == 1) & (truth >= 0)).sum(axis=0)
    actual = (truth == 1).sum(axis=0)
    right = ((labels == 1) & (truth == 1)).sum(axis=0)
    return {
        "precision": right / np.maximum(claimed, 1),
        "recall": np.where(actual > 0, right / np.maximum(actual, 1), np.nan),
        "f1": np.where(actual > 0, 2 * right / np.maximum(claimed + actual, 1), np.nan),
    }


def _measures(predicted: Labels, truth: Labels) -> dict[str, np.ndarray]:
    scores = predicted.attributes if predicted.scores is None else predicted.scores
    return {
        "auroc": auroc(scores, truth.attributes),
        "ap50": average_precision(scores, truth.attributes),
        "la": np.full(len(truth.names), np.nan)
        if predicted.peaks is None
        else localisation_accuracy(predicted.peaks, truth.locations),
        **binary_measures(predicted.attributes, truth.attributes),
    }


def _means(rows: Sequence[AttributeScore]) -> MeanScore:
    def mean(measure: str) -> float | None:
        values = [value for row in rows if (value := getattr(row, measure)) is not None]
        return float(np.mean(values)) if values else None

    scored = sum(row.auroc is not None for row in rows)
    return MeanScore(
        mauroc=mean("auroc"),
        map50=mean("ap50"),
        mla=mean("la"),
        precision=mean("precision"),
        recall=mean("recall"),
        f1=mean("f1"),
        attributes=scored,
        located=sum(row.la is not None for row in rows),
        unscored=len(rows) - scored,
    )
