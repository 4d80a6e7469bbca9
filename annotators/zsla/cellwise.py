"""The annotator behind ZSLA and its baselines: an image's score is that of its best cell."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import Field

from ...schemas.vocabulary import positions
from ..contract import Annotator, Progress, Response, Training, silent
from ..features.cells import Features, joined
from ..grid import centre_of
from ..ranking import youden_threshold
from .detectors import FEW, CellNormalization, Detectors
from .schedule import Outcome
from .training import PAPER_EPOCHS, Trainer


class Cellwise(Annotator):
    """Scores each cell of the feature grid. A subclass makes the detectors in `learn`."""

    class Settings(Annotator.Settings):
        """`auto` stops when validation stops improving. `epochs` overrides either schedule."""

        schedule: Literal["auto", "paper"] = "auto"
        epochs: int | None = Field(default=None, ge=1)

    settings: Settings
    unit_cells: ClassVar[bool] = True
    non_negative_cells: ClassVar[bool] = False

    detectors: Detectors
    calibration: torch.Tensor

    @abstractmethod
    def learn(self, trainer: Trainer, training: Training) -> Detectors:
        """A detector for every attribute of the vocabulary."""

    def fit(self, training: Training, progress: Progress = silent) -> None:
        sample = training.features.backbone.read(slice(16))
        normalization = CellNormalization(
            self.unit_cells, self.non_negative_cells and bool(sample.min() < 0)
        )
        epochs = self.settings.epochs
        if epochs is None and self.settings.schedule == "paper":
            epochs = PAPER_EPOCHS
        trainer = Trainer(training, normalization, self.settings.seed, epochs, progress)
        self.detectors = self.learn(trainer, training)
        seen = positions(self.vocabulary.seen, self.vocabulary.names)
        peaks = (self._logits(b).amax(dim=1)[:, seen].numpy() for b in training.features.batches())
        logits = torch.from_numpy(joined(len(training.features), peaks))
        truth = training.labels.attributes
        self.calibration = torch.tensor(self.calibrate(logits.numpy(), truth), dtype=torch.float32)
        threshold = self.threshold(self._probability(logits).numpy(), truth)
        self.thresholds = np.full(len(self.vocabulary.names), threshold, np.float32)

    def calibrate(self, logits: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
        """Choose one slope and offset for all logits, from those of the training labels."""
        return 1.0, 0.0

    def threshold(self, scores: np.ndarray, truth: np.ndarray) -> float:
        """The threshold with the highest TPR − FPR on the seen attributes' training labels."""
        return youden_threshold(scores, truth)

    def respond(self, features: Features) -> Response:
        logits, grid = self._logits(features), features.backbone.grid
        best, peak = logits.max(dim=1)
        maps = self._probability(logits).transpose(1, 2).unflatten(2, grid)
        scores = self._probability(best)
        return Response(scores.numpy(), centre_of(peak.numpy(), grid), maps.numpy())

    def state(self) -> dict[str, np.ndarray]:
        tensors = {**vars(self.detectors), "calibration": self.calibration}
        return {name: tensor.numpy() for name, tensor in tensors.items() if tensor is not None}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        tensors = {name: torch.tensor(array) for name, array in state.items()}
        self.calibration = tensors["calibration"]
        self.detectors = Detectors(tensors["weights"], tensors["bias"], tensors.get("factors"))

    def record(self, trainer: Trainer, outcome: Outcome[Detectors]) -> Detectors:
        """Note how long the detectors' training ran, and return them."""
        self.chosen["epochs_run"] = trainer.epochs(outcome.ran)
        self.chosen["epoch_kept"] = trainer.epochs(outcome.kept)
        return outcome.best

    def _logits(self, features: Features) -> torch.Tensor:
        split = self.detectors.weights.shape[1] != features.backbone.channels
        normalization = CellNormalization(self.unit_cells, split)
        return torch.cat([self.detectors(normalization(b.backbone)) for b in features.batches(FEW)])

    def _probability(self, logits: torch.Tensor) -> torch.Tensor:
        slope, offset = self.calibration
        return (slope * logits + offset).sigmoid()
