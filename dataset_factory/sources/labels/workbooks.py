"""Workbooks: the cells of their visible sheets."""

import io
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError
from ..text_files import read_bytes
from .cells import UNCALCULATED
from .sheets import Row, no_header, table_of
from .table import Cells, Table, check_size

_MAX_UNPACKED = 500 << 20
#: A sheet is loaded as a full grid from A1 to its last cell. This many of its cells may be empty.
_MAX_EMPTY = 5_000_000
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
#: A formula's cell: its name, its other attributes, and the result that was saved with it.
_FORMULA = re.compile(
    rb'<c (r="\w+")([^>]*)><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>([^<]*)</v>)?</c>'
)


def read_workbook(path: Path) -> list[Table]:
    """The visible sheets that hold a table."""
    tables = []
    try:
        book = CalamineWorkbook.from_filelike(_checked(path))
        for sheet in book.sheets_metadata:
            if sheet.visible != SheetVisibleEnum.Visible:
                if not sheet.name.startswith("dataset-factory"):
                    note(f"Sheet {sheet.name!r} of {path} is not used: it is hidden.")
                continue
            rows = _rows(path, book.get_sheet_by_name(sheet.name, load_merged_cells=True))
            if (table := table_of(path, rows, unit="row", sheet=sheet.name)) is not None:
                tables.append(table)
            elif rows:
                note(f"Sheet {sheet.name!r} of {path} is not used: it holds no table.")
    except (CalamineError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise DatasetFactoryError(f"{path} can't be read as a workbook: {error}") from error
    if not tables:
        raise no_header(path)
    return tables


def _rows(path: Path, sheet: Any) -> list[Row]:
    check_size(path, sheet.total_height, sheet.total_width)
    cells, grid = Cells(), sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[cells.of(c.value if isinstance(c, CellError) else c) for c in row] for row in grid]
    with suppress(CalamineError):  # .ods files don't tell their merged cells
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1] if left == right else ():
                row[left : left + 1] = rows[top][left : left + 1]
    return list(enumerate(rows, 1))


def _checked(path: Path) -> io.BytesIO:
    """The file, if it fits into memory, with an error in each formula that has no result.

    Scripts save a formula without a result, or with 0 and a request to calculate it on opening.
    """
    if not zipfile.is_zipfile(content := io.BytesIO(read_bytes(path))):
        return io.BytesIO(content.getvalue())
    with zipfile.ZipFile(content) as packed, zipfile.ZipFile(copy := io.BytesIO(), "w") as plain:
        if sum(member.file_size for member in packed.infolist()) > _MAX_UNPACKED:
            raise ValueError(f"unpacked, it passes the limit of {_MAX_UNPACKED >> 20} MB. Use CSV.")
        members = {name: packed.read(name) for name in packed.namelist()}
        is_stale = b'fullCalcOnLoad="1"' in members.get("xl/workbook.xml", b"")

        def marked(cell: re.Match[bytes]) -> bytes:
            has_result = cell[3] or b't="str"' in cell[2]
            if has_result and not (is_stale and cell[3] == b"0"):
                return cell[0]
            return b'<c %s t="str"><v>%s</v></c>' % (cell[1], UNCALCULATED.encode())

        for name, xml in members.items():
            if name.startswith("xl/worksheets/"):
                _check_extent(xml)
                xml = _FORMULA.sub(marked, xml)
            plain.writestr(name, xml)
    return io.BytesIO(copy.getvalue())


def _check_extent(xml: bytes) -> None:
    count, bottom, right = 0, 0, (0, b"")
    for cell in _CELL.finditer(xml):
        count, bottom = count + 1, max(bottom, int(cell[2]))
        right = max(right, (len(cell[1]), cell[1]))
    width = sum((letter - 64) * 26**place for place, letter in enumerate(right[1][::-1]))
    if bottom * width > 20 * count + _MAX_EMPTY:
        raise ValueError(
            f"a sheet reaches row {bottom:,} and column {right[1].decode()}, but is nearly empty. "
            "Delete the cells that lie far from the table."
        )
