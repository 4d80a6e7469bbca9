"""RedWine: an MLP composes the weights of two linear SVMs.

Misra, Gupta and Hebert, "From Red Wine to Red Tomato: Composition with Context", CVPR 2017.
"""

import numpy as np
import torch
from torch.nn import functional

from ..bases import Bases
from ..contract import Training
from ..zsla.detectors import Detectors
from ..zsla.layers import perceptron
from ..zsla.training import Model, Trainer
from .composing import Composer, Composing

HIDDEN = 512


def hinge(margins: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    return (1 - (2 * truth - 1) * margins).relu()


class Svms(Model):
    """A linear SVM per base: the hinge loss, with weight decay as its regulariser."""

    learning_rate = 1e-2
    weight_decay = 1e-3
    label_loss = staticmethod(hinge)

    def __init__(self, count: int, channels: int) -> None:
        super().__init__()
        self.rows = torch.nn.Parameter(torch.zeros(count, channels + 1))

    def forward(self, columns: np.ndarray | slice) -> Detectors:
        return Detectors(self.rows[columns, :-1], self.rows[columns, -1])


class Transformation(Composer):
    def __init__(self, bases: Bases, svms: Detectors, generator: torch.Generator) -> None:
        super().__init__(bases)
        channels = svms.weights.shape[1]
        self._svms = functional.normalize(svms.weights) * channels**0.5
        self.compose = perceptron([2 * channels, HIDDEN, HIDDEN, channels], generator)

    def forward(self, columns: np.ndarray | slice) -> Detectors:
        return Detectors.signed_cosine(self.compose(self.look_up(self._svms, columns).flatten(1)))


class RedWine(Composing):
    def composer(self, bases: Bases, trainer: Trainer, training: Training) -> Composer:
        model = Svms(len(bases), trainer.cells.channels)
        svms = trainer.train(model, bases.labels(training.labels)).best
        return Transformation(bases, svms, trainer.generator)
