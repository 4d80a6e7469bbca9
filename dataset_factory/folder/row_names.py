"""The spellings by which a label file or a user may name a row."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif"}
SUFFIXES |= {".heic", ".heif", ".ppm", ".pgm"}
#: A name's folders and file name, in lower case.
Key = tuple[str, ...]


class Spellings(NamedTuple):
    """The keys of a row's `whole` path, and of the `ends` of it that lack some leading folders."""

    whole: set[Key]
    ends: set[Key]


def spellings(names: Iterable[str]) -> Spellings:
    """All spellings of a row with these names: its id, and any file name."""
    own = set(names)
    stems = {name.rpartition(".")[0] for name in own if has_image_suffix(name)}
    whole = {path_parts(name) for name in own | stems}
    whole |= {without_zeros(key) for key in whole}
    ends = {key[start:] for key in whole for start in range(1, len(key))}
    return Spellings(whole, ends | {as_uploaded(name) for name in own})


def has_image_suffix(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES


def path_parts(name: str) -> Key:
    text = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    return tuple(part for part in map(str.strip, text.split("/")) if part not in ("", "."))


def without_zeros(key: Key) -> Key:
    """A key that 000123 shares with the 123 that a spreadsheet makes of it."""
    return (*key[:-1], f"/{key[-1].lstrip('0')}") if key and key[-1].isdecimal() else key


def as_uploaded(name: str) -> Key:
    """The key of a file as Label Studio stores an upload: `a/shoe (2).jpg` becomes `shoe_2.jpg`.

    It drops the folders, and Django's `get_valid_filename` then drops most punctuation.
    """
    file = "".join(path_parts(name)[-1:]).replace(" ", "_")
    return ("/uploaded", re.sub(r"[^-\w.]", "", file))
