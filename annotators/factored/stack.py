"""Weighing the text model, the linear terms and the local model by their held-out predictions.

This is stacking: Wolpert, "Stacked Generalization", Neural Networks, 1992.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import Bounds
from scipy.special import logit

from ..logistic import CrossEntropy, ErrorRates, minimum, probabilities
from ..one_of import Groups, outside

#: The sources of a logit, in the order of their weights. The last one is 1.
SOURCES = ("prior", "whole image", "parts", "bias")
#: The prior's standard deviation of each weight, and how hard swaps are drawn to none, in nats.
_SPREADS, _SWAP_PENALTY = np.array([0.3, 0.3, 0.3, 1], np.float32), 10.0
_BOUNDS = Bounds([0, 0, 0, -20, 1e-3], [10, 10, 10, 20, 0.45])
#: The most labels to fit to.
_LABELS = 1_000_000


class Stack(NamedTuple):
    """Each attribute's `weights` (4, A) of the `SOURCES`."""

    weights: np.ndarray

    def scores(self, logits: np.ndarray, groups: Groups) -> np.ndarray:
        """(N, A) probabilities from the sources' `logits` (4, N, A)."""
        return probabilities(np.einsum("sna,sa->na", logits, self.weights), groups)


class StandIn(NamedTuple):
    """Where the local model knows nothing of an attribute, its logit is a line through the
    whole-image model's, so that the attribute neither gains nor loses against the others."""

    slope: float = 0.0
    offset: float = 0.0

    @classmethod
    def fit(cls, whole: np.ndarray, local: np.ndarray, taught: np.ndarray) -> Self:
        """From logits (2, N, A) and scores (N, A), of which the columns `taught` count."""
        x, y = whole.sum(axis=0)[:, taught].ravel(), _logits(local[:, taught]).ravel()
        if not len(x):
            return cls()
        slope = max(float(np.mean((x - x.mean()) * y) / (x.var() + 1e-6)), 0)
        return cls(slope, float(y.mean() - slope * x.mean()))

    def sources(
        self, whole: np.ndarray, local: np.ndarray | None, taught: np.ndarray
    ) -> np.ndarray:
        """(4, N, A): the logits of all `SOURCES`."""
        parts = self.slope * whole.sum(axis=0) + self.offset
        if local is not None:
            parts = np.where(taught, _logits(local), parts)
        return np.concatenate([whole, [parts, np.ones_like(parts)]], dtype=np.float32)


class StackWeights(NamedTuple):
    """The weights (4,) of attributes in groups, and of the other seen and novel ones."""

    grouped: np.ndarray
    seen: np.ndarray
    novel: np.ndarray
    rates: ErrorRates

    def of(self, groups: Groups, seen: np.ndarray) -> Stack:
        """For attributes of which the mask `seen` (A,) have labels."""
        free = np.where(seen, self.seen[:, None], self.novel[:, None])
        return Stack(np.where(outside(groups, len(seen)), free, self.grouped[:, None]))


def fit_stack(
    runs: np.ndarray,
    given: np.ndarray,
    groups: Groups,
    left_out: np.ndarray,
    start: np.ndarray,
    rates: ErrorRates,
) -> StackWeights:
    """The weights under which out-of-fold logits best predict the labels `given` (N, A).

    Args:
        runs: (R, 4, N, A), each by fits that left out some attributes, and the last none.
        given: Labels, with -1 for unknown.
        groups: The `one_of` groups' columns.
        left_out: (A,), the run in which each attribute stands for a novel one, or -1.
        start: (4,), the weights that hold without evidence.
        rates: Of errors outside groups. The rate of swaps is fitted.
    """
    rows = np.flatnonzero((given >= 0).any(axis=1))
    rows = rows[:: len(rows) * given.shape[1] * len(runs) // _LABELS + 1]
    runs, given, free = runs[:, :, rows], given[rows], outside(groups, given.shape[1])
    seen = novel = grouped = start
    if free.any():
        seen = _fit(runs[-1][:, :, free], given[:, free], [], start, rates)[0]
        held = np.flatnonzero(free & (left_out >= 0))
        novel = _fit(
            runs[left_out[held], :, :, held].transpose(1, 2, 0), given[:, held], [], seen, rates
        )[0]
    if groups:
        own = [(np.cumsum(~free) - 1)[group].tolist() for group in groups]
        logits, labels = (
            np.concatenate(runs[..., ~free], axis=1),
            np.tile(given[:, ~free], (len(runs), 1)),
        )
        grouped, rates = _fit(logits, labels, own, start, rates, len(runs))
    return StackWeights(grouped, seen, novel, rates)


def _fit(
    logits: np.ndarray,
    given: np.ndarray,
    groups: Groups,
    start: np.ndarray,
    rates: ErrorRates,
    repeats: int = 1,
) -> tuple[np.ndarray, ErrorRates]:
    """Each label stands `repeats` times in `given`."""
    loss, flat = CrossEntropy(given, groups), logits.reshape(len(logits), -1)
    scale = np.float32(1 / np.sqrt((given == 1).sum() / repeats + 10))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, swapped = point[:-1], float(point[-1])
        value, slope, by_swapped = loss(
            (weights @ flat).reshape(given.shape), rates._replace(swapped=swapped)
        )
        away = (weights - start) / _SPREADS
        value = value / repeats + float(away @ away) / 2 + _SWAP_PENALTY * swapped
        gradient = np.r_[
            flat @ slope.ravel() / repeats + away / _SPREADS, by_swapped / repeats + _SWAP_PENALTY
        ]
        return value * float(scale) ** 2, gradient * scale**2

    found = minimum(objective, np.r_[start, 0.02], _BOUNDS, 1e-5)
    return found[:-1], rates._replace(swapped=float(found[-1]))


def _logits(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1e-7, 1 - 1e-5))
