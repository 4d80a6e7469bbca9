"""Vectors for names and phrases, from a word2vec or GloVe text file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ..schemas.errors import DatasetFactoryError, listing

_FORMAT = "Give a word2vec or GloVe text file in UTF-8: on each line a word, then its numbers."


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
        wanted = {s for p in phrases for term in _terms(p) for s in _spellings(term)}
        entries: dict[str, np.ndarray] = {}
        try:
            with path.open(encoding="utf-8-sig") as file:
                for word, vector in _entries(file, wanted, path):
                    entries.setdefault(word, vector)
        except UnicodeDecodeError as error:
            raise DatasetFactoryError(
                f"{path} is binary, compressed or not UTF-8. {_FORMAT}"
            ) from error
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


def _entries(
    lines: Iterable[str], wanted: set[str], path: Path
) -> Iterator[tuple[str, np.ndarray]]:
    """Only the first entry and the wanted ones are parsed, so large files read quickly."""
    width = 0
    for number, line in enumerate(lines, 1):
        head = line.split(maxsplit=1)
        if not head or (width and head[0] not in wanted):
            continue
        word, *cells = line.split()
        if not width and len(cells) == 1 and word.isdecimal() and cells[0].isdecimal():
            width = int(cells[0])  # word2vec's header: entries and width
        elif not (width and len(cells) > width and _numbers(cells[:-width]) is None):
            # The test above passes over GloVe's few entries with spaces, such as "at home".
            vector, width = _numbers(cells), width or len(cells)
            if vector is None or not len(vector) == width > 0:
                raise DatasetFactoryError(
                    f"Line {number} of {path} is not a word and {width or 'some'} finite numbers. "
                    + _FORMAT
                )
            yield word, vector
    if not width:
        raise DatasetFactoryError(f"{path} is empty. {_FORMAT}")


def _numbers(cells: list[str]) -> np.ndarray | None:
    try:
        vector = np.array(cells, np.float64)
    except ValueError:
        return None
    return vector if np.isfinite(vector).all() else None
