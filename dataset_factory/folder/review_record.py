"""What a user did on the review page: skips, "can't tell", and the actions that can be undone.

The answers themselves are in the dataset. This record lies in the hidden folder and is never
published. It changes together with the dataset: a new version is written beside the old one before
the commit, and counts only once that commit is in the history.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from ..schemas.errors import DatasetFactoryError
from ..schemas.files import write_atomically
from ..schemas.manifest import DEFAULT
from ..schemas.record import Record
from .layout import HIDDEN
from .reader import Folder

REVIEW = f"{HIDDEN}/review"
RECORD = f"{REVIEW}/record.json"
_COMING = f"{REVIEW}/coming.json"


class Held(Record):
    """All that is stored about one question of one photo.

    `labels` has a letter for each of the question's attributes: `?`, `0` or `1`, or `n` or `y` if
    it is reviewed. `points` are (the attribute's place in the question, x, y).
    """

    labels: str
    cannot_tell: bool = False
    points: tuple[tuple[int, float, float], ...] = ()


class PhotoChange(Record):
    """The questions that an action changed, and whether the photo is skipped: (before, after)."""

    questions: dict[str, tuple[Held, Held]] = {}
    skipped: tuple[bool, bool] | None = None


class Action(Record):
    """One thing that the user did.

    Args:
        id: Given by the page.
        tab: The browser tab that did it, or that undid it.
        name: Such as "colour: red for 17.jpg".
        place: The part of the page's address that shows where it was done.
        vocabulary: A digest of the attributes that `photos` speaks of.
        photos: What it changed, by id.
    """

    id: str
    tab: str
    name: str
    place: str
    vocabulary: str
    photos: dict[str, PhotoChange]


class ReviewRecord(Record):
    """The record of one dataset.

    Args:
        skipped: The ids of the photos that the user passed over.
        cannot_tell: By id, the questions that the user couldn't answer from the photo.
        done, undone: The actions that undo and redo take, the latest last.
        received: The latest requests by id, each with why it left any photos alone. A request
            that is sent again gets the same reply, and is not applied again.
        commit: The entry of the history that this version was written with, if any.
    """

    skipped: frozenset[str] = frozenset()
    cannot_tell: dict[str, tuple[str, ...]] = {}
    done: tuple[Action, ...] = ()
    undone: tuple[Action, ...] = ()
    received: dict[str, dict[str, str]] = {}
    commit: str | None = None

    @classmethod
    def read(cls, folder: Folder) -> Self:
        with suppress(FileNotFoundError):
            coming = cls._parse(folder.root / _COMING)
            if any(entry.id == coming.commit for entry in folder.manifest.history):
                return coming
        with suppress(FileNotFoundError):
            return cls._parse(folder.root / RECORD)
        return cls()

    @classmethod
    def _parse(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise DatasetFactoryError(
                f"{path} is damaged. Moving it away loses no answer, only the review page's "
                'skips, its "can\'t tell" marks and what it could undo.'
            ) from error

    @contextmanager
    def written_with_commit(self, folder: Folder) -> Iterator[None]:
        """Store this record if the block commits. The caller holds the lock of `folder`."""
        coming = folder.root / _COMING
        coming.parent.mkdir(exist_ok=True)
        if coming.exists():  # the last writer was killed
            self.read(folder).write(folder)
        write_atomically(coming, self._bytes())
        yield
        coming.replace(folder.root / RECORD)

    def write(self, folder: Folder) -> None:
        """Store a record that goes with no change to the dataset. The caller holds the lock."""
        (folder.root / REVIEW).mkdir(exist_ok=True)
        write_atomically(folder.root / RECORD, self._bytes())
        (folder.root / _COMING).unlink(missing_ok=True)

    def _bytes(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()


def forget_history(folder: Folder) -> None:
    """Erase the actions, and all about photos and questions that the dataset no longer has.

    The caller holds the lock.
    """
    if not (folder.root / REVIEW).exists():
        return
    record, ids, names = ReviewRecord.read(folder), set(), set()
    if DEFAULT in folder.manifest.configs:
        ids = {i for _, table in folder.batches(DEFAULT, ["id"]) for i in table["id"].to_pylist()}
        names = {question.name for question in folder.manifest.vocabulary_of(DEFAULT).questions}
    marks = {i: tuple(filter(names.__contains__, own)) for i, own in record.cannot_tell.items()}
    ReviewRecord(
        skipped=record.skipped & ids,
        cannot_tell={i: own for i, own in marks.items() if own and i in ids},
        received={request: {} for request, refused in record.received.items() if not refused},
    ).write(folder)
    for pattern in ("curve-*.json", ".*.part"):  # release 0.2 kept ids in the first
        for file in (folder.root / REVIEW).glob(pattern):
            file.unlink()
