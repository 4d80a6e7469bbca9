"""The annotator behind ZSLA and its baselines: an image's score is that of its best cell."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import torch

from ..schemas.vocabulary import positions
from .contract import Annotator, Progress, Response, Training, silent
from .detectors import Detectors, Reading
from .features import Features
from .grid import centre_of
from .ranking import youden_threshold
from .schedule import Outcome
from .training import Trainer


class Cellwise(Annotator):
    """A subclass says how the detectors come about, in `learn`."""

    options = Annotator.options | {"schedule", "epochs"}
    unit_cells: ClassVar[bool] = True
    non_negative_cells: ClassVar[bool] = False

    detectors: Detectors

    @abstractmethod
    def learn(self, trainer: Trainer, training: Training) -> Detectors:
        """A detector for every attribute of the vocabulary."""

    def fit(self, training: Training, progress: Progress = silent) -> None:
        sample = training.features.backbone.read(slice(16))
        reading = Reading(self.unit_cells, self.non_negative_cells and bool(sample.min() < 0))
        self.detectors = self.learn(Trainer(training, reading, self.settings, progress), training)
        self.thresholds = np.full(len(self.vocabulary.names), self.threshold(training), np.float32)

    def threshold(self, training: Training) -> float:
        """The one that maximises TPR − FPR over the seen attributes' training labels."""
        seen = positions(self.vocabulary.seen, self.vocabulary.names)
        scores = [self.respond(batch).scores[:, seen] for batch in training.features.batches()]
        return youden_threshold(np.concatenate(scores), training.labels.attributes)

    def respond(self, features: Features) -> Response:
        cells = features.backbone
        reading = Reading(self.unit_cells, self.detectors.weights.shape[1] != cells.channels)
        # A few images at a time stay in the CPU's cache.
        logits = torch.cat([self.detectors(reading(b.backbone)) for b in features.batches(8)])
        best, peak = logits.max(dim=1)
        maps = logits.sigmoid().transpose(1, 2).unflatten(2, cells.grid)
        return Response(best.sigmoid().numpy(), centre_of(peak.numpy(), cells.grid), maps.numpy())

    def state(self) -> dict[str, np.ndarray]:
        return {k: v.numpy() for k, v in vars(self.detectors).items() if v is not None}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        factors = torch.tensor(state["factors"]) if "factors" in state else None
        self.detectors = Detectors(
            torch.tensor(state["weights"]), torch.tensor(state["bias"]), factors
        )

    def record(self, trainer: Trainer, outcome: Outcome[Detectors]) -> Detectors:
        """Note how long the detectors' training ran, and return them."""
        self.chosen["epochs_run"] = trainer.epochs(outcome.ran)
        self.chosen["epoch_kept"] = trainer.epochs(outcome.kept)
        return outcome.best
