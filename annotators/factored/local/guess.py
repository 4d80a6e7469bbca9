"""A first guess at where positive labels are, for parts that come without locations."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from ...features.cells import Features, joined
from ...features.colour import BINS, COLOUR, GRID, Palette, colour_codes
from ...grid import centre_of
from ..salience import salience_of, standardised

ROUNDS = 3
#: The cells' covariance is shrunk by this share of its mean variance.
SHRINKAGE = 1.0
#: The most images from which the directions are learned, and the most backbone channels.
IMAGES, CHANNELS = 2000, 384
#: The weight of a cell's salience beside its score, both in standard deviations.
SALIENCE = 1.5
_BATCH = 16


def guess_peaks(
    features: Features, given: np.ndarray, palette: Palette, generator: torch.Generator
) -> np.ndarray:
    """(N, S, 2): the cell that most sets each image apart as a positive of each attribute.

    This is multiple-instance discriminant analysis. It starts from the difference between the
    mean cells of positive and negative images, and then compares only their best cells.
    Salient cells are favoured, or a rare attribute would be found in the scenery.
    """
    rows = np.sort(torch.randperm(len(given), generator=generator)[:IMAGES].numpy())
    describe = _CellFeatures(features.take(rows), palette, generator)
    positive, negative = (torch.tensor(given[rows] == value).float() for value in (1, 0))
    contrast = positive / positive.sum(0).clamp(min=1) - negative / negative.sum(0).clamp(min=1)
    batches = [(cells.bfloat16(), salience) for cells, salience in describe(features.take(rows))]
    means = [(salience.softmax(1).mT @ cells.float())[:, 0] for cells, salience in batches]
    difference = torch.cat(means).T @ contrast
    for _ in range(ROUNDS):
        directions, difference = describe.whitening @ difference, torch.zeros_like(difference)
        for (cells, salience), weights in zip(batches, contrast.split(_BATCH), strict=True):
            best = _best_cells(cells.float(), salience, directions)
            difference += (
                (cells[torch.arange(len(best))[:, None], best] * weights[..., None]).sum(0).T
            )
    directions = describe.whitening @ difference
    every = batches if len(rows) == len(features) else describe(features)
    peaks = (_best_cells(cells.float(), salience, directions).numpy() for cells, salience in every)
    return centre_of(joined(len(features), peaks), features.backbone.grid)


def _best_cells(
    cells: torch.Tensor, salience: torch.Tensor, directions: torch.Tensor
) -> torch.Tensor:
    return (standardised(cells @ directions) + SALIENCE * salience).argmax(1)


class _CellFeatures:
    """Each backbone cell's features beside its colours, the two kinds with equal variance."""

    def __init__(self, features: Features, palette: Palette, generator: torch.Generator) -> None:
        channels = features.backbone.channels
        self._palette, self._scale, self._mean = palette, torch.ones(1), torch.zeros(1)
        wide = channels > CHANNELS
        self._shorten = torch.randn(channels, CHANNELS, generator=generator) if wide else None
        some = features.thinned(64)
        cells = torch.cat([batch.flatten(0, 1) for batch, _ in self(some)])
        kinds = cells.var(0).split([cells.shape[1] - BINS, BINS])
        self._scale = torch.cat([(v.sum() + 1e-6).rsqrt().expand(len(v)) for v in kinds])
        self._mean = cells.mean(0)
        covariance = (cells * self._scale).T.cov()
        ridge = SHRINKAGE * 2 / len(covariance) * torch.eye(len(covariance))
        self.whitening = torch.linalg.inv(covariance + ridge)

    def __call__(self, features: Features) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Batches of cells (n, cells, D) and their salience."""
        for batch in features.batches(_BATCH):
            cells = batch.backbone.read()
            if self._shorten is not None:
                cells = cells @ self._shorten
            colours = self._palette.of_cells(colour_codes(batch[COLOUR])).mT.unflatten(
                2, (GRID, -1)
            )
            colours = functional.adaptive_avg_pool2d(colours, batch.backbone.grid).flatten(2).mT
            both = torch.cat([cells, colours.sqrt()], dim=2).sub_(self._mean).mul_(self._scale)
            yield both, salience_of(cells, batch.backbone.grid)
