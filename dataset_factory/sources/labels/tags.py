"""Cells that hold several names: text with separators, a list, or an object of labels."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache

from ...schemas.errors import DatasetFactoryError
from .cells import NONE_OF_THESE, is_blank, label_value, tidy
from .names import NameIndex
from .statements import Statements, no_label
from .table import Cells, Table, whole_text

SEPARATORS = re.compile(r"[,;|\n]")
_BRACKETS = re.compile(r"^[\[{](.*)[\]}]$")
Splitter = Callable[[str], list[str]]


def splitter(known: NameIndex, separator: str | re.Pattern[str] = SEPARATORS) -> Splitter:
    """A function from a cell to its names. The name of a known attribute is never split."""
    pattern = re.escape(separator) if isinstance(separator, str) else separator

    @cache
    def split(text: str) -> list[str]:
        whole = known.get(text) or tidy(text) == NONE_OF_THESE
        pieces = [text] if whole else re.split(pattern, _BRACKETS.sub(r"\1", text))
        return [name for name in map(tidy, pieces) if not is_blank(name)]

    return split


def tag_splitter(column: str, texts: Collection[str], known: NameIndex) -> Splitter:
    """Spaces separate tags only where no other separator does, and the tags show it."""
    spaced = [text for text in texts if " " in text and not known.get(text)]
    spaced = [text for text in spaced if tidy(text) != NONE_OF_THESE]
    if not spaced or any(map(SEPARATORS.search, texts)):
        return splitter(known)
    words = {word for text in spaced for word in text.split()}
    joined = any("_" in word and "::" not in word for word in words)
    if joined or are_whole_names(words) or all(map(known.get, words)):
        return splitter(known, " ")
    if known or all(len(text.split()) == 2 or "::" in text for text in texts):
        return splitter(known)
    raise DatasetFactoryError(
        f"In the column {column!r}, {max(spaced, key=len)!r} may be one tag or several. Say "
        'which with `tag_separator=","` (one) or `tag_separator=" "` (several).'
    )


def are_whole_names(words: Collection[str]) -> bool:
    """Whether words can't be pieces of names: they are numbers, or joined as in `red_wing`."""
    return all(word.isdecimal() or re.search("_|::|.-.", word) for word in words)


def read_tags(table: Table, column: str, split: Splitter, prefix: str, value: int) -> Statements:
    """Each name in a column's cells, after `prefix`, as a label of this `value`."""
    cells, name_of = Cells(), cache(lambda name: prefix + tidy(whole_text(name)))

    def labels(row: int, cell: object) -> Iterator[tuple[int, str, int]]:
        if isinstance(cell, dict):
            for name, given in cell.items():
                text = cells.of(given)
                if not isinstance(text, str) or (found := label_value(text)) is None:
                    raise ValueError(no_label(name, text if isinstance(text, str) else "nested"))
                yield row, name_of(name), found
            return
        names = split(cell) if isinstance(cell, str) else cell
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise ValueError(f"{column!r} must list the attributes by name.")
        yield from ((row, name_of(name), value) for name in names if not is_blank(name.strip()))

    def all_labels() -> Iterator[tuple[int, str, int]]:
        for row, cell in enumerate(table.columns[column]):
            try:
                yield from labels(row, cell)
            except ValueError as error:
                raise table.error(row, f"{str(error).rstrip('.')}.") from error

    return Statements.of(all_labels())
