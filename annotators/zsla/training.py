"""The training that ZSLA and its baselines share: score each cell, pool, and compare to labels."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from ...schemas.labels import Labels
from ..contract import Progress, Training
from ..features.cells import joined
from ..features.devices import fast_dtype
from ..grid import cell_of
from ..ranking import auroc, youden_threshold
from .detectors import BATCH, CellNormalization, Detectors, PreparedCells
from .schedule import Outcome, Schedule, keep_best

PAPER_EPOCHS = 10_001
MAX_EPOCHS = 300
PATIENCE = 10
#: Steps between validations: an epoch, but within these bounds.
ROUND_STEPS = 16, 64
VALIDATION_ROWS = 1024
WEIGHT_DECAY = 1e-4


class Batch(NamedTuple):
    """`cells` (n, cells, C), `truth` (n, K) with -1 for unknown, and `located` (n, cells, K).

    `anywhere` (K,) marks the attributes that have no location in any training image.
    """

    cells: torch.Tensor
    truth: torch.Tensor
    located: torch.Tensor
    anywhere: torch.Tensor


def cross_entropy(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")


class Model(torch.nn.Module):
    """Trainable parameters that give detectors, with their loss and optimiser settings."""

    learning_rate = 1e-4
    betas = 0.9, 0.999
    weight_decay = WEIGHT_DECAY
    #: Validation goes by the loss, or else by AUROC. Where nothing holds down a map's maximum, the
    #: loss of its mean can fall while the ranking gets worse.
    validated_by_loss = True
    label_loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] = staticmethod(cross_entropy)

    def forward(self, columns: np.ndarray | slice) -> Detectors:
        """The detectors of these attributes."""
        raise NotImplementedError

    def loss(self, logits: torch.Tensor, batch: Batch) -> torch.Tensor:
        """Per image, (n,), summed over its known labels. `logits` is (n, cells, K)."""
        losses = self.label_loss(pool(logits, batch.located, batch.anywhere), batch.truth.relu())
        return (losses * (batch.truth >= 0)).sum(dim=1)

    def regulariser(self, logits: torch.Tensor, batch: Batch) -> torch.Tensor | float:
        """What training adds to the mean loss, and validation doesn't."""
        return 0.0


def pool(logits: torch.Tensor, located: torch.Tensor, anywhere: torch.Tensor) -> torch.Tensor:
    """One logit per image and detector, (n, K), from (n, cells, K).

    It is the mean over the located cells, or over all cells where the label has no location.
    Detectors marked in `anywhere` take the maximum instead.
    """
    count = located.sum(dim=1)
    mean = torch.where(count > 0, (logits * located).sum(1) / count.clamp_min(1), logits.mean(1))
    return torch.where(anywhere, logits.max(dim=1).values, mean) if anywhere.any() else mean


class Trainer:
    """Trains models on one set of images, and scores detectors on those held out.

    Without a number of `epochs`, training stops when validation stops improving.
    """

    def __init__(
        self,
        training: Training,
        normalization: CellNormalization,
        seed: int,
        epochs: int | None,
        progress: Progress,
    ) -> None:
        self._epochs, self.progress = epochs, progress
        self.generator = torch.Generator().manual_seed(seed)
        self._rng = np.random.default_rng(seed)
        self._rows = np.flatnonzero(~training.validation)
        self._held = self._rng.permutation(np.flatnonzero(training.validation))[:VALIDATION_ROWS]
        cells = training.features.backbone
        self.cells = PreparedCells(cells.take(self._rows), normalization, fast_dtype())
        self._held_cells = PreparedCells(cells.take(self._held), normalization, fast_dtype())
        self._epoch_steps = math.ceil(len(self._rows) / BATCH)

    def train(
        self, model: Model, labels: Labels, columns: np.ndarray | slice = slice(None)
    ) -> Outcome[Detectors]:
        """Fit the model's detectors `columns` to `labels`, and return all of its detectors."""
        taught, held = labels.take(self._rows), labels.take(self._held)
        anywhere = torch.from_numpy(~np.isin(range(len(labels.names)), taught.locations.attribute))
        batches = (_batch(self.cells, taught, rows, anywhere) for rows in self._shuffled_rows())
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
            loss = model.loss(logits, batch).mean() + model.regulariser(logits, batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

        @torch.no_grad()
        def snapshot() -> Detectors:
            return model(slice(None)).frozen()

        def score(detectors: Detectors) -> float:
            seen, cells = detectors.select(columns), self._held_cells
            if not model.validated_by_loss:
                return self.mean_auroc(seen, labels)
            # A gain in this score is a relative fall of the loss.
            every = (_batch(cells, held, rows, anywhere) for rows in cells.batches())
            return -math.log(1e-9 + sum(model.loss(seen(b.cells), b).sum().item() for b in every))

        return keep_best(
            step, snapshot, score, self._schedule(), self.progress, "Training detectors"
        )

    def mean_auroc(self, detectors: Detectors, labels: Labels) -> float:
        """The held-out images' mean AUROC, or 0 if they can't give one."""
        areas = auroc(_peak_logits(detectors, self._held_cells), labels.attributes[self._held])
        return 0.0 if np.isnan(areas).all() else float(np.nanmean(areas))

    def threshold(self, detectors: Detectors, labels: Labels) -> float:
        """The logit at which the training images have the most TPR − FPR."""
        return youden_threshold(_peak_logits(detectors, self.cells), labels.attributes[self._rows])

    def epochs(self, steps: int) -> int:
        return math.ceil(steps / self._epoch_steps)

    def _schedule(self) -> Schedule:
        every = int(np.clip(self._epoch_steps, *ROUND_STEPS))
        if self._epochs:
            return Schedule(self._epochs * self._epoch_steps, every, None)
        return Schedule(MAX_EPOCHS * every, every, PATIENCE)

    def _shuffled_rows(self) -> Iterator[np.ndarray]:
        while True:
            yield from np.array_split(self._rng.permutation(len(self._rows)), self._epoch_steps)


def _peak_logits(detectors: Detectors, cells: PreparedCells) -> np.ndarray:
    peaks = (detectors(cells[rows]).amax(dim=1).numpy() for rows in cells.batches())
    return joined(len(cells), peaks)


def _batch(cells: PreparedCells, labels: Labels, rows: np.ndarray, anywhere: torch.Tensor) -> Batch:
    at = labels.locations.take(rows)
    located = np.zeros((len(rows), math.prod(cells.grid), len(labels.names)), np.float32)
    located[at.row, cell_of(at.xy, cells.grid), at.attribute] = 1
    truth = torch.from_numpy(labels.attributes[rows]).float()
    return Batch(cells[rows], truth, torch.from_numpy(located), anywhere)
