"""The three loops of the zero-shot forest that NumPy can't vectorise.

They are small so that they compile quickly: Numba's cache is a pickle, and is not used. The images
at node n are `rows[spans[n, 0]:spans[n, 1]]`.
"""

import numpy as np
from numba import njit


@njit(nogil=True)
def count_above(
    signed: np.ndarray,
    rows: np.ndarray,
    spans: np.ndarray,
    attributes: np.ndarray,
    cuts: np.ndarray,
    buffer: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill `counts` (2, nodes, m, t) with the negatives and the positives above each cut."""
    for node in range(cuts.shape[0]):
        here = rows[spans[node, 0] : spans[node, 1]]
        for m in range(cuts.shape[1]):
            column = signed[attributes[node, m]]
            for i in range(here.shape[0]):
                buffer[i] = column[here[i]]
            for t in range(cuts.shape[2]):
                cut, negatives, positives = cuts[node, m, t], np.int32(0), np.int32(0)
                mirrored = np.int32(-cut)
                for i in range(here.shape[0]):
                    negatives = np.int32(negatives + (buffer[i] < mirrored))
                    positives = np.int32(positives + (buffer[i] > cut))
                counts[0, node, m, t] = negatives
                counts[1, node, m, t] = positives


@njit(nogil=True)
def divide(
    ranks: np.ndarray,
    rows: np.ndarray,
    spans: np.ndarray,
    attributes: np.ndarray,
    cuts: np.ndarray,
    new_rows: np.ndarray,
    new_bounds: np.ndarray,
) -> None:
    """Send the rows of each node to its left and its right child."""
    for n in range(spans.shape[0]):
        here = rows[spans[n, 0] : spans[n, 1]]
        column = ranks[attributes[n]]
        left = new_bounds[2 * n]
        right = left + here.shape[0]
        new_bounds[2 * n + 2] = right
        for i in range(here.shape[0]):
            # Writing to both ends and moving one avoids a branch that can't be predicted.
            new_rows[left] = here[i]
            new_rows[right - 1] = here[i]
            above = column[here[i]] > cuts[n]
            left += 1 - above
            right -= above
        new_bounds[2 * n + 1] = left


@njit(nogil=True)
def add_leaves(
    scores: np.ndarray,
    roots: np.ndarray,
    attribute: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add to `totals` (N,) the value of the leaf that each row reaches in each tree."""
    for tree in range(roots.shape[0]):
        for row in range(scores.shape[0]):
            node = roots[tree]
            while attribute[node] >= 0:
                node = left[node] + (scores[row, attribute[node]] > threshold[node])
            totals[row] += value[node]
