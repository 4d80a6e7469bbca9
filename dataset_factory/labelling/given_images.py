"""The images that a user gives a `Labeller`: PIL images, paths or bytes, one or many."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd
from PIL import Image

from ..annotators.features.cache import content_key
from ..annotators.features.extraction import Photos
from ..folder.features import ImageFile
from ..folder.object_views import ObjectView
from ..folder.photos import decode, survey
from ..folder.rgb import least_white, upright_rgb
from ..schemas.errors import DatasetFactoryError
from ..sources.images.files import images_by_id, read_image
from .given_boxes import GivenBox, read_boxes


class OpenImage(NamedTuple):
    """An image that is in memory, upright and in RGB."""

    image: Image.Image

    @property
    def content(self) -> bytes:
        return repr(self.image.size).encode() + self.image.tobytes()

    def open(self) -> Image.Image:
        return self.image


@dataclass(frozen=True)
class GivenImages:
    """Images that are read only when they are needed. `index` names the rows of a result.

    `white` is the value that is white in those of them that have over 8 bits a channel. With
    `boxes`, a row is one of those and not an image.
    """

    items: Sequence[Any]
    index: pd.Index
    white: float | None = None
    boxes: Sequence[GivenBox] | None = None

    @classmethod
    def of(cls, images: Any) -> Self:
        """From one image, a folder, a list, a Series, a dict, or a table's `image` column."""
        if isinstance(images, str | PathLike) and Path(images).expanduser().is_dir():
            images = images_by_id(Path(images).expanduser())
        elif _is_one_image(images) or not isinstance(images, Iterable):
            images = [images]
        elif isinstance(images, pd.DataFrame) or hasattr(images, "column_names"):
            if "image" not in list(getattr(images, "column_names", images)):
                raise DatasetFactoryError(
                    "This table has no `image` column. Give the column that holds the images."
                )
            images = cast(Any, images)["image"]
        if isinstance(images, Mapping):
            return cls(list(images.values()), pd.Index(list(images)))
        if isinstance(images, pd.Series):
            return cls(images.tolist(), images.index)
        items = images if isinstance(images, Sequence) else list(images)
        return cls(items, pd.RangeIndex(len(items)))

    def with_boxes(self, boxes: Any, masks: Any) -> Self:
        """With a row for each of the user's boxes, if there are any."""
        if boxes is None:
            if masks is not None:
                raise DatasetFactoryError("`masks` needs `boxes` too.")
            return self
        found, index = read_boxes(boxes, masks, self.index)
        if isinstance(self.items, list | tuple):  # a photo may be listed once for each box
            keys = [
                item if isinstance(item, str | Path | bytes) else id(item) for item in self.items
            ]
            first = {key: place for place, key in reversed(list(enumerate(keys)))}
            found = [box._replace(image=first[keys[box.image]]) for box in found]
        return replace(self, boxes=found, index=index)

    def __len__(self) -> int:
        return len(self.index)

    def read(self, rows: Iterable[int]) -> Iterator[ImageFile | OpenImage | ObjectView]:
        if (boxes := self.boxes) is None:
            yield from map(self._whole, rows)
            return
        for image, run in groupby(rows, lambda row: boxes[row].image):
            photo = self._whole(image).open()
            yield from (boxes[row].view(photo, self.index[row]) for row in run)

    def with_common_white(self) -> Self:
        """With the one white that holds all the images, so that dark ones stay dark."""
        whites = (
            survey(image, name).white if isinstance(image, bytes) else least_white(image, b"")
            for name, image in map(self._opened, range(len(self.items)))
        )
        return replace(self, white=max(filter(None, whites), default=None))

    def as_photos(self, cache: Path) -> Photos:
        """The same images, with their features cached in a folder. Their ids are "0", "1", ..."""
        keys = [content_key(photo.content) for photo in self.read(range(len(self)))]
        return Photos(list(map(str, range(len(self)))), keys, self.read, cache)

    def _whole(self, place: int) -> ImageFile | OpenImage:
        name, image = self._opened(place)
        if isinstance(image, Image.Image):
            return OpenImage(upright_rgb(image, self.white))
        return OpenImage(decode(image, name, self.white)) if self.white else ImageFile(name, image)

    def _opened(self, place: int) -> tuple[str, bytes | Image.Image]:
        return _opened(self.items[place], f"Image {place if self.boxes else self.index[place]}")


def _is_one_image(value: object) -> bool:
    """`datasets` gives an image that it hasn't decoded as a dict of `bytes` and `path`."""
    if isinstance(value, Mapping):
        return bool(value) and value.keys() <= {"bytes", "path"}
    if isinstance(value, np.ndarray):
        return value.ndim in (2, 3) and value.dtype == np.uint8
    return isinstance(value, str | PathLike | bytes | bytearray | Image.Image)


def _opened(image: Any, name: str) -> tuple[str, bytes | Image.Image]:
    """A name for messages, and a file's content or a loaded image."""
    if not _is_one_image(image):
        raise DatasetFactoryError(
            f"{name} is of type {type(image).__name__}. Give a PIL image, a path, a file's bytes, "
            "or a uint8 array of height × width × RGB."
        )
    if isinstance(image, Mapping):
        return _opened(image.get("bytes") or image.get("path"), name)
    if isinstance(image, bytes | bytearray):
        return name, bytes(image)
    if isinstance(image, str | PathLike):
        return str(image), read_image(Path(image).expanduser())
    try:
        opened = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        opened.load()
    except (OSError, ValueError, TypeError, SyntaxError) as error:
        raise DatasetFactoryError(f"{name} can't be decoded: {error}") from error
    return name, opened
