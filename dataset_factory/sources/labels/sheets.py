"""Rows of cells, of which one is the header, as CSV files and sheets have them."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...schemas.errors import DatasetFactoryError, listing
from .cells import is_file_name, is_heading, is_number_or_date, label_value, tidy
from .table import Cells, Table, check_size, repeated

#: How far down the header may stand.
_TITLE_ROWS = 50
#: In the order that settles a tie. Spaces separate only where none of these does.
_SEPARATORS = "\t;,|"
#: How many other cells of a title a heading such as `image` outweighs.
_KEY_WORTH = 4

Row = tuple[int, list[Any]]


def read_csv(path: Path, text: str) -> Table:
    lines = io.StringIO(text, newline="")
    separator = _separator([line for line in islice(lines, 4 * _TITLE_ROWS) if line.strip()])
    check_size(path, count := text.count("\n") + 1, min(text.count(separator) // count, 1000))
    lines.seek(0)
    reader, cells = _reader(lines, separator), Cells()
    try:
        rows = [(reader.line_num, [cells[cell] for cell in row]) for row in reader]
    except (csv.Error, ValueError) as error:
        raise DatasetFactoryError(
            f"{path}, line {reader.line_num}: {error}. Check its quotes."
        ) from error
    if (table := table_of(path, rows, comma_separated=separator == ",")) is None:
        raise no_header(path)
    return table


def _reader(lines: Iterable[str], separator: str, strict: bool = True) -> Any:
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(lines: list[str]) -> str:
    """The separator that gives the most lines one number of cells, and then the most cells."""

    def agreeing(separator: str) -> tuple[int, int]:
        widths = Counter[int]()
        with suppress(csv.Error):
            widths.update(len(row) for row in _reader(lines, separator, False) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    best = max(_SEPARATORS, key=agreeing)
    count = agreeing(best)[0]
    return best if count > 1 or count >= agreeing(" ")[0] or (count and len(lines) < 4) else " "


def table_of(path: Path, rows: list[Row], **facts: Any) -> Table | None:
    """The table below the header, or None if no row is one."""
    rows = [row for row in rows if any(cell != "" for cell in row[1])]
    check_size(path, len(rows), max((len(cells) for _, cells in rows[:_TITLE_ROWS]), default=0))
    if (top := _header_row([cells for _, cells in rows[:_TITLE_ROWS]])) is None:
        return None
    line, written = rows[top]
    body = [row for row in rows[top + 1 :] if row[1] != written]
    header = [tidy(name) for name in written]
    if _lacks_a_first_name(header, body):
        header.insert(0, "")
    table = Table(path, {}, np.array([line for line, _ in body], np.int64), **facts)
    if twice := repeated(filter(None, header)):
        raise DatasetFactoryError(
            f"{table}, {table.unit} {line}: columns are repeated: {listing(twice)}."
        )
    table.columns.update(_columns(table, header, [cells for _, cells in body]))
    return table


def _header_row(rows: list[list[Any]]) -> int | None:
    """Of the rows above the first file name, the one with the most cells that can be headings.

    A row with a heading such as `image` or `id` goes before a title that is a little wider.
    """
    filled = [[cell for cell in row if cell != ""] for row in rows]
    data = [i for i, row in enumerate(filled) if len(row) > 1 and any(map(is_file_name, row))]
    keyed = [i for i, row in enumerate(filled) if len(row) > 1 and i not in data and _has_key(row)]
    end = next((i for i in data if not keyed or i > keyed[0]), data[0] if data else None)
    texts = [tuple(cell if isinstance(cell, str) else "" for cell in row) for row in rows]
    uses = Counter(place for row in set(texts) for place in enumerate(row))

    def headings(row: int) -> int:
        found = [
            cell
            for column, cell in enumerate(texts[row])
            if uses[column, cell] == 1 and label_value(cell) is None and not is_number_or_date(cell)
        ]
        return len(found) + _KEY_WORTH * _has_key(found)

    above = [row for row in range(len(rows))[:end] if len(filled[row]) > 1 or end is not None]
    best = max(above if end is None else above[::-1], key=headings, default=None)
    return None if best is None or not headings(best) else best


def _has_key(cells: list[Any]) -> bool:
    return any(isinstance(c, str) and (is_heading(c, "image") or tidy(c) == "id") for c in cells)


def _lacks_a_first_name(header: list[str], body: list[Row]) -> bool:
    """CelebA has no heading for its file names, and R's `write.table` none for its row numbers."""
    if not body or any(len(cells) != len(header) + 1 for _, cells in body):
        return False
    first = [cells[0] for _, cells in body]
    if first == [str(row + 1) for row in range(len(body))]:
        return any(cells[-1] for _, cells in body)
    named = is_heading(header[0], "image") or not any(cells[-1] for _, cells in body)
    return not named and all(map(is_file_name, first))


def _columns(
    table: Table, header: list[str], body: list[list[Any]]
) -> Iterator[tuple[str, list[Any]]]:
    """A full column without a heading is an index. Stray cells show that a row has slipped."""
    for position in range(max(map(len, [header, *body]))):
        cells = [row[position] if position < len(row) else "" for row in body]
        if position < len(header) and header[position]:
            yield header[position], cells
        elif position < len(header) and cells and "" not in cells:
            yield f"unnamed: {position}" + ".1" * (f"unnamed: {position}" in header), cells
        elif (row := next((r for r, cell in enumerate(cells) if cell != ""), None)) is not None:
            raise table.error(row, "a cell has no column name. Name its column, or quote the cell.")


def no_header(path: Path) -> DatasetFactoryError:
    return DatasetFactoryError(
        f"{path} has no header. A label file starts with a row of column names, and each row "
        "below names one image, not a class: for example `image,red wing`, and then `001.jpg,1`."
    )
