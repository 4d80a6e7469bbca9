"""Tables that this program exported, coming back: which of their cells has somebody edited?"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ..folder.answer_table import CONFIDENCE, MODEL, ORIGIN
from ..folder.export_marks import AS_EXPORTED, LABELS, Mark, cell_hash
from ..parallel.progress import note
from ..schemas.errors import counted
from ..schemas.questions import NO, YES, Question
from .labels.cells import label_value, number, tidy
from .labels.table import Table

#: What pandas reads as a missing value, and so saves as an empty cell.
_LOST_IN_PANDAS = ("NA", "N/A", "n/a", "None", "null", "NULL", "nan", "NaN", "<NA>", "#N/A")


def row_ids(table: Table) -> list[str]:
    """An export names its rows in `id`, or if the ids are the files' names, in `image`."""
    return list(map(cell_text, table.columns.get("id") or table.columns.get("image") or ()))


def row_marks(table: Table) -> list[Mark]:
    """A row that somebody added has an empty mark, and so all of its cells count as edited."""
    return [
        Mark.parse(cell_text(cell)) for cell in table.columns.get(AS_EXPORTED) or [""] * len(table)
    ]


def cell_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


def is_unedited(
    table: Table, heading: str, marks: list[Mark], question: Question | None = None
) -> np.ndarray:
    """(N,) whether a column's cells are as they were exported, however a program has saved them."""

    @cache
    def hashes(text: str, layout: str) -> list[str]:
        return [cell_hash(heading, same) for same in spellings(text, layout, question)]

    texts = map(cell_text, table.columns[heading])
    found = (
        any(map(mark.shown.__contains__, hashes(text, mark.layout)))
        for text, mark in zip(texts, marks, strict=True)
    )
    return np.fromiter(found, bool, len(marks))


def spellings(text: str, layout: str, question: Question | None) -> Iterator[str]:
    """What an export may have had in a cell that now reads `text`. Excel turns 010 into 10."""
    yield text
    if not text:
        yield from _LOST_IN_PANDAS
    elif layout == LABELS:
        if (label := label_value(text)) is not None:
            yield {1: "1", 0: "0"}.get(label, "NA")
    elif question and question.kind == "yes_no":
        if (label := label_value(text)) in (1, 0):
            yield YES if label else NO
    elif question and text not in question.options:
        value = number(text)
        for option in question.options:
            if tidy(option) == tidy(text) or (value is not None and number(option) == value):
                yield option


def model_answers(table: Table) -> dict[str, np.ndarray]:
    """For each column that has an origin beside it, (N,) whether that says "model"."""
    origins = {name: table.columns.get(ORIGIN.format(name)) for name in table.columns}
    return {
        name: np.array([tidy(cell) == MODEL for cell in cells], bool)
        for name, cells in origins.items()
        if cells is not None
    }


def without_model_answers(table: Table) -> Table:
    """The table without the answers that a model gave and that nobody has edited or confirmed."""
    marks, dropped = row_marks(table), {}
    unmarked = np.array([not mark.shown for mark in marks], bool)
    for name, by_model in model_answers(table).items():
        dropped[name] = by_model & (unmarked | is_unedited(table, name, marks))
    if count := sum(int(cells.sum()) for cells in dropped.values()):
        note(
            f"{table} has {counted(count, 'answer')} of a model, which are left out. To take "
            'one as given, change its origin from "model" to "given".'
        )
    return blanked(table, dropped)


def blanked(table: Table, dropped: Mapping[str, np.ndarray]) -> Table:
    """The table with these cells (N,) of these columns empty, and without our extra columns."""
    extra = {
        AS_EXPORTED,
        *(end.format(name) for name in table.columns for end in (CONFIDENCE, ORIGIN)),
    }
    columns = {name: cells for name, cells in table.columns.items() if name not in extra}
    for name, rows in dropped.items():
        columns[name] = [
            "" if gone else cell for cell, gone in zip(columns[name], rows, strict=True)
        ]
    return replace(table, columns=columns)
