"""The column `as_exported`, by which `relabel` tells a user's edits from the rest of an export.

A row's mark has a short hash of each cell as it was exported. So an old export changes only the
cells that someone has edited, and a model's answer that nobody touched stays the model's. Where
the cells aren't those of `default`, the hashes of `default`'s follow after a dot. They tell whether
the dataset has changed since. Being hashes, they are safe from a spreadsheet's find and replace.
"""

import hashlib
from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

AS_EXPORTED = "as_exported"
#: A mark's first letter: the table has a column for each question, or for each attribute.
ANSWERS, LABELS = "Q", "A"
#: The cells of a table, by heading.
Columns = dict[str, np.ndarray]


class Mark(NamedTuple):
    """One row's `as_exported`: the hashes of its `shown` cells, and of those `given`."""

    layout: str
    shown: str
    given: str

    @classmethod
    def parse(cls, text: str) -> Self:
        shown, _, given = text[1:].partition(".")
        return cls(text[:1], shown, given or shown)


def marks(layout: str, ids: np.ndarray, shown: Columns, given: Columns | None = None) -> np.ndarray:
    """(N,) the marks of these rows. `given` is needed if `shown` isn't of `default`."""
    found = [layout + own for own in _hashes({"id": ids, **shown})]
    if given is not None:
        found = [f"{mark}.{own}" for mark, own in zip(found, _hashes(given), strict=True)]
    return np.array(found, object)


def _hashes(columns: Mapping[str, Iterable[object]]) -> list[str]:
    hashed = ([cell_hash(name, text_of(cell)) for cell in cells] for name, cells in columns.items())
    return list(map("".join, zip(*hashed, strict=True)))


@lru_cache(65_536)
def cell_hash(heading: str, text: str) -> str:
    """Six characters, none of which a spreadsheet or a CSV file treats specially."""
    words = " ".join(heading.lower().split()), " ".join(text.split())
    return b64encode(hashlib.sha256(repr(words).encode()).digest(), b"_~").decode()[:6]


def text_of(cell: object) -> str:
    """A cell as a label file's reader gives it."""
    if isinstance(cell, float):
        return "" if np.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
    return "" if cell is None else str(cell)
