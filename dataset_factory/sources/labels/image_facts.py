"""The class and the split that label files give each image."""

from collections.abc import Callable, Sequence
from unicodedata import normalize

import numpy as np

from ..images.index import ImageIndex
from .cells import is_blank, split_named, split_within, tidy
from .folder_names import folder_splits
from .matrix import LabelMatrix
from .statements import ParsedTable
from .table import first


def read_classes(matrix: LabelMatrix) -> np.ndarray:
    """(N,) names, and "" where unknown. Of spellings that differ in case, the first is kept."""
    spellings: dict[str, str] = {}

    def named(text: str) -> str:
        return spellings.setdefault(tidy(text), " ".join(normalize("NFC", text).split()))

    return _one_each(matrix, "class", [parsed.class_column for parsed in matrix.tables], named)


def read_splits(matrix: LabelMatrix, index: ImageIndex) -> np.ndarray:
    """(N,) splits, and "" where none is given.

    They come from a column, or else from the names or folders of files that are one per split,
    or else from the images' folders.
    """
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
    matrix: LabelMatrix, what: str, columns: Sequence[str], meaning: Callable[[str], str]
) -> np.ndarray:
    found: dict[int, tuple[str, ParsedTable, int]] = {}
    for parsed, column in zip(matrix.tables, columns, strict=True):
        if not column:
            continue
        table, rows = parsed.table, matrix.rows_of(parsed)
        texts, codes = table.distinct(column)
        meanings = [None if is_blank(text) else meaning(text) for text in texts]
        if "" in meanings:
            raise table.error(
                first(codes == meanings.index("")),
                f"{texts[meanings.index('')]!r} is no split. Use train, val, test, test_seen or "
                f'test_unseen, or have splits drawn with `ignore="{column}"`.',
            )
        for at in np.sort(np.unique(rows * len(texts) + codes, return_index=True)[1]).tolist():
            if value := meanings[codes[at]]:
                earlier, other, row = found.setdefault(rows[at], (value, parsed, at))
                if earlier != value:
                    place = other.table.place(row)
                    raise table.error(at, f"the {what} of this image disagrees with {place}.")
    values = np.full(len(matrix.rows), "", object)
    values[list(found)] = [value for value, _, _ in found.values()]
    return values
