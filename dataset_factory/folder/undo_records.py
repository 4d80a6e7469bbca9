"""Where the records that undo edits are kept, and for how long.

Each step of the history has one file, named by the step's number and its own hash. The manifest
holds that hash, so a damaged record is refused and can't change a label.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from ..schemas.manifest import HistoryEntry
from .layout import HASH_DIGITS, HIDDEN

#: How many steps can be taken back. A review makes one for each answer.
DEPTH = 200
_FOLDER = f"{HIDDEN}/undo"
_NAME = re.compile(rf"(\d+)-[0-9a-f]{{{HASH_DIGITS}}}\.zip")


def last_record(root: Path, history: Sequence[HistoryEntry]) -> Path:
    """The file that undoes the last step of `history`."""
    return root / _FOLDER / f"{_steps(history):06}-{history[-1].id[:HASH_DIGITS]}.zip"


def drop_unreachable(root: Path, history: Sequence[HistoryEntry]) -> None:
    """Delete the records of steps that are too old, were undone or were never committed."""
    last = _steps(history)
    for path, step in all_records(root).items():
        if not last - DEPTH < step < last and not (history and path == last_record(root, history)):
            path.unlink()


def drop_all(root: Path) -> int:
    """Gives the number of records that there were."""
    records = all_records(root)
    for path in records:
        path.unlink()
    return len(records)


def _steps(history: Sequence[HistoryEntry]) -> int:
    return sum(entry.steps for entry in history)


def all_records(root: Path) -> dict[Path, int]:
    """Each record that the folder has, with the number of its step."""
    names = ((path, _NAME.fullmatch(path.name)) for path in (root / _FOLDER).glob("*.zip"))
    return {path: int(name[1]) for path, name in names if name}
