"""CSV output in which text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain


def to_csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A CSV file. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in chain([header], rows))
    return text.getvalue().encode()


def _inert(cell: object) -> object:
    if isinstance(cell, str) and (
        cell[:1] in ("\t", "\r") or cell.lstrip().startswith(tuple("=+-@"))
    ):
        return f"'{cell}"
    return cell
