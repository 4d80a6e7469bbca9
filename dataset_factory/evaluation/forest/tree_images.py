"""Keep track of which scored images have reached each node, for many trees at once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .tree_loops import count_above, divide


class RankedScores:
    """Scores (N, A) as ranks from 1, so that a threshold is an integer, called a cut.

    `ranks` is (A, N), and equal scores have one rank. A cut c stands for the threshold
    `levels[attribute, c - 1]`, so a rank is above c just when its score is above the threshold.
    """

    def __init__(self, scores: np.ndarray) -> None:
        self.levels = np.sort(scores.T, axis=1)
        self.ranks = np.array(
            [np.searchsorted(s, c, "right") for s, c in zip(self.levels, scores.T, strict=True)],
            np.int32,
        )

    def thresholds(self, attributes: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        return self.levels[attributes, cuts - 1]

    def cuts_at(self, threshold: float) -> np.ndarray:
        """(A,) cuts that divide these scores as `threshold` does."""
        return (self.levels <= threshold).sum(axis=1)


@dataclass(frozen=True)
class Images:
    """Labelled images, and which of them are at each node of one level of the trees.

    `signed` is `ranks` (A, N), negated for negative labels and 0 for unknown ones.
    """

    ranks: np.ndarray
    signed: np.ndarray
    rows: np.ndarray
    spans: np.ndarray

    @classmethod
    def of(cls, ranks: np.ndarray, labels: np.ndarray) -> Self:
        """`labels` is 1, 0 or -1 for unknown: (A, N), or (N,) for every attribute alike."""
        signed = ranks * ((labels == 1).astype(np.int32) - (labels == 0))
        nowhere = np.zeros(0, np.uint32), np.zeros((0, 2), np.int64)
        return cls(np.ascontiguousarray(ranks), np.ascontiguousarray(signed), *nowhere)

    def at_roots(self, trees: int, descend: bool = True) -> Self:
        """All images at the root of each tree, or none if they are not to `descend`."""
        count = self.ranks.shape[1] if descend else 0
        rows = np.tile(np.arange(count, dtype=np.uint32), trees)
        return replace(self, rows=rows, spans=_spans(np.arange(trees + 1) * count))

    def only(self, nodes: np.ndarray) -> Self:
        return replace(self, spans=self.spans[nodes])

    def counts(self, attributes: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The negatives and positives above each of `cuts` (nodes, m, t), and at the node.

        The shapes are (2, nodes, m, t) and (2, nodes, m, 1).
        """
        with_zero = np.pad(cuts.astype(np.int32), ((0, 0), (0, 0), (0, 1)))
        counts = np.empty((2, *with_zero.shape), np.int32)
        buffer = np.empty(self.ranks.shape[1], np.int32)
        attributes = np.ascontiguousarray(attributes)
        count_above(self.signed, self.rows, self.spans, attributes, with_zero, buffer, counts)
        return counts[..., :-1], counts[..., -1:]

    def rows_at(self, places: np.ndarray) -> np.ndarray:
        """The rows at `places` (nodes, m, t), from 0 to 1, among those of each node.

        A node without rows takes them from all.
        """
        starts, sizes = self.spans[:, :1, None], np.diff(self.spans)[..., None]
        anywhere = (places * self.ranks.shape[1]).astype(np.int64)
        if not len(self.rows):
            return anywhere
        here = self.rows.take(starts + (places * sizes).astype(np.int64), mode="clip")
        return np.where(sizes > 0, here, anywhere)

    def divided(self, attributes: np.ndarray, cuts: np.ndarray) -> Self:
        """The next level: the left and the right child of each node, in turn."""
        rows = np.empty(np.diff(self.spans).sum(), np.uint32)
        bounds = np.zeros(2 * len(self.spans) + 1, np.int64)
        cuts = cuts.astype(np.int32)
        divide(self.ranks, self.rows, self.spans, attributes, cuts, rows, bounds)
        return replace(self, rows=rows, spans=_spans(bounds))


def _spans(bounds: np.ndarray) -> np.ndarray:
    return np.stack([bounds[:-1], bounds[1:]], axis=1)


class Rates:
    """Each attribute's FPR and TPR at every cut, over all validation images."""

    def __init__(self, images: Images, highest_cut: int) -> None:
        cuts = np.arange(highest_cut + 1)
        above = np.array(
            [
                [len(s) - np.searchsorted(s, cuts, "right") for s in np.sort(sign * images.signed)]
                for sign in (-1, 1)
            ]
        )
        # Without positives or without negatives nothing is known, which TPR = FPR expresses.
        known = (above[..., :1] > 0).all(axis=0)
        self._table = np.where(known, above / np.maximum(above[..., :1], 1), 0)

    def at(self, attributes: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """(2, nodes, m, t): FPR and TPR."""
        places = attributes[..., None] * self._table.shape[2] + cuts
        return self._table.reshape(2, -1).take(places, axis=1)
