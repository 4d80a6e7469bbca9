"""Reading every image while other commands, such as the review page, go on changing labels."""

from collections.abc import Iterator, Sequence

import pyarrow.compute as pc

from ..schemas.manifest import DEFAULT
from .reader import ChangedMeanwhile, Folder


def images_of(folder: Folder, ids: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """Each row's id and image. `ids` are those of all its rows, in order.

    A changed label replaces its shard by one with the same rows, which is then read in its place.
    """
    done = 0
    while done < len(ids):
        try:
            for row_id, content in _images_from(folder, done):
                if done == len(ids) or row_id != ids[done]:
                    break
                yield row_id, content
                done += 1
        except ChangedMeanwhile:
            folder = Folder.open(folder.root)
        else:
            if done < len(ids):
                raise ChangedMeanwhile(folder.root)


def _images_from(folder: Folder, first: int) -> Iterator[tuple[str, bytes]]:
    for file in folder.manifest.config(DEFAULT).shards:
        if first >= file.rows:
            first -= file.rows
            continue
        for table in folder.shard(file, ["id", "image"]):
            rest, first = table.slice(min(first, len(table))), max(first - len(table), 0)
            contents = pc.struct_field(rest["image"], "bytes").to_pylist()
            yield from zip(rest["id"].to_pylist(), contents, strict=True)
