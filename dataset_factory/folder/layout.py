"""The names of things inside a dataset folder."""

import hashlib
import re
from pathlib import Path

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
