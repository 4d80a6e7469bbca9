"""Hub ids, and how they are told from folders."""

import re
from pathlib import Path
from typing import NamedTuple

from ..schemas.errors import DatasetFactoryError

PREFIX = "hf://datasets/"
_WORD = r"\w(?:[\w.-]{0,94}\w)?"
_ID = re.compile(rf"({_WORD}/{_WORD})(?:@([\w./-]+))?", re.ASCII)


class HubId(NamedTuple):
    """`USER/REPO`, and a branch, tag or commit if one was named."""

    repo: str
    revision: str | None = None

    def __str__(self) -> str:
        return f"{self.repo}@{self.revision}" if self.revision else self.repo


def parse(text: str) -> HubId:
    if found := _match(text.removeprefix(PREFIX)):
        return found
    raise DatasetFactoryError(
        f"{text!r} is not a Hub id. Give USER/REPO, each of letters, digits, '.', '_' and '-'."
    )


def hub_id(source: str | Path) -> HubId | None:
    """The Hub id that `source` is, unless it could be meant as a path.

    `runs/alpha` is a path wherever `runs` exists, so that a mistyped folder is never looked up.
    """
    if not isinstance(source, str):
        return None
    if source.startswith(PREFIX):
        return parse(source)
    found = _match(source)
    return found if found and not Path(source.split("/")[0]).exists() else None


def _match(text: str) -> HubId | None:
    found = _ID.fullmatch(text)
    if not found or "--" in found[1] or ".." in text or found[1].endswith(".git"):
        return None
    return HubId(found[1], found[2])
