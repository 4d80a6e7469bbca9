"""Save each finished render at once, so that a run that was stopped can be resumed.

Lines are only ever appended to the journal, and each has a checksum. A damaged line is ignored, and
its image rendered again. If the line with the run's settings is damaged, all images are rendered
again.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from ...folder.layout import HIDDEN
from ...parallel.progress import note
from ...render.messages import Rendered
from ...schemas.errors import DatasetFactoryError, counted
from ...schemas.manifest import Manifest

#: Seconds between flushes to the disk, and so the most finished work that a power cut can lose.
FLUSH_EVERY = 2
_NAME = "journal"
#: Release 0.1 kept its renders in these, without checksums.
_EARLIER_NAMES = ("journal.sqlite", "journal.sqlite-journal")
_DESIGN = b"design"


class Journal:
    """Lines of "CHECKSUM KEY JSON", which hold a manifest or the render of one (class, index)."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._flushed = file, -float("inf")
        #: The manifest with which the renders were begun, if there are any.
        self.begun: Manifest | None = None
        #: Where the line of each (class, index) starts.
        self.places: dict[tuple[int, int], int] = {}
        self.damaged = 0
        file.seek(0)
        end = 0
        for line in file:
            if not line.endswith(b"\n"):  # a stop cut it short
                break
            self._enter(line, end)
            end += len(line)
        file.truncate(end)
        self.damaged += len(self.places) if self.begun is None else 0
        if self.begun is None or not self.places:
            self.begun, self.places = None, {}
            file.truncate(0)

    def begin(self, manifest: Manifest) -> None:
        """Record the settings of the renders that follow."""
        self._append(_DESIGN, manifest.model_dump_json())

    def add(self, key: tuple[int, int], rendered: Rendered) -> None:
        self.places[key] = self._append(b"%d-%d" % key, rendered.model_dump_json())
        if time.monotonic() - self._flushed >= FLUSH_EVERY:
            os.fsync(self._file.fileno())
            self._flushed = time.monotonic()

    def get(self, key: tuple[int, int]) -> Rendered:
        self._file.seek(self.places[key])
        if (found := _checked(self._file.readline())) is None or found[0] != b"%d-%d" % key:
            raise DatasetFactoryError(
                "A saved render was damaged while this command ran. Run it again to repair that."
            )
        return Rendered.model_validate_json(found[1])

    def _enter(self, line: bytes, place: int) -> None:
        if (found := _checked(line)) is None:
            self.damaged += 1
        elif found[0] == _DESIGN:
            self.begun = Manifest.from_json(found[1], "The journal of renders")
        else:
            with suppress(ValidationError):  # another release's, which is rendered again
                Rendered.model_validate_json(found[1])
                label, index = map(int, found[0].split(b"-"))
                self.places[label, index] = place

    def _append(self, key: bytes, text: str) -> int:
        place, content = self._file.seek(0, os.SEEK_END), key + b" " + text.encode()
        self._file.write(_checksum(content) + b" " + content + b"\n")
        self._file.flush()
        return place


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _checked(line: bytes) -> tuple[bytes, bytes] | None:
    """A line's key and JSON, unless it is damaged."""
    checksum, _, content = line.removesuffix(b"\n").partition(b" ")
    key, _, text = content.partition(b" ")
    return (key, text) if _checksum(content) == checksum else None


@contextmanager
def open_journal(root: Path) -> Iterator[Journal]:
    """The journal of a folder whose lock the caller holds. It is removed if it is left empty."""
    folder, journal = root / HIDDEN / "renders", None
    try:
        folder.mkdir(exist_ok=True)
        with (folder / _NAME).open("a+b") as file:
            journal = Journal(file)
            if journal.damaged:
                note(f"The saved renders are damaged in {counted(journal.damaged, 'place')}.")
            yield journal
    except OSError as error:
        raise DatasetFactoryError(
            f"Renders can't be saved in {root}: {error}. If the disk is full, free some space. "
            "The same command resumes where this one stopped."
        ) from error
    finally:
        if journal is not None and not journal.places:
            with suppress(OSError):
                for name in (_NAME, *_EARLIER_NAMES):
                    (folder / name).unlink(missing_ok=True)
                folder.rmdir()
