"""How well scores rank labels, and where to cut them.

`scores` and `truth` are (N, A). Truth is 1, 0, or -1 for unknown, which is left out.
"""

import numpy as np


def auroc(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(A,): the chance that a positive outranks a negative, with ties as half. NaN lacking one."""
    areas = np.full(scores.shape[1], np.nan)
    for column, (values, labels) in enumerate(zip(scores.T, truth.T, strict=True)):
        positives, negatives = values[labels == 1], np.sort(values[labels == 0])
        if len(positives) and len(negatives):
            below = sum(np.searchsorted(negatives, positives, s).sum() for s in ("left", "right"))
            areas[column] = below / (2 * len(positives) * len(negatives))
    return areas


def youden_threshold(scores: np.ndarray, truth: np.ndarray) -> float:
    """The one threshold, over all columns, at which `score >= threshold` has the most TPR − FPR.

    It lies halfway between two scores, and is 0.5 if there is nothing to tell apart.
    """
    positives, negatives = np.sort(scores[truth == 1]), np.sort(scores[truth == 0])
    levels = np.unique(scores[truth >= 0])
    if not (len(positives) and len(negatives) and len(levels) > 1):
        return 0.5
    missed = np.searchsorted(positives, levels[1:]) / len(positives)
    rejected = np.searchsorted(negatives, levels[1:]) / len(negatives)
    best = int(np.argmax(rejected - missed))
    low, high = levels[best : best + 2]
    middle = (low + high) / levels.dtype.type(2)
    return float(middle if middle > low else high)
