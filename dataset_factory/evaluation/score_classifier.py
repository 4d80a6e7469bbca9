"""Classifiers of unseen classes that read attribute scores: what they share, and DAP."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..schemas.errors import DatasetFactoryError
from .arrays import finite_matrix

#: Probabilities are kept this far from 0 and 1, so that no single attribute can veto a class.
MARGIN = 1e-4


class ScoreClassifier(ABC):
    @abstractmethod
    def decision_function(self, scores: ArrayLike) -> np.ndarray:
        """From attribute scores (N, A) to class scores (N, K)."""

    def predict(self, scores: ArrayLike) -> np.ndarray:
        """(N,) indices of signatures."""
        return self.decision_function(scores).argmax(axis=1)


def checked_inputs(
    signatures: ArrayLike, scores: ArrayLike, truth: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Binary `signatures` (K, A), and validation images' `scores` and `truth` (V, A)."""
    signatures = _bits(signatures, "signatures", None)
    scores = finite_matrix(scores, "validation scores", signatures.shape[1])
    truth = _bits(truth, "validation labels", signatures.shape[1])
    if len(truth) != len(scores):
        raise DatasetFactoryError(
            f"There are {len(scores)} rows of validation scores but {len(truth)} of labels."
        )
    return signatures, scores, truth


def _bits(values: ArrayLike, what: str, width: int | None) -> np.ndarray:
    matrix = finite_matrix(values, what, width)
    if not np.isin(matrix, (-1, 0, 1)).all():
        raise DatasetFactoryError(
            f"The {what} must be 1, 0, or -1 for unknown. `binary_signatures` converts soft ones."
        )
    return matrix.astype(np.int8)


@dataclass
class Dap(ScoreClassifier):
    """Direct attribute prediction: Π posterior / prior of each bit.

    Lampert, Nickisch and Harmeling. Learning to Detect Unseen Object Classes by Between-Class
    Attribute Transfer. CVPR 2009.

    An attribute's prior is its rate among the validation labels. An attribute that is constant
    there has no usable prior and is left out, as is an unknown bit of a signature.

    Example:
        >>> classes = Dap().fit(signatures, validation_scores, validation_labels).predict(scores)
    """

    def fit(self, signatures: ArrayLike, scores: ArrayLike, truth: ArrayLike) -> Self:
        signatures, _, truth = checked_inputs(signatures, scores, truth)
        positives, negatives = (truth == 1).sum(axis=0), (truth == 0).sum(axis=0)
        usable = (positives > 0) & (negatives > 0)
        self.priors_ = np.where(usable, positives / np.maximum(positives + negatives, 1), 0.5)
        self.signatures_ = np.where(usable, signatures, -1)
        return self

    def decision_function(self, scores: ArrayLike) -> np.ndarray:
        scores = finite_matrix(scores, "scores", len(self.priors_)).astype(np.float64)
        if scores.min() < 0 or scores.max() > 1:
            raise DatasetFactoryError("DAP's scores must be probabilities, from 0 to 1.")
        scores = scores.clip(MARGIN, 1 - MARGIN)
        present, absent = np.log(scores / self.priors_), np.log((1 - scores) / (1 - self.priors_))
        distinct, columns = np.unique(self.signatures_, axis=0, return_inverse=True)
        return (present @ (distinct == 1).T + absent @ (distinct == 0).T)[:, columns.ravel()]
