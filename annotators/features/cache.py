"""Cell features on disk, by image content.

One extractor has one folder. `cells.f16` holds the features and `keys.bin` the digests of their
images, in the same order. Both only grow, and a key is written after its features are on disk,
so a run that is killed keeps what it had finished.
"""

import hashlib
import json
import mmap
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock

from .cells import Cells

KEY_BYTES = 16
#: Pages that were read count as the process's memory, so they are given back after this many.
MAPPED_BYTES = 1 << 29


def content_key(image: bytes) -> bytes:
    return hashlib.sha256(image).digest()[:KEY_BYTES]


class FeatureCache:
    """Any number of processes may read and add at once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._keys, self._cells = folder / "keys.bin", folder / "cells.f16"
        self._shape_file = folder / "shape.json"
        self._slots: dict[bytes, int] = {}
        self._count = 0
        self._catch_up()

    def __contains__(self, key: bytes) -> bool:
        return key in self._slots

    def add(self, keys: Sequence[bytes], cells: np.ndarray) -> None:
        """Store (n, H, W, C) features, except those that another process has added meanwhile."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            self._catch_up()
            new = {key: row for row, key in enumerate(keys) if key not in self}
            if not self._count:
                _write_at(self._shape_file, 0, json.dumps(cells.shape[1:]).encode())
            values = cells[list(new.values())].astype("<f2", copy=False)
            # Keys that outlived their features must not come to name the new ones.
            _write_at(self._keys, self._count * KEY_BYTES, b"")
            _write_at(self._cells, self._count * 2 * cells[0].size, values.tobytes())
            _write_at(self._keys, self._count * KEY_BYTES, b"".join(new))
            self._catch_up()

    def cells(self, keys: Sequence[bytes]) -> Cells:
        """The features of these images, which must all be here."""
        with self._cells.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        store: np.ndarray = np.ndarray((self._count, *self._shape()), "<f2", mapped)
        slots = np.array([self._slots[key] for key in keys], np.int64)
        large = len(mapped) > MAPPED_BYTES and hasattr(mmap, "MADV_DONTNEED")
        return Cells(store, slots, _Releaser(mapped, store[0].nbytes) if large else None)

    def _shape(self) -> list[int]:
        return json.loads(self._shape_file.read_bytes())

    def _catch_up(self) -> None:
        """Read the keys that are new since the last call and have whole features."""
        try:
            whole = self._cells.stat().st_size // (2 * int(np.prod(self._shape())))
            with self._keys.open("rb") as file:
                file.seek(self._count * KEY_BYTES)
                new = file.read(max(whole - self._count, 0) * KEY_BYTES)
        except (FileNotFoundError, ValueError):
            self._slots, self._count = {}, 0
            return
        for end in range(KEY_BYTES, len(new) + 1, KEY_BYTES):
            self._slots[new[end - KEY_BYTES : end]] = self._count
            self._count += 1


class _Releaser:
    """Unmaps the pages read so far, now and then. They stay in the system's file cache."""

    def __init__(self, mapped: mmap.mmap, image_bytes: int) -> None:
        self._mapped, self._image_bytes, self._read = mapped, image_bytes, 0

    def __call__(self, images: int) -> None:
        self._read += images * self._image_bytes
        if self._read > MAPPED_BYTES:
            self._mapped.madvise(mmap.MADV_DONTNEED)
            self._read = 0


def _write_at(path: Path, offset: int, content: bytes) -> None:
    """Replace all from `offset` on, and wait until it is on disk."""
    with path.open("ab") as file:
        if file.tell() > offset:
            file.truncate(offset)
        if content:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
