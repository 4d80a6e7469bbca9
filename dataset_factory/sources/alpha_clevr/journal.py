"""Finished renders of an unfinished dataset, kept in SQLite so that a kill loses none by halves."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ...folder.layout import HIDDEN
from ...render.messages import Picture
from ...schemas.errors import DatasetFactoryError
from ...schemas.manifest import Manifest

#: Seconds between commits, and so the most finished work that a kill can lose.
COMMIT_EVERY = 2
_VERSION = 1


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._committed = -float("inf")
        database.executescript(
            """
            PRAGMA locking_mode = EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS design (version INTEGER PRIMARY KEY, manifest TEXT);
            CREATE TABLE IF NOT EXISTS pictures (number INTEGER PRIMARY KEY, picture TEXT);
            """
        )

    def saved(self, images: int) -> bytearray:
        """For each image's number, 1 if its picture is here."""
        found = bytearray(images)
        for (number,) in self._database.execute("SELECT number FROM pictures"):
            found[number] = 1
        return found

    def is_empty(self) -> bool:
        return self._database.execute("SELECT 1 FROM pictures LIMIT 1").fetchone() is None

    def begin(self, manifest: Manifest) -> Manifest:
        """The manifest that the pictures belong to. An empty journal takes this one."""
        if self.is_empty():
            self._database.execute("DELETE FROM design")
            self._database.execute(
                "INSERT INTO design VALUES (?, ?)", (_VERSION, manifest.to_json())
            )
            self._database.commit()
        version, text = self._database.execute("SELECT * FROM design").fetchone()
        if version > _VERSION:
            raise DatasetFactoryError(
                "A later release began this dataset. Upgrade dataset-factory."
            )
        return Manifest.from_json(text)

    def add(self, number: int, picture: Picture) -> None:
        row = number, picture.model_dump_json()
        self._database.execute("INSERT OR IGNORE INTO pictures VALUES (?, ?)", row)
        if time.monotonic() - self._committed >= COMMIT_EVERY:
            self.commit()

    def commit(self) -> None:
        self._database.commit()
        self._committed = time.monotonic()

    def picture(self, number: int) -> Picture:
        found = self._database.execute("SELECT picture FROM pictures WHERE number = ?", (number,))
        return Picture.model_validate_json(found.fetchone()[0])


@contextmanager
def open_journal(root: Path) -> Iterator[Journal]:
    """The journal of a folder whose lock the caller holds. It is dropped if it stays empty."""
    folder, empty = _folder(root), False
    folder.mkdir(exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / "journal.sqlite")) as database:
            journal = Journal(database)
            try:
                yield journal
            finally:
                with suppress(sqlite3.Error):
                    journal.commit()
                    empty = journal.is_empty()
    except sqlite3.OperationalError as error:
        raise DatasetFactoryError(
            f"Renders can't be saved in {root}: {error}. If the disk is full, free some space. "
            "The same command resumes where this one stopped."
        ) from error
    except sqlite3.DatabaseError as error:
        raise DatasetFactoryError(
            f"The unfinished renders are damaged: {error}. Delete {folder} to start again."
        ) from error
    finally:
        if empty:
            drop_journal(root)


def drop_journal(root: Path) -> None:
    shutil.rmtree(_folder(root), ignore_errors=True)


def _folder(root: Path) -> Path:
    return root / HIDDEN / "renders"
