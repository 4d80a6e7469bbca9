"""Where parts are: a small network that gives each backbone cell a heat for each part."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from ...features.cells import Cells, joined
from .marks import Marks

#: The finder's hidden units, and the length to which features are cut for the heads.
HIDDEN, AXES = 96, 128
BATCH, RATE, DECAY = 256, 1e-2, 0.3
#: Passes over the sampled cells, and the fewest and most steps that they may come to.
EPOCHS, STEPS = 3, (150, 1000)
#: The share of each image's cells to learn from, and the most numbers to hold in memory.
SAMPLED, CAPACITY = 0.25, 2**26
#: A cell is at a mark above the first heat, and away from it below the second.
AT, AWAY = 0.6, 0.1
#: An unmarked cell may hide a part if it scores this share of what the marks do.
LIKENESS = 0.5


class PartFinder(NamedTuple):
    """One hidden layer over a cell's features."""

    inner: torch.Tensor
    inner_bias: torch.Tensor
    outer: torch.Tensor
    outer_bias: torch.Tensor

    def hidden(self, cells: torch.Tensor, directions: torch.Tensor | None = None) -> torch.Tensor:
        """With `directions`, the cells are `cells` @ `directions`, which needn't be worked out."""
        if directions is None:
            return functional.linear(cells, self.inner, self.inner_bias).relu_()
        return torch.baddbmm(self.inner_bias, cells, directions @ self.inner.T).relu_()

    def heat(self, hidden: torch.Tensor) -> torch.Tensor:
        return functional.linear(hidden, self.outer, self.outer_bias).clamp_(min=-16).sigmoid_()


