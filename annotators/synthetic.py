"""A small made-up task on which any method can be tried, with no download and no dataset.

Each image holds two coloured shapes. Its cells, and a pretend text model's embeddings, are noisy
sums of one random vector for each word.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ..schemas.labels import Labels, Locations
from ..schemas.vocabulary import Attribute, Vocabulary
from .contract import Annotator
from .features.cells import BACKBONE, EMBEDDING, SIDE, Cells, Features
from .grid import centre_of
from .prompts import TextEmbeddings

COLOURS, SHAPES = ("red", "green", "blue"), ("square", "triangle", "hexagon")
VOCABULARY = Vocabulary(
    attributes=[
        Attribute(name=f"{colour} {shape}", adjective=colour, part=shape, seen=i != j)
        for i, colour in enumerate(COLOURS)
        for j, shape in enumerate(SHAPES)
    ]
)
_CORNERS = {"square": 4, "triangle": 3, "hexagon": 6}
_GRID, _CHANNELS, _PLACES = (7, 7), 48, (8, 12, 24, 36, 40)


class SyntheticTask(NamedTuple):
    """`labels` has every attribute, and `vectors` one for each adjective and part."""

    labels: Labels
    features: Features
    vectors: dict[str, np.ndarray]
    text: TextEmbeddings


def synthetic_task(kind: type[Annotator], images: int) -> SyntheticTask:
    """With all the features that the method `kind` asks for."""
    rng, words = np.random.default_rng(0), (*COLOURS, *SHAPES)
    looks = dict(zip(words, rng.normal(size=(len(words), _CHANNELS)).astype("f4"), strict=True))
    row = np.arange(images).repeat(2)
    column, cell = (
        np.concatenate([rng.choice(among, 2, replace=False) for _ in range(images)])
        for among in (len(VOCABULARY.names), _PLACES)
    )
    attributes = np.zeros((images, len(VOCABULARY.names)), np.int8)
    attributes[row, column] = 1
    labels = Labels(
        names=VOCABULARY.names,
        ids=np.array([f"image-{number}" for number in range(images)], object),
        split=np.full(images, "train", object),
        label=np.zeros(images, np.int64),
        attributes=attributes,
        locations=Locations(row, column, centre_of(cell, _GRID)),
    )

    def meanings(phrases: Iterable[str]) -> np.ndarray:
        found = (re.findall("|".join(words), phrase.lower()) for phrase in phrases)
        return np.array([sum((looks[w] for w in some), np.zeros(_CHANNELS)) for some in found])

    def embedded(vectors: np.ndarray) -> np.ndarray:
        noisy = vectors + 0.3 * rng.normal(size=vectors.shape)
        return (noisy / np.linalg.norm(noisy, axis=-1, keepdims=True)).astype(np.float32)

    things = meanings(VOCABULARY.names)
    cells = 0.3 * rng.normal(size=(images, _GRID[0] * _GRID[1], _CHANNELS))
    cells[row, cell] += things[column]
    found = {
        BACKBONE: np.maximum(cells, 0).reshape(images, *_GRID, _CHANNELS),
        EMBEDDING: embedded(attributes @ things)[:, None, None],
    }
    if kind.backbone is None:
        del found[BACKBONE]
    if kind.text_model == "never":
        del found[EMBEDDING]
    found |= {name: own.load()(_drawn(labels)) for name, own in kind.descriptors.items()}
    prompts = kind.prompts(VOCABULARY)
    text = TextEmbeddings(dict(zip(prompts, embedded(meanings(prompts)), strict=True)), 10, -5)
    return SyntheticTask(labels, Features({k: Cells.of(v) for k, v in found.items()}), looks, text)


def _drawn(labels: Labels) -> np.ndarray:
    images = [Image.new("RGB", (SIDE, SIDE), "silver") for _ in labels.ids]
    at = labels.locations
    for row, column, (x, y) in zip(at.row, at.attribute, (at.xy * SIDE).tolist(), strict=True):
        thing = VOCABULARY.attributes[column]
        pen = ImageDraw.Draw(images[row])
        pen.regular_polygon((x, y, 22), _CORNERS[str(thing.part)], fill=thing.adjective)
    return np.stack([np.asarray(image) for image in images])
