"""A user's images and labels as arrays, and their rows as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from ..schemas.columns import IMAGE
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.labels import Locations, from_matrix, keypoint_column
from ..schemas.vocabulary import Vocabulary
from .images.files import prepare
from .labels.label_file import MINUS_ONE, ImageFacts, Point
from .labels.table_file import role, tidy

Meaning = Literal["absent", "unknown"]
MEANINGS = {"absent": 0, "unknown": -1}
_SPLITS = {
    **dict.fromkeys(("train", "training", "trainval", "val", "valid", "validation"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    "testseen": "test_seen",
    "testunseen": "test_unseen",
}


@dataclass(frozen=True)
class OwnImages:
    """`column` gives the vocabulary's column for each attribute name of the label files."""

    root: Path
    files: np.ndarray
    images: Sequence[ImageFacts]
    vocabulary: Vocabulary
    column: Mapping[str, int]
    label: np.ndarray
    attributes: np.ndarray
    in_pixels: bool

    def table(self, rows: np.ndarray) -> pa.Table:
        """Some rows with their images."""
        photos = [prepare((self.root / f).read_bytes(), self.root / f) for f in self.files[rows]]
        keypoints = np.full((len(rows), len(self.vocabulary.keypoints), 2), np.nan)
        located: list[tuple[float, ...]] = []
        for i, (row, photo) in enumerate(zip(rows, photos, strict=True)):
            for point in self.images[row].points:
                xy = self._fraction(point, photo.size)
                if point.kind == "part":
                    keypoints[i, self.vocabulary.keypoints.index(point.name)] = xy
                located += [(i, attribute, *xy) for attribute in self._at(point, row)]
        at = np.unique(np.array(located).reshape(-1, 4), axis=0)
        locations = Locations(at[:, 0].astype(int), at[:, 1].astype(int), at[:, 2:])
        columns = {
            "id": self.files[rows],
            "image": pa.array([{"bytes": photo.content} for photo in photos], IMAGE),
            "label": self.label[rows],
            "attributes": from_matrix("attributes", self.attributes[rows]),
            "locations": locations.to_column(len(rows)),
            "file_name": self.files[rows],
        }
        if self.vocabulary.keypoints:
            columns["keypoints"] = keypoint_column(keypoints)
        return pa.table(columns)

    def _at(self, point: Point, row: int) -> list[int]:
        """The positive labels that a point locates."""
        if point.kind == "attribute":
            return [self.column[point.name]]
        positive = np.flatnonzero(self.attributes[row] == 1)
        marks = self.vocabulary.part_keypoints
        parts = ((i, self.vocabulary.attributes[i].part or "") for i in positive)
        return [i for i, part in parts if point.name in marks.get(part, ())]

    def _fraction(self, point: Point, size: tuple[int, int]) -> tuple[float, float]:
        width, height = size if self.in_pixels else (1, 1)
        if not (0 <= point.x <= width and 0 <= point.y <= height):
            raise point.row.error(
                f"({point.x:g}, {point.y:g}) is outside the upright image of {size[0]} × {size[1]}."
            )
        return point.x / width, point.y / height


def label_matrix(
    images: Sequence[ImageFacts],
    column: Mapping[str, int],
    width: int,
    unlisted: Meaning | None,
    minus_one: Meaning | None,
) -> np.ndarray:
    """(images, width) labels. Attributes that the files never name stay unknown."""
    matrix = np.full((len(images), width), -1, np.int8)
    for row, image in enumerate(images):
        matrix[row, [column[name] for name in image.labels]] = list(image.labels.values())
    negatives = (matrix == 0).any()
    if (matrix == MINUS_ONE).any() and not negatives and minus_one is None:
        raise DatasetFactoryError(
            "The labels are 1 and -1, and -1 may mean absent or unknown. "
            "Say which with --minus-one absent or --minus-one unknown."
        )
    if not negatives and not (matrix == MINUS_ONE).any() and unlisted is None:
        raise DatasetFactoryError(
            "No label says that an attribute is absent. If every empty or unlisted label means "
            "absent, add --unlisted absent; if not, --unlisted unknown."
        )
    labelled = (matrix != -1).any(axis=0)
    matrix[(matrix == -1) & labelled] = MEANINGS[unlisted or "unknown"]
    matrix[matrix == MINUS_ONE] = MEANINGS[minus_one or "unknown"]
    return matrix


def with_keypoints(vocabulary: Vocabulary, images: Sequence[ImageFacts]) -> Vocabulary:
    """Points that name a part become keypoints. `left wing` and `right wing` both mark `wing`."""
    points = {p.name: p for image in images for p in image.points if p.kind == "part"}
    parts = {role(part): part for part in vocabulary.parts}
    marks: dict[str, list[str]] = {}
    for name, point in sorted(points.items()):
        sideless = role(name).removeprefix("left").removeprefix("right")
        if not (part := parts.get(role(name)) or parts.get(sideless)):
            raise point.row.error(f"{name!r} is none of the parts: {listing(vocabulary.parts)}.")
        marks.setdefault(part, []).append(name)
    return vocabulary.replace(keypoints=sorted(points), part_keypoints=marks)


def classes_of(images: Mapping[str, ImageFacts]) -> tuple[list[str], np.ndarray] | None:
    """The sorted class names and each image's class, or None if no image has one."""
    if (given := _everywhere(images, "class")) is None:
        return None
    spelling = {tidy(name): name for name in reversed(given)}
    keys, label = np.unique([tidy(name) for name in given], return_inverse=True)
    return [spelling[key] for key in keys], label


def splits_of(images: Mapping[str, ImageFacts], label: np.ndarray) -> np.ndarray | None:
    """Each image's split, or None if no image has one. `test` is unseen if its class is."""
    if (given := _everywhere(images, "split")) is None:
        return None
    if unknown := sorted({name for name in given if role(name) not in _SPLITS}):
        raise DatasetFactoryError(
            f"Unknown splits: {listing(unknown)}. Use train, val, test, test_seen or test_unseen."
        )
    split = np.array([_SPLITS[role(name)] for name in given], object)
    if "train" not in split:
        raise DatasetFactoryError("No image is in the split `train`.")
    trained, test = np.isin(label, label[split == "train"]), split == "test"
    split[test & trained], split[test & ~trained] = "test_seen", "test_unseen"
    return split


def _everywhere(images: Mapping[str, ImageFacts], kind: str) -> list[str] | None:
    lacking = [file for file, image in images.items() if kind not in image.facts]
    if len(lacking) == len(images):
        return None
    if lacking:
        raise DatasetFactoryError(f"Some images have a {kind}, but not {listing(lacking)}.")
    return [image.facts[kind] for image in images.values()]
