"""AttOps: an adjective is a matrix applied to a part's vector.

Nagarajan and Grauman, "Attributes as Operators", ECCV 2018.
"""

import numpy as np
import torch
from torch.nn import functional

from ..bases import Bases
from ..contract import Training
from ..zsla.detectors import Detectors
from ..zsla.layers import Dense, uniform
from ..zsla.training import Batch, Trainer
from .composing import Composer, Composing

WIDTH = 128
MARGIN = 0.5


class Operators(Composer):
    """A detector is the transformed part, projected into the space of the cells."""

    def __init__(self, bases: Bases, trainer: Trainer) -> None:
        super().__init__(bases)
        generator = self._generator = trainer.generator
        self._seen, self._adjectives = bases.seen, bases.adjectives
        parts = len(bases) - bases.adjectives
        self.operators = torch.nn.Parameter(torch.eye(WIDTH).repeat(bases.adjectives, 1, 1))
        # Parts start alike, as the word vectors of related nouns are. What an operator learns on
        # one part wouldn't carry over to another at right angles to it.
        draws = torch.randn(1 + parts, WIDTH, generator=generator)
        self.parts = torch.nn.Parameter(draws[0] + draws[1:] / 2)
        self.projection = uniform((WIDTH, trainer.cells.channels), generator)
        self.name_bases = Dense(WIDTH, len(bases), generator)

    def forward(self, columns: np.ndarray | slice) -> Detectors:
        return Detectors.signed_cosine(self._composed(columns) @ self.projection)

    def regulariser(self, logits: torch.Tensor, batch: Batch) -> torch.Tensor:
        """The paper's auxiliary, commutative and inverse terms.

        The last two are taken on one sampled positive label and a random second adjective.
        """
        positives = (batch.truth == 1).nonzero()
        if not len(positives):
            return self._auxiliary()
        row, column = positives[self._draw(len(positives))]
        adjective, part = self.pairs[self._seen[column]]
        own, other = self.operators[adjective], self.operators[self._draw(self._adjectives)]
        vector = self.parts[part - self._adjectives]
        cell = batch.cells[row, logits[row, :, column].argmax()].float()
        commutative = _distance(own @ (other @ vector), other @ (own @ vector))
        swapped = other @ torch.linalg.solve(own, self.projection @ cell)
        inverse = MARGIN + _distance(swapped, other @ vector) - _distance(swapped, own @ vector)
        return self._auxiliary() + commutative + inverse.relu()

    def _composed(self, columns: np.ndarray | slice) -> torch.Tensor:
        every = (self.parts @ self.operators.transpose(1, 2)).flatten(0, 1)
        adjective, part = self.pairs[columns].T
        return every[adjective * len(self.parts) + part - self._adjectives]

    def _auxiliary(self) -> torch.Tensor:
        """A loss that keeps the adjective and the part recognisable in their composition."""
        logits, split = self.name_bases(self._composed(self._seen)), self._adjectives
        adjective, part = self.pairs[self._seen].T
        return functional.cross_entropy(logits[:, :split], adjective) + functional.cross_entropy(
            logits[:, split:], part - split
        )

    def _draw(self, below: int) -> int:
        return int(torch.randint(below, (), generator=self._generator))


def _distance(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """The distance between two directions. Lengths are ignored, as the cosine ignores them."""
    return torch.dist(functional.normalize(one, dim=0), functional.normalize(other, dim=0))


class AttOps(Composing):
    def composer(self, bases: Bases, trainer: Trainer, training: Training) -> Composer:
        return Operators(bases, trainer)
