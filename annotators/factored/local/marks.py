"""Where parts are known to be, from keypoints or from the locations of positive labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from ....schemas.labels import Labels, Locations
from ....schemas.vocabulary import Vocabulary
from ...bases import Bases
from ...grid import centre_of

#: The standard deviation of the heat round a mark, in cells.
SPREAD = 0.7
#: A part without a positive label may be absent, or just have another adjective. Together such
#: images weigh this much beside those in which the part is marked.
UNMARKED = 0.3


@dataclass(frozen=True)
class Marks:
    """`points.attribute` is a part's index.

    `trust` (N, P) says how far a part can be taken to be at its points and nowhere else, and
    `keyed` (P,) which parts have keypoints, and so owe nothing to the labels.
    """

    points: Locations
    trust: np.ndarray
    keyed: np.ndarray

    @classmethod
    def of(cls, labels: Labels, vocabulary: Vocabulary) -> Self:
        """From the seen labels of a vocabulary of compounds."""
        bases, at = Bases.of(vocabulary), labels.locations
        members = bases.members[:, bases.adjectives :].astype(np.float32)
        part = members.argmax(axis=1)[at.attribute]
        marked = np.zeros((len(labels), members.shape[1]), bool)
        marked[at.row, part] = True
        denied = (labels.attributes == 0) @ members * ((labels.attributes == 1) @ members == 0)
        share = UNMARKED * marked.sum(axis=0) / np.maximum(denied.sum(axis=0), 1)
        trust = np.minimum(marked + denied * share, 1)
        keys = _keypoints(labels, vocabulary)
        keyed = np.bincount(keys.attribute, minlength=members.shape[1]) > 0
        points = merged(keys, Locations(at.row, part, at.xy).where(~keyed[part]))
        trust[:, keyed] = np.isin(np.arange(len(labels)), keys.row)[:, None]
        return cls(points, trust.astype(np.float32), keyed)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.points.take(rows), self.trust[rows], self.keyed)

    def heat(self, grid: tuple[int, int]) -> torch.Tensor:
        """(N, cells, P): 1 at a mark, falling off to 0."""
        centres = centre_of(np.arange(grid[0] * grid[1]), grid)
        offsets = (self.points.xy[:, None] - centres) * np.array(grid[::-1], np.float32)
        squares = torch.from_numpy(offsets).float().square().sum(2)
        bumps = (squares / (-2 * SPREAD**2)).clamp(min=-20).exp()
        rows, parts = self.trust.shape
        place = torch.from_numpy(self.points.row * parts + self.points.attribute)
        heat = torch.zeros(rows * parts, len(centres))
        heat.scatter_reduce_(0, place[:, None].expand_as(bumps), bumps, "amax")
        return heat.view(rows, parts, len(centres)).transpose(1, 2)


def merged(one: Locations, other: Locations) -> Locations:
    row = np.concatenate([one.row, other.row])
    attribute = np.concatenate([one.attribute, other.attribute])
    return Locations(row, attribute, np.concatenate([one.xy, other.xy])).where(
        np.argsort(row, kind="stable")
    )


def located(labels: Labels) -> np.ndarray:
    """(N, A): which labels have a location."""
    found = np.zeros(labels.attributes.shape, bool)
    found[labels.locations.row, labels.locations.attribute] = True
    return found


def placed(wanted: np.ndarray, peaks: np.ndarray) -> Locations:
    """The labels in the mask `wanted` (N, A), at their `peaks` (N, A, 2)."""
    row, attribute = np.nonzero(wanted)
    return Locations(row, attribute, peaks[row, attribute])


def _keypoints(labels: Labels, vocabulary: Vocabulary) -> Locations:
    if labels.keypoints is None or not vocabulary.keypoints:
        return Locations.empty()
    used = (vocabulary.part_keypoints.get(part, ()) for part in vocabulary.parts)
    marks = np.array([[name in names for name in vocabulary.keypoints] for names in used])
    row, part, keypoint = np.nonzero(~np.isnan(labels.keypoints[:, None, :, 0]) & marks)
    return Locations(row, part, labels.keypoints[row, keypoint])
