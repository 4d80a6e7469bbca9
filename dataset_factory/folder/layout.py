"""The names of things inside a dataset folder, and the file primitives that keep them whole."""

import hashlib
import os
import re
from pathlib import Path

from ..schemas.errors import DatasetFactoryError

CARD = "README.md"
MANIFEST = "manifest.json"
DATA = "data"
#: Caches, the lock and unfinished work. Never published.
HIDDEN = ".dataset-factory"
#: The next manifest. Its appearance is the moment at which a change is committed.
PENDING = f"{HIDDEN}/pending.json"

HASH_DIGITS = 16
_HASHED_NAME = re.compile(rf".+-([0-9a-f]{{{HASH_DIGITS}}})\.\w+")


def hashed_path(folder: str, name: str, sha256: str) -> str:
    """Where a file goes. `datasets` keys its cache on file names, so names follow content."""
    stem, _, suffix = name.rpartition(".")
    return f"{DATA}/{folder}/{stem}-{sha256[:HASH_DIGITS]}.{suffix}"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_named_by_content(path: Path) -> bool:
    """Whether this is a file as we wrote it, and not one that a user added or edited."""
    match = _HASHED_NAME.fullmatch(path.name)
    return match is not None and sha256_of(path).startswith(match[1])


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Keep a command's output from replacing a user's file unasked."""
    if path.exists() and not overwrite:
        raise DatasetFactoryError(f"{path} exists. Choose another place, or give --overwrite.")


def write_atomically(path: Path, content: bytes, scratch: Path | None = None) -> None:
    """Replace a file so that a reader finds the old content or the new one.

    The unfinished copy is kept in `scratch`, by default beside the file.
    """
    draft = (scratch or path.parent) / f".{path.name}.{os.getpid()}.part"
    try:
        draft.write_bytes(content)
        flush_to_disk(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
