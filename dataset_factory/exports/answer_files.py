"""A table of answers as a CSV file, a Parquet file, or a workbook with drop-downs."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..folder.answer_table import GIVEN, MODEL, ORIGIN, as_cell
from ..folder.export_marks import AS_EXPORTED
from ..folder.spreadsheet import csv_pieces
from ..schemas.answers import BETWEEN, describe_conditions
from ..schemas.errors import DatasetFactoryError
from ..schemas.files import refuse_existing, write_atomically
from ..schemas.questions import NONE_OF_THESE, NOT_APPLICABLE, Question
from ..schemas.vocabulary import Vocabulary

#: The hidden sheet that feeds the drop-downs. `relabel` passes over a sheet of such a name.
_LISTS = "dataset-factory options"
#: Excel's limits.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 1_048_575, 16_384, 32_767


def table_path(out: str | Path, overwrite: bool) -> Path:
    """Check the place for a table before it is made."""
    target = Path(out).expanduser()
    if target.is_dir() or target.suffix.lower() not in (".csv", ".xlsx", ".parquet"):
        raise DatasetFactoryError(f"{out} must be a file that ends in .csv, .xlsx or .parquet.")
    refuse_existing(target, overwrite)
    return target


def write_table(table: pa.Table, vocabulary: Vocabulary, target: Path) -> None:
    """Write an `answer_table` in the format that the file's suffix names."""
    content: bytes | Iterator[bytes]
    if (suffix := target.suffix.lower()) == ".xlsx":
        content = _workbook(table, vocabulary.questions)
    elif suffix == ".parquet":
        pq.write_table(table, sink := io.BytesIO())
        content = sink.getvalue()
    else:
        columns = (_cells(pa.table(batch)).values() for batch in table.to_batches())
        rows = (row for some in columns for row in zip(*some, strict=True))
        content = csv_pieces(table.column_names, rows)
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, content)


def _cells(table: pa.Table) -> dict[str, list[object]]:
    return {name: list(map(as_cell, values)) for name, values in table.to_pydict().items()}


def _workbook(table: pa.Table, questions: Sequence[Question]) -> bytes:
    from xlsxwriter import Workbook

    columns = _cells(table)
    widths = [max(len(str(cell)) for cell in [name, *cells]) for name, cells in columns.items()]
    if len(table) > _MOST_ROWS or len(columns) > _MOST_COLUMNS or max(widths) > _LONGEST_CELL:
        raise DatasetFactoryError(
            f"A workbook holds {_MOST_ROWS:,} rows, {_MOST_COLUMNS:,} columns and "
            f"{_LONGEST_CELL:,} characters in a cell. Write this table as .csv or .parquet."
        )
    book = Workbook(sink := io.BytesIO(), {"constant_memory": True, "nan_inf_to_errors": True})
    sheet = book.add_worksheet("answers")
    _add_drop_downs(book, sheet, list(columns), len(table), questions)
    # As text, an answer such as 010 or 1-2 stays what it is when someone types it.
    text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
    left = book.add_format({"align": "left"})
    for number, (name, width) in enumerate(zip(columns, widths, strict=True)):
        style = text if table[name].type == pa.string() else left
        sheet.set_column(number, number, min(width + 4, 50), style, {"hidden": name == AS_EXPORTED})
        sheet.write_string(0, number, name, bold)
    for row, cells in enumerate(zip(*columns.values(), strict=True), 1):
        for number, cell in enumerate(cells):
            if isinstance(cell, bool | int | float):
                sheet.write(row, number, cell)
            elif cell is not None:
                sheet.write_string(row, number, str(cell))  # never a formula or a link
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(table), len(columns) - 1)
    book.close()
    return sink.getvalue()


def _add_drop_downs(
    book: Any, sheet: Any, headings: list[str], rows: int, questions: Sequence[Question]
) -> None:
    """The choices stand on a hidden sheet, since a list within a rule may hold no comma."""
    lists, filled = book.add_worksheet(_LISTS), 0
    lists.hide()

    def add(heading: str, choices: Sequence[str], hint: str, strict: bool = True) -> None:
        nonlocal filled
        for row, choice in enumerate(choices, filled):
            lists.write_string(row, 0, choice)
        source = f"='{_LISTS}'!$A${filled + 1}:$A${(filled := filled + len(choices))}"
        column = headings.index(heading)
        rule = {"validate": "list", "source": source, "show_error": strict}
        sheet.data_validation(1, column, max(rows, 1), column, rule)
        if hint:
            box = {"width": 360, "height": 30 + 18 * (hint.count("\n") + len(hint) // 55)}
            sheet.write_comment(0, column, hint[:_LONGEST_CELL], box)

    for question in questions:
        extra = [NONE_OF_THESE] * (question.kind == "any") + [NOT_APPLICABLE] * bool(
            question.only_for
        )
        add(question.name, [*question.options, *extra], _hint(question), question.kind != "any")
        if (origin := ORIGIN.format(question.name)) in headings:
            add(origin, [GIVEN, MODEL], f'To confirm a model\'s answer, choose "{GIVEN}".')


def _hint(question: Question) -> str:
    """The note on a question's heading."""
    lines = [f"{option}: {text}" for option, text in question.descriptions.items()]
    if question.kind == "any":
        lines.append(f'Several options may hold. Type "{BETWEEN.strip()}" between them.')
    if question.only_for:
        lines.append(f"Only for {describe_conditions(question.only_for)}.")
    return "\n".join(lines)
