"""Which photos to label next: typical ones that the model is unsure of, unlike one another.

This is margin sampling (Scheffer, Decomain and Wrobel, 2001), weighted by density (Settles and
Craven, 2008), with a discount for likeness to the photos already in the batch.
"""

from collections.abc import Sequence

import numpy as np

#: Keeps the choice varied where the model is sure of every photo, or has no view of any.
_LEAST_DOUBT = 1e-3
#: Only this many of the most doubtful photos are compared with one another.
CANDIDATES = 4000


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


def most_doubtful(value: np.ndarray) -> np.ndarray:
    """The rows among which a batch is chosen, from the highest `value` (N,) down."""
    shuffled = np.random.default_rng(0).permutation(len(value))  # ties must not follow file names
    return shuffled[np.argsort(-value[shuffled], kind="stable")[:CANDIDATES]]


def varied_batch(value: np.ndarray, embeddings: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` rows, the best first.

    Each has the highest `value` (N,), weighted by the value of the rows near it, after a discount
    by its greatest cosine with an earlier one. `embeddings` (N, D) are centred here, so that what
    all the photos share doesn't count.
    """
    rows = most_doubtful(value)
    centred = embeddings[rows] - embeddings.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    cosines, doubt = (unit @ unit.T).clip(0), np.float32(value[rows] + _LEAST_DOUBT)
    # The powers were chosen on held-out train rows of product photos and blood cells.
    worth, likeness = doubt * np.sqrt(np.square(np.square(cosines)) @ doubt), np.zeros(len(rows))
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        gain = worth * (1 - likeness)
        gain[chosen] = -np.inf
        chosen.append(int(gain.argmax()))
        likeness = np.maximum(likeness, cosines[chosen[-1]])
    return rows[chosen]
