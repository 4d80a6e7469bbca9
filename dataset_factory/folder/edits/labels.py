"""Changing the labels and classes of rows that a dataset has."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...schemas.answers import per_question, to_answers
from ...schemas.checks import check_splits
from ...schemas.columns import COLUMNS
from ...schemas.errors import DatasetFactoryError, counted, listing
from ...schemas.labels import Labels, from_matrix, keypoint_column, to_matrix
from ...schemas.manifest import DEFAULT
from ...schemas.tables import check_rules
from ...schemas.vocabulary import Vocabulary, positions
from ..editor import Editor
from ..layout import EDITED_ROWS
from ..reader import Folder
from ..row_ids import holds
from .changes import KEEP, LabelChanges
from .rewriting import follow_rows, patch, renew
from .seen import see_attributes, train_on_classes
from .step import OLD_CLASSES, OLD_LABELS, Step

_EDITABLE = ("id", "label", "attributes", "locations", "keypoints", "certainties")
#: How many of the answers that an edit overwrote or erased it names.
_NAMED = 10


class Changed(NamedTuple):
    """How many `rows` changed, and in them how many `labels` and `classes`.

    Each answer that changed was `filled`, `overwritten` or `erased`. `lost` describes the first
    few of the last two kinds, as in "3.jpg: colour was red, and is now blue".
    """

    rows: int
    labels: int
    classes: int
    filled: int = 0
    overwritten: int = 0
    erased: int = 0
    lost: tuple[str, ...] = ()
    unit: str = "photo"

    def describe(self) -> str:
        """Such as "Changed 13 answers on 12 photos: 10 filled in, 3 overwritten"."""
        kinds = {"filled in": self.filled, "overwritten": self.overwritten, "erased": self.erased}
        what = [counted(answers, "answer")] if (answers := sum(kinds.values())) else []
        what += [counted(self.classes, "class", "classes")] if self.classes else []
        parts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
        text = f"Changed {' and '.join(what) or 'locations'} on {counted(self.rows, self.unit)}"
        return f"{text}: {parts}" if parts else text


def change_labels(
    step: Step, changes: LabelChanges, reviewed: bool | np.ndarray = False
) -> Changed:
    """Apply `changes` to `default`. A new class goes into every config.

    With `reviewed`, the cells that are named count as reviewed, whether they change or not. It may
    also be an (N, A) array of exactly those cells of these rows that count as reviewed afterwards.
    """
    editor = step.editor
    vocabulary = editor.manifest.vocabulary_of(DEFAULT)
    table, split = rows_of(editor.folder, changes.ids)
    old = Labels.from_table(table, vocabulary.names, split)
    new = changes.applied_to(old, vocabulary)
    cells, reclassed = new.attributes != old.attributes, new.label != old.label
    if problems := list(check_splits(new.take(reclassed), editor.manifest)):
        raise DatasetFactoryError(f"Rows keep their splits, so that then {problems[0]}.")
    rows = cells.any(axis=1) | reclassed | moved_rows(old, new)
    if rows.any():
        values = _table_of(new, table, cells).filter(rows)
        check_rules(values, editor.manifest, len(new.names), "The new labels")
        see_attributes(editor, editor.folder, new.attributes[rows & (split == "train")])
        train_on_classes(editor, new.label[reclassed & (split == "train")])
        step.save_table(OLD_LABELS, table.filter(rows))
        patch(editor, [DEFAULT], values)
        renew(editor, DEFAULT)
    if reclassed.any():
        step.save_table(OLD_CLASSES, table.select(["id", "label"]).filter(reclassed))
        classes = pa.table({"id": new.ids, "label": new.label}).filter(reclassed)
        set_classes(editor, classes, editor.manifest.configs.keys() - {DEFAULT})
    exactly = isinstance(reviewed, np.ndarray)
    marked = ((changes.values != KEEP) | exactly) & (new.attributes >= 0) & reviewed
    edited = editor.folder.edited_rows()
    listed = np.array([exactly and row in edited for row in new.ids], bool)
    for row in np.flatnonzero(rows | marked.any(axis=1) | listed):
        still = {c for c in edited.get(new.ids[row], ()) if not (exactly or cells[row, c])}
        edited[new.ids[row]] = sorted(still.union(np.flatnonzero(marked[row]).tolist()))
    if rows.any() or edited != editor.folder.edited_rows():
        put_edited_rows(editor, edited)
        follow_rows(editor, DEFAULT)
    changed = Changed(
        int(rows.sum()), int(cells.sum()), int(reclassed.sum()), unit=editor.manifest.unit
    )
    return _with_answers(changed, old.take(rows), new.take(rows), vocabulary)


def _with_answers(counts: Changed, old: Labels, new: Labels, vocabulary: Vocabulary) -> Changed:
    cells = old.attributes != new.attributes
    changed, lost = (per_question(c, vocabulary) for c in (cells, cells & (old.attributes >= 0)))
    erased = per_question(cells & (new.attributes < 0), vocabulary)
    examples = []
    for row, number in np.argwhere(lost)[:_NAMED]:
        was, now = to_answers(np.stack([old.attributes[row], new.attributes[row]]), vocabulary)
        examples.append(
            f"{old.ids[row]}: {vocabulary.questions[number].name} was "
            f"{was[number] or 'partly answered'}, and is now {now[number] or 'unanswered'}"
        )
    return counts._replace(
        filled=int((changed & ~lost).sum()),
        overwritten=int((lost & ~erased).sum()),
        erased=int(erased.sum()),
        lost=tuple(examples),
    )


def rows_of(folder: Folder, ids: Iterable[str]) -> tuple[pa.Table, np.ndarray]:
    """Read the rows of `default` with these ids, in this order.

    Returns a table of the columns that an edit may change, and each row's split.
    """
    config, wanted = folder.manifest.config(DEFAULT), pa.array(list(ids), pa.string())
    columns = [name for name in _EDITABLE if name in config.columns]
    tables = [pa.schema({name: COLUMNS[name].type for name in columns}).empty_table()]
    splits: list[str] = []
    for split, files in config.splits.items():
        for file in files:
            if (found := holds(folder, file, wanted)).any():
                tables.append(pa.concat_tables(folder.shard(file, columns)).filter(found))
                splits += [split] * len(tables[-1])
    table = pa.concat_tables(part.cast(tables[0].schema) for part in tables)
    if len(table) < len(wanted):
        lacking = sorted(set(wanted.to_pylist()) - set(table["id"].to_pylist()))
        raise DatasetFactoryError(f"The dataset has no row {listing(map(repr, lacking), 5)}.")
    order = np.array(positions(wanted.to_pylist(), table["id"].to_pylist()), np.int64)
    return table.take(order), np.array(splits, object)[order]


def set_classes(editor: Editor, classes: pa.Table, configs: Iterable[str]) -> None:
    """In these configs, give each `id` its `label`."""
    for name in patch(editor, sorted(configs), classes):
        renew(editor, name)
        follow_rows(editor, name)


def forget_classes(step: Step) -> None:
    """Make every row's class unknown, in a dataset that is getting its first classes."""
    editor = step.editor
    old = pa.concat_tables(table for _, table in editor.folder.batches(DEFAULT, ["id", "label"]))
    step.save_table(OLD_CLASSES, old)
    unknown = pa.table({"id": old["id"], "label": np.full(len(old), -1)})
    set_classes(editor, unknown, editor.manifest.configs)


