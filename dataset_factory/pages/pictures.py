"""Finding a few images among a dataset's shards, and making them small."""

import base64
import io
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from PIL import Image

from ..folder import Folder
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import FileRecord


class Thumbnail(NamedTuple):
    """A small RGB image, and the (width, height) of the whole one."""

    image: Image.Image
    size: tuple[int, int]


def rows_by_id(
    folder: Folder, config: str, ids: Collection[str], columns: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """The rows with these ids, with `id` and `columns`. Other row groups stay unread."""
    for files in folder.manifest.config(config).splits.values():
        for file in files:
            yield from rows_in_shard(folder, file, ids, columns)


def rows_in_shard(
    folder: Folder, file: FileRecord, ids: Collection[str], columns: Sequence[str]
) -> Iterator[dict[str, Any]]:
    try:
        with pq.ParquetFile(folder.path(file), pre_buffer=False) as parquet:
            yield from _rows(parquet, pa.array(list(ids), pa.string()), columns)
    except (pa.ArrowException, OSError) as error:
        raise DatasetFactoryError(f"{file.path} can't be read: {error}") from error


def _rows(
    parquet: pq.ParquetFile, wanted: pa.Array, columns: Sequence[str]
) -> Iterator[dict[str, Any]]:
    hit = pc.is_in(parquet.read(["id"])["id"], wanted).to_numpy()
    start = 0
    for group in range(parquet.num_row_groups):
        end = start + parquet.metadata.row_group(group).num_rows
        if hit[start:end].any():
            table = parquet.read_row_group(group, ["id", *columns], use_threads=False)
            yield from table.filter(hit[start:end]).to_pylist()
        start = end


def thumbnail(content: bytes, edge: int, name: str) -> Thumbnail:
    """An image file scaled down until its longer side is at most `edge`."""
    try:
        with Image.open(io.BytesIO(content)) as image:
            size = image.size
            image.thumbnail((edge, edge), reducing_gap=1.5)
            small = image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DatasetFactoryError(f"The image of row {name!r} can't be decoded.") from error
    small.info.clear()
    return Thumbnail(small, size)


def encode(image: Image.Image, quality: int) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=quality, optimize=True)
    return content.getvalue()


def data_uri(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def pixels_uri(pixels: np.ndarray) -> str:
    """uint8 (H, W) grey, or (H, W, 2) grey and opacity, as a PNG for a page."""
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG")
    return data_uri(content.getvalue())


def spread(total: int, most: int) -> np.ndarray:
    """Up to `most` indices, evenly spaced below `total`."""
    return np.linspace(0, total - 1, min(most, total)).round().astype(int)
