"""Reading a dataset's photos, and other columns of a few of its rows."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..schemas.manifest import DEFAULT, FileRecord
from .reader import ChangedMeanwhile, Folder
from .row_ids import ids_in


def image_files(table: pa.Table, column: str = "image") -> list[bytes]:
    return pc.struct_field(table[column], "bytes").to_pylist()


def photos_in(
    folder: Folder, shard: FileRecord, ids: Collection[str] | None = None
) -> Iterator[tuple[str, bytes]]:
    """The id and the image file of each row of a shard, or of those among `ids`."""
    for table in folder.shard(shard, ["id", "image"], ids):
        yield from zip(table["id"].to_pylist(), image_files(table), strict=True)


def photos_by_id(folder: Folder, ids: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """The id and the image file of each of these rows, in the dataset's order.

    Other commands, such as the review page, may change labels meanwhile. That replaces shards, and
    the reading then goes on in the new ones.
    """
    left = set(ids)
    while left:
        try:
            for shard in folder.manifest.config(DEFAULT).shards:
                here = left.intersection(ids_in(folder, shard).to_pylist())
                for row, content in photos_in(folder, shard, here) if here else ():
                    left.remove(row)
                    yield row, content
        except ChangedMeanwhile:
            folder = Folder.open(folder.root)
        else:
            if left:
                raise ChangedMeanwhile(folder.root)


def rows_by_id(
    folder: Folder, config: str, ids: Collection[str] | None, columns: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """The rows with these ids, or with None all, each as a dict of `id` and `columns`."""
    for shard in folder.manifest.config(config).shards:
        for table in folder.shard(shard, ["id", *columns], ids):
            yield from table.to_pylist()
