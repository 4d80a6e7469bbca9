"""One short vector for a whole image, from the text model, the backbone and its colours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.linalg import eigh
from torch.nn import functional

from ..features.cells import EMBEDDING, PLACE, Features, joined
from ..features.colour import COLOUR, GRID, Palette, colour_codes
from .salience import salience_of

#: The most principal axes to keep, and the most images from which they are found.
AXES, IMAGES = 192, 2000
#: How much the backbone, the colours and the text model's embedding count. Set on training rows.
SHARES = 0.5, 0.5, 1.0
#: The same for objects, and then their size and place. The backbone sees their surroundings too.
OBJECT_SHARES = 1.0, 0.5, 0.7, 0.3
#: An axis's variance is raised to this power, since an attribute may lie along a minor one.
FLATTENING = 0.75
#: A summary is drawn towards the mean of so many nearest photos, and keeps this much of itself.
NEIGHBOURS, OWN_SHARE = 6, 1.2
#: A colour counts less the commoner it is in the background, as if that were this much larger.
BACKGROUND = 3
#: A summary's last number, which gives each term its bias.
CONSTANT = 0.5


@dataclass(frozen=True)
class Summariser:
    """A summary is (description − `mean`) @ `axes`, then `CONSTANT`. Its length is about 1."""

    palette: Palette
    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, photos: Sequence[Features], seed: int) -> tuple[Self, np.ndarray]:
        """The summariser for these sets of `photos`, and all their summaries in order.

        The first set that has any photo gives the colours.
        """
        photos = [some for some in photos if some]
        features = photos[0]
        codes = colour_codes(features.thinned(300)[COLOUR])
        palette = Palette.fit(codes, torch.Generator().manual_seed(seed))
        described = np.concatenate([_describe(some, palette) for some in photos])
        sample = described[:: len(described) // IMAGES + 1]
        mean = sample.mean(axis=0)
        kinds = np.split(sample.var(axis=0), np.cumsum(_lengths(features, palette))[:-1])
        shares = np.array(SHARES[: len(kinds)])
        if PLACE in features.cells:
            shares = np.array([*OBJECT_SHARES[: len(kinds) - 1], OBJECT_SHARES[-1]])
        shares /= shares.sum()
        factors = np.sqrt(
            [share / (v.sum() + 1e-6) for share, v in zip(shares, kinds, strict=False)]
        )
        scale = np.repeat(np.float32(factors), list(map(len, kinds)))
        centred = (sample - mean) * scale
        largest = len(mean) - min(AXES, *centred.shape), len(mean) - 1
        variances, axes = eigh(centred.T @ centred / len(centred), subset_by_index=largest)
        variances = variances.clip(0) + 1e-4
        wanted = variances**FLATTENING / (variances**FLATTENING).sum()
        axes *= np.sqrt(wanted / variances)
        summariser = cls(palette, mean, scale[:, None] * axes @ _smoothing(centred @ axes))
        return summariser, summariser._project(described)

    def __call__(self, features: Features) -> np.ndarray:
        """(N, D) float32."""
        batches = (_describe(batch, self.palette) for batch in features.batches(1024))
        return joined(len(features), map(self._project, batches))

    def state(self) -> dict[str, np.ndarray]:
        return {"palette": self.palette.centres.numpy(), "mean": self.mean, "axes": self.axes}

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray]) -> Self:
        return cls(Palette(torch.tensor(state["palette"])), state["mean"], state["axes"])

    def _project(self, described: np.ndarray) -> np.ndarray:
        projected = (described - self.mean) @ self.axes
        return np.pad(projected, [(0, 0), (0, 1)], constant_values=CONSTANT)


def _smoothing(summaries: np.ndarray) -> np.ndarray:
    """(D, D): a map that keeps what neighbouring photos share, and damps what they don't.

    It is fitted to predict the mean of each photo's neighbours, so it learns from unlabelled
    photos, and no photo has to be stored. The summaries keep their mean length.
    """
    count, same = len(summaries), np.eye(summaries.shape[1], dtype=np.float32)
    if count < 10 * NEIGHBOURS:
        return same
    unit = summaries / (np.linalg.norm(summaries, axis=1, keepdims=True) + 1e-9)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -1)
    near = summaries[np.argpartition(-cosines, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]].mean(axis=1)
    found = np.linalg.solve(summaries.T @ summaries + 1e-3 * count * same, summaries.T @ near)
    found += OWN_SHARE * same
    return found * (np.linalg.norm(summaries) / (np.linalg.norm(summaries @ found) + 1e-9))


def _describe(features: Features, palette: Palette) -> np.ndarray:
    batches = (torch.cat(_kinds(batch, palette), 1).numpy() for batch in features.batches(32))
    return joined(len(features), batches)


def _lengths(features: Features, palette: Palette) -> list[int]:
    return [kind.shape[1] for kind in _kinds(features.take(slice(1)), palette)]


def _kinds(features: Features, palette: Palette) -> list[torch.Tensor]:
    """Compute the blocks of numbers that describe each photo, as a list of (N, length) tensors.

    The first is the mean of the backbone's cells, weighted towards the photo's subject. The second
    is a histogram of the subject's colours, in which the background's colours count less. Then come
    the text model's embedding of the photo, and an object's size and position in its photo, if
    `features` has them.
    """
    (cells, directions), grid = features.backbone.factors(), features.backbone.grid
    salience = salience_of(cells, grid, directions).mT
    pools = torch.cat([salience, -2 * salience], dim=1).softmax(2)
    finer = functional.interpolate(pools.unflatten(2, grid), GRID, mode="bilinear").flatten(2)
    histograms = palette.of_cells(colour_codes(features[COLOUR]))
    subject, behind = (functional.normalize(finer, 1, dim=2) @ histograms).unbind(1)
    colours = subject * (subject + 1e-3) / (subject + 1e-3 + BACKGROUND * behind)
    looks = pools[:, :1] @ cells if directions is None else pools[:, :1] @ cells @ directions
    kinds = [looks[:, 0], functional.normalize(colours, 1).sqrt()]
    others = (features[name].means() for name in (EMBEDDING, PLACE) if name in features.cells)
    return [*kinds, *map(torch.from_numpy, others)]
