"""The images that a user gives a `Labeller`: PIL images, paths or bytes, one or many."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from PIL import Image

from ..annotators.features.cache import content_key
from ..annotators.features.extraction import Photos
from ..folder.features import ImageFile
from ..folder.photos import decode, survey
from ..folder.rgb import least_white, upright_rgb
from ..schemas.errors import DatasetFactoryError
from ..sources.images.files import images_by_id, read_image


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

    `white` is the value that is white in those of them that have over 8 bits a channel.
    """

    items: Sequence[Any]
    index: pd.Index
    white: float | None = None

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
            images = images["image"]
        if isinstance(images, Mapping):
            return cls(list(images.values()), pd.Index(list(images)))
        if isinstance(images, pd.Series):
            return cls(images.tolist(), images.index)
        items = images if isinstance(images, Sequence) else list(images)
        return cls(items, pd.RangeIndex(len(items)))

    def __len__(self) -> int:
        return len(self.index)

    def read(self, rows: Iterable[int]) -> Iterator[ImageFile | OpenImage]:
        for name, image in self._opened(rows):
            if isinstance(image, Image.Image):
                yield OpenImage(upright_rgb(image, self.white))
            elif self.white:
                yield OpenImage(decode(image, name, self.white))
            else:
                yield ImageFile(name, image)

    def with_common_white(self) -> Self:
        """With the one white that holds all the images, so that dark ones stay dark."""
        whites = (
            survey(image, name).white if isinstance(image, bytes) else least_white(image, b"")
            for name, image in self._opened(range(len(self)))
        )
        return replace(self, white=max(filter(None, whites), default=None))

    def as_photos(self, cache: Path) -> Photos:
        """The same images, with their features cached in a folder. Their ids are "0", "1", ..."""
        keys = [content_key(photo.content) for photo in self.read(range(len(self)))]
        return Photos(list(map(str, range(len(self)))), keys, self.read, cache)

    def _opened(self, rows: Iterable[int]) -> Iterator[tuple[str, bytes | Image.Image]]:
        return (_opened(self.items[row], f"Image {self.index[row]}") for row in rows)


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
