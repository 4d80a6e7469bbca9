"""The long table onto which every layout is mapped: a row of a file, an attribute and a value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ...schemas.vocabulary import Attribute
from .cells import EMPTY, NONE_OF_THESE, bare, label_value
from .table import Table, first


@dataclass(frozen=True)
class Statements:
    """M labels: row `rows[i]` of a table gives `names[codes[i]]` the value `values[i]`.

    Values are those of `label_value`. `expected` (M,) are the labels that they are to replace.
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
    def of_column(cls, table: Table, column: str) -> Self:
        """From a column that holds the labels of one attribute."""
        codes = np.broadcast_to(np.int32(0), len(table))
        return cls(table.rows, [column], codes, label_values(table, column))


@dataclass(frozen=True)
class Points:
    """M places `xy` (M, 2), in the file's unit, of the attributes or parts `names` (M,)."""

    rows: np.ndarray
    names: Sequence[str]
    xy: np.ndarray


@dataclass
class ParsedTable:
    """What one table says. `images` (R,) is the position of each row's image in the index.

    `unread` are the columns that no layout has taken, of which `attributes` are known to be
    attributes, whatever their heading. `groups` has the attributes that each categorical column
    gave, and `pairs` those whose adjective and part the file tells.
    `lists_positives` is set where an attribute may be left out for being absent, `one_each`
    where the layout suggests one attribute an image, and `locates` where the table only says
    where labels sit, and so brings no new attribute.
    """

    table: Table
    images: np.ndarray
    image_column: str = ""
    class_column: str = ""
    split_column: str = ""
    unread: list[str] = field(default_factory=list)
    attributes: set[str] = field(default_factory=set)
    layouts: list[str] = field(default_factory=list)
    statements: list[Statements] = field(default_factory=list)
    attribute_points: Points | None = None
    part_points: Points | None = None
    groups: dict[str, Sequence[str]] = field(default_factory=dict)
    pairs: dict[str, Attribute] = field(default_factory=dict)
    lists_positives: bool = False
    one_each: bool = False
    locates: bool = False

    @property
    def names(self) -> list[str]:
        """The attributes that it names."""
        return [name for some in self.statements for name in some.names if name != NONE_OF_THESE]

    def find(self, *headings: str) -> str | None:
        """The unread column with the first of these `bare` headings that it has."""
        columns = {bare(column): column for column in self.unread if column not in self.attributes}
        return next((columns[heading] for heading in headings if heading in columns), None)

    def take(self, column: str | None) -> str:
        """Mark a column as read. Gives "" for None."""
        if column:
            self.unread.remove(column)
        return column or ""


def label_values(table: Table, column: str) -> np.ndarray:
    """(R,) values of a column of labels."""
    texts, codes = table.distinct(column)
    values = [label_value(text) for text in texts]
    if None in values:
        raise table.error(
            first(codes == values.index(None)), no_label(column, texts[values.index(None)])
        )
    return np.array(values or [EMPTY], np.int8)[codes]


def no_label(name: str, text: object) -> str:
    return f"{name!r} is {text!r}, but a label is 1, 0, yes, no, true, false, ? or empty."
