"""A photo's cells in a fourteenth of their size.

The cells of one photo differ from their mean in only a few directions. We keep the mean exactly,
and the strongest of those directions, each with its amount in every cell. The stronger a direction
is, the more bits its numbers get. No photo's bytes depend on another photo.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...parallel.threads import thread_map

if TYPE_CHECKING:
    import torch

#: The bits of the directions that share a byte. Every cell and every channel has these bytes.
_BYTES = [(6, 2)] * 4 + [(5, 3)] * 5 + [(4, 4)] * 4 + [(3, 3, 2)] * 4 + [(2, 2, 2, 2)] * 4
#: For each direction, strongest first: its bits, its byte, and its place in that byte.
_BITS, _BYTE, _SHIFT = np.array(
    sorted(((b, n, sum(own[:i])) for n, own in enumerate(_BYTES) for i, b in enumerate(own)))[::-1],
    np.uint8,
).T
_HIGHEST = ((1 << _BITS) - 1)[:, None]
#: With few bits, it pays to cut off the extremes. These shares of the range are tried.
_CUTS = np.array([1, 0.8, 0.62], np.float32)[:, None, None]
_ITERATIONS = 3


@dataclass(frozen=True)
class Packing:
    """For cells of this `grid` with so many `channels`. The bytes travel as float16, like cells."""

    grid: tuple[int, int]
    channels: int

    def pack(self, cells: np.ndarray) -> np.ndarray:
        """From cells (n, H, W, C) to (n, 1, 1, K)."""
        from ...parallel.blas import one_blas_thread

        with one_blas_thread():
            return np.stack(list(thread_map(self._pack_one, cells)))[:, None, None]

    def means(self, packed: np.ndarray) -> np.ndarray:
        """(n, C) float32: each photo's mean cell."""
        return packed[:, 0, 0, : self.channels].astype(np.float32)

    def factors(self, packed: np.ndarray) -> tuple["torch.Tensor", "torch.Tensor"]:
        """Float32 amounts (n, H × W, R) and directions (n, R, C), whose product is the cells."""
        import torch

        cells, start = math.prod(self.grid), self.channels + 2 * len(_BITS)
        scales = packed[:, 0, 0, self.channels : start].astype(np.float32)
        low, step = torch.from_numpy(scales).view(len(packed), 2, len(_BITS), 1).unbind(1)
        planes = np.ascontiguousarray(packed[:, 0, 0, start:]).view(np.uint8)
        planes = planes.reshape(len(packed), len(_BYTES), cells + self.channels)
        codes = torch.from_numpy((planes[:, _BYTE] >> _SHIFT[:, None]) & _HIGHEST).float()
        amounts, directions = codes.split([cells, self.channels], dim=2)
        amounts -= amounts.mean(dim=2, keepdim=True)
        means = torch.from_numpy(self.means(packed))[:, None]
        amounts = torch.cat([torch.ones(len(packed), 1, cells), amounts], dim=1)
        return amounts.mT, torch.cat([means, torch.addcmul(low, directions, step)], dim=1)

    def _pack_one(self, cells: np.ndarray) -> np.ndarray:
        values = cells.reshape(-1, self.channels).astype(np.float32)
        values -= (mean := values.mean(axis=0))
        amounts, _, _ = _rounded(_strongest(values))
        # The directions are fitted to the rounded amounts, and so make up for some of the rounding.
        centred = amounts - amounts.mean(axis=1, keepdims=True, dtype=np.float32)
        inverse = np.linalg.inv(centred @ centred.T + 0.01 * np.eye(len(centred), dtype=np.float32))
        directions, low, step = _rounded(inverse @ (centred @ values))
        planes = np.zeros((len(_BYTES), len(values) + self.channels), np.uint8)
        for byte, codes in zip(_BYTE, np.c_[amounts, directions] << _SHIFT[:, None], strict=True):
            planes[byte] |= codes
        numbers = np.r_[mean, low, step].astype(np.float16)
        return np.r_[numbers, planes.ravel().view(np.float16)]


def _strongest(values: np.ndarray) -> np.ndarray:
    """(directions, cells): the leading left singular vectors, by orthogonal iteration."""
    from scipy.linalg import qr

    products = values @ values.T
    found = np.random.default_rng(0).standard_normal((len(values), len(_BITS)), np.float32)
    for _ in range(_ITERATIONS):
        found = qr(products @ found, mode="economic", check_finite=False)[0]
    return np.ascontiguousarray(found.T)


def _rounded(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each direction's codes, and the `low` and `step` with which a code stands for a number."""
    mean = rows.mean(axis=1, keepdims=True)
    low = mean + _CUTS * (rows.min(axis=1, keepdims=True) - mean)
    step = _CUTS * np.ptp(rows, axis=1, keepdims=True) / _HIGHEST + np.float32(1e-12)
    exact = (rows - low) / step
    codes = np.minimum(np.maximum(np.rint(exact), 0), _HIGHEST)
    errors = np.square(exact - codes).sum(axis=2) * np.square(step[..., 0])
    best = errors.argmin(axis=0), np.arange(len(rows))
    return codes[best].astype(np.uint8), low[best][:, 0], step[best][:, 0]
