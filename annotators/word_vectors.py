"""Vectors for names and phrases, from a word2vec or GloVe file."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..schemas.errors import DatasetFactoryError, listing

_FORMAT = (
    "Give a UTF-8 text file with a word and its numbers on each line, or word2vec's binary "
    "format. Either may be gzipped."
)
_GZIP = b"\x1f\x8b"
_BLOCK = 1 << 20
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def words_of(phrase: str) -> list[str]:
    """The words of a name such as `001.Black_footed_Albatross` or `grizzly+bear`."""
    return re.findall(r"[^\W_]+", re.sub(r"^\d+\.(?=\D)", "", phrase))


def phrase_vectors(path: str | Path, phrases: Sequence[str]) -> np.ndarray:
    """(phrases, D) float32 vectors of unit length. See `WordVectors.embed`."""
    return WordVectors.read(path, phrases).embed(phrases)


@dataclass(frozen=True)
class WordVectors:
    """The entries of a vector file that some phrases need. Such files hold millions of others."""

    file_name: str
    entries: dict[str, np.ndarray]

    @classmethod
    def read(cls, path: str | Path, phrases: Iterable[str]) -> Self:
        path = Path(path).expanduser()
        if not path.is_file():
            raise DatasetFactoryError(f"{path} does not exist. {_FORMAT}")
        wanted = {s.encode() for p in phrases for term in _terms(p) for s in _spellings(term)}
        entries: dict[str, np.ndarray] = {}
        try:
            with path.open("rb") as raw:
                file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
                for word, vector in _entries(file, wanted, path):
                    entries.setdefault(word.decode(), vector)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise DatasetFactoryError(f"{path} is a damaged gzip file: {error}.") from error
        return cls(path.name, entries)

    def embed(self, phrases: Sequence[str]) -> np.ndarray:
        """(phrases, D) float32 vectors of unit length.

        A phrase takes the entry of its words joined by `_` if there is one, and otherwise the mean
        direction of those of its words that have entries.
        """
        found = [self._vectors(phrase) for phrase in phrases]
        if lacking := [phrase for phrase, some in zip(phrases, found, strict=True) if not some]:
            raise DatasetFactoryError(
                f"{self.file_name} has no vector for any word of {listing(map(repr, lacking))}. "
                "Add those words to it, or use a larger file."
            )
        return np.array([_unit(np.mean([_unit(v) for v in some], axis=0)) for some in found])

    def unknown_words(self, phrases: Iterable[str]) -> list[str]:
        """The words that `embed` passes over."""
        split = (terms[1:] for terms in map(_terms, phrases) if self._entry(terms[0]) is None)
        return sorted({word for words in split for word in words if self._entry(word) is None})

    def _vectors(self, phrase: str) -> list[np.ndarray]:
        whole, *words = map(self._entry, _terms(phrase))
        return [vector for vector in words if vector is not None] if whole is None else [whole]

    def _entry(self, term: str) -> np.ndarray | None:
        return next((self.entries[s] for s in _spellings(term) if s in self.entries), None)


def _terms(phrase: str) -> list[str]:
    """The phrase as one entry, and then its words."""
    words = words_of(phrase)
    return ["_".join(words), *words]


def _spellings(term: str) -> tuple[str, ...]:
    return term.lower(), term, term.title()


def _unit(vector: np.ndarray) -> np.ndarray:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)


def _entries(file: Any, wanted: set[bytes], path: Path) -> Iterator[tuple[bytes, np.ndarray]]:
    """word2vec's files start with the number of entries and their width. GloVe's don't."""
    first = file.readline(_BLOCK).removeprefix(codecs.BOM_UTF8)
    if not (header := re.fullmatch(rb"\s*(\d+)\s+([1-9]\d{0,4})\s*", first)):
        return _text_entries(enumerate(chain([first], file), 1), 0, wanted, path)
    start, width = file.read(_BLOCK), int(header[2])
    if _CONTROL_BYTE.search(start, 0, 4096):
        return _binary_entries(file, start, int(header[1]), width, wanted, path)
    lines = chain((start + file.readline()).split(b"\n"), file)
    return _text_entries(enumerate(lines, 2), width, wanted, path)


def _binary_entries(
    file: Any, block: bytes, count: int, width: int, wanted: set[bytes], path: Path
) -> Iterator[tuple[bytes, np.ndarray]]:
    """Each entry is a word, a space and `width` float32 values."""
    at = 0
    for number in range(1, count + 1):
        if len(block) - at < _BLOCK // 2:
            block, at = block[at:] + file.read(_BLOCK), 0
        space = block.find(b" ", at)
        word, at = block[at:space].lstrip(), space + 1 + 4 * width
        if space < 0 or at > len(block):
            raise DatasetFactoryError(f"{path} ends in entry {number:,} of {count:,}. {_FORMAT}")
        if word in wanted:
            vector = np.frombuffer(block, "<f4", width, space + 1).astype(np.float64)
            if not np.isfinite(vector).all():
                raise DatasetFactoryError(f"Entry {number:,} of {path} is not finite. {_FORMAT}")
            yield word, vector


def _text_entries(
    lines: Iterable[tuple[int, bytes]], width: int, wanted: set[bytes], path: Path
) -> Iterator[tuple[bytes, np.ndarray]]:
    """Only the first entry and the wanted ones are parsed, so large files read quickly."""
    for number, line in lines:
        head = line.split(maxsplit=1)
        if not head or (width and head[0] not in wanted):
            continue
        word, *cells = line.split()
        if width and len(cells) > width and _numbers(cells[:-width]) is None:
            continue  # one of GloVe's few entries with spaces, such as "at home"
        vector, width = _numbers(cells), width or len(cells)
        if vector is None or not len(vector) == width > 0:
            raise DatasetFactoryError(
                f"Line {number} of {path} is not a word and {width or 'some'} finite numbers. "
                + _FORMAT
            )
        if word in wanted:
            yield word, vector
    if not width:
        raise DatasetFactoryError(f"{path} is empty. {_FORMAT}")


def _numbers(cells: list[bytes]) -> np.ndarray | None:
    try:
        vector = np.array(cells, np.float64)
    except ValueError:
        return None
    return vector if np.isfinite(vector).all() else None
