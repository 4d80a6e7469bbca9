"""Colour as cell features: a thumbnail cut into cells, and soft histograms of its pixels.

Backbones are trained to ignore colour, so the `factored` annotator reads it from the pixels.
"""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Self

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch.nn import functional

from .cells import Cells, Descriptor

#: The name of the thumbnails among `Features`.
COLOUR = "colour"
#: Cells along a side, and thumbnail pixels along the side of a cell.
GRID, PIXELS = 16, 4
SIDE = GRID * PIXELS
#: Each sRGB channel is rounded to this many levels, so that a colour's bins can be looked up.
LEVELS = 32
#: Lightness counts for less than hue and chroma, since shading changes it.
LIGHTNESS = 0.3
BINS = 64
#: How far, in the units of `_hues`, a colour may lie from the one that a word names.
NAME_WIDTH = 0.4
#: k-means takes no weights, so colours are repeated by their weight, to about this many.
_DRAWN = 40_000

_XYZ_FROM_RGB = torch.tensor(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)


def colour_cells(pixels: np.ndarray) -> np.ndarray:
    """uint8 images (B, H, W, 3) as thumbnails (B, 64, 64, 1), with 5 bits each of red, green and
    blue. Those 15 bits travel as a float16, like cells."""
    images = torch.tensor(pixels).permute(0, 3, 1, 2).float()
    levels = functional.adaptive_avg_pool2d(images, SIDE).round() * (LEVELS / 256)
    red, green, blue = levels.short().unbind(1)
    return ((red * LEVELS + green) * LEVELS + blue).numpy().view(np.float16)[..., None]


def colour_codes(cells: Cells) -> torch.Tensor:
    """The thumbnails of `colour_cells`, as one row of `Palette.table` a pixel: (n, 64, 64)."""
    return torch.from_numpy(cells.stored()[..., 0].view(np.int16)).long()


def to_lab(rgb: torch.Tensor) -> torch.Tensor:
    """CIE L*a*b* (D65) of sRGB colours (..., 3) from 0 to 1."""
    linear = torch.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = linear @ _XYZ_FROM_RGB.T / _XYZ_FROM_RGB.sum(1)
    x, y, z = torch.where(xyz > 0.008856, xyz ** (1 / 3), 7.787 * xyz + 16 / 116).unbind(-1)
    return torch.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], -1)


class Palette:
    """Colour bins round `centres` (bins, 3). `table` has every colour code's share in each bin."""

    def __init__(self, centres: torch.Tensor) -> None:
        self.centres = centres
        gaps = torch.cdist(centres, centres).topk(2, largest=False).values[:, 1]
        width = gaps.median().clamp(min=3) / 2
        closeness = -torch.cdist(_all_colours(), centres).square() / (2 * width**2)
        # Shares too small to matter would be denormal numbers, which are slow.
        self.table = functional.threshold(closeness.softmax(1), 1e-6, 0)

    @classmethod
    def fit(cls, codes: torch.Tensor, generator: torch.Generator) -> Self:
        """k-means of the colours in `codes`. Counts are rooted, so that rare colours get bins."""
        counts = torch.bincount(codes.flatten(), minlength=LEVELS**3)
        counts[:: LEVELS**3 // BINS] += 1
        colours, weights = _all_colours()[counts > 0], counts[counts > 0].sqrt()
        start = colours[torch.multinomial(weights, BINS, generator=generator)].numpy()
        drawn = colours.repeat_interleave((weights * _DRAWN / weights.sum()).ceil().long(), dim=0)
        with warnings.catch_warnings(action="ignore"):  # an empty bin just keeps its centre
            return cls(torch.from_numpy(kmeans2(drawn.numpy(), start, 20, minit="matrix")[0]))

    def histograms(self, codes: torch.Tensor, weights: torch.Tensor | None = None) -> torch.Tensor:
        """(n, bins), summing to 1, of n bags of pixels (n, m) whose `weights` sum to 1."""
        mode = "mean" if weights is None else "sum"
        return functional.embedding_bag(codes, self.table, mode=mode, per_sample_weights=weights)

    def of_cells(self, codes: torch.Tensor) -> torch.Tensor:
        """(n, 256, bins): the histogram of each cell of thumbnails (n, 64, 64)."""
        bags = codes.view(-1, GRID, PIXELS, GRID, PIXELS).transpose(2, 3).reshape(-1, PIXELS**2)
        return self.histograms(bags).view(len(codes), GRID**2, BINS)

    def named(self, words: Sequence[str]) -> torch.Tensor:
        """(bins, words): each bin's shares among English colour names; 0 for any other word."""
        codes = [named_colour(word) for word in words]
        meant = _hues(to_lab(torch.tensor([code or (0.0, 0.0, 0.0) for code in codes])))
        gaps = torch.cdist(_hues(self.centres / torch.tensor([LIGHTNESS, 1, 1])), meant)
        fits = (gaps.square() / (-2 * NAME_WIDTH**2)).exp()
        fits *= torch.tensor([code is not None for code in codes])
        return fits / fits.sum(1, keepdim=True).clamp(min=0.05)


def named_colour(word: str) -> tuple[float, float, float] | None:
    """Its RGB, if it is a name of the xkcd colour survey, which matplotlib carries."""
    from matplotlib.colors import XKCD_COLORS, to_rgb

    code = XKCD_COLORS.get("xkcd:" + word.lower().replace("_", " ").replace("gray", "grey"))
    return None if code is None else to_rgb(code)


def _hues(lab: torch.Tensor) -> torch.Tensor:
    """L*a*b* with its chroma capped, since a name covers dull and vivid shades alike."""
    chroma = lab[:, 1:].norm(dim=1, keepdim=True) + 1e-6
    return torch.cat([lab[:, :1] / 40, 1.5 * lab[:, 1:] / chroma * (chroma / 20).tanh()], dim=1)


@cache
def _all_colours() -> torch.Tensor:
    level = (torch.arange(LEVELS) + 0.5) / LEVELS
    return to_lab(torch.cartesian_prod(level, level, level)) * torch.tensor([LIGHTNESS, 1, 1])


THUMBNAIL = Descriptor("colour-2", colour_cells)
