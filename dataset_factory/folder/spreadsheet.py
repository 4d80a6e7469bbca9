"""CSV output in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain

#: Text that a spreadsheet would run as a formula, after any apostrophes that guard it.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


def to_csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A CSV file. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in chain([header], rows))
    return text.getvalue().encode()


def unguarded(text: str) -> str:
    """A cell's text as it was before `to_csv_bytes` wrote it."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
