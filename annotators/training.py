"""The training that ZSLA and its baselines share: score each cell, pool, and compare to labels."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from ..schemas.labels import Labels
from .contract import Progress, Settings, Training
from .detectors import BATCH, Detectors, PreparedCells, Reading
from .devices import fast_dtype
from .grid import cell_of
from .ranking import auroc
from .schedule import Outcome, Schedule, keep_best

PAPER_EPOCHS = 10_001
MAX_EPOCHS = 300
PATIENCE = 10
#: Steps between validations: an epoch, but within these bounds.
ROUND_STEPS = 16, 64
VALIDATION_ROWS = 1024
WEIGHT_DECAY = 1e-4


class Batch(NamedTuple):
    """`cells` (n, cells, C), `truth` (n, K) with -1 for unknown, and `located` (n, cells, K)."""

    cells: torch.Tensor
    truth: torch.Tensor
    located: torch.Tensor


def cross_entropy(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")


class Model(torch.nn.Module):
    """Parameters from which detectors are composed, and how they are optimised."""

    learning_rate = 1e-4
    betas = 0.9, 0.999
    weight_decay = WEIGHT_DECAY
    label_loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] = staticmethod(cross_entropy)

    def forward(self, columns: np.ndarray | slice) -> Detectors:
        """The detectors of these attributes."""
        raise NotImplementedError

    def penalty(self, logits: torch.Tensor, batch: Batch) -> torch.Tensor | float:
        """What is added to the labels' loss. `logits` is (n, cells, K)."""
        return 0.0


def pool(logits: torch.Tensor, located: torch.Tensor, anywhere: torch.Tensor) -> torch.Tensor:
    """One logit per image and detector, (n, K), from (n, cells, K).

    It is the mean over the located cells, or over all cells where the label has no location.
    Detectors marked in `anywhere` (K,) have no locations at all, and take the maximum.
    """
    count = located.sum(dim=1)
    mean = torch.where(count > 0, (logits * located).sum(1) / count.clamp_min(1), logits.mean(1))
    return torch.where(anywhere, logits.max(dim=1).values, mean) if anywhere.any() else mean


class Trainer:
    """Trains models on one set of images, and scores detectors on those held out."""

    def __init__(
        self, training: Training, reading: Reading, settings: Settings, progress: Progress
    ) -> None:
        self.settings, self.progress = settings, progress
        self.generator = torch.Generator().manual_seed(settings.seed)
        self._rng = np.random.default_rng(settings.seed)
        self._rows = np.flatnonzero(~training.validation)
        self._held = self._rng.permutation(np.flatnonzero(training.validation))[:VALIDATION_ROWS]
        cells = training.features.backbone
        self.cells = PreparedCells(cells.take(self._rows), reading, fast_dtype())
        self._held_cells = PreparedCells(cells.take(self._held), reading, fast_dtype())
        self._epoch_steps = math.ceil(len(self._rows) / BATCH)

    def train(
        self, model: Model, labels: Labels, columns: np.ndarray | slice = slice(None)
    ) -> Outcome[Detectors]:
        """Fit the model's detectors `columns` to `labels`, and return all of its detectors."""
        taught = labels.take(self._rows)
        anywhere = torch.from_numpy(~np.isin(range(len(labels.names)), taught.locations.attribute))
        batches = self._batches(taught)
        optimiser = torch.optim.Adam(
            model.parameters(),
            model.learning_rate,
            model.betas,
            weight_decay=model.weight_decay,
            fused=True,
        )

        def step() -> None:
            batch = next(batches)
            logits = model(columns)(batch.cells)
            losses = model.label_loss(pool(logits, batch.located, anywhere), batch.truth.relu())
            loss = (losses * (batch.truth >= 0)).sum(dim=1).mean() + model.penalty(logits, batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

        @torch.no_grad()
        def snapshot() -> Detectors:
            return model(slice(None)).frozen()

        def score(detectors: Detectors) -> float:
            return self.validate(detectors.select(columns), labels)

        return keep_best(
            step, snapshot, score, self._schedule(), self.progress, "Training detectors"
        )

    def validate(self, detectors: Detectors, labels: Labels) -> float:
        """The held-out images' mean AUROC, or 0 if they can't give one."""
        areas = auroc(_peak_logits(detectors, self._held_cells), labels.attributes[self._held])
        return 0.0 if np.isnan(areas).all() else float(np.nanmean(areas))

    def epochs(self, steps: int) -> int:
        return math.ceil(steps / self._epoch_steps)

    def _schedule(self) -> Schedule:
        every = int(np.clip(self._epoch_steps, *ROUND_STEPS))
        paper = self.settings.schedule == "paper"
        if epochs := self.settings.epochs or (PAPER_EPOCHS if paper else None):
            return Schedule(epochs * self._epoch_steps, every, None)
        return Schedule(MAX_EPOCHS * every, every, PATIENCE)

    def _batches(self, labels: Labels) -> Iterator[Batch]:
        height, width = self.cells.grid
        while True:
            order = self._rng.permutation(len(labels))
            for rows in np.array_split(order, self._epoch_steps):
                at = labels.locations.take(rows)
                located = np.zeros((len(rows), height * width, len(labels.names)), np.float32)
                located[at.row, cell_of(at.xy, self.cells.grid), at.attribute] = 1
                truth = torch.from_numpy(labels.attributes[rows]).float()
                yield Batch(self.cells[rows], truth, torch.from_numpy(located))


def _peak_logits(detectors: Detectors, cells: PreparedCells) -> np.ndarray:
    return torch.cat([detectors(batch).amax(dim=1) for batch in cells.batches()]).numpy()
