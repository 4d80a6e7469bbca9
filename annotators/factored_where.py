"""Where parts are: a small network that gives each backbone cell a heat for each part."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from .factored_marks import Marks
from .features import Cells

HIDDEN = 96
BATCH, RATE, DECAY = 256, 1e-2, 0.3
#: Passes over the sampled cells, and the fewest and most steps that they may come to.
EPOCHS, STEPS = 3, (150, 1000)
#: The share of each image's cells to learn from, and the most numbers to hold in memory.
SAMPLED, CAPACITY = 0.25, 2**26


class Finder(NamedTuple):
    """One hidden layer over a cell's features."""

    inner: torch.Tensor
    inner_bias: torch.Tensor
    outer: torch.Tensor
    outer_bias: torch.Tensor

    def hidden(self, cells: torch.Tensor) -> torch.Tensor:
        return functional.linear(cells, self.inner, self.inner_bias).relu_()

    def heat(self, hidden: torch.Tensor) -> torch.Tensor:
        return functional.linear(hidden, self.outer, self.outer_bias).clamp_(min=-16).sigmoid_()


@dataclass(frozen=True)
class Lessons:
    """M cells to learn from, most of them near marks.

    `features` (M, C) are (cell − `mean`) / `scale`. `heat` and `trust` are (M, P), and `row` (M,)
    is each cell's image.
    """

    features: torch.Tensor
    mean: torch.Tensor
    scale: torch.Tensor
    heat: torch.Tensor
    trust: torch.Tensor
    row: torch.Tensor

    @classmethod
    def sample(
        cls, cells: Cells, marks: Marks, rows: np.ndarray, generator: torch.Generator
    ) -> "Lessons":
        count = cells.grid[0] * cells.grid[1]
        each = max(int(SAMPLED * count), min(24, count))
        rows = _rarest_first(marks, rows, generator)[: CAPACITY // (each * cells.channels)]
        marks = marks.take(rows)
        heat = marks.heat(cells.grid)
        picked = torch.multinomial(heat.amax(2) + 0.02, each, generator=generator).flatten()
        index = torch.arange(len(rows)).repeat_interleave(each)
        row = torch.from_numpy(rows)[index]
        features = cells.at(row.numpy(), picked.numpy())
        mean = features.mean(0)
        scale = features.sub_(mean).norm() / (384 * len(features)) ** 0.5 + 1e-6
        trust = torch.from_numpy(marks.trust)[index]
        return cls(features.div_(scale), mean, scale, heat[index, picked], trust, row)

    def finder(self, allowed: np.ndarray, generator: torch.Generator) -> Finder:
        """A finder trained on the images in the mask `allowed`."""
        channels, parts = self.features.shape[1], self.heat.shape[1]
        inner = torch.randn(HIDDEN, channels, generator=generator) / 40
        net = Finder(inner, torch.zeros(HIDDEN), torch.zeros(parts, HIDDEN), torch.zeros(parts) - 3)
        if len(usable := torch.from_numpy(allowed)[self.row].nonzero().flatten()):
            self._descend(net, usable, generator)
        inner = net.inner / self.scale
        return net._replace(inner=inner, inner_bias=net.inner_bias - inner @ self.mean)

    def axes(self, count: int, generator: torch.Generator) -> torch.Tensor:
        """(C, count): the principal axes of the cells at marks, by subspace iteration."""
        order = self.heat.amax(1).argsort(descending=True, stable=True)
        cells = self.features[order[: min(max(len(order) // 8, 4 * count), 6000)]]
        cells = cells - cells.mean(0)
        axes = torch.randn(cells.shape[1], count, generator=generator)
        for _ in range(4):
            axes = torch.linalg.qr(cells.T @ (cells @ axes)).Q
        return functional.pad(axes, (0, count - axes.shape[1]))

    def _descend(self, net: Finder, usable: torch.Tensor, generator: torch.Generator) -> None:
        """AdamW on the cross-entropy. Written out, it takes half the time of autograd."""
        steps = int(np.clip(EPOCHS * len(usable) // BATCH, *STEPS))
        batches = usable[torch.randint(len(usable), (steps, BATCH), generator=generator)]
        first, second = ([torch.zeros_like(w) for w in net] for _ in range(2))
        for step, picked in enumerate(batches, 1):
            batch = self.features.index_select(0, picked)
            hidden = net.hidden(batch)
            error = (net.heat(hidden) - self.heat[picked]) * self.trust[picked]
            back = (error @ net.outer) * hidden.sign()
            gradients = back.T @ batch, back.sum(0), error.T @ hidden, error.sum(0)
            rate = RATE * min(step / 20, 1 - step / (steps + 1))
            for w, g, m, v in zip(net, gradients, first, second, strict=True):
                m.lerp_(g + 1e-12, 0.1)  # the moments of dead units must not become denormal
                v.lerp_(g.square_().add_(1e-12), max(0.01, 1 / step))
                w.mul_(1 - rate * DECAY * (w.ndim > 1)).addcdiv_(m, v.sqrt(), value=-rate)


def _rarest_first(marks: Marks, rows: np.ndarray, generator: torch.Generator) -> np.ndarray:
    """`rows` in a random order that favours images with marks of rarely marked parts."""
    at = marks.take(rows).points
    rarity = np.full(len(rows), 0.1 / len(marks.trust))
    np.maximum.at(rarity, at.row, 1 / np.bincount(at.attribute)[at.attribute])
    return rows[torch.multinomial(torch.from_numpy(rarity), len(rows), generator=generator).numpy()]
