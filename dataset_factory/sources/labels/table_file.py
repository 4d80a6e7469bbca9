"""Tables as people save them: CSV with any usual separator, TSV and JSON Lines."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ...schemas.errors import DatasetFactoryError, listing

MAX_BYTES = 2 << 30
_NEXT_VALUE = re.compile(r"[^\s,\[\]]")
_SEPARATORS = ",;\t|"
#: How far down the header may stand.
_TITLE_ROWS = 50


@dataclass(frozen=True)
class Row:
    """One record by `tidy` column name. Cells are text, except JSON's lists and objects."""

    path: Path
    line: int
    cells: dict[str, Any]
    comma_separated: bool = False

    def error(self, problem: str) -> DatasetFactoryError:
        return DatasetFactoryError(f"{self.path}, line {self.line}: {problem}")

    def number(self, column: str) -> float:
        text = self.cells.get(column, "")
        if self.comma_separated and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise self.error(f"{text!r} may hold a decimal comma or thousands. Drop the comma.")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise self.error(f"{column} is {text!r}, which is not a number.") from None


def tidy(name: object) -> str:
    """A name in lower case, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", str(name)).lower().split())


def role(name: str) -> str:
    """A column's name without separators, so that `File Name` and `file_name` are one."""
    return re.sub(r"[\s_-]", "", name.lower())


def read_text(path: Path) -> str:
    if not path.is_file():
        raise DatasetFactoryError(f"{path} does not exist.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise DatasetFactoryError(f"{path} is a workbook. Save its sheet as CSV UTF-8.")
    if path.stat().st_size > MAX_BYTES:
        raise DatasetFactoryError(f"{path} is over the limit of {MAX_BYTES >> 30} GB.")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DatasetFactoryError(
            f"{path} is not UTF-8 text ({error}). Save it as UTF-8."
        ) from error


def read_rows(path: Path, keys: Collection[str]) -> Iterator[Row]:
    """The records of a table whose header has a column with one of the roles in `keys`."""
    text = read_text(path)
    if re.match(r"\s*(\[\s*)?\{", text) or path.suffix.lower() == ".jsonl":
        return _json_rows(path, text)
    return _csv_rows(path, text, keys)


def flat(record: dict[str, Any]) -> dict[str, Any]:
    """A JSON object with tidy keys, and with its plain values as the text of cells."""
    return {
        tidy(key): value
        if isinstance(value, list | dict)
        else ""
        if value is None
        else str(value).strip()
        for key, value in record.items()
    }


def _json_rows(path: Path, text: str) -> Iterator[Row]:
    """One object after another, whether each has its line or all stand in an array."""
    decoder, line, before, at = json.JSONDecoder(), 1, 0, 0
    while found := _NEXT_VALUE.search(text, at):
        line, before = line + text.count("\n", before, found.start()), found.start()
        try:
            record, at = decoder.raw_decode(text, found.start())
        except ValueError as error:
            raise Row(path, line, {}).error(f"this is not valid JSON: {error}.") from error
        if not isinstance(record, dict):
            raise Row(path, line, {}).error("each record must be a JSON object.")
        yield Row(path, line, flat(record))


def _csv_rows(path: Path, text: str, keys: Collection[str]) -> Iterator[Row]:
    lines = io.StringIO(text)
    skipped, separator, header = _find_header(path, lines, keys)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            row = Row(path, skipped + reader.line_num, {}, separator == ",")
            if not any(cells) or (tidy(cells[0]) == header[0] and [*map(tidy, cells)] == header):
                continue
            # A first column without a name is the index that pandas and R write.
            if any(cells[len(header) :]) or any(
                c and not h for c, h in zip(cells[1:], header[1:], strict=False)
            ):
                raise row.error("a cell has no column name. Name its column, or quote the cell.")
            cells += [""] * (len(header) - len(cells))
            row.cells.update((h, c) for h, c in zip(header, cells, strict=False) if h)
            yield row
    except csv.Error as error:
        raise Row(path, skipped + reader.line_num, {}).error(
            f"{error}. Check its quotes."
        ) from error


def _find_header(
    path: Path, lines: Iterator[str], keys: Collection[str]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, _TITLE_ROWS), 1):
        readings = {s: [tidy(cell) for cell in _cells(line, s)] for s in _SEPARATORS}
        separator = max(
            readings, key=lambda s: (any(role(c) in keys for c in readings[s]), len(readings[s]))
        )
        named = [cell for cell in readings[separator] if cell]
        if len(named) > 1 and any(role(cell) in keys for cell in named):
            if repeated := sorted({cell for cell in named if named.count(cell) > 1}):
                raise Row(path, number, {}).error(f"columns are repeated: {listing(repeated)}.")
            return number, separator, readings[separator]
    raise DatasetFactoryError(
        f"{path} has no header with a column named {next(iter(keys))!r} beside others, "
        "separated by commas, semicolons or tabs."
    )


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
