"""What the GZSL methods share: settings in the constructor, data in `fit`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...schemas.errors import DatasetFactoryError, check_choice
from ..accuracy import seen_unseen_curve
from ..arrays import class_labels, finite_matrix, twin_rows, unit_signatures
from .task import Task, ValidationTask, validation_task

SCHEDULES = ("default", "paper")

#: Maps features (N, D) to scores (N, classes).
Scorer = Callable[[np.ndarray], np.ndarray]
Settings = dict[str, float]


@dataclass
class ZeroShotClassifier(ABC):
    """Learns from rows of seen classes to score every class that has a signature.

    `fit` first rehearses on held-out training classes, to choose `settings_` and the calibration
    `gamma_`, and then trains on all rows. `progress` is told of each share of the work done.
    """

    seed: int = 0
    schedule: str = "default"
    device: str = "auto"
    progress: Callable[[float], None] = lambda share: None

    def fit(self, features: ArrayLike, labels: ArrayLike, signatures: ArrayLike) -> Self:
        """`features` (N, D), `labels` (N,) and `signatures` (classes, A), NaN for unknown."""
        check_choice(self.schedule, SCHEDULES, "schedule")
        task = _checked_task(features, labels, signatures)
        validation = validation_task(task, np.random.default_rng(self.seed))
        self.settings_, scorer = self._choose(validation)
        scores = scorer(validation.features)
        self.gamma_ = seen_unseen_curve(scores, validation.labels, validation.task.seen).best_gamma
        self.seen_, self.width_ = task.seen, task.features.shape[1]
        self._scorer = self._train(task, self.settings_)
        return self

    def decision_function(self, features: ArrayLike) -> np.ndarray:
        """(N, classes) uncalibrated scores."""
        scores = self._scorer(finite_matrix(features, "features", self.width_))
        if not np.isfinite(scores).all():
            raise DatasetFactoryError(
                f"{type(self).__name__} diverged on these features. Scale them to about 1."
            )
        return scores

    def predict(self, features: ArrayLike) -> np.ndarray:
        """(N,) classes, seen or unseen, with calibrated stacking."""
        return (self.decision_function(features) - self.gamma_ * self.seen_).argmax(axis=1)

    @abstractmethod
    def _choose(self, validation: ValidationTask) -> tuple[Settings, Scorer]:
        """The best settings, and what they made of the validation task."""

    @abstractmethod
    def _train(self, task: Task, settings: Settings) -> Scorer: ...


def bilinear(weights: np.ndarray, signatures: np.ndarray) -> Scorer:
    """x W sᵀ. Classes with one signature tie exactly, whatever the order of summation."""
    columns = np.arange(len(signatures))
    for twins in twin_rows(signatures):
        columns[twins] = twins[0]
    per_class = (weights @ signatures.T).astype(np.float32)
    return lambda features: (features @ per_class)[:, columns]


def _checked_task(features: ArrayLike, labels: ArrayLike, signatures: ArrayLike) -> Task:
    features = finite_matrix(features, "features")
    matrix = np.asarray(signatures, np.float64)
    finite_matrix(np.where(np.isnan(matrix), 0, matrix), "signatures")
    labels = class_labels(labels, len(features), len(matrix))
    return Task(features, labels, unit_signatures(matrix, np.unique(labels)).astype(np.float32))
