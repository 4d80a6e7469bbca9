"""A first guess at where positive labels are, for parts that come without locations."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from .colour import BINS, GRID, Palette, colour_codes
from .factored_sightings import COLOUR
from .features import Features
from .grid import centre_of

ROUNDS = 3
#: The cells' covariance is shrunk by this share of its mean variance.
SHRINKAGE = 1.0
#: The most images from which the directions are learned, and the most backbone channels.
IMAGES, CHANNELS = 3000, 384


def guess_peaks(
    features: Features, given: np.ndarray, palette: Palette, generator: torch.Generator
) -> np.ndarray:
    """(N, S, 2): the cell that most sets each image apart as a positive of each attribute.

    This is multiple-instance discriminant analysis. It starts from the difference between the
    mean cells of positive and negative images, and then compares only their best cells.
    """
    rows = np.sort(torch.randperm(len(given), generator=generator)[:IMAGES].numpy())
    describe = _Describer(features.take(rows), palette, generator)
    positive, negative = (torch.tensor(given[rows] == value).float() for value in (1, 0))
    contrast = positive / positive.sum(0).clamp(min=1) - negative / negative.sum(0).clamp(min=1)
    cells = [batch.bfloat16() for batch in describe(features.take(rows))]
    difference = torch.cat([batch.float().mean(1) for batch in cells]).T @ contrast
    for _ in range(ROUNDS):
        directions, difference = describe.whitening @ difference, torch.zeros_like(difference)
        for batch, weights in zip(cells, contrast.split(len(cells[0])), strict=True):
            batch = batch.float()
            best = batch[torch.arange(len(batch))[:, None], (batch @ directions).argmax(1)]
            difference += (best * weights[:, :, None]).sum(0).T
    directions = describe.whitening @ difference
    peaks = torch.cat([(batch @ directions).argmax(1) for batch in describe(features)])
    return centre_of(peaks.numpy(), features.backbone.grid)


class _Describer:
    """Each backbone cell's features beside its colours, the two kinds with equal variance."""

    def __init__(self, features: Features, palette: Palette, generator: torch.Generator) -> None:
        channels = features.backbone.channels
        self._palette, self._scale, self._mean = palette, torch.ones(1), torch.zeros(1)
        wide = channels > CHANNELS
        self._shorten = torch.randn(channels, CHANNELS, generator=generator) if wide else None
        cells = torch.cat(list(self(features.take(slice(0, None, len(features) // 64 + 1)))))
        cells = cells.flatten(0, 1)
        kinds = cells.var(0).split([cells.shape[1] - BINS, BINS])
        self._scale = torch.cat([(v.sum() + 1e-6).rsqrt().expand(len(v)) for v in kinds])
        self._mean = cells.mean(0)
        covariance = (cells * self._scale).T.cov()
        ridge = SHRINKAGE * 2 / len(covariance) * torch.eye(len(covariance))
        self.whitening = torch.linalg.inv(covariance + ridge)

    def __call__(self, features: Features) -> Iterator[torch.Tensor]:
        for batch in features.batches(16):
            cells = batch.backbone.read()
            if self._shorten is not None:
                cells = cells @ self._shorten
            colours = self._palette.of_cells(colour_codes(batch[COLOUR])).mT.unflatten(
                2, (GRID, -1)
            )
            colours = functional.adaptive_avg_pool2d(colours, batch.backbone.grid).flatten(2).mT
            yield torch.cat([cells, colours.sqrt()], dim=2).sub_(self._mean).mul_(self._scale)
