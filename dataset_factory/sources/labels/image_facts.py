"""The class, the split and the kept columns that label files give each photo."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from ..images.index import ImageIndex
from .cells import folder_splits, is_blank, split_named, split_within, tidy
from .image_column import column_named
from .matrix import LabelMatrix
from .statements import ParsedTable
from .table import first


def read_classes(matrix: LabelMatrix) -> np.ndarray:
    """(N,) names, and "" where unknown. Of spellings that differ in case, the first is kept."""
    spellings: dict[str, str] = {}

    def named(text: str) -> str:
        return spellings.setdefault(tidy(text), " ".join(normalize("NFC", text).split()))

    columns = [parsed.class_column for parsed in matrix.tables]
    return _one_each(matrix, "class", columns, lambda text: "" if is_blank(text) else named(text))


def read_kept(matrix: LabelMatrix, name: str) -> pa.Array | None:
    """(N,) a column of the user's own, with null where a photo has no value.

    Text becomes numbers only if each number is written as Python writes it, so 007 stays text.
    """
    columns = [column_named(parsed.table, name) or "" for parsed in matrix.tables]
    if not any(columns):
        return None
    values = [v if str(v) else None for v in _one_each(matrix, repr(name), columns, None)]
    for kind in (int, float):
        with suppress(ValueError, TypeError, OverflowError):
            if all(value is None or str(kind(value)) == value for value in values):
                return pa.array([None if value is None else kind(value) for value in values])
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(values)
    return pa.array([None if value is None else str(value) for value in values])


def read_splits(matrix: LabelMatrix, index: ImageIndex) -> np.ndarray:
    """(N,) splits, and "" where none is given.

    They come from a column, or else from the names or folders of files that are one per split,
    or else from the images' folders.
    """
    for parsed in filter(lambda parsed: parsed.split_column, matrix.tables):
        table, column = parsed.table, parsed.split_column
        if text := next((text for text in table.texts(column) if not split_named(text)), None):
            raise table.error(
                table.columns[column].index(text),
                f"{text!r} is no split. Use train, val, test, test_seen or test_unseen, or have "
                f'splits drawn with `ignore="{column}"`.',
            )
    splits = _one_each(matrix, "split", [p.split_column for p in matrix.tables], split_named)
    tables = [parsed for parsed in matrix.tables if not parsed.locates]
    words, given = list(map(_file_split, tables)), splits != ""
    named = set(words) - {""}
    per_split = len(named) > 1 or ("" in words and any(w.startswith("test") for w in named))
    for parsed, word in zip(tables, words, strict=True):
        if word and per_split:
            rows = matrix.rows_of(parsed)
            if (twice := ~given[rows] & ~np.isin(splits[rows], ["", split_named(word)])).any():
                raise parsed.table.error(first(twice), "its image is in two splits' files.")
            splits[rows[~given[rows]]] = split_named(word)
    if index.files and (of_folder := folder_splits([index.ids[row] for row in matrix.rows])):
        splits = np.where(splits == "", np.array(of_folder, object), splits)
    return splits


def _file_split(parsed: ParsedTable) -> str:
    table = parsed.table
    folder = table.file.parent.name
    of_folder = folder.lower() if split_named(folder) else ""
    return split_within(table.sheet) or split_within(table.file.stem) or of_folder


def _one_each(
    matrix: LabelMatrix, what: str, columns: Sequence[str], meaning: Callable[[str], str] | None
) -> np.ndarray:
    """(N,) the `meaning` of each photo's cell in each table's column, or the cell as it was."""
    values, places = np.full(len(matrix.rows), "", object), dict[int, tuple[ParsedTable, int]]()
    for parsed, column in zip(matrix.tables, columns, strict=True):
        table = parsed.table
        cells: Any = table.typed.get(column, table.columns.get(column, ()))
        if meaning and column:
            texts, codes = table.distinct(column)
            cells = np.array(list(map(meaning, texts)), object)[codes]
        for at, (row, value) in enumerate(zip(matrix.rows_of(parsed), cells, strict=False)):
            if table.columns[column][at] != "" and str(value):
                other, line = places.setdefault(row, (parsed, at))
                if (other is not parsed or line != at) and str(values[row]) != str(value):
                    place = other.table.place(line)
                    raise table.error(at, f"the {what} of this image disagrees with {place}.")
                values[row] = value
    return values
