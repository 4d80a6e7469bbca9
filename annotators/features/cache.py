"""Features on disk, by content, each with a checksum.

One extractor has one folder. `cells.f16` holds the features, and `index.bin` a key and a checksum
for each, in the same order. Both only grow, and a key is written after its features, so a run that
is killed keeps what it had finished. What fails its check counts as missing, which also covers what
a power cut kept from reaching the disk. `checked.bin` says which entries have passed, and holds
until anything but this class changes either file.
"""

import hashlib
import math
import mmap
import os
import re
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from xxhash import xxh3_64

from ...schemas.errors import DatasetFactoryError
from ...schemas.files import flush_to_disk, require_writable, user_cache, write_atomically
from .cells import Cells
from .packing import Packing

KEY_BYTES, CHECKSUM_BYTES = 16, 8
_ENTRY_BYTES = KEY_BYTES + CHECKSUM_BYTES
#: Pages that were read count as the process's memory, so they are given back after this many.
MAPPED_BYTES = 1 << 29


def content_key(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:KEY_BYTES]


def checksum(key: bytes, values: np.ndarray) -> bytes:
    """It covers the key and the shape too, so features can't pass for those of another image."""
    digest = xxh3_64(key + repr(values.shape).encode())
    digest.update(np.ascontiguousarray(values).data)
    return digest.digest()


def _can_grow(folder: Path) -> bool:
    """Whether files can be made and changed in `folder`, which is made if need be."""
    with suppress(OSError, DatasetFactoryError):
        folder.mkdir(parents=True, exist_ok=True)
        require_writable(folder)
        return all(os.access(file, os.W_OK) for file in folder.iterdir() if file.exists())
    return False


def places(folder: Path) -> tuple[Path, Path]:
    """An extractor's `folder` in a dataset, and the one that stands in if that is read-only."""
    return folder, user_cache() / "features" / folder.name


def writable_place(folder: Path) -> Path:
    if found := next(filter(_can_grow, places(folder)), None):
        return found
    raise DatasetFactoryError(
        f"Features can be kept neither in {folder.parent} nor in {user_cache()}. Set the "
        "environment variable DATASET_FACTORY_CACHE to a folder that can be written."
    )


def open_cache(folder: Path, keys: Sequence[bytes]) -> tuple["FeatureCache", set[bytes]]:
    """A cache that has these keys or can be given them, and the keys that it lacks."""
    cache = FeatureCache(folder)
    if (missing := cache.missing(keys)) and (place := writable_place(folder)) != folder:
        cache = FeatureCache(place)
        missing = cache.missing(keys)
    return cache, missing


