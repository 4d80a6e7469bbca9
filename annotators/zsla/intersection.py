"""ZSLA's second stage: split seen detectors into adjectives and parts, and recombine them."""

from itertools import combinations

import numpy as np
import torch
from torch.nn import functional

from ..bases import Bases
from .layers import Dense, dropout, uniform

HEADS, HEAD_WIDTH = 16, 64
DROPOUT = 0.1
#: A base's detector is the mean of the intersections of at most this many pairs.
MOST_PAIRS = 32


class Intersection(torch.nn.Module):
    """One pre-norm transformer block over a learned token and two detectors.

    Only the token's output is used. So only its query is computed, and since that is the same for
    every pair, it is learned as such. Keys and values are computed once per detector.
    """

    def __init__(self, width: int, generator: torch.Generator) -> None:
        super().__init__()
        inner = HEADS * HEAD_WIDTH
        self._generator = generator
        self.token = uniform((1, width), generator)
        self.query = uniform((HEADS, HEAD_WIDTH), generator)
        self.attention_norm = torch.nn.LayerNorm(width)
        self.keys_and_values = Dense(width, 2 * inner, generator)
        self.attention_out = Dense(inner, width, generator)
        self.mlp_norm = torch.nn.LayerNorm(width)
        self.mlp_in = Dense(width, width, generator)
        self.mlp_out = Dense(width, width, generator)

    def forward(self, detectors: torch.Tensor, pairs: np.ndarray) -> torch.Tensor:
        """What each of the (P, 2) pairs of `detectors` (S, C) shares: unit, non-negative (P, C)."""
        inputs = self.attention_norm(torch.cat([detectors, self.token]))
        triples = torch.from_numpy(np.c_[pairs, np.full(len(pairs), len(detectors))])
        keys, values = self.keys_and_values(inputs).unflatten(1, (2, HEADS, HEAD_WIDTH)).unbind(1)
        affinity = (keys * self.query).sum(dim=-1, keepdim=True) / HEAD_WIDTH**0.5
        attended = functional.embedding(triples, values.flatten(1)).unflatten(2, (HEADS, -1))
        shares = functional.embedding(triples, affinity.flatten(1)).softmax(dim=1)
        mixed = (shares[..., None] * attended).sum(dim=1).flatten(1)
        token = self.token + self._drop(self.attention_out(mixed))
        hidden = self._drop(functional.gelu(self.mlp_in(self.mlp_norm(token))))
        return functional.normalize((token + self._drop(self.mlp_out(hidden))).abs())

    def _drop(self, values: torch.Tensor) -> torch.Tensor:
        return dropout(values, DROPOUT if self.training else 0, self._generator)


def union(bases: torch.Tensor, pairs: np.ndarray) -> torch.Tensor:
    """The normalised mean of each of the (A, 2) pairs of `bases` (B, C)."""
    return functional.normalize(functional.embedding(torch.from_numpy(pairs), bases).sum(dim=1))


class Pairs:
    """Pairs of seen attributes that share an adjective or a part.

    An attribute without such a partner is paired with itself.
    """

    def __init__(self, bases: Bases, rng: np.random.Generator) -> None:
        self._rng = rng
        self._members = [np.flatnonzero(column) for column in bases.members.T]

    def sample(self) -> np.ndarray:
        """One random pair per base, (B, 2)."""
        return np.array([np.resize(self._rng.permutation(m)[:2], 2) for m in self._members])

    def of_each_base(self) -> list[np.ndarray]:
        every = (np.array(list(combinations(m, 2)) or [(m[0], m[0])]) for m in self._members)
        return [self._rng.permutation(pairs)[:MOST_PAIRS] for pairs in every]
