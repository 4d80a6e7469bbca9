"""Cutting objects out of their photos."""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import pyarrow as pa

from ..parallel.threads import thread_map
from ..schemas.columns import IMAGE
from ..schemas.objects import Size
from .photos import decode

_ROWS_AT_ONCE = 200


def whole_pixels(bbox: Sequence[float], size: Size) -> tuple[int, int, int, int]:
    """Round an [x, y, width, height] box to whole pixels, as (left, top, right, bottom).

    The result is at least one pixel wide and high, and doesn't go past the photo's `size`.
    """
    x, y, width, height = bbox
    left, top = min(math.floor(x + 0.5), size[0] - 1), min(math.floor(y + 0.5), size[1] - 1)
    right, bottom = math.floor(x + width + 0.5), math.floor(y + height + 0.5)
    return left, top, min(max(right, left + 1), size[0]), min(max(bottom, top + 1), size[1])


def crop_files(content: bytes, name: str, boxes: Iterable[Sequence[float]]) -> list[bytes]:
    """An image file for each box of a stored photo: a JPEG from a JPEG, and otherwise a PNG."""
    photo, files = decode(content, name), []
    profile = photo.info.get("icc_profile")
    for box in boxes:
        crop, file = photo.crop(whole_pixels(box, photo.size)), io.BytesIO()
        if content.startswith(b"\xff\xd8"):
            crop.save(file, "JPEG", quality=95, subsampling=0, icc_profile=profile)
        else:
            crop.save(file, "PNG", compress_level=1, icc_profile=profile)
        files.append(file.getvalue())
    return files


def with_crops(table: pa.Table, photo: Callable[[str], bytes]) -> Iterator[pa.Table]:
    """Cut each row's object out of its photo, and yield the rows in batches with the crops.

    `table` has the columns `photo` and `bbox`, and the batches have `image` as well. The function
    `photo` takes a photo's name and returns its file's bytes.
    """

    def cut(run: tuple[str, list[list[float]]]) -> list[bytes]:
        return crop_files(photo(run[0]), *run)

    rows = zip(table["photo"].to_pylist(), table["bbox"].to_pylist(), strict=True)
    runs = ((name, [box for _, box in run]) for name, run in groupby(rows, lambda row: row[0]))
    start, images = 0, []
    for files in thread_map(cut, runs):
        images += [{"bytes": file} for file in files]
        if len(images) >= _ROWS_AT_ONCE or start + len(images) == len(table):
            yield table.slice(start, len(images)).append_column("image", pa.array(images, IMAGE))
            start, images = start + len(images), []
