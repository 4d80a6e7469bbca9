"""CUB's files, read alike from a folder or from the archive."""

import os
import posixpath
import tarfile
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from ...schemas.errors import DatasetFactoryError

#: CUB's largest file has 72 MB, and its archive unpacks to 1.2 GB.
MAX_FILE_BYTES = 2 << 30
MAX_ARCHIVE_BYTES = 100 << 30
#: The file that marks CUB's folder, and how many levels of folders are searched for it.
_LIST, _DEPTH = "images.txt", 5

Reader = Callable[[str], bytes | None]


class CubFiles:
    """Files by their path from `CUB_200_2011/`."""

    def __init__(self, source: Path, read: Reader) -> None:
        self.source, self._read = source, read

    def has(self, name: str) -> bool:
        return self._read(name) is not None

    def content(self, name: str) -> bytes:
        if (found := self._read(name)) is None:
            raise DatasetFactoryError(f"{name} is missing from {self.source}.")
        return found

    def names(self, name: str) -> dict[int, str]:
        """A file of `number text` lines."""
        found: dict[int, str] = {}
        for number, line in enumerate(self._lines(name), 1):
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

    def _lines(self, name: str) -> list[str]:
        try:
            return self.content(name).decode("utf-8-sig").splitlines()
        except UnicodeDecodeError as error:
            raise DatasetFactoryError(f"{name} is not UTF-8 text: {error}") from error


@contextmanager
def open_cub(source: Path, scratch: Path) -> Iterator[CubFiles]:
    """Open the archive, `CUB_200_2011/` or a folder above it. `scratch` holds a tar's spool."""
    if source.is_dir():
        lists = (sorted(source.glob("*/" * depth + _LIST)) for depth in range(_DEPTH))
        root = next((found[0].parent.absolute() for found in lists if found), source)
        yield CubFiles(source, partial(_read_file, root))
    elif source.suffix.lower() == ".zip" and source.exists():
        with _zip_errors(source), zipfile.ZipFile(source) as archive:
            members = {PurePosixPath(m.filename.replace("\\", "/")): m for m in archive.infolist()}
            yield CubFiles(source, partial(_read_member, archive, members, _root_of(members)))
    elif source.exists():
        with tempfile.TemporaryFile(dir=scratch) as spool:
            yield CubFiles(source, _Tar(source, spool))
    else:
        raise DatasetFactoryError(f"{source} does not exist. Give CUB's archive or its folder.")


def _read_file(root: Path, name: str) -> bytes | None:
    """If `root` is a link, a name with `..` is looked up from its target and then from the link."""
    for place in (f"{root}/{name}", os.path.normpath(f"{root}/{name}")):
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return Path(place).read_bytes()
    return None


def _read_member(
    archive: zipfile.ZipFile,
    members: Mapping[PurePosixPath, zipfile.ZipInfo],
    root: PurePosixPath,
    name: str,
) -> bytes | None:
    if (member := members.get(_within(root, name))) is None:
        return None
    _check_size(member.filename, member.file_size)
    if member.flag_bits & 1:
        raise DatasetFactoryError(f"{archive.filename} has a password. Give its unpacked folder.")
    return archive.read(member)


@contextmanager
def _zip_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise _broken_archive(path, ".zip", error) from error


def _root_of(members: Iterable[PurePosixPath]) -> PurePosixPath:
    lists = [name for name in members if name.name == _LIST]
    return min(lists, key=lambda name: len(name.parts), default=PurePosixPath()).parent


def _within(root: PurePosixPath, name: str) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath(root / name))


def _check_size(name: str, size: int, before: int = 0) -> None:
    if size > MAX_FILE_BYTES or before + size > MAX_ARCHIVE_BYTES:
        raise DatasetFactoryError(
            f"{name} passes the limit of {MAX_FILE_BYTES >> 30} GB a file or "
            f"{MAX_ARCHIVE_BYTES >> 30} GB an archive."
        )


def _broken_archive(path: Path, kind: str, error: Exception) -> DatasetFactoryError:
    cause = str(error).partition("\n")[0].rstrip(":")
    return DatasetFactoryError(
        f"{path} is not a whole {kind} archive ({cause}). "
        "Download it again, or give its unpacked folder."
    )


class _Tar:
    """Reads a tar archive once into a temporary file, from which any member can then be read.

    Nothing is unpacked under its own name, so the archive can't write anywhere.
    """

    def __init__(self, path: Path, spool: IO[bytes]) -> None:
        self._spool, self._lock = spool, threading.Lock()
        self._spans: dict[PurePosixPath, tuple[int, int]] = {}
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    self._add(archive, member)
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise _broken_archive(path, ".tgz", error) from error
        self._root = _root_of(self._spans)

    def __call__(self, name: str) -> bytes | None:
        if (span := self._spans.get(_within(self._root, name))) is None:
            return None
        with self._lock:
            self._spool.seek(span[0])
            return self._spool.read(span[1])

    def _add(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        if not member.isfile() or (file := archive.extractfile(member)) is None:
            return
        start = self._spool.tell()
        _check_size(member.name, member.size, start)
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
