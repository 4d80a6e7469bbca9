"""ESZSL: ridge regression from features to signatures.

Romera-Paredes and Torr. An Embarrassingly Simple Approach to Zero-Shot Learning. ICML 2015.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from .accuracy import class_accuracy
from .gzsl.classifier import Positives, Scorer, Settings, ZeroShotClassifier, bilinear
from .gzsl.task import Task, ValidationTask

POWERS_OF_TEN = tuple(10.0**power for power in range(-3, 7))


class RidgeSolver:
    """V = (XᵀX + gI)⁻¹ XᵀY S (SᵀS + lI)⁻¹ for any g and l, from one decomposition of each side.

    With fewer rows than features the smaller XXᵀ is decomposed instead.
    """

    def __init__(self, task: Task) -> None:
        x = task.features.astype(np.float64)
        left, singular, self._signature_axes = linalg.svd(
            task.signatures[task.seen].astype(np.float64), full_matrices=False
        )
        self._signature_values = singular**2
        rows = np.arange(len(x))
        y = sparse.csr_array((np.ones(len(x)), (task.seen_labels, rows)))
        self._rows = x if len(x) < x.shape[1] else None
        gram, sums = (x.T @ x, y @ x) if self._rows is None else (x @ x.T, y.toarray())
        values, self._axes = linalg.eigh(gram, driver="evd", overwrite_a=True, check_finite=False)
        self._values = np.maximum(values, 0)
        self._target = (sums @ self._axes).T @ (left * singular)

    def feature_side(self, penalty: float) -> np.ndarray:
        """(D, rank): the factor of V that depends on g."""
        side = self._axes @ (self._target / (self._values + penalty)[:, None])
        return side if self._rows is None else self._rows.T @ side

    def signature_side(self, penalty: float) -> np.ndarray:
        """(rank, A): the factor of V that depends on l."""
        return self._signature_axes / (self._signature_values + penalty)[:, None]

    def weights(self, feature_penalty: float, signature_penalty: float) -> np.ndarray:
        return self.feature_side(feature_penalty) @ self.signature_side(signature_penalty)

    def accuracies(self, test: Task, penalties: Sequence[float]) -> np.ndarray:
        """The accuracy on `test` for every g (rows) and l (columns)."""
        x = test.features.astype(np.float64)
        classes = [self.signature_side(penalty) @ test.signatures.T for penalty in penalties]
        projections = (x @ self.feature_side(penalty) for penalty in penalties)
        return np.array(
            [[class_accuracy(p @ c, test.labels) for c in classes] for p in projections]
        )


@dataclass
class Eszsl(ZeroShotClassifier):
    """ESZSL, with both penalties chosen by accuracy on held-out training classes.

    Args:
        penalties: The values to try for each. The other arguments are `ZeroShotClassifier`'s.

    Example:
        >>> Eszsl(seed=0).fit(features, labels, signatures).predict(new_features)
    """

    penalties: Positives = POWERS_OF_TEN

    def _choose(self, validation: ValidationTask) -> tuple[Settings, Scorer]:
        solver = RidgeSolver(validation.task)
        grid = solver.accuracies(validation.unseen, self.penalties)
        row, column = divmod(int(grid.argmax()), len(grid))
        settings = {
            "feature_penalty": self.penalties[row],
            "signature_penalty": self.penalties[column],
        }
        self.progress(0.5)
        return settings, bilinear(solver.weights(**settings), validation.task.signatures)

    def _train(self, task: Task, settings: Settings) -> Scorer:
        self.weights_ = RidgeSolver(task).weights(**settings)
        self.progress(0.5)
        return bilinear(self.weights_, task.signatures)
