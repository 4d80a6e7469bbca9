"""Logistic regression's loss and solver: a softmax in each `one_of` group, a sigmoid elsewhere."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from .one_of import Groups, outside, possible_values

#: Logits are cut here, since smaller probabilities lead to denormal numbers, which are slow.
_LOWEST = -40


class ErrorRates(NamedTuple):
    """Outside groups, the shares of true positives labelled 0 and of true negatives labelled 1.
    In groups, the share of values that were `swapped` for another."""

    lost: float = 0.0
    stray: float = 0.0
    swapped: float = 0.0


CLEAN = ErrorRates()


def probabilities(logits: np.ndarray, groups: Groups) -> np.ndarray:
    """(N, A), summing to 1 in each group."""
    scores = expit(logits)
    for group in groups:
        scores[:, group] = _softmax(logits[:, group])
    return scores


class CrossEntropy:
    """The summed cross-entropy of labels (N, A), of which -1 is unknown."""

    def __init__(self, given: np.ndarray, groups: Groups = ()) -> None:
        self._free = np.flatnonzero(outside(groups, given.shape[1]))
        self._positive = given[:, self._free] == 1
        self._sign = np.float32(given[:, self._free] == 0) - self._positive
        allowed = [possible_values(given[:, group]).astype(np.float32) for group in groups]
        self._groups = [
            (np.array(group), mask, mask.sum(axis=1, keepdims=True))
            for group, mask in zip(groups, allowed, strict=True)
        ]

    def __call__(
        self, logits: np.ndarray, rates: ErrorRates = CLEAN
    ) -> tuple[float, np.ndarray, float]:
        """The loss, and its derivatives by the logits and by `rates.swapped`."""
        gradient, by_swapped = np.empty_like(logits), 0.0
        odds = np.exp(logits[:, self._free].clip(_LOWEST, -_LOWEST))
        present, absent = odds / (1 + odds), 1 / (1 + odds)
        kept = 1 - rates.lost - rates.stray
        chance = np.where(self._positive, rates.stray + kept * present, rates.lost + kept * absent)
        loss = -(np.log(chance) * np.abs(self._sign)).sum(dtype=np.float64)
        gradient[:, self._free] = self._sign * kept * present * absent / chance
        for columns, allowed, count in self._groups:
            shares = _softmax(logits[:, columns])
            mass = np.einsum("nk,nk->n", shares, allowed)[:, None]
            moved = (count - mass) / (len(columns) - 1) - mass
            chance = mass + rates.swapped * moved
            kept = 1 - rates.swapped * len(columns) / (len(columns) - 1)
            shares *= mass - allowed
            gradient[:, columns] = shares * (kept / chance)
            loss -= np.log(chance).sum(dtype=np.float64)
            by_swapped -= (moved / chance).sum(dtype=np.float64)
        return float(loss), gradient, float(by_swapped)


def minimum(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    bounds: Bounds | None = None,
    tolerance: float = 1e-4,
    steps: int = 60,
) -> np.ndarray:
    """Where `objective`, which gives a value and a gradient in float32, is least. By L-BFGS."""

    def doubled(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(point.astype(np.float32))
        return value, gradient.astype(np.float64)

    options = {"maxiter": steps, "ftol": tolerance, "maxcor": 6}
    found = minimize(doubled, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return found.x.astype(np.float32)


def _softmax(logits: np.ndarray) -> np.ndarray:
    shares = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), _LOWEST))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
