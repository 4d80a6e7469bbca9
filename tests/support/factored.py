"""Scenes made directly as cell features, for cases that the toy dataset lacks."""

from dataclasses import dataclass, replace

import numpy as np

from dataset_factory.annotators.contract import Settings, Training
from dataset_factory.annotators.factored.method import Factored
from dataset_factory.annotators.features.cells import Cells, Features
from dataset_factory.annotators.features.colour import colour_cells
from dataset_factory.annotators.grid import centre_of
from dataset_factory.annotators.prompts import NEUTRAL, TextEmbeddings, attribute_prompt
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
    text: TextEmbeddings | None = None

    @property
    def novel(self):
        return np.array([not a.seen for a in self.vocabulary.attributes])

    def fit(self, labels=None, seed=0, labelled=None):
        """Every fifth image validates. All but the first `labelled` have no labels."""
        seen = (self.labels if labels is None else labels).select(self.vocabulary.seen)
        rows = np.arange(len(seen)) < (len(seen) if labelled is None else labelled)
        own, others = self.features.take(rows), self.features.take(~rows)
        validation = np.arange(len(own)) % 5 == 0
        annotator = Factored(self.vocabulary, Settings(seed=seed))
        annotator.fit(Training(seen.take(rows), own, validation, None, self.text, others))
        return annotator

    def with_text(self, skill=1.0):
        """With a text model whose embeddings show each image's words by `skill`, in noise.

        Its phrases are a little off, so that labels have something to correct.
        """
        words = [*self.vocabulary.adjectives, *self.vocabulary.parts]
        meaning = dict(zip(words, np.eye(len(words), 24), strict=True))
        phrases = np.array(
            [meaning[a.adjective] + meaning[a.part] for a in self.vocabulary.attributes]
        )
        noise = np.random.default_rng(len(self.labels)).normal(0, 0.4, (len(self.labels), 24))
        embeddings = skill * self.labels.attributes @ phrases + noise
        embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
        meant = phrases + np.random.default_rng(0).normal(0, 0.3, phrases.shape)
        vectors = dict(
            zip(map(attribute_prompt, self.vocabulary.attributes), meant / 2**0.5, strict=True)
        )
        cells = {**self.features.cells, "embedding": Cells.of(embeddings[:, None, None])}
        text = TextEmbeddings({**vectors, **meaning, NEUTRAL: np.eye(24)[-1]}, 20, 0)
        return replace(self, features=Features(cells), text=text)

    def with_one_of(self, by_part=False):
        """An image has one attribute in all, or one of each part."""
        names = self.vocabulary.names
        groups = [names[part::3] for part in range(3)] if by_part else [names]
        return replace(self, vocabulary=self.vocabulary.replace(one_of=groups))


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


def asked_world(images, seed=0):
    """Photos with answers to a colour, a kind, and whether they show a rare hat or a common belt.

    The text model knows each answer's word, a little wrongly. It is right about four times in five.
    """
    options = {"colour": ["red", "green", "blue", "pink"], "kind": ["shoe", "bag", "cap"]}
    groups = [[f"{question}::{o}" for o in some] for question, some in options.items()]
    names = [*groups[0], *groups[1], "hat", "belt"]
    vocabulary = Vocabulary(
        attributes=[Attribute(name=name, seen=True) for name in names], one_of=groups
    )
    rng, meaning = np.random.default_rng(seed + 1), np.eye(len(names) + 1, 24)
    answers = [np.eye(len(group))[rng.integers(len(group), size=images)] for group in groups]
    attributes = np.c_[*answers, rng.random((images, 2)) < [0.1, 0.35]].astype(np.int8)
    embeddings = attributes * np.r_[np.ones(7), 1.6, 1.2] @ meaning[:-1]
    embeddings += 2 * meaning[-1] + rng.normal(0, 0.4, embeddings.shape)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    meant = meaning + np.random.default_rng(0).normal(0, 0.12, meaning.shape)
    words = [name.rpartition(":")[2] for name in names]
    vectors = {
        phrase: np.array([*(word in phrase for word in words), 1]) @ meant / 2**0.5
        for phrase in Factored.prompts(vocabulary)
    }
    scenes = make_world(images, seed, things=1)
    cells = {**scenes.features.cells, "embedding": Cells.of(embeddings[:, None, None])}
    labels = replace(without_locations(scenes.labels), names=tuple(names), attributes=attributes)
    return World(vocabulary, labels, Features(cells), TextEmbeddings(vectors, 20, 0))


def without_locations(labels):
    return replace(labels, locations=Locations.empty())
