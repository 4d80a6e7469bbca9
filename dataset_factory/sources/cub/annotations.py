"""CUB-200-2011's annotations as arrays, and its rows as tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from ...folder.photos import prepare
from ...schemas.columns import IMAGE
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.labels import Locations, from_matrix, keypoint_column
from ...schemas.vocabulary import Vocabulary
from ..images.files import check_images
from ..writing import Batch, tables_by_split
from .files import CubFiles
from .vocabulary import KEYPOINTS, cub_vocabulary, keypoints_of

_ID = (1, 1e9)
_PIXEL = (-1e6, 1e6)
#: Where copies of CUB keep the names. Some are unpacked into a second folder of the same name.
_ATTRIBUTE_NAMES = (
    "attributes.txt",
    "../attributes.txt",
    "attributes/attributes.txt",
    "../../attributes.txt",
)
_MATRIX = "attributes/class_attribute_labels_continuous.txt"


@dataclass(frozen=True)
class Cub:
    """N images of C classes, with A attributes. Classes without images are left out of C.

    `ids` and `label` are (N,), `attributes` and `certainties` (N, A), `boxes` (N, 4), and
    `keypoints` (N, 15, 2) in pixels with NaN where hidden. `matrix` is CUB's own (C, A).
    """

    files: CubFiles
    vocabulary: Vocabulary
    listed_classes: tuple[str, ...]
    class_names: tuple[str, ...]
    ids: np.ndarray
    file_names: np.ndarray
    label: np.ndarray
    attributes: np.ndarray
    certainties: np.ndarray
    boxes: np.ndarray
    keypoints: np.ndarray
    matrix: np.ndarray | None

    def tables(self, split: np.ndarray) -> Iterator[Batch]:
        """The rows of each `split` (N,). If a photo is bad, the error names all that are."""
        try:
            yield from tables_by_split(split, self._table, chunk=100)
        except DatasetFactoryError:
            check_images(
                {p: p for p in map("images/{}".format, self.file_names)}, self.files.content
            )
            raise

    def _table(self, rows: np.ndarray) -> pa.Table:
        """Some rows with their photos."""
        paths = [f"images/{name}" for name in self.file_names[rows]]
        photos = [prepare(self.files.content(path), path) for path in paths]
        corners = np.stack([self.boxes[rows, :2], self.boxes[rows, :2] + self.boxes[rows, 2:]], 1)
        points = np.concatenate([corners, self.keypoints[rows]], axis=1)
        points = np.array([p.upright_points(xy) for p, xy in zip(photos, points, strict=True)])
        sizes = np.array([photo.size for photo in photos])[:, None]
        points = points.clip(0, sizes)
        corners, keypoints = np.sort(points[:, :2], axis=1), points[:, 2:] / sizes
        boxes = np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0]])
        return pa.table(
            {
                "id": [str(number) for number in self.ids[rows]],
                "image": pa.array([{"bytes": photo.content} for photo in photos], IMAGE),
                "label": self.label[rows],
                "attributes": from_matrix("attributes", self.attributes[rows]),
                "locations": self._locations(rows, keypoints).to_column(len(rows)),
                "file_name": self.file_names[rows],
                "bbox": from_matrix("bbox", boxes),
                "keypoints": keypoint_column(keypoints),
                "certainties": from_matrix("certainties", self.certainties[rows]),
            }
        )

    def _locations(self, rows: np.ndarray, keypoints: np.ndarray) -> Locations:
        marks = [keypoints_of(a) for a in self.vocabulary.attributes]
        sits_at = np.array([[k in mark for k in KEYPOINTS] for mark in marks])
        positive, visible = self.attributes[rows] == 1, ~np.isnan(keypoints[..., 0])
        row, attribute, point = np.nonzero(positive[:, :, None] & sits_at & visible[:, None])
        return Locations(row, attribute, keypoints[row, point])


def read_cub(files: CubFiles) -> Cub:
    images = dict(sorted(files.names("images.txt").items()))
    ids = np.array(list(images))
    classes = files.names("classes.txt")
    if not (place := next(filter(files.has, _ATTRIBUTE_NAMES), None)):
        raise DatasetFactoryError(
            f"attributes.txt is missing from {files.source}. In the official archive it lies "
            "beside the folder CUB_200_2011. Put it there, or into that folder."
        )
    names = files.names(place)
    if sorted(names) != list(range(1, len(names) + 1)):
        raise DatasetFactoryError("attributes.txt must number its lines from 1 without gaps.")
    numbers = _per_image(files, "image_class_labels.txt", ids, [_ID])[:, 0].astype(int)
    present, label = np.unique(numbers, return_inverse=True)
    if unlisted := set(present) - set(classes):
        raise DatasetFactoryError(f"classes.txt lacks class {listing(sorted(unlisted))}.")
    answers = _per_image(
        files, "attributes/image_attribute_labels.txt", ids, [(0, 1), (0, 4)], len(names), True
    ).astype(np.int8)
    parts = _per_image(files, "parts/part_locs.txt", ids, [_PIXEL, _PIXEL, (0, 1)], len(KEYPOINTS))
    return Cub(
        files=files,
        vocabulary=cub_vocabulary(names[number] for number in sorted(names)),
        listed_classes=tuple(classes.values()),
        class_names=tuple(classes[number] for number in present),
        ids=ids,
        file_names=np.array([_file_name(name) for name in images.values()], object),
        label=label,
        attributes=answers[..., 0],
        certainties=answers[..., 1],
        boxes=_per_image(files, "bounding_boxes.txt", ids, [_PIXEL] * 4),
        keypoints=np.where(parts[..., 2:] == 1, parts[..., :2], np.nan),
        matrix=_class_matrix(files, list(classes), present, len(names)),
    )


def _per_image(
    files: CubFiles,
    name: str,
    ids: np.ndarray,
    ranges: Sequence[tuple[float, float]],
    items: int = 0,
    timed: bool = False,
) -> np.ndarray:
    """A file of `image [item] values… [time]` lines, as (images, [items,] values)."""
    keys = [_ID, (1, items)] if items else [_ID]
    table = files.numbers(name, [*keys, *ranges, *[(-np.inf, np.inf)] * timed])
    row = np.searchsorted(ids, table[:, 0]).clip(max=len(ids) - 1)
    listed = ids[row] == table[:, 0]
    row, table = row[listed], table[listed]
    item = table[:, 1].astype(int) - 1 if items else 0
    values = table[:, len(keys) :][:, : len(ranges)]
    found = np.full((len(ids), items or 1, len(ranges)), np.nan)
    found[row, item] = values
    if (lacking := np.isnan(found).any(axis=(1, 2))).any():
        raise DatasetFactoryError(f"{name} lacks lines for image {listing(ids[lacking])}.")
    if (differing := (found[row, item] != values).any(axis=1)).any():
        repeated = np.unique(ids[row[differing]])
        raise DatasetFactoryError(f"{name} has lines that disagree on image {listing(repeated)}.")
    return found if items else found[:, 0]


def _class_matrix(
    files: CubFiles, listed: list[int], present: np.ndarray, width: int
) -> np.ndarray | None:
    if not files.has(_MATRIX):
        return None
    matrix = files.numbers(_MATRIX, [(0, 100)] * width) / 100
    if len(matrix) >= max(listed):
        return matrix[present - 1]
    if len(matrix) == len(listed):  # a subset that kept only its own classes' lines
        return matrix[np.searchsorted(sorted(listed), present)]
    raise DatasetFactoryError(f"{_MATRIX} has {len(matrix)} lines for {len(listed)} classes.")


def _file_name(text: str) -> str:
    path = PurePosixPath(text.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or ":" in text:
        raise DatasetFactoryError(f"images.txt names {text!r}, which is outside images/.")
    return str(path)
