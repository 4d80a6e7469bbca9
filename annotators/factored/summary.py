"""One short vector for a whole image, from the text model, the backbone and its colours."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.linalg import eigh
from torch.nn import functional

from ..features.cells import EMBEDDING, Features, joined
from ..features.colour import COLOUR, GRID, Palette, colour_codes
from .salience import salience_of

#: The most principal axes to keep, and the most images from which they are found.
AXES, IMAGES = 192, 2000
#: An axis's variance is raised to this power, since an attribute may lie along a minor one.
FLATTENING = 0.75
#: A summary's last number, which gives each term its bias.
CONSTANT = 0.5


@dataclass(frozen=True)
class Summariser:
    """A summary is (description − `mean`) @ `axes`, then `CONSTANT`. Its length is about 1."""

    palette: Palette
    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, features: Features, others: Features | None, seed: int) -> tuple[Self, np.ndarray]:
        """The summariser for images like these and the `others`, and the summaries of the first."""
        codes = colour_codes(features.thinned(300)[COLOUR])
        palette = Palette.fit(codes, torch.Generator().manual_seed(seed))
        described = _describe(features, palette)
        sample = described[:: len(described) // IMAGES + 1]
        if others and len(features) < IMAGES // 2:
            sample = np.r_[sample, _describe(others.thinned(IMAGES // 2), palette)]
        mean = sample.mean(axis=0)
        kinds = np.split(sample.var(axis=0), np.cumsum(_lengths(features, palette))[:-1])
        scale = np.concatenate([np.full_like(v, (v.sum() + 1e-6) ** -0.5) for v in kinds])
        centred = (sample - mean) * scale
        largest = len(mean) - min(AXES, *centred.shape), len(mean) - 1
        variances, axes = eigh(centred.T @ centred / len(centred), subset_by_index=largest)
        variances = variances.clip(0) + 1e-4
        wanted = variances**FLATTENING / (variances**FLATTENING).sum()
        summariser = cls(
            palette, mean, np.float32(scale[:, None] * axes * (wanted / variances) ** 0.5)
        )
        return summariser, summariser._project(described)

    def __call__(self, features: Features) -> np.ndarray:
        """(N, D) float32."""
        return self._project(_describe(features, self.palette))

    def state(self) -> dict[str, np.ndarray]:
        return {"palette": self.palette.centres.numpy(), "mean": self.mean, "axes": self.axes}

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray]) -> Self:
        return cls(Palette(torch.tensor(state["palette"])), state["mean"], state["axes"])

    def _project(self, described: np.ndarray) -> np.ndarray:
        projected = (described - self.mean) @ self.axes
        return np.pad(projected, [(0, 0), (0, 1)], constant_values=CONSTANT)


def _describe(features: Features, palette: Palette) -> np.ndarray:
    batches = (torch.cat(_kinds(batch, palette), 1).numpy() for batch in features.batches(32))
    return joined(len(features), batches)


def _lengths(features: Features, palette: Palette) -> list[int]:
    return [kind.shape[1] for kind in _kinds(features.take(slice(1)), palette)]


def _kinds(features: Features, palette: Palette) -> list[torch.Tensor]:
    """The subject's mean cell and its colours, and the text model's embedding if there is one."""
    cells, grid = features.backbone.read(), features.backbone.grid
    subject = salience_of(cells, grid).mT.softmax(2)
    finer = functional.interpolate(subject.unflatten(2, grid), GRID, mode="bilinear").flatten(2)
    colours = finer / finer.sum(2, keepdim=True) @ palette.of_cells(colour_codes(features[COLOUR]))
    kinds = [(subject @ cells)[:, 0], colours[:, 0].sqrt()]
    return [*kinds, torch.from_numpy(features.embeddings)] if EMBEDDING in features.cells else kinds