class FeatureCache:
    """Any number of processes may read and add at once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._index, self._cells = folder / "index.bin", folder / "cells.f16"
        self._shape_file, self._checked = folder / "shape.json", folder / "checked.bin"
        self._forget()
        self._catch_up()

    def missing(self, keys: Iterable[bytes]) -> set[bytes]:
        """Those of `keys` whose features are absent or damaged. `add` takes these anew."""
        wanted, state = set(keys), self._state()
        self._catch_up()
        passed = np.zeros(len(self._entries), bool)
        with suppress(OSError):
            if (noted := self._checked.read_bytes()).startswith(state):
                known = np.frombuffer(noted, bool, offset=len(state))[: len(passed)]
                passed[: len(known)] = known
        slots = np.array([self._slots.get(key, -1) for key in wanted], np.int64)
        if len(unchecked := np.setdiff1d(slots[slots >= 0], np.flatnonzero(passed))):
            cells = self.cells([self._entries[slot][:KEY_BYTES] for slot in unchecked])
            for row, slot in enumerate(unchecked):
                key, values = self._entries[slot][:KEY_BYTES], cells.stored(slice(row, row + 1))
                passed[slot] = key + checksum(key, values[0]) == self._entries[slot]
                if not passed[slot]:
                    del self._slots[key]
            with suppress(OSError):  # in a folder that can't be written, all is checked each time
                flush_to_disk(self._cells)
                write_atomically(self._checked, state + passed.tobytes())
        return wanted - self._slots.keys()

    def add(self, keys: Sequence[bytes], cells: np.ndarray) -> None:
        """Store (n, H, W, C) features, except those that another process has added meanwhile."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            self._catch_up()
            if not self._entries or self._shape != cells.shape[1:]:
                self._begin(cells.shape[1:])
            new = {key: row for row, key in enumerate(keys) if key not in self._slots}
            values = cells[list(new.values())].astype("<f2", copy=False)
            entries = [key + checksum(key, own) for key, own in zip(new, values, strict=True)]
            count, before = len(self._entries), self._state()
            _write_at(self._cells, count * 2 * cells[0].size, values.tobytes())
            _write_at(self._index, count * _ENTRY_BYTES, b"".join(entries))
            with suppress(OSError), self._checked.open("rb+") as file:
                if file.read(len(before)) == before:
                    file.seek(0)
                    file.write(self._state())
            self._catch_up()

    def cells(self, keys: Sequence[bytes], packing: Packing | None = None) -> Cells:
        """The features of these images, none of which is `missing`."""
        with self._cells.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        store: np.ndarray = np.ndarray((len(self._entries), *self._shape), "<f2", mapped)
        slots = np.array([self._slots[key] for key in keys], np.int64)
        large = len(mapped) > MAPPED_BYTES and hasattr(mmap, "MADV_DONTNEED")
        return Cells(store, slots, packing, _Releaser(mapped, store[0].nbytes) if large else None)

    def erase_others(self, keys: Container[bytes]) -> int:
        """Overwrite with zeros the features of all images but these. Gives their number."""
        with FileLock(self._folder / "lock"):
            self._catch_up()
            slots = [
                slot
                for slot, entry in enumerate(self._entries)
                if any(entry) and entry[:KEY_BYTES] not in keys
            ]
            sizes = {self._cells: 2 * math.prod(self._shape), self._index: _ENTRY_BYTES}
            for path, size in sizes.items() if slots else ():
                with path.open("rb+") as file:
                    for slot in slots:
                        file.seek(slot * size)
                        file.write(bytes(size))
            self._forget()
        return len(slots)

    def _state(self) -> bytes:
        """It changes whenever one of the files does."""
        facts = []
        for file in self._cells, self._index, self._shape_file:
            with suppress(OSError):
                found = file.stat()
                facts += [found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns]
        return content_key(repr(facts).encode())

    def _forget(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._entries: list[bytes] = []
        self._slots: dict[bytes, int] = {}

    def _begin(self, shape: tuple[int, ...]) -> None:
        """Start anew. The files are unlinked and not cut, since a reader may have mapped them."""
        self._index.unlink(missing_ok=True)
        self._cells.unlink(missing_ok=True)
        _write_at(self._shape_file, 0, str(list(shape)).encode())
        self._forget()

    def _catch_up(self) -> None:
        """Read the entries that are new since the last call and have whole features."""
        known = len(self._entries)
        try:
            shape = tuple(map(int, re.findall(rb"[1-9]\d{0,8}", self._shape_file.read_bytes())))
            whole = self._cells.stat().st_size // (2 * math.prod(shape)) if len(shape) == 3 else 0
            with self._index.open("rb") as file:
                file.seek(max(known - 1, 0) * _ENTRY_BYTES)
                if known and (whole < known or file.read(_ENTRY_BYTES) != self._entries[-1]):
                    self._forget()
                    file.seek(0)
                new = file.read()[: (whole - len(self._entries)) * _ENTRY_BYTES]
        except OSError:
            self._forget()
            return
        self._shape = shape
        for end in range(_ENTRY_BYTES, len(new) + 1, _ENTRY_BYTES):
            entry = new[end - _ENTRY_BYTES : end]
            self._slots[entry[:KEY_BYTES]] = len(self._entries)
            self._entries.append(entry)


class _Releaser:
    """Unmaps the pages read so far, now and then. They stay in the system's file cache."""

    def __init__(self, mapped: mmap.mmap, image_bytes: int) -> None:
        # Reading one image may map a huge page or two round it, however small the image is.
        self._mapped, self._image_bytes, self._read = mapped, max(image_bytes, 1 << 23), 0

    def __call__(self, images: int) -> None:
        self._read += images * self._image_bytes
        if self._read > MAPPED_BYTES:
            self._mapped.madvise(mmap.MADV_DONTNEED)
            self._read = 0


def _write_at(path: Path, offset: int, content: bytes) -> None:
    """Replace all from `offset` on."""
    with path.open("ab") as file:
        if file.tell() > offset:
            file.truncate(offset)
        file.write(content)
