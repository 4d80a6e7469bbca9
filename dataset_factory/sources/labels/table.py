"""A table of text cells that knows where in its file each row stands."""

import ast
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL.Image import Image

from ...folder.spreadsheet import unguarded
from ...schemas.errors import DatasetFactoryError, listing
from .cells import is_blank, number, tidy

MAX_ATTRIBUTES = 10_000
#: Room for the columns that are no attributes.
MAX_COLUMNS = MAX_ATTRIBUTES + 100
MAX_ROWS, MAX_CELLS = 10_000_000, 100_000_000
_QUOTED = r"'[^']*'|\"[^\"]*\""
#: A collection of names as Python or NumPy prints it, which is what pandas puts into a CSV file.
_PRINTED_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_QUOTED}),?\s*)+[\])}}]")


@dataclass(frozen=True)
class Table:
    """Columns by `tidy` name. Cells are stripped text, or JSON's lists and objects.

    `path` is the file, or words such as "the DataFrame". `lines` (N,) counts in its `unit`. `typed`
    has the values as they were, and `tool` names the labelling tool that wrote the file. A table
    that brought its own photos has their ids in its `image_column`. `options` has the possible
    values of the columns whose type lists them.
    """

    path: Path | str
    columns: dict[str, list[Any]]
    lines: np.ndarray
    unit: str = "line"
    sheet: str = ""
    comma_separated: bool = False
    tool: str = ""
    image_column: str = ""
    options: dict[str, list[str]] = field(default_factory=dict)
    typed: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def from_columns(
        cls, path: Path | str, columns: Iterable[tuple[Any, list]], lines: Any, **facts: Any
    ) -> Self:
        """A table from (heading, values) pairs."""
        cells = Cells()
        try:
            typed = json_object([(tidy(cells[str(name)]), values) for name, values in columns])
            texts = {name: list(map(cells.of, values)) for name, values in typed.items()}
        except ValueError as error:
            raise DatasetFactoryError(f"{path}: {error}.") from error
        return cls(path, texts, np.array(lines, np.int64), typed=typed, **facts)

    @classmethod
    def from_records(
        cls, path: Path | str, records: Iterable[tuple[int, Mapping]], unit: str, **facts: Any
    ) -> Self:
        """A table from (line, record) pairs. A key that a record lacks is an empty cell."""
        lines, rows = zip(*listed, strict=True) if (listed := list(records)) else ((), ())
        keys = dict.fromkeys(key for record in rows for key in record)
        check_size(path, len(rows), len(keys))
        columns = ((key, [record.get(key) for record in rows]) for key in keys)
        return cls.from_columns(path, columns, lines, unit=unit, **facts)

    def __len__(self) -> int:
        return len(self.lines)

    def __str__(self) -> str:
        return f"{self.path}, sheet {self.sheet}" if self.sheet else str(self.path)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.arange(len(self), dtype=np.int32)

    @property
    def file(self) -> Path:
        """The file's whole path. A table in memory gets one that has no folder and no name."""
        return self.path.absolute() if isinstance(self.path, Path) else Path()

    def texts(self, column: str) -> list[str]:
        """A column's different texts, but for blanks, lists and objects."""
        texts = dict.fromkeys(cell for cell in self.columns[column] if isinstance(cell, str))
        return [text for text in texts if not is_blank(text)]

    def place(self, row: int) -> str:
        return f"{self}, {self.unit} {self.lines[row]}"

    def error(self, row: int, problem: str) -> DatasetFactoryError:
        return DatasetFactoryError(f"{self.place(row)}: {problem}")

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions."""
        at = rows.tolist()
        columns, typed = (
            {name: [cells[row] for row in at] for name, cells in some.items()}
            for some in (self.columns, self.typed)
        )
        return replace(self, columns=columns, typed=typed, lines=self.lines[rows])

    def distinct(self, column: str) -> tuple[list[str], np.ndarray]:
        """A column's different texts in the order of their first rows, and each row's (N,)."""
        cells, index = self.columns[column], dict[str, int]()
        try:
            codes = np.array([index.setdefault(cell, len(index)) for cell in cells], np.int32)
        except TypeError:
            row = next(row for row, cell in enumerate(cells) if not isinstance(cell, str))
            raise self.error(row, f"{column!r} must be a single value.") from None
        return list(index), codes

    def numbers(self, column: str) -> np.ndarray:
        """(N,) floats, with NaN for an empty or unknown cell."""
        texts, codes = self.distinct(column)
        values = []
        for code, text in enumerate(texts):
            if self.comma_separated and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
                problem = f"{text!r} may hold a decimal comma or thousands. Drop the comma."
                raise self.error(first(codes == code), problem)
            if (value := math.nan if is_blank(text) else number(text)) is None:
                raise self.error(first(codes == code), f"{column} is {text!r}, which is no number.")
            values.append(value)
        return np.array(values, float)[codes]


class Cells(dict[str, Any]):
    """Turns what a file holds into cells. Equal texts become one object, which saves memory."""

    def __missing__(self, raw: str) -> Any:
        text = whole_text(unguarded(raw.strip()).strip())
        self[raw] = cell = _structure(text) if text[:1] in ("[", "{", "(") else text
        return cell

    def of(self, value: Any) -> Any:
        if isinstance(value, str):
            return self[value]
        if isinstance(value, list | dict):
            return value
        if isinstance(value, tuple | set | np.ndarray):
            return value.tolist() if isinstance(value, np.ndarray) else list(value)
        if isinstance(value, float) and value.is_integer():
            return self[str(int(value))]
        if isinstance(value, bytes | Image):
            return {}
        return "" if value is None or value != value else self[str(value)]


def whole_text(text: str) -> str:
    """Refuse a lone surrogate, which JSON can spell but no UTF-8 file can hold."""
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise ValueError(f"{text!r} holds half of a character, as if it was cut short")
    return text


def json_object(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """JSON's `object_pairs_hook`. By itself, `json` keeps the last value of a repeated key."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"{listing(map(repr, repeated(key for key, _ in pairs)))} is given twice")
    return found


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def first(mask: np.ndarray) -> int:
    return int(np.argmax(mask))


def check_size(path: Path | str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise DatasetFactoryError(
            f"{path} has {rows:,} rows of {columns:,} columns. The limits are {MAX_ROWS:,} rows, "
            f"{MAX_ATTRIBUTES:,} attributes and {MAX_CELLS:,} cells."
        )


def _structure(text: str) -> Any:
    """The list or object that a cell spells out in JSON or Python, or else its text."""
    with suppress(json.JSONDecodeError, RecursionError):
        return json.loads(text, object_pairs_hook=json_object)
    if _PRINTED_LIST.fullmatch(text):
        return [name[1:-1] for name in re.findall(_QUOTED, text)]
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if text.startswith("{'") and isinstance(found := ast.literal_eval(text), dict):
            return {str(key): value for key, value in found.items()}
    return text