def follow_classes(step: Step) -> None:
    """Give every config's class matrix a row for each class that the step has added."""
    if step.editor.manifest.class_names != step.before.class_names:
        for name in step.editor.manifest.configs:
            follow_rows(step.editor, name)


def put_edited_rows(editor: Editor, edited: Mapping[str, list[int]]) -> None:
    content = json.dumps(edited, sort_keys=True, separators=(",", ":")).encode()
    editor.put_extras(DEFAULT, {EDITED_ROWS: content if edited else None})


def moved_rows(old: Labels, new: Labels) -> np.ndarray:
    """(N,) whether a row's locations or keypoints differ."""
    counts = [np.bincount(labels.locations.row, minlength=len(old)) for labels in (old, new)]
    moved = counts[0] != counts[1]
    before, after = (at.where(~moved[at.row]) for at in (old.locations, new.locations))
    differs = (before.attribute != after.attribute) | (before.xy != after.xy).any(axis=1)
    moved[before.row[differs]] = True
    if old.keypoints is not None and new.keypoints is not None:
        moved |= ~np.isclose(old.keypoints, new.keypoints, 0, 0, equal_nan=True).all(axis=(1, 2))
    return moved


def _table_of(new: Labels, old: pa.Table, cells: np.ndarray) -> pa.Table:
    """Turn the `new` labels into a table with the same columns as `old`.

    `cells` (N, A) marks the labels that changed. If the dataset records how certain each labeller
    was, that certainty is set to 0 for these labels.
    """
    columns = {"id": old["id"], "label": new.label, **new.columns()}
    if new.keypoints is not None:
        columns["keypoints"] = keypoint_column(new.keypoints)
    if "certainties" in old.column_names:
        certainties = np.where(cells, 0, to_matrix(old["certainties"]))
        columns["certainties"] = from_matrix("certainties", certainties)
    return pa.table(columns)
