"""Rows whose image files are the same, byte for byte."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..parallel.threads import thread_map
from ..schemas.manifest import DEFAULT, FileRecord
from .reader import Folder
from .shard_cache import Arrays, cached

Groups = tuple[tuple[str, ...], ...]


def image_files(table: pa.Table, column: str = "image") -> list[bytes]:
    return pc.struct_field(table[column], "bytes").to_pylist()


def digest_of(content: bytes | None) -> bytes:
    return hashlib.sha256(content or b"").digest()


def photos_in(folder: Folder, shard: FileRecord) -> Iterator[tuple[str, bytes]]:
    """Each row's id and image file."""
    for table in folder.shard(shard, ["id", "image"]):
        yield from zip(table["id"].to_pylist(), image_files(table), strict=True)


def digests_in(folder: Folder, shard: FileRecord) -> list[bytes]:
    """`digest_of` each row's image. They are cached, so that `add` needn't read the old photos."""

    def compute() -> Arrays:
        joined = b"".join(digest_of(content) for _, content in photos_in(folder, shard))
        return {"digests": np.frombuffer(joined, np.uint8).reshape(shard.rows, -1)}

    return [row.tobytes() for row in cached(folder.root, shard, "digests", compute)["digests"]]


class Copies:
    """Gathers rows by the hash of their image."""

    def __init__(self) -> None:
        self.ids: dict[bytes, list[str]] = defaultdict(list)
        self.splits: dict[str, str] = {}

    @classmethod
    def of(cls, folder: Folder) -> "Copies":
        """The rows of `default`. Without images there are none."""
        copies, config = cls(), folder.manifest.config(DEFAULT)
        for split, files in config.splits.items() if "image" in config.columns else ():
            found = thread_map(lambda file: digests_in(folder, file), files)
            for file, digests in zip(files, found, strict=True):
                ids = pa.concat_tables(folder.shard(file, ["id"]))["id"].to_pylist()
                copies.add(split, ids, digests)
        return copies

    def add(self, split: str, ids: Iterable[str], digests: Iterable[bytes]) -> None:
        for row, digest in zip(ids, digests, strict=True):
            self.ids[digest].append(row)
            self.splits[row] = split

    @property
    def across_splits(self) -> Groups:
        return across_splits((ids for ids in self.ids.values() if len(ids) > 1), self.splits)


def across_splits(groups: Iterable[Sequence[str]], splits: Mapping[str, str]) -> Groups:
    """The groups, cut to the ids in `splits`, that lie in more than one split.

    A group that is a part of another is left out.
    """
    present = ([row for row in group if row in splits] for group in groups)
    found = {frozenset(group) for group in present if len({splits[row] for row in group}) > 1}
    largest = {row: group for group in sorted(found, key=len) for row in group}
    whole = (g for g in found if not any(g < largest[row] for row in g))
    return tuple(sorted(tuple(sorted(group)) for group in whole))
