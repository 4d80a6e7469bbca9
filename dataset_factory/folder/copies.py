"""Rows that hold the same photo, pixel for pixel."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, compress
from typing import Self

import numpy as np
import pyarrow as pa

from ..parallel.threads import thread_map
from ..schemas.labels import to_matrix
from ..schemas.manifest import DEFAULT, FileRecord
from .objects import photo_list
from .pixels import Outline, Size, identity, sizes_to_decode
from .reader import Folder
from .row_ids import holds, ids_in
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


def _some_outlines(facts: Arrays) -> list[Outline]:
    """Two different ones of each size and format, which is all that `sizes_to_decode` needs."""
    bare, jpeg = facts["bare"], facts["jpeg"]
    kinds = 2 * _as_numbers(facts["sizes"]) + jpeg
    _, first, kind = np.unique(kinds, return_index=True, return_inverse=True)
    others = np.flatnonzero((bare != bare[first][kind]).any(axis=1))
    rows = np.r_[first, others[np.unique(kind[others], return_index=True)[1]]]
    found = zip(bare[rows], facts["sizes"][rows].tolist(), jpeg[rows].tolist(), strict=True)
    return [Outline(digest.tobytes(), tuple(size), lossy) for digest, size, lossy in found]


def _as_numbers(sizes: np.ndarray | list[Size]) -> np.ndarray:
    """One number for each width and height."""
    return np.array(sizes, np.int64).reshape(-1, 2) @ [1 << 31, 1]


def _pixel_digests(folder: Folder, shard: FileRecord, known: Mapping[str, bytes]) -> np.ndarray:
    """`known` is of the user's files. A stored JPEG may have been encoded anew, and so differ."""

    def compute() -> Arrays:
        ids, lossy = ids_in(folder, shard).to_pylist(), _facts(folder, shard)["jpeg"]
        found = {row: known[row] for row in compress(ids, ~lossy) if row in known}
        if rest := set(ids) - found.keys():
            photos = photos_in(folder, shard, rest)
            found.update(thread_map(lambda photo: (photo[0], identity(photo[1])), photos))
        return {"digests": _as_array([found[row] for row in ids])}

    return cached(folder.root, shard, "photo_pixels", compute)["digests"]


def _as_array(digests: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(digests), np.uint8).reshape(len(digests), -1)


def _alike(
    folder: Folder, keys: Mapping[FileRecord, np.ndarray], ids: Collection[str] | None
) -> dict[FileRecord, np.ndarray]:
    """By shard, a mask of the rows whose key starts like that of one of `ids`, or of all rows."""
    if ids is None:
        return {shard: np.ones(shard.rows, bool) for shard in keys}
    starts = {shard: own.view(np.uint64)[:, 0] for shard, own in keys.items()}
    wanted = pa.array(list(ids), pa.string())
    theirs = np.concatenate([own[holds(folder, shard, wanted)] for shard, own in starts.items()])
    return {shard: np.isin(own, theirs) for shard, own in starts.items()}


class Copies:
    """`ids` has the rows by a key that identical photos share, and `splits` each row's split."""

    def __init__(self) -> None:
        self.ids: dict[bytes, list[str]] = defaultdict(list)
        self.splits: dict[str, str] = {}
        self._decoded: set[Size] = set()

    @classmethod
    def of(
        cls,
        folder: Folder,
        coming: Iterable[Outline] = (),
        pixels: Mapping[str, bytes] | None = None,
        like: Collection[str] | None = None,
    ) -> Self:
        """The rows of `default`, or none if it has no photos. `key` works for those `coming`.

        `pixels` has, by id, any `pixel_digest` that is known already. With `like`, rows may be
        left out unless they have one of those ids or are copies of such a row.
        """
        copies, config = cls(), folder.manifest.config(DEFAULT)
        if folder.manifest.of_objects:
            copies._add_objects(folder)
        elif "image" in config.columns:
            keys = copies._keys(folder, coming, pixels or {})
            kept = _alike(folder, keys, like)
            for split, files in config.splits.items():
                for file in files:
                    ids = ids_in(folder, file).filter(kept[file]).to_pylist()
                    copies.add(split, ids, (key.tobytes() for key in keys[file][kept[file]]))
        return copies

    def _keys(
        self, folder: Folder, coming: Iterable[Outline], pixels: Mapping[str, bytes]
    ) -> dict[FileRecord, np.ndarray]:
        """By shard, the bytes of each row's key."""
        shards = folder.manifest.config(DEFAULT).shards
        facts = list(thread_map(partial(_facts, folder), shards))
        self._decoded = sizes_to_decode(chain(coming, *map(_some_outlines, facts)))
        sizes, keys = _as_numbers(list(self._decoded)), {}
        for shard, own in zip(shards, facts, strict=True):
            keys[shard] = own["bare"].copy()
            if (rows := np.isin(_as_numbers(own["sizes"]), sizes)).any():
                keys[shard][rows] = _pixel_digests(folder, shard, pixels)[rows]
        return keys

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
