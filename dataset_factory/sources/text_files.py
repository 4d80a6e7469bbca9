"""Users' text files as text, and as lists of names."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from charset_normalizer import from_bytes

from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, listing

MAX_BYTES = 2 << 30
#: What Excel writes, in the order of trust. A file that is valid UTF-8 is UTF-8. A few names are
#: too little to tell Windows' code pages apart, so only the Western one is taken unasked.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
#: What another script, damaged UTF-8 or Mac Roman looks like in that code page.
_GARBLED = re.compile(r"[^\0-\x7f]{4}|Ã[^\0-\x7f]|[a-z][ŠŽŸ]|\0")


def optional_path(path: str | Path | None) -> Path | None:
    return Path(path).expanduser() if path else None


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise DatasetFactoryError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}.")
    if path.stat().st_size > MAX_BYTES:
        raise DatasetFactoryError(f"{path} is over the limit of {MAX_BYTES >> 30} GB.")
    return path.read_bytes()


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, in UTF-8, UTF-16 or Windows-1252, or in `encoding`."""
    if encoding:
        try:
            return read_bytes(path).decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise DatasetFactoryError(f"{path} can't be read as {encoding}: {error}.") from error
    matches = from_bytes(
        read_bytes(path), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    readings = (
        (name, m) for name in _ENCODINGS for m in matches if name in m.could_be_from_charset
    )
    name, text = next(((name, str(match)) for name, match in readings), ("", ""))
    guessed = name == "cp1252"
    if not name or (guessed and _GARBLED.search(text)):
        raise DatasetFactoryError(
            f"{path} is not UTF-8, UTF-16 or Western text. Save it as UTF-8. "
            'A label file can also be read with an encoding such as `encoding="cp1251"`.'
        )
    if guessed:
        note(f"{path} is read as Windows-1252. If its names look wrong, save it as UTF-8.")
    return text


def read_names(path: Path) -> list[str]:
    """A name on each line. If every line starts with a number, as in AwA and CUB, that goes."""
    lines = _lines(path)
    numbered = [re.fullmatch(r"\d+[\s,;]+\"?(.+)", line) for line in lines]
    return [match[1] for match in numbered if match] if all(numbered) else lines


def read_class_list(path: str | Path, known: Sequence[str]) -> list[str]:
    """The classes that a file names, one a line. Case, spacing and CUB's numbers don't matter."""
    path = Path(path).expanduser()
    alike: dict[str, list[str]] = {}
    for name in known:
        alike.setdefault(loose_class_name(name), []).append(name)
    found = {
        line: [line] if line in known else alike.get(loose_class_name(line), [])
        for line in _lines(path)
    }
    if unclear := [repr(line) for line, names in found.items() if len(names) != 1]:
        raise DatasetFactoryError(
            f"{path} has lines that don't name one class: {listing(unclear)}. "
            f"It takes one name a line, such as {known[0]!r}."
        )
    if not found:
        raise DatasetFactoryError(f"{path} names no class.")
    return [names[0] for names in found.values()]


def loose_class_name(name: str) -> str:
    """A class name without its number, case and punctuation."""
    return re.sub(r"[\W_]+", "", re.sub(r"^(\d+\s+)?(\d+\.)?", "", name)).casefold()


def _lines(path: Path) -> list[str]:
    return list(filter(None, (line.strip(' \t,;"') for line in read_text(path).splitlines())))
