"""Candidates: the few places in an image where each part may be, and what is seen there."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch.nn import functional

from ....schemas.labels import Locations
from ...features import colour
from ...features.cells import Features
from ...features.colour import COLOUR, Palette, colour_codes
from ...grid import centre_of
from .part_finder import AXES, PartFinder

#: Candidates per part.
PER_PART = 6
#: The share of any part's heat that every part gets, in case the finder has mixed them up.
MISTAKEN = 0.01
#: What describes a candidate, with its length: colour and backbone features at the place itself,
#: over all that looks like the part, and over all parts.
VIEWS = {
    f"{reach}_{kind}": length
    for reach in ("place", "part", "whole")
    for kind, length in (("colour", colour.BINS), ("look", AXES))
}
#: Histograms are raised to this power, so that a little of a colour counts.
ROOT = 0.25
#: Cells below this share of an image's highest heat are background, whose colours are discounted
#: as if it were this many times as large as the subject.
COLD, BACKGROUND = 0.06, 10


@dataclass(frozen=True)
class Candidates:
    """K candidates of each of P parts in N images, the strongest first.

    `xy` is (N, P, K, 2) from 0 to 1. `strength` (N, P, K) is the heat round the place, and 0 where
    there are fewer than K. Each of `views` broadcasts to (N, P, K, its length).
    """

    xy: torch.Tensor
    strength: torch.Tensor
    views: Mapping[str, torch.Tensor]

    @classmethod
    def gather(cls, count: int, pieces: Iterable[tuple[np.ndarray, Self]]) -> Self:
        """The candidates of `count` images, from pieces and the rows that they belong in."""
        whole: list[torch.Tensor] = []
        for rows, piece in pieces:
            tensors = [piece.xy, piece.strength, *piece.views.values()]
            whole = whole or [torch.empty(count, *t.shape[1:]) for t in tensors]
            for target, tensor in zip(whole, tensors, strict=True):
                target[rows] = tensor
        return cls(whole[0], whole[1], dict(zip(VIEWS, whole[2:], strict=True)))

    def view(self, name: str) -> torch.Tensor:
        """(N, P, K, length), without a copy."""
        return self.views[name].expand(*self.strength.shape, -1)

    def take(self, rows: np.ndarray) -> Self:
        views = {name: values[rows] for name, values in self.views.items()}
        return type(self)(self.xy[rows], self.strength[rows], views)

    def of_part(self, part: int) -> Self:
        one = slice(part, part + 1)
        views = {name: v[:, one] if v.shape[1] > 1 else v for name, v in self.views.items()}
        return type(self)(self.xy[:, one], self.strength[:, one], views)

    def dot(self, weights: torch.Tensor) -> torch.Tensor:
        """(N, P, K, H): the views, end to end, times `weights` (D, H)."""
        total = torch.zeros(*self.strength.shape, weights.shape[1])
        for name, block in zip(VIEWS, weights.split(list(VIEWS.values())), strict=True):
            if block.any():
                total += self.views[name] @ block
        return total

    def near(self, at: Locations, parts: np.ndarray, reach: float) -> torch.Tensor:
        """(N, A, K): whether a candidate of `parts[a]` is the nearest in reach of a location."""
        row, column = torch.from_numpy(at.row), torch.from_numpy(at.attribute)
        part = torch.from_numpy(parts)[column]
        gaps = (self.xy[row, part] - torch.tensor(at.xy)[:, None]).norm(dim=2)
        gap, nearest = gaps.masked_fill(self.strength[row, part] == 0, 2).min(dim=1)
        found = torch.zeros(len(self.xy), len(parts), PER_PART, dtype=torch.bool)
        found[row[gap < reach], column[gap < reach], nearest[gap < reach]] = True
        return found


@dataclass(frozen=True)
class CandidateExtractor:
    """Turns images into candidates. `axes` (C, AXES) shortens the backbone's features."""

    finder: PartFinder
    palette: Palette
    axes: torch.Tensor

    def __call__(self, features: Features) -> tuple[Candidates, torch.Tensor]:
        """A batch's candidates, and the share (n, P, K, H × W) of each cell's heat in them."""
        (cells, directions), grid = features.backbone.factors(), features.backbone.grid
        heat = self.finder.heat(self.finder.hidden(cells, directions)).transpose(1, 2).contiguous()
        around = _around_peaks(heat, grid)
        strength = around.sum(3)
        centres = torch.from_numpy(centre_of(np.arange(heat.shape[2]), grid))
        xy = _shares(around) @ centres
        wide = torch.cat([heat, heat.amax(1, keepdim=True)], dim=1).square()
        pools = _shares(torch.cat([around.square().flatten(1, 2), wide], dim=1))
        codes = colour_codes(features[COLOUR])
        colours = self._colours(codes, xy, wide, grid).pow_(ROOT)
        looks = pools @ cells if directions is None else pools @ cells @ directions
        kinds = {"colour": colours, "look": looks @ self.axes}
        parts, views = heat.shape[1], {}
        for kind, values in kinds.items():
            place, part, whole = values.split([parts * PER_PART, parts, 1], dim=1)
            views[f"place_{kind}"] = place.unflatten(1, (parts, PER_PART))
            views[f"part_{kind}"], views[f"whole_{kind}"] = part[:, :, None], whole[:, :, None]
        return Candidates(xy, strength, {name: views[name] for name in VIEWS}), around

    def _colours(
        self, codes: torch.Tensor, xy: torch.Tensor, wide: torch.Tensor, grid: tuple[int, int]
    ) -> torch.Tensor:
        """Histograms at the places and over the `wide` maps, of which the last is of all parts.

        A map takes in some background, so its colours count less the commoner they are there.
        """
        whole = wide[:, -1:] / wide[:, -1:].amax(2, keepdim=True)
        background = (1 + (whole / COLD**2).square()).reciprocal()
        spread = self._over_maps(codes, torch.cat([wide, background], dim=1), grid)
        subject, behind = spread[:, -2:-1] + 1e-3, spread[:, -1:]
        discount = subject / (subject + BACKGROUND * behind)
        places = self._at_places(codes, xy, grid)
        return _shares(torch.cat([places, spread[:, :-1] * discount], dim=1))

    def _at_places(
        self, codes: torch.Tensor, xy: torch.Tensor, grid: tuple[int, int]
    ) -> torch.Tensor:
        """(n, P × K, bins): histograms under a Gaussian window a third of a cell wide."""
        width = max(0.3 * colour.SIDE / max(grid), 1.2)
        steps = torch.arange(-round(2.2 * width), round(2.2 * width) + 1)
        centre = xy.flatten(1, 2)[..., None] * colour.SIDE
        pixel = centre.long() + steps
        across, down = ((pixel + 0.5 - centre).square() / (-2 * width**2)).softmax(3).unbind(2)
        x, y = pixel.clamp(0, colour.SIDE - 1).unbind(2)
        window = (y[..., None] * colour.SIDE + x[..., None, :]).flatten(1)
        weights = (down[..., None] * across[..., None, :]).view(-1, len(steps) ** 2)
        bags = codes.flatten(1).gather(1, window).view_as(weights)
        return self.palette.histograms(bags, weights).view(len(codes), -1, colour.BINS)

    def _over_maps(
        self, codes: torch.Tensor, maps: torch.Tensor, grid: tuple[int, int]
    ) -> torch.Tensor:
        """(n, M, bins): histograms weighed by each of M maps over the backbone's cells."""
        maps = functional.interpolate(maps.unflatten(2, grid), colour.GRID, mode="bilinear")
        return _shares(maps.flatten(2)) @ self.palette.of_cells(codes)


def _around_peaks(heat: torch.Tensor, grid: tuple[int, int]) -> torch.Tensor:
    """(n, P, K, cells): K times, the hottest cell left takes the heat in the 3 × 3 round it.

    Unlike local maxima, this finds a small part that touches a large one.
    """
    places = torch.cartesian_prod(*map(torch.arange, grid)).float()
    touching = (torch.cdist(places, places, p=float("inf")) <= 1).float()
    left, taken = heat + MISTAKEN * heat.amax(1, keepdim=True), []
    for _ in range(PER_PART):
        hottest = torch.from_numpy(left.numpy().argmax(2))
        taken.append(functional.embedding(hottest, touching).mul_(left))
        left -= taken[-1]
    return torch.stack(taken, dim=2)


def _shares(weights: torch.Tensor) -> torch.Tensor:
    return weights / weights.sum(-1, keepdim=True).clamp(min=1e-30)
