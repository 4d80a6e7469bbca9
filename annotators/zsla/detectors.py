"""Detectors that score every cell of an image, and the form in which they read the cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch.nn import functional

from ..features.cells import Cells

#: ZSLA maps a response from 0 to 1 onto logits from −SCALE to SCALE.
SCALE = 25.0
BATCH = 64
#: So few images' cells stay in the CPU's cache while they are prepared.
FEW = 4
#: Cells are kept in memory for training up to this size, and read from the cache beyond it.
RESIDENT_BYTES = 1 << 30


@dataclass(frozen=True)
class Detectors:
    """K linear detectors: `weights` (K, C) and `bias` (K,).

    With `factors` (A, 2), they are instead the bases of A detectors, each of which responds with
    the product of two sigmoids.
    """

    weights: torch.Tensor
    bias: torch.Tensor
    factors: torch.Tensor | None = None

    @classmethod
    def cosine(cls, directions: torch.Tensor) -> Self:
        """ZSLA's detectors, for unit cells: the logit is SCALE × (2 × cosine − 1)."""
        weights = 2 * SCALE * functional.normalize(directions.abs())
        return cls(weights, torch.full((len(weights),), -SCALE))

    @classmethod
    def signed_cosine(cls, directions: torch.Tensor) -> Self:
        """For unit cells and directions of either sign: the logit is SCALE × cosine."""
        return cls(SCALE * functional.normalize(directions), torch.zeros(len(directions)))

    def __call__(self, cells: torch.Tensor) -> torch.Tensor:
        """Logits (n, cells, detectors) in float32, from (n, cells, C) in any float type."""
        logits = functional.linear(cells, self.weights.to(cells.dtype)).float() + self.bias
        if self.factors is None:
            return logits
        first, second = (logits.sigmoid()[..., bases] for bases in self.factors.T)
        return SCALE * (2 * first * second - 1)

    def select(self, columns: np.ndarray | slice) -> Self:
        if self.factors is None:
            return type(self)(self.weights[columns], self.bias[columns])
        return type(self)(self.weights, self.bias, self.factors[columns])

    def frozen(self) -> Self:
        """A copy that further training leaves alone."""
        return type(self)(self.weights.detach().clone(), self.bias.detach().clone(), self.factors)


@dataclass(frozen=True)
class CellNormalization:
    """How cells are prepared.

    `unit` scales each to length 1. `split` makes them non-negative, as ZSLA needs them, by giving
    each channel's positive and negative values a channel apiece.
    """

    unit: bool
    split: bool = False

    def channels(self, cells: Cells) -> int:
        return cells.channels * (2 if self.split else 1)

    def __call__(self, cells: Cells, rows: np.ndarray | slice = slice(None)) -> torch.Tensor:
        values = cells.read(rows)
        if self.split:
            values = torch.cat([values, -values], dim=-1).relu_()
        if self.unit:
            values /= torch.linalg.vector_norm(values, dim=-1, keepdim=True).clamp_min(1e-12)
        return values


class PreparedCells:
    """Normalised cells, kept for many epochs. Each batch overwrites the one before it."""

    def __init__(self, cells: Cells, normalization: CellNormalization, dtype: torch.dtype) -> None:
        self._cells, self._normalization = cells, normalization
        self.grid = cells.grid
        self.channels = normalization.channels(cells)
        shape = self.grid[0] * self.grid[1], self.channels
        self._batch = torch.empty((BATCH, *shape), dtype=dtype)
        self._resident: torch.Tensor | None = None
        if len(cells) * self._batch[0].nbytes <= RESIDENT_BYTES:
            everything = torch.empty((len(cells), *shape), dtype=dtype)
            self._resident = self._fill(everything, np.arange(len(cells)))

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, rows: np.ndarray) -> torch.Tensor:
        """At most BATCH rows."""
        batch = self._batch[: len(rows)]
        if self._resident is None:
            return self._fill(batch, rows)
        return torch.index_select(self._resident, 0, torch.from_numpy(rows), out=batch)

    def batches(self) -> list[np.ndarray]:
        """The rows, in order and in batches."""
        return np.split(np.arange(len(self)), range(BATCH, len(self), BATCH))

    def _fill(self, target: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
        for start in range(0, len(rows), FEW):
            target[start : start + FEW] = self._normalization(
                self._cells, rows[start : start + FEW]
            )
        return target
