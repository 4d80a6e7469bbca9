"""Scenes made directly as cell features, for cases that the toy dataset lacks."""

from dataclasses import dataclass, replace

import numpy as np

from dataset_factory.annotators.contract import Settings, Training
from dataset_factory.annotators.factored.method import Factored
from dataset_factory.annotators.features.cells import Cells, Features
from dataset_factory.annotators.features.colour import colour_cells
from dataset_factory.annotators.grid import centre_of
from dataset_factory.schemas.labels import Labels, Locations
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary

PAINTS = np.array([(200, 30, 30), (30, 160, 40), (40, 70, 220), (230, 220, 50)])
PARTS = ("head", "wing", "tail")
GRID, CHANNELS = (8, 8), 32
PLACES = np.array([9, 12, 14, 33, 36, 38, 57, 60, 62])


def grid_vocabulary(adjectives, parts=PARTS):
    return Vocabulary(
        attributes=[
            Attribute(name=f"{a} {p}", adjective=a, part=p, seen=(j - i) % 3 != 2)
            for i, a in enumerate(adjectives)
            for j, p in enumerate(parts)
        ]
    )


@dataclass
class World:
    vocabulary: Vocabulary
    labels: Labels
    features: Features

    @property
    def novel(self):
        return np.array([not a.seen for a in self.vocabulary.attributes])

    def fit(self, labels=None, seed=0):
        seen = (self.labels if labels is None else labels).select(self.vocabulary.seen)
        annotator = Factored(self.vocabulary, Settings(seed=seed))
        annotator.fit(Training(seen, self.features, np.arange(len(seen)) % 5 == 0))
        return annotator


def make_world(images, seed=0, things=3, textured=False, whole=False):
    """Images of `things` parts each, drawn at random, or of every part once if `whole`.

    Adjectives are paints under names that aren't colours, or if `textured` they show only in the
    backbone's features. Whole scenes have keypoints.
    """
    looks = np.random.default_rng(0).normal(size=(7, CHANNELS))
    rng = np.random.default_rng(seed + 1)
    vocabulary = grid_vocabulary(["first", "second", "third", "fourth"])
    row = np.repeat(np.arange(images), things)
    part = np.tile(np.arange(3), images) if whole else rng.integers(3, size=len(row))
    adjective = rng.integers(4, size=len(row))
    cell = np.concatenate([rng.permutation(PLACES)[:things] for _ in range(images)])
    cells = 0.4 * rng.normal(size=(images, 64, CHANNELS))
    cells[row, cell] += looks[part] + textured * looks[3 + adjective]
    paint = np.full((images, 64, 3), 150)
    paint[row, cell] = PAINTS[rng.integers(4, size=len(row)) if textured else adjective]
    pixels = (paint + rng.integers(-20, 20, paint.shape)).astype(np.uint8).reshape(-1, 8, 8, 3)
    attributes = np.zeros((images, 12), np.int8)
    attributes[row, 3 * adjective + part] = 1
    xy = centre_of(cell, GRID)
    labels = Labels(
        names=vocabulary.names,
        ids=np.array([f"image-{i}" for i in range(images)], object),
        split=np.full(images, "train", object),
        label=np.zeros(images, np.int64),
        attributes=attributes,
        locations=Locations(row, 3 * adjective + part, xy),
    )
    if whole:
        labels = replace(labels, keypoints=xy.reshape(images, 3, 2))
        vocabulary = vocabulary.replace(keypoints=PARTS, part_keypoints={p: (p,) for p in PARTS})
    found = {
        "backbone": cells.reshape(images, *GRID, CHANNELS),
        "colour": colour_cells(pixels.repeat(8, axis=1).repeat(8, axis=2)),
    }
    return World(vocabulary, labels, Features({k: Cells.of(v) for k, v in found.items()}))


def without_locations(labels):
    return replace(labels, locations=Locations.empty())
