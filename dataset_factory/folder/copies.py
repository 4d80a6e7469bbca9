"""Rows that hold the same photo, pixel for pixel."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Self

import numpy as np

from ..parallel.threads import thread_map
from ..schemas.labels import to_matrix
from ..schemas.manifest import DEFAULT, FileRecord
from .objects import photo_list
from .pixels import Outline, Size, identity, sizes_to_decode
from .reader import Folder
from .row_ids import ids_in
from .shard_cache import Arrays, cached
from .stored_photos import photos_in

Groups = tuple[tuple[str, ...], ...]


def digest_of(content: bytes | None) -> bytes:
    return hashlib.sha256(content or b"").digest()


def digests_in(folder: Folder, shard: FileRecord) -> list[bytes]:
    """`digest_of` each row's image file. They are cached, and outlive changes of labels."""
    return [row.tobytes() for row in _facts(folder, shard)["digests"]]


def _facts(folder: Folder, shard: FileRecord) -> Arrays:
    def compute() -> Arrays:
        found = [(digest_of(file), *Outline.of(file)) for _, file in photos_in(folder, shard)]
        digests, bare, sizes, jpeg = zip(*found, strict=True)
        arrays = {"digests": _as_array(digests), "bare": _as_array(bare)}
        return {**arrays, "sizes": np.array(sizes), "jpeg": np.array(jpeg)}

    return cached(folder.root, shard, "photo_files", compute)


def _outlines(folder: Folder, shard: FileRecord) -> list[Outline]:
    facts = _facts(folder, shard)
    rows = zip(facts["bare"], facts["sizes"].tolist(), facts["jpeg"].tolist(), strict=True)
    return [Outline(digest.tobytes(), tuple(size), jpeg) for digest, size, jpeg in rows]


def _pixel_digests(folder: Folder, shard: FileRecord) -> np.ndarray:
    def compute() -> Arrays:
        files = (content for _, content in photos_in(folder, shard))
        return {"digests": _as_array(list(thread_map(identity, files)))}

    return cached(folder.root, shard, "photo_pixels", compute)["digests"]


def _as_array(digests: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(digests), np.uint8).reshape(len(digests), -1)


class Copies:
    """`ids` has the rows by a key that identical photos share, and `splits` each row's split."""

    def __init__(self) -> None:
        self.ids: dict[bytes, list[str]] = defaultdict(list)
        self.splits: dict[str, str] = {}
        self._decoded: set[Size] = set()

    @classmethod
    def of(cls, folder: Folder, coming: Iterable[Outline] = ()) -> Self:
        """The rows of `default`, or none if it has no photos. `key` works for those `coming`."""
        copies, config = cls(), folder.manifest.config(DEFAULT)
        if folder.manifest.of_objects:
            copies._add_objects(folder)
            return copies
        shards = config.shards if "image" in config.columns else []
        outlines = dict(zip(shards, thread_map(partial(_outlines, folder), shards), strict=True))
        copies._decoded = sizes_to_decode(
            [*coming, *(o for some in outlines.values() for o in some)]
        )
        for split, files in config.splits.items() if shards else ():
            for file in files:
                keys = [outline.digest for outline in outlines[file]]
                if rows := [i for i, o in enumerate(outlines[file]) if o.size in copies._decoded]:
                    for row, digest in zip(rows, _pixel_digests(folder, file)[rows], strict=True):
                        keys[row] = digest.tobytes()
                copies.add(split, ids_in(folder, file).to_pylist(), keys)
        return copies

    def _add_objects(self, folder: Folder) -> None:
        """Two objects are copies if they have the same box in copies of one photo."""
        listed = photo_list(folder)
        digests = dict(zip(listed["id"].to_pylist(), listed["digest"].to_pylist(), strict=True))
        for split, table in folder.batches(DEFAULT, ["id", "photo", "bbox"]):
            boxes = zip(table["photo"].to_pylist(), to_matrix(table["bbox"]), strict=True)
            keys = (digests[photo] + box.tobytes() for photo, box in boxes)
            self.add(split, table["id"].to_pylist(), keys)

    def key(self, content: bytes) -> bytes:
        outline = Outline.of(content)
        return identity(content) if outline.size in self._decoded else outline.digest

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
