"""ZSLA's first stage: detectors trained directly on their own labels."""

import numpy as np
import torch
from pydantic import Field

from ...schemas.labels import Labels
from ..contract import Training
from .cellwise import Cellwise
from .detectors import Detectors
from .layers import uniform
from .training import Batch, Model, Trainer

#: The paper has 1 on α-CLEVR and 0.2 on CUB. On validation classes, 1 is no worse on either.
UNIMODAL = 1.0


class CosineModel(Model):
    """A free non-negative direction per detector, with the uni-modal term."""

    learning_rate = 1e-3
    betas = 0.5, 0.9

    def __init__(self, count: int, trainer: Trainer, unimodal: float) -> None:
        super().__init__()
        self.directions = uniform((count, trainer.cells.channels), trainer.generator)
        self._unimodal = unimodal
        self._grid = trainer.cells.grid

    def forward(self, columns: np.ndarray | slice) -> Detectors:
        return Detectors.cosine(self.directions[columns])

    def loss(self, logits: torch.Tensor, batch: Batch) -> torch.Tensor:
        return super().loss(logits, batch) + self._unimodal * unimodal_term(logits, self._grid).sum(
            dim=1
        )


def unimodal_term(logits: torch.Tensor, grid: tuple[int, int]) -> torch.Tensor:
    """The uni-modal term (n, K): each cell's probability × its squared distance to the peak."""
    cells = torch.cartesian_prod(*map(torch.arange, grid)).float()
    squared = (cells[:, None] - cells).square().sum(dim=-1)
    return (logits.sigmoid().transpose(1, 2) * squared[logits.max(dim=1).indices]).sum(dim=-1)


class Direct(Cellwise):
    """Detectors for a vocabulary in which every attribute is seen."""

    class Settings(Cellwise.Settings):
        """`unimodal` is the weight of the uni-modal term."""

        unimodal: float | None = Field(default=None, ge=0, allow_inf_nan=False)

    settings: Settings
    non_negative_cells = True

    def learn(self, trainer: Trainer, training: Training) -> Detectors:
        return self.train_directly(trainer, training.labels)

    def train_directly(self, trainer: Trainer, labels: Labels) -> Detectors:
        weight = UNIMODAL if self.settings.unimodal is None else self.settings.unimodal
        model = CosineModel(len(labels.names), trainer, weight)
        return self.record(trainer, trainer.train(model, labels))
