"""What every layout is read into: a row of a file, an attribute and a value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ...schemas.questions import NONE_OF_THESE
from ...schemas.vocabulary import Attribute
from .cells import bare
from .table import Table


@dataclass(frozen=True)
class Statements:
    """M labels: row `rows[i]` of a table gives `names[codes[i]]` the value `values[i]`.

    Values are 1, 0 or a constant of `cells`. `expected` (M,) are the labels that they replace.
    """

    rows: np.ndarray
    names: Sequence[str]
    codes: np.ndarray
    values: np.ndarray
    expected: np.ndarray | None = None

    @classmethod
    def of(cls, labels: Iterable[tuple[int, str, int]]) -> Self:
        """From (row, name, value) triples."""
        names: dict[str, int] = {}
        coded = ((row, names.setdefault(name, len(names)), value) for row, name, value in labels)
        rows, codes, values = np.fromiter(coded, (np.int32, 3)).T
        return cls(rows, list(names), codes, values.astype(np.int8))

    @classmethod
    def of_cells(cls, rows: np.ndarray, cells: np.ndarray, said: Sequence[Mapping]) -> Self:
        """Row `rows[i]` has all the labels in `said[cells[i]]`, which holds values by name."""
        each = cls.of((cell, *label) for cell, some in enumerate(said) for label in some.items())
        count = np.array([len(some) for some in said], np.int64)
        start, count = (np.cumsum(count) - count)[cells], count[cells]
        at = np.repeat(start - (np.cumsum(count) - count), count) + np.arange(count.sum())
        return cls(np.repeat(rows, count), each.names, each.codes[at], each.values[at])


@dataclass(frozen=True)
class Points:
    """M places `xy` (M, 2), in the file's unit, of the attributes or parts `names` (M,)."""

    rows: np.ndarray
    names: Sequence[str]
    xy: np.ndarray

    @classmethod
    def of(cls, marks: Sequence[tuple[int, str, np.ndarray]]) -> Self | None:
        """From (row, name, xy) triples, if there are any."""
        rows, names, xy = zip(*marks, strict=True) if marks else ((), (), ())
        return cls(np.array(rows), names, np.array(xy)) if marks else None


@dataclass
class ParsedTable:
    """What one table says. `images` (R,) is the position of each row's photo in the index."""

    table: Table
    images: np.ndarray
    image_column: str = ""
    class_column: str = ""
    split_column: str = ""
    #: The columns that nothing has read, and those of them that can only hold answers.
    unread: list[str] = field(default_factory=list)
    answers: set[str] = field(default_factory=set)
    #: The `bare` names of all its columns and fields, and those that the user leaves out.
    headings: set[str] = field(default_factory=set)
    ignored: frozenset[str] = frozenset()
    #: For each column whose role is not clear, the reason.
    doubts: list[tuple[str, str]] = field(default_factory=list)
    layouts: list[str] = field(default_factory=list)
    statements: list[Statements] = field(default_factory=list)
    attribute_points: Points | None = None
    part_points: Points | None = None
    #: A tool's unit of x and y, and (R, 2) the size of the photo that it showed, or NaN.
    coordinates: str | None = None
    sizes: np.ndarray | None = None
    #: The options of each question that has exactly one answer.
    groups: dict[str, list[str]] = field(default_factory=dict)
    #: The attributes whose adjective and part the file states, so that no name is split again.
    stated: dict[str, Attribute] = field(default_factory=dict)
    #: Whether an attribute may be left out because it is absent, as in a list of tags.
    lists_positives: bool = False
    #: Whether a photo's labels are spread over rows, and whether each photo may have just one.
    row_per_label: bool = False
    one_each: bool = False
    #: Whether what isn't marked stays unknown, unless the user says that it is absent.
    has_only_marks: bool = False
    #: Whether the table only says where labels are, and so brings no new attribute.
    locates: bool = False

    @property
    def names(self) -> list[str]:
        """The attributes that it names, apart from those that are left out."""
        names = dict.fromkeys(name for some in self.statements for name in some.names)
        return [name for name in names if name != NONE_OF_THESE and bare(name) not in self.ignored]

    def find(self, *headings: str) -> str | None:
        """The unread column with the first of these `bare` headings that it has."""
        columns = {bare(column): column for column in self.unread if column not in self.answers}
        return next((columns[heading] for heading in headings if heading in columns), None)

    def take(self, column: str | None) -> str:
        """Mark a column as read. Gives "" for None."""
        if column in self.unread:
            self.unread.remove(column)
        return column or ""

    def doubt(self, column: str, row: int, text: str, reason: str) -> None:
        """Note that the cell `text` leaves a column's role open, or the column itself if ""."""
        cell = f"{self.table.place(row)}: {column!r} is {text!r}, which" if text else ""
        sentence = f"{cell or f'{self.table}: {column!r}'} {reason}"
        self.doubts.append((column, sentence + "." * (sentence[-1] not in ".?")))
