"""Class accuracies, the seen-unseen curve, and intervals. Accuracies run from 0 to 1.

Scores are (N, classes) and labels (N,) column indices. Classes that tie for the best score share
the credit, so two classes with one signature score the same in either order.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


def class_accuracy(scores: np.ndarray, labels: np.ndarray) -> float:
    """The mean over the classes in `labels` of each one's accuracy."""
    return float(_credit(scores, labels) @ _row_weights(labels))


def zero_shot_accuracy(scores: np.ndarray, labels: np.ndarray, seen: np.ndarray) -> float:
    """The accuracy on rows of unseen classes, choosing among unseen classes only.

    Args:
        scores: (N, classes).
        labels: (N,) column indices.
        seen: (classes,) true for the classes that have training images.

    Example:
        >>> zero_shot_accuracy(model.decision_function(features), labels, model.seen_)
    """
    rows = ~seen[labels]
    return class_accuracy(np.where(seen, -np.inf, scores[rows]), labels[rows])


def seen_unseen(
    scores: np.ndarray, labels: np.ndarray, seen: np.ndarray, gamma: float = 0.0
) -> tuple[float, float]:
    """S and U: the accuracies on seen and on unseen classes, when choosing among all classes.

    `gamma` is first subtracted from the scores of the seen classes.

    Args:
        scores: (N, classes).
        labels: (N,) column indices.
        seen: (classes,) true for the classes that have training images.
        gamma: The offset of calibrated stacking.

    Example:
        >>> harmonic_mean(*seen_unseen(scores, labels, seen))
    """
    stacked, rows = scores - gamma * seen, seen[labels]
    return (
        class_accuracy(stacked[rows], labels[rows]),
        class_accuracy(stacked[~rows], labels[~rows]),
    )


def harmonic_mean(seen: np.ndarray | float, unseen: np.ndarray | float) -> np.ndarray:
    """H: the harmonic mean of the accuracies on seen and on unseen classes."""
    return 2 * seen * unseen / np.maximum(seen + unseen, 1e-300)


@dataclass(frozen=True)
class Curve:
    """The accuracies on seen and on unseen classes at each `gamma` that changes a prediction."""

    gamma: np.ndarray
    seen: np.ndarray
    unseen: np.ndarray

    @property
    def area(self) -> float:
        """AUSUC: the area under the curve."""
        return float(np.diff(self.unseen) @ (self.seen[1:] + self.seen[:-1]) / 2)

    @property
    def best_gamma(self) -> float:
        """The `gamma` with the highest harmonic mean. A tie goes to the one nearest to 0."""
        harmonic = harmonic_mean(self.seen, self.unseen)
        return float(min(self.gamma[harmonic == harmonic.max()], key=abs))


def seen_unseen_curve(scores: np.ndarray, labels: np.ndarray, seen: np.ndarray) -> Curve:
    """Trace seen against unseen accuracy, as `gamma` lowers the seen classes' scores.

    The curve is exact. An image switches to an unseen class once `gamma` exceeds the lead of its
    best seen class, so only those leads need to be tried.

    Args:
        scores: (N, classes).
        labels: (N,) column indices.
        seen: (classes,) true for the classes that have training images.

    Example:
        >>> seen_unseen_curve(scores, labels, seen).area
    """
    among_seen = np.where(seen, scores.astype(np.float64), -np.inf)
    among_unseen = np.where(seen, -np.inf, scores.astype(np.float64))
    margins, step = np.unique(among_seen.max(1) - among_unseen.max(1), return_inverse=True)
    lost, won = (
        np.bincount(
            step[rows], _credit(side[rows], labels[rows]) * _row_weights(labels[rows]), len(margins)
        )
        for side, rows in ((among_seen, seen[labels]), (among_unseen, ~seen[labels]))
    )
    return Curve(
        gamma=np.r_[margins[0] - 1, (margins[1:] + margins[:-1]) / 2, margins[-1] + 1],
        seen=np.r_[np.cumsum(lost[::-1])[::-1], 0],
        unseen=np.r_[0, np.cumsum(won)],
    )


def half_width(values: Sequence[float]) -> float:
    """Half of Student's 95% interval for the mean of two or more values."""
    from scipy.special import stdtrit

    return float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values)))


def _credit(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    best = scores == scores.max(axis=1, keepdims=True)
    return best[np.arange(len(labels)), labels] / best.sum(axis=1)


def _row_weights(labels: np.ndarray) -> np.ndarray:
    """Row weights that sum to 1, and give each class the same total."""
    sizes = np.bincount(labels)
    return 1 / (sizes[labels] * np.count_nonzero(sizes))
