"""A-LAGO: an attribute is the soft AND of its adjective and its part.

Atzmon and Chechik, "Probabilistic AND-OR Attribute Grouping for Zero-Shot Learning", UAI 2018, as
the ZSLA paper adapts it.
"""

import numpy as np
import torch

from ..bases import Bases
from ..contract import Training
from ..zsla.detectors import Detectors
from ..zsla.training import Trainer
from .a_eszsl import AEszsl, Sum
from .composing import Composer


class Product(Sum):
    """A free vector per base. The response is the product of the two sigmoids."""

    def forward(self, columns: np.ndarray | slice) -> Detectors:
        return Detectors(self.vectors, torch.zeros(len(self.vectors)), self.pairs[columns])


class ALago(AEszsl):
    def composer(self, bases: Bases, trainer: Trainer, training: Training) -> Composer:
        return Product(bases, trainer)
