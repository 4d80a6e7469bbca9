"""Hub ids, and how they are told from folders."""

import os
import re
from typing import NamedTuple

from ..schemas.errors import DatasetFactoryError

PREFIX = "hf://datasets/"
_REVISION = re.compile(r"(?!.*\.\.)[\w./-]+", re.ASCII)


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


def hub_id(path: object) -> HubId | None:
    """The Hub id that `path` is, unless it could be meant as a path.

    `runs/alpha` is a path wherever `runs` exists, so that a mistyped folder is never looked up.
    """
    if not isinstance(path, str):
        return None
    if path.startswith(PREFIX):
        return parse(path)
    return None if os.path.lexists(path.split("/")[0] or "/") else _match(path)


def _match(text: str) -> HubId | None:
    repo, at, revision = text.partition("@")
    if repo.count("/") != 1 or (at and not _REVISION.fullmatch(revision)):
        return None
    from huggingface_hub.utils import HFValidationError, validate_repo_id

    try:
        validate_repo_id(repo)
    except HFValidationError:
        return None
    return HubId(repo, revision or None)