@dataclass(frozen=True)
class PartTrainingCells:
    """M cells to learn from, most of them near marks.

    `features` (M, C) are (cell − `mean`) / `scale`. `heat` and `trust` are (M, P), and `row` (M,)
    is each cell's image. `axes` (C, AXES) are the principal axes of the cells at marks.
    """

    features: torch.Tensor
    mean: torch.Tensor
    scale: torch.Tensor
    heat: torch.Tensor
    trust: torch.Tensor
    row: torch.Tensor
    axes: torch.Tensor

    @classmethod
    def sample(cls, cells: Cells, marks: Marks, generator: torch.Generator) -> "PartTrainingCells":
        count = cells.grid[0] * cells.grid[1]
        each = max(int(SAMPLED * count), min(24, count))
        rows = _rarest_first(marks, generator)[: CAPACITY // (each * cells.channels)]
        marks = marks.take(rows)
        heat = marks.heat(cells.grid)
        picked = torch.multinomial(heat.amax(2) + 0.02, each, generator=generator).flatten()
        index = torch.arange(len(rows)).repeat_interleave(each)
        row = torch.from_numpy(rows)[index]
        # Read a few images at a time, the cache can give back its pages in between.
        pieces = zip(row.split(64 * each), picked.split(64 * each), strict=True)
        features = torch.from_numpy(
            joined(len(row), (cells.at(r.numpy(), c.numpy()).numpy() for r, c in pieces))
        )
        mean = features.mean(0)
        scale = features.sub_(mean).norm() / (384 * len(features)) ** 0.5 + 1e-6
        heat, trust = heat[index, picked], torch.from_numpy(marks.trust)[index]
        axes = _principal_axes(features.div_(scale), heat.amax(1), generator)
        if not marks.keyed.all():
            trust *= ~_unmarked_parts(features, axes, heat, trust) | torch.from_numpy(marks.keyed)
        return cls(features, mean, scale, heat, trust, row, axes)

    def finder(
        self, allowed: np.ndarray, generator: torch.Generator, effort: float = 1.0
    ) -> PartFinder:
        """A finder trained on the images in the mask `allowed`, for `effort` × the usual steps."""
        channels, parts = self.features.shape[1], self.heat.shape[1]
        inner = torch.randn(HIDDEN, channels, generator=generator) / 40
        net = PartFinder(
            inner, torch.zeros(HIDDEN), torch.zeros(parts, HIDDEN), torch.zeros(parts) - 3
        )
        if len(usable := torch.from_numpy(allowed)[self.row].nonzero().flatten()):
            steps = int(effort * np.clip(EPOCHS * len(usable) // BATCH, *STEPS))
            self._descend(
                net, usable[torch.randint(len(usable), (steps, BATCH), generator=generator)]
            )
        inner = net.inner / self.scale
        return net._replace(inner=inner, inner_bias=net.inner_bias - inner @ self.mean)

    def _descend(self, net: PartFinder, batches: torch.Tensor) -> None:
        """AdamW on the cross-entropy.

        Written out, it takes half the time of autograd, and spares the second or two that
        `torch.optim` takes to import its compiler.
        """
        first, second = ([torch.zeros_like(w) for w in net] for _ in range(2))
        for step, picked in enumerate(batches, 1):
            batch = self.features.index_select(0, picked)
            hidden = net.hidden(batch)
            error = (net.heat(hidden) - self.heat[picked]) * self.trust[picked]
            back = (error @ net.outer) * hidden.sign()
            gradients = back.T @ batch, back.sum(0), error.T @ hidden, error.sum(0)
            rate = RATE * min(step / 20, 1 - step / (len(batches) + 1))
            for w, g, m, v in zip(net, gradients, first, second, strict=True):
                m.lerp_(g + 1e-12, 0.1)  # the moments of dead units must not become denormal
                v.lerp_(g.square_().add_(1e-12), max(0.01, 1 / step))
                if w.ndim > 1:
                    w.mul_(1 - rate * DECAY)
                w.addcdiv_(m, v.sqrt(), value=-rate)


def _principal_axes(
    features: torch.Tensor, heat: torch.Tensor, generator: torch.Generator
) -> torch.Tensor:
    """Of the hottest cells, by subspace iteration. They keep their offset from the mean cell."""
    order = heat.argsort(descending=True, stable=True)
    cells = features[order[: min(max(len(order) // 8, 4 * AXES), 6000)]]
    axes = torch.randn(cells.shape[1], AXES, generator=generator)
    for _ in range(4):
        axes = torch.linalg.qr(cells.T @ (cells @ axes)).Q
    return functional.pad(axes, (0, AXES - axes.shape[1]))


def _unmarked_parts(
    features: torch.Tensor, axes: torch.Tensor, heat: torch.Tensor, trust: torch.Tensor
) -> torch.Tensor:
    """(M, P): the cells away from every mark that look like a part all the same.

    A novel attribute is such a cell. Taught as a negative, it would make the finder blind to just
    the pairings that it is for. A linear model can't single those out, so it picks these cells:
    first all that look like any part, and then, learning without them, those like each part.
    """
    design = functional.pad(features @ axes, (0, 1), value=1)
    hottest = heat.amax(1, keepdim=True)
    away = hottest < AWAY
    doubtful = away & _like_marks(design, hottest, torch.ones_like(hottest))
    return away & _like_marks(design, heat, trust * ~doubtful)


def _like_marks(design: torch.Tensor, heat: torch.Tensor, trust: torch.Tensor) -> torch.Tensor:
    """(M, P): where a ridge regression of the heat comes near its value at the marks."""
    stride, found = len(design) // 20_000 + 1, []
    for target, weight in zip(heat.T, trust.T, strict=True):
        weighted = design[::stride].T * weight[::stride]
        gram = weighted @ design[::stride]
        ridge = (0.01 * gram.diag().mean() + 1e-3) * torch.eye(len(gram))
        score = design @ torch.linalg.solve(gram + ridge, weighted @ target[::stride])
        found.append(score > LIKENESS * score[target > AT].mean())
    return torch.stack(found, dim=1)


def _rarest_first(marks: Marks, generator: torch.Generator) -> np.ndarray:
    """All rows, in a random order that favours images with marks of rarely marked parts."""
    at, rows = marks.points, len(marks.trust)
    rarity = np.full(rows, 0.1 / rows)
    np.maximum.at(rarity, at.row, 1 / np.bincount(at.attribute)[at.attribute])
    return torch.multinomial(torch.from_numpy(rarity), rows, generator=generator).numpy()
