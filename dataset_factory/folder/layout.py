"""The names of things inside a dataset folder."""

import hashlib
import re
from os import PathLike
from pathlib import Path

CARD = "README.md"
MANIFEST = "manifest.json"
DATA = "data"
#: The lock, caches, unfinished work, and the records of `undo` and `publish`. Never published.
HIDDEN = ".dataset-factory"
#: While this exists, the card may not follow the manifest. Its content is never read.
PENDING = f"{HIDDEN}/pending.json"
#: The extra file of `default` that lists edited rows, each with its reviewed attributes.
EDITED_ROWS = "edited-rows.json"
#: The role of the contact sheet among the assets. A commit draws it if it is missing.
SHEET = "sheet"

HASH_DIGITS = 16
_HASHED_NAME = re.compile(rf".+-([0-9a-f]{{{HASH_DIGITS}}})\.\w+")


def hashed_path(folder: str, name: str, sha256: str) -> str:
    """Where a file goes. `datasets` keys its cache on file names, so names follow content."""
    stem, _, suffix = name.rpartition(".")
    return f"{DATA}/{folder}/{stem}-{sha256[:HASH_DIGITS]}.{suffix}"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def absolute(path: str | PathLike[str]) -> Path:
    """A user's path as libraries need it. Arrow reads a relative one with a colon as a URI."""
    return Path(path).expanduser().absolute()


def read_card(root: Path) -> str:
    """The folder's card, or "". Bytes that are not UTF-8 are kept, as surrogates."""
    card = root / CARD
    return card.read_text("utf-8-sig", "surrogateescape") if card.exists() else ""


def before_git(path: Path, sha256: str) -> bytes | None:
    """A text file's content with the hash that starts so, if only its line ends were changed."""
    if path.suffix in (".parquet", ".safetensors"):
        return None
    unix = path.read_bytes().replace(b"\r\n", b"\n")
    versions = (unix, unix.replace(b"\n", b"\r\n"))
    return next((v for v in versions if hashlib.sha256(v).hexdigest().startswith(sha256)), None)


def is_named_by_content(path: Path) -> bool:
    """Whether this is a file as we wrote it, and not one that a user added or edited."""
    match = _HASHED_NAME.fullmatch(path.name)
    if match is None:
        return False
    return sha256_of(path).startswith(match[1]) or before_git(path, match[1]) is not None


def is_report(path: Path) -> bool:
    """Whether `report` wrote this file."""
    with path.open("rb") as file:
        return b'<meta name="generator" content="dataset-factory">' in file.read(1000)
