"""LE+: an MLP composes two word vectors, and cells are projected into the same space.

The LabelEmbed+ baseline of Nagarajan and Grauman, "Attributes as Operators", ECCV 2018.
"""

import numpy as np
import torch

from ..bases import Bases
from ..contract import Training
from ..zsla.detectors import Detectors
from ..zsla.layers import perceptron, uniform
from ..zsla.training import Trainer
from .composing import Composer, Composing, word_vectors


class LabelEmbedding(Composer):
    """The projection is linear, so it is applied to the few vectors and not to the many cells."""

    def __init__(self, bases: Bases, vectors: torch.Tensor, trainer: Trainer) -> None:
        super().__init__(bases)
        width = vectors.shape[1]
        self.words = torch.nn.Parameter(vectors)
        self.compose = perceptron([2 * width, 2 * width, width], trainer.generator)
        self.projection = uniform((width, trainer.cells.channels), trainer.generator)

    def forward(self, columns: np.ndarray | slice) -> Detectors:
        composed = self.compose(self.look_up(self.words, columns).flatten(1))
        return Detectors.signed_cosine(composed @ self.projection)


class LePlus(Composing):
    needs_vectors = True

    def composer(self, bases: Bases, trainer: Trainer, training: Training) -> Composer:
        return LabelEmbedding(bases, word_vectors(bases, training), trainer)
