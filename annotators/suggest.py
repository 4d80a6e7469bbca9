"""Which photos to label next: those that the model is least sure of, unlike one another.

Margin sampling (Scheffer, Decomain and Wrobel, 2001), with a discount for likeness to the photos
already in the batch.
"""

from collections.abc import Sequence

import numpy as np

#: Keeps the choice varied where the model is sure of every photo, or has no view of any.
_LEAST_DOUBT = 1e-3


def uncertainty(
    scores: np.ndarray, given: np.ndarray, groups: Sequence[Sequence[int]]
) -> np.ndarray:
    """(N,) One minus the margin between the two best answers, summed over the open questions.

    A question is a `one_of` group, or an attribute outside any. `scores` (N, A) are probabilities,
    and `given` (N, A) are the labels, -1 where unknown.
    """
    free = np.ones(scores.shape[1], bool)
    total = np.zeros(len(scores))
    for columns in groups:
        free[columns] = False
        possible = np.where(given[:, columns] == 0, 0, scores[:, columns])
        second, best = np.sort(possible, axis=1)[:, -2:].T
        margin = (best - second) / np.maximum(possible.sum(axis=1), 1e-12)
        total += np.where((given[:, columns] == 1).any(axis=1), 0, 1 - margin)
    doubt = 1 - np.abs(2 * scores[:, free] - 1)
    return total + np.where(given[:, free] < 0, doubt, 0).sum(axis=1)


def varied_batch(value: np.ndarray, embeddings: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` rows, the best first.

    Each has the highest `value` (N,), after a discount by its greatest cosine with an earlier one.
    `embeddings` (N, D) are centred here, so that what all the photos share doesn't count.
    """
    centred = embeddings - embeddings.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    value, likeness = value + _LEAST_DOUBT, np.zeros(len(value))
    chosen: list[int] = []
    for _ in range(min(count, len(value))):
        gain = value * (1 - likeness)
        gain[chosen] = -np.inf
        chosen.append(int(gain.argmax()))
        likeness = np.maximum(likeness, unit @ unit[chosen[-1]])
    return np.array(chosen, np.int64)
