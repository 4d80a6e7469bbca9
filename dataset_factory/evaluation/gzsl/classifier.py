"""What the GZSL methods share: settings in the constructor, data in `fit`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self, get_origin, get_type_hints

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, create_model

from ...schemas.errors import DatasetFactoryError, check_choice
from ...schemas.method_settings import parse_settings
from ..accuracy import seen_unseen_curve
from ..arrays import class_labels, finite_matrix, twin_rows, unit_signatures
from .task import Task, ValidationTask, validation_task

SCHEDULES = ("default", "paper")
#: Up to this many training rows, the generative methods learn as much in a fifth of the time.
FEW_ROWS = 160

#: Maps features (N, D) to scores (N, classes).
Scorer = Callable[[np.ndarray], np.ndarray]
Settings = dict[str, float]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Positives = Annotated[tuple[Positive, ...], Field(min_length=1)]


@dataclass
class ZeroShotClassifier(ABC):
    """Learns from rows of seen classes to score every class that has a signature.

    `fit` first chooses `settings_` and the calibration `gamma_` on held-out training classes, and
    then trains on all rows. A subclass needs only `_train`. Its own annotated fields, with their
    defaults, are the settings that users may give.

    Args:
        seed: Draws the held-out classes, and seeds the training.
        schedule: "default", or "paper" for the published sizes and epochs.
        device: Where networks run.
        progress: Is told of each share of the work done.

    Example:
        >>> class Ridge(ZeroShotClassifier):
        ...     penalty: float = 1.0
        ...
        ...     def _train(self, task, settings):
        ...         x, targets = task.features, task.signatures[task.labels]
        ...         gram = x.T @ x + self.penalty * np.eye(x.shape[1])
        ...         return bilinear(np.linalg.solve(gram, x.T @ targets), task.signatures)
    """

    seed: int = 0
    schedule: str = "default"
    device: str = "auto"
    progress: Callable[[float], None] = lambda share: None

    #: Whether a run is worth the start of a process.
    slow: ClassVar[bool] = False
    #: A method with a named tuple for each schedule takes that tuple's fields as its settings.
    presets: ClassVar[Mapping[str, Any]] = {}

    @classmethod
    def setting_types(cls) -> dict[str, Any]:
        """The settings that the method declares."""
        holder = type(cls.presets["default"]) if cls.presets else cls
        return {
            name: kind
            for name, kind in get_type_hints(holder, include_extras=True).items()
            if name not in ZeroShotClassifier.__annotations__ and get_origin(kind) is not ClassVar
        }

    @classmethod
    def parse_settings(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Check settings against their declared types, and convert those given as text."""
        fields: Any = {name: (kind, None) for name, kind in cls.setting_types().items()}
        parsed = parse_settings(create_model(cls.__name__, **fields), settings, cls.__name__)
        return {name: getattr(parsed, name) for name in settings}

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """Apply the settings that `parse_settings` returned."""
        if self.presets and settings:
            settings = {"preset": self.presets[self.schedule]._replace(**settings)}
        vars(self).update(settings)
        return self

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

    def _choose(self, validation: ValidationTask) -> tuple[Settings, Scorer]:
        """Return the best settings, and the scorer that they gave on the validation task."""
        return {}, self._train(validation.task, {})

    @abstractmethod
    def _train(self, task: Task, settings: Settings) -> Scorer:
        """Learn from `task` with the settings that `_choose` gave."""


def bilinear(weights: np.ndarray, signatures: np.ndarray) -> Scorer:
    """The scorer x W sᵀ. Classes with the same signature get exactly the same score."""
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
