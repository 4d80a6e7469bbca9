"""CSV output in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

#: Text that a spreadsheet would run as a formula, after any apostrophes that guard it.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


def to_csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A CSV file. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return b"".join(csv_pieces(header, rows))


def csv_pieces(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """`to_csv_bytes`, some thousand rows at a time."""
    lines = ([_inert(cell) for cell in row] for row in chain([header], rows))
    while some := list(islice(lines, 5000)):
        csv.writer(text := io.StringIO()).writerows(some)
        yield text.getvalue().encode()


def unguarded(text: str) -> str:
    """A cell's text as it was before `to_csv_bytes` wrote it."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
