"""What `relabel` takes from an export, so that an old file never undoes newer work."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...exports.label_table import label_cells
from ...folder import Folder
from ...folder.answer_table import GIVEN, OBJECT_PLACE, ORIGIN, answer_cells, as_cell, kept_columns
from ...folder.edits.changes import Conflict
from ...folder.edits.former_labels import former_labels, has_whole_past
from ...folder.export_marks import ANSWERS, AS_EXPORTED, LABELS, Columns, cell_hash, text_of
from ...parallel.progress import note
from ...schemas.answers import MAYBE
from ...schemas.errors import DatasetFactoryError, counted, listing
from ...schemas.labels import Labels
from ...schemas.manifest import DEFAULT, Manifest
from ...schemas.questions import Question, conditional_questions
from ...sources.exported import (
    blanked,
    cell_text,
    is_unedited,
    model_answers,
    row_ids,
    row_marks,
    spellings,
    without_model_answers,
)
from ...sources.labels.cells import tidy
from ...sources.labels.options import LabelOptions
from ...sources.labels.table import Table
from ...sources.labels.tables import LabelFile, read_tables

#: The columns of an export that say which row it is.
_ROW_COLUMNS = {"id", "image", "file_name", "split"}
#: For each column, a mask (N,) of the table's rows.
Masks = dict[str, np.ndarray]


def edited_parts(
    folder: Folder, files: Iterable[LabelFile], options: LabelOptions, overwrite: bool
) -> Iterator[LabelFile]:
    """The files, with each export cut down to what somebody has edited in it."""
    for file in files:
        if isinstance(file, Path) and file.suffix.lower() == ".xml":  # CVAT's, which is no table
            yield file
            continue
        tables = [
            _without_kept(folder, t, options.keep) for t in read_tables(file, options.encoding)
        ]
        if marked := [table for table in tables if AS_EXPORTED in table.columns]:
            for other in (table for table in tables if AS_EXPORTED not in table.columns):
                note(f"{other} is not used: it is no part of the export.")
            yield from filter(len, (_Export(folder, t).edited(overwrite) for t in marked))
        elif len(tables) > 1:
            yield file
        else:
            table = without_model_answers(tables[0])
            yield table if overwrite else _Export(folder, table).without_former_labels()


def _without_kept(folder: Folder, table: Table, keep: Iterable[str]) -> Table:
    """Kept columns are taken from a file only on request: spreadsheets change text such as 007."""
    if folder.manifest.of_objects:
        others = {name: cells for name, cells in table.columns.items() if name not in OBJECT_PLACE}
        table = replace(table, columns=others)
    own = {tidy(name): name for name in folder.manifest.kept}
    if not (unasked := own.keys() & table.columns.keys() - set(map(tidy, keep))):
        return table
    ids, stored = folder.labels().ids, kept_columns(folder, DEFAULT)
    for heading in sorted(unasked):
        now = dict(zip(ids, stored[own[heading]].to_pylist(), strict=True))
        cells = zip(row_ids(table), table.columns[heading], strict=False)
        if rows := [
            row
            for row, cell in cells
            if row in now and cell_text(cell) not in ("", text_of(as_cell(now[row])))
        ]:
            note(
                f"{table} has another {own[heading]!r} for {listing(rows, 3)}. The dataset's "
                f'stays. To take the file\'s, give `keep=["{own[heading]}"]`.'
            )
    return replace(table, columns={k: v for k, v in table.columns.items() if k not in unasked})


class _Export:
    """A table that was, or may have been, exported from `folder`. Headings are `tidy`."""

    def __init__(self, folder: Folder, table: Table) -> None:
        self.folder, self.table = folder, table
        self.ids, self.marks = row_ids(table), row_marks(table)
        vocabulary = folder.manifest.vocabulary_of(DEFAULT)
        self.questions = {tidy(question.name): question for question in vocabulary.questions}
        plain = {*_ROW_COLUMNS, "class", "locations", *map(tidy, vocabulary.names)}
        usual = LABELS if plain.issuperset(table.columns) else ANSWERS
        self.layout = next((mark.layout for mark in self.marks if mark.layout), usual)

    def edited(self, overwrite: bool) -> Table:
        """The rows and cells that differ from `as_exported`."""
        self._check_marks()
        edited, changed = self._edited_cells(), self._changed_since()
        if not overwrite:
            self._refuse_conflicts(edited, changed)
        newer = [cells & ~edited[name] for name, cells in changed.items() if name in edited]
        if count := int(np.any(newer, axis=0).sum()):
            note(
                f"The labels of {counted(count, 'photo')} have changed since {self.table} was "
                "exported. They stay, where nobody has edited that cell of the file."
            )
        rows = np.flatnonzero(np.any(list(edited.values()), axis=0))
        edited = {name: cells for name, cells in edited.items() if name not in _ROW_COLUMNS}
        table = blanked(self._with_cleared_answers(edited), {k: ~v for k, v in edited.items()})
        unused = {name for name, cells in edited.items() if not cells.any()}
        return replace(
            table, columns={k: v for k, v in table.columns.items() if k not in unused}
        ).take(rows)

    def without_former_labels(self) -> Table:
        """A table that looks like an export, without the answers that edits have replaced since.

        It has no `as_exported`, so an old cell can't be told from one that was set back by hand.
        """
        table = self.table
        if "split" not in table.columns or not self.ids or not self.folder.edited_rows():
            return table
        old = self._former_cells() if table.columns.keys() <= {*_ROW_COLUMNS, *self._now} else {}
        if not (rows := np.flatnonzero(np.any(list(old.values()), axis=0))).size:
            return table
        note(
            f"{table} has older labels for {counted(len(rows), 'photo')}: "
            f"{listing((self.ids[row] for row in rows), 3)}. The newer ones stay. If the file is "
            "right about all of them, give `overwrite=True`."
        )
        dropped: Masks = {}
        for name, cells in old.items():
            for other in self._moved_by(name, dependents=False) & table.columns.keys():
                dropped[other] = dropped.get(other, False) | cells
        return blanked(table, dropped)

    @cached_property
    def _now(self) -> Columns:
        """The cells that an export would have today, as text. A row that has gone has None."""
        labels = self.folder.labels(DEFAULT)
        place = {row: index for index, row in enumerate(labels.ids)}
        rows = [place.get(row, -1) for row in self.ids]
        return {
            name: np.array([*map(text_of, cells), None], object)[rows]
            for name, cells in self._cells(labels, self.folder.manifest).items()
        }

    def _cells(self, labels: Labels, manifest: Manifest) -> Columns:
        cells = (label_cells if self.layout == LABELS else answer_cells)(labels, manifest)
        return {tidy(name): column for name, column in cells.items()}

    def _check_marks(self) -> None:
        if not self.ids and len(self.table):
            raise DatasetFactoryError(
                f"{self.table} has lost its column `id`, which names each row's photo. Save a "
                "DataFrame together with its index."
            )
        for row, (name, mark) in enumerate(zip(self.ids, self.marks, strict=True)):
            if mark.shown and not mark.shown.startswith(cell_hash("id", name)):
                raise self.table.error(
                    row,
                    f"`{AS_EXPORTED}` was not exported for {name}. Perhaps an id was changed, or "
                    "only some of the columns were sorted. Undo that, or export again.",
                )

    def _edited_cells(self) -> Masks:
        """A model's answer also counts as edited where its origin was changed to confirm it."""
        table, edited = self.table, {}
        unmarked = np.array([not mark.shown for mark in self.marks], bool)
        for name in blanked(table, {}).columns.keys() - {"id", "image"}:
            edited[name] = ~is_unedited(table, name, self.marks, self.questions.get(name))
            if self.layout == LABELS or name not in self.questions:
                edited[name] &= np.array([cell != "" for cell in table.columns[name]], bool)
        for name, by_model in model_answers(table).items():
            origin = ORIGIN.format(name)
            confirmed = np.array([tidy(cell) == GIVEN for cell in table.columns[origin]], bool)
            edited[name] |= confirmed & ~is_unedited(table, origin, self.marks)
            edited[name] &= ~(by_model & unmarked)
        return edited

    def _changed_since(self) -> Masks:
        """The cells that have a value in `default`, and another one than at the export."""
        return {
            name: np.array(
                [
                    text is not None
                    and bool(mark.given)
                    and cell_hash(name, text) not in mark.given
                    for text, mark in zip(cells, self.marks, strict=True)
                ],
                bool,
            )
            & (cells != ("NA" if self.layout == LABELS else ""))
            for name, cells in self._now.items()
        }

    def _refuse_conflicts(self, edited: Masks, changed: Masks) -> None:
        """An edit is refused where it would replace something that was changed since the export."""
        problems = []
        for name in (name for name in self._now if name in edited):
            rows = edited[name] & self._differs(name)
            for other in sorted(self._moved_by(name) & changed.keys()):
                clash = rows & changed[other] & (self._differs(other) if other in edited else True)
                for row in np.flatnonzero(clash):
                    now = self._now[other][row] or "unknown"
                    problems.append(f"{other} of {self.ids[row]} is now {now} ({self._place(row)})")
        if problems:
            raise Conflict(
                f"{self.table} edits answers that have also changed in the dataset since it was "
                f"exported: {listing(dict.fromkeys(problems), 5)}. Nothing was changed. Put those "
                "answers in the file, or give `overwrite=True` to let its edited cells win."
            )

    def _place(self, row: int) -> str:
        return f"{self.table.unit} {self.table.lines[row]}"

    def _differs(self, name: str) -> np.ndarray:
        """(N,) whether the file's cell isn't the present one."""
        pairs = zip(self.table.columns[name], self._now[name], strict=True)
        return np.array([not self._reads_as(name, cell, [now]) for cell, now in pairs], bool)

    def _reads_as(self, name: str, cell: object, texts: Collection[str]) -> bool:
        same = spellings(cell_text(cell), self.layout, self.questions.get(name))
        return any(text in texts for text in same)

    def _moved_by(self, name: str, dependents: bool = True) -> set[str]:
        """The columns that an edit of this one may change: its question's, and its dependents'."""
        if (
            owner := (self.questions if self.layout == ANSWERS else self._owners).get(name)
        ) is None:
            return {name}
        moved = {owner.name: owner}
        for question in conditional_questions(list(self.questions.values())) if dependents else ():
            if moved.keys() & question.only_for.keys():
                moved[question.name] = question
        if self.layout == ANSWERS:
            return set(map(tidy, moved))
        whole = (q for q in moved.values() if q is not owner or q.kind == "one")
        return {name, *(tidy(attribute) for question in whole for attribute in question.attributes)}

    @cached_property
    def _owners(self) -> dict[str, Question]:
        return {tidy(name): q for q in self.questions.values() for name in q.attributes}

    def _with_cleared_answers(self, edited: Masks) -> Table:
        """In a table of answers, emptying the cell of a given answer makes it unknown."""
        columns = dict(self.table.columns)
        for name in edited.keys() & self.questions.keys() if self.layout == ANSWERS else ():
            columns[name] = cells = list(columns[name])
            for row in np.flatnonzero(edited[name]):
                shown = cell_hash(name, self._now[name][row] or "") in self.marks[row].shown
                cells[row] = MAYBE if cells[row] == "" and shown else cells[row]
        return replace(self.table, columns=columns)

    def _former_cells(self) -> Masks:
        """The cells that differ from today's, and that their row had before an edit.

        Where the records of some edits are gone, any differing cell of an edited row may be such.
        """
        edited = self.folder.edited_rows()
        in_doubt = np.array([row in edited for row in self.ids], bool)
        found = {
            name: in_doubt & self._differs(name) & np.array([c != "" for c in cells], bool)
            for name, cells in self.table.columns.items()
            if name in self._now
        }
        if not np.any(list(found.values())) or not has_whole_past(self.folder):
            return found
        had = defaultdict(set)
        for labels, manifest in former_labels(self.folder):
            for name, cells in self._cells(labels, manifest).items():
                for row, cell in zip(labels.ids, cells, strict=True):
                    had[row, name].add(text_of(cell))
        for name, cells in found.items():
            for row in np.flatnonzero(cells):
                former = had.get((self.ids[row], name))
                cells[row] = not former or self._reads_as(
                    name, self.table.columns[name][row], former
                )
        return found
