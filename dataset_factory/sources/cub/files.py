"""CUB's files, read alike from a folder or from the archive."""

import tarfile
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from ...schemas.errors import DatasetFactoryError

#: CUB's largest file has 72 MB, and its archive unpacks to 1.2 GB.
MAX_FILE_BYTES = 2 << 30
MAX_ARCHIVE_BYTES = 100 << 30

Reader = Callable[[str], bytes | None]


class CubFiles:
    """Files by their path from `CUB_200_2011/`."""

    def __init__(self, source: Path, read: Reader) -> None:
        self.source, self._read = source, read

    def has(self, name: str) -> bool:
        return self._read(name) is not None

    def content(self, name: str, *other_places: str) -> bytes:
        for place in (name, *other_places):
            if (found := self._read(place)) is not None:
                return found
        raise DatasetFactoryError(f"{name} is missing from {self.source}.")

    def names(self, name: str, *other_places: str) -> dict[int, str]:
        """A file of `number text` lines."""
        found: dict[int, str] = {}
        for number, line in enumerate(self._lines(name, *other_places), 1):
            if fields := line.split(None, 1):
                if len(fields) < 2 or not fields[0].isdecimal() or int(fields[0]) in found:
                    raise _damaged(name, number, line, "a number of its own and a name")
                found[int(fields[0])] = fields[1].strip()
        if not found:
            raise DatasetFactoryError(f"{name} in {self.source} is empty.")
        return found

    def numbers(self, name: str, ranges: Sequence[tuple[float, float]]) -> np.ndarray:
        """The first fields of each line, as (lines, fields), each within its (low, high).

        Further fields are ignored: 606 of CUB's label lines have one too many.
        """
        lines = self._lines(name)
        if not any(line.strip() for line in lines):
            raise DatasetFactoryError(f"{name} in {self.source} is empty.")
        if (table := _parse(lines, ranges)) is not None:
            return table
        first, last = 0, len(lines)
        while last - first > 1:
            middle = (first + last) // 2
            half = lines[first:middle]
            sound = not any(line.strip() for line in half) or _parse(half, ranges) is not None
            first, last = (middle, last) if sound else (first, middle)
        raise _damaged(name, last, lines[first], f"{len(ranges)} numbers in their usual ranges")

    def _lines(self, name: str, *other_places: str) -> list[str]:
        try:
            return self.content(name, *other_places).decode("utf-8-sig").splitlines()
        except UnicodeDecodeError as error:
            raise DatasetFactoryError(f"{name} is not UTF-8 text: {error}") from error


@contextmanager
def open_cub(source: Path, scratch: Path) -> Iterator[CubFiles]:
    """Open the archive, `CUB_200_2011/` or its parent. `scratch` holds an archive's spool."""
    if source.is_dir():
        lists = [source / "images.txt", *sorted(source.glob("*/images.txt"))]
        root = next((path.parent.resolve() for path in lists if path.is_file()), source)
        yield CubFiles(source, partial(_read_file, root))
    elif source.exists():
        with tempfile.TemporaryFile(dir=scratch) as spool:
            yield CubFiles(source, _Archive(source, spool))
    else:
        raise DatasetFactoryError(f"{source} does not exist. Give CUB's .tgz or its folder.")


def _read_file(root: Path, name: str) -> bytes | None:
    return (root / name).read_bytes() if (root / name).is_file() else None


class _Archive:
    """An archive's files, laid end to end in one spool. No name in it is ever a path to write."""

    def __init__(self, path: Path, spool: IO[bytes]) -> None:
        self._spool, self._lock = spool, threading.Lock()
        self._spans: dict[PurePosixPath, tuple[int, int]] = {}
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    self._add(archive, member)
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise DatasetFactoryError(
                f"{path} is not a whole .tgz archive ({str(error).splitlines()[0].rstrip(':')}). "
                "Download it again, or give its unpacked folder."
            ) from error
        lists = [name for name in self._spans if name.name == "images.txt"]
        self._root = min(lists, key=lambda n: len(n.parts), default=PurePosixPath()).parent

    def __call__(self, name: str) -> bytes | None:
        beside = name.startswith("../")
        span = self._spans.get(self._root.parent / name[3:] if beside else self._root / name)
        if span is None:
            return None
        with self._lock:
            self._spool.seek(span[0])
            return self._spool.read(span[1])

    def _add(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        if not member.isfile() or (file := archive.extractfile(member)) is None:
            return
        start = self._spool.tell()
        if member.size > MAX_FILE_BYTES or start + member.size > MAX_ARCHIVE_BYTES:
            raise DatasetFactoryError(
                f"{member.name} passes the limit of {MAX_FILE_BYTES >> 30} GB a file or "
                f"{MAX_ARCHIVE_BYTES >> 30} GB an archive."
            )
        self._spans[PurePosixPath(member.name)] = (start, self._spool.write(file.read()))


def _parse(lines: list[str], ranges: Sequence[tuple[float, float]]) -> np.ndarray | None:
    try:
        table = np.loadtxt(lines, usecols=range(len(ranges)), ndmin=2, comments=None)
    except ValueError:
        return None
    low, high = np.array(ranges).T
    return table if ((table >= low) & (table <= high)).all() else None


def _damaged(name: str, number: int, line: str, expected: str) -> DatasetFactoryError:
    return DatasetFactoryError(
        f"Line {number} of {name} is damaged: {line[:80]!r} should hold {expected}."
    )
