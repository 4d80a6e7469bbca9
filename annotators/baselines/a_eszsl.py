"""A-ESZSL: ESZSL one level down, where an attribute is described by its adjective and part.

Romera-Paredes and Torr, "An embarrassingly simple approach to zero-shot learning", ICML 2015, as
the ZSLA paper adapts it.
"""

import numpy as np
import torch

from ..bases import Bases
from ..contract import Training
from ..zsla.detectors import Detectors
from ..zsla.layers import uniform
from ..zsla.training import Trainer
from .composing import Composer, Composing


class Sum(Composer):
    """A free vector per base. The logit is the sum of the two dot products."""

    learning_rate = 1e-4

    def __init__(self, bases: Bases, trainer: Trainer) -> None:
        super().__init__(bases)
        self.vectors = uniform((len(bases), trainer.cells.channels), trainer.generator)

    def forward(self, columns: np.ndarray | slice) -> Detectors:
        weights = self.look_up(self.vectors, columns).sum(dim=1)
        return Detectors(weights, torch.zeros(len(weights)))


class AEszsl(Composing):
    unit_cells = False

    def composer(self, bases: Bases, trainer: Trainer, training: Training) -> Composer:
        return Sum(bases, trainer)
