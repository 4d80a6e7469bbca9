"""CGE: a graph convolution over bases and compounds gives the detectors.

Naeem et al., "Learning Graph Embeddings for Compositional Zero-shot Learning", CVPR 2021.
"""

import numpy as np
import torch

from ..bases import Bases
from ..contract import Training
from ..zsla.detectors import Detectors
from ..zsla.layers import Dense
from ..zsla.training import Trainer
from .composing import Composer, Composing, word_vectors

HIDDEN = 1024


def neighbours(bases: Bases) -> torch.Tensor:
    """The graph's adjacency, with rows that sum to 1. Its nodes are the bases, then the compounds.

    A compound, its adjective and its part are all linked, each also to itself.
    """
    count = len(bases) + len(bases.pairs)
    triangles = np.c_[bases.pairs, np.arange(len(bases), count)]
    linked = np.zeros((count, count), np.float32)
    linked[triangles[:, :, None], triangles[:, None, :]] = 1
    return torch.from_numpy(linked / linked.sum(axis=1, keepdims=True))


class GraphConvolution(Composer):
    """Two layers. A base starts from its word vector, and a compound from the mean of its two."""

    def __init__(self, bases: Bases, vectors: torch.Tensor, trainer: Trainer) -> None:
        super().__init__(bases)
        graph = neighbours(bases)
        nodes = torch.cat([vectors, self.look_up(vectors, slice(None)).mean(dim=1)])
        self._gathered, self._to_compounds = graph @ nodes, graph[len(bases) :]
        self.first = Dense(vectors.shape[1], HIDDEN, trainer.generator)
        self.second = Dense(HIDDEN, trainer.cells.channels, trainer.generator)

    def forward(self, columns: np.ndarray | slice) -> Detectors:
        shares = self._to_compounds[columns]
        needed = shares.any(dim=0)
        hidden = self.first(self._gathered[needed]).relu()
        return Detectors.signed_cosine(self.second(shares[:, needed] @ hidden))


class Cge(Composing):
    needs_vectors = True

    def composer(self, bases: Bases, trainer: Trainer, training: Training) -> Composer:
        return GraphConvolution(bases, word_vectors(bases, training), trainer)
