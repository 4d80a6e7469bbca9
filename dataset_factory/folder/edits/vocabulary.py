"""Giving a dataset another vocabulary: new, dropped or merged options, and other conditions."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...parallel.progress import note
from ...schemas.columns import GIVEN_LABEL, LABEL_COLUMNS, NO_LABEL
from ...schemas.errors import DatasetFactoryError
from ...schemas.labels import Labels, Locations, from_matrix, to_matrix
from ...schemas.manifest import DEFAULT, Config
from ...schemas.revising import carried_over, sources
from ...schemas.vocabulary import Vocabulary
from ..editor import Editor
from ..reader import Folder
from ..sample import follow_names
from .labels import put_edited_rows
from .rewriting import patch, renew, rewrite, with_column
from .step import SavedStep, Step

#: The table of an undo record that holds a config's label columns as they were.
_OLD_COLUMNS = "columns-{}.parquet"


def change_vocabulary(step: Step, new: Vocabulary, merged: Mapping[str, str] | None = None) -> None:
    """Take a new vocabulary, and carry every config's labels over to it. No photo is decoded.

    `merged` maps options to those that they join. Only `default` gains new attributes. All that
    was made from it becomes stale.
    """
    editor, merged = step.editor, merged or {}
    old = editor.folder
    gone = set(old.manifest.vocabulary.names) - set(new.names)
    _check_designed(old, new)
    configs = {name: _config_under(old, name, new, merged, gone) for name in old.manifest.configs}
    editor.manifest = editor.manifest.replace(vocabulary=new, configs=configs)
    if gone:
        follow_names(editor, lambda name: merged.get(name, None if name in gone else name))
    column = {name: number for number, name in enumerate(new.names)}
    names = old.manifest.config(DEFAULT).attributes
    after = [column.get(merged.get(name, name), -1) for name in names]
    reviewed = old.edited_rows().items()
    put_edited_rows(editor, {row: sorted({after[c] for c in own} - {-1}) for row, own in reviewed})
    for name in configs:
        _carry_over(step, old, name, merged)


def undo_vocabulary(editor: Editor, saved: SavedStep, configs: Collection[str]) -> None:
    """Give these configs, which nothing has made anew since the step, their old label columns."""
    tables = {name: saved.table(_OLD_COLUMNS.format(name)) for name in configs}
    for name, table in tables.items():
        if table is not None:
            patch(editor, [name], table)
    before, after = (m.config(DEFAULT).attributes for m in (saved.facts.before, saved.facts.after))
    if len(before) < len(after) and tables.get(DEFAULT) is None:  # format 2 saved no such table
        rewrite(editor, [DEFAULT], lambda table: _cut(table, len(before)))


def _cut(table: pa.Table, width: int) -> pa.Table:
    for name in {"attributes", "certainties"}.intersection(table.column_names):
        table = with_column(table, name, from_matrix(name, to_matrix(table[name])[:, :width]))
    return table


def is_designed(folder: Folder) -> bool:
    """Whether true objects or classes define the labels, and name attributes by their columns."""
    manifest = folder.manifest
    by_class = any(record.attributes is not None for record in manifest.classes)
    return by_class or "objects" in manifest.config(DEFAULT).columns


def _check_designed(old: Folder, new: Vocabulary) -> None:
    names = old.manifest.vocabulary.names
    if is_designed(old) and new.names[: len(names)] != names:
        raise DatasetFactoryError(
            "This dataset's classes and objects are defined by its attributes, so these can't be "
            "dropped or merged. It can still gain questions, options and descriptions."
        )


def _config_under(
    old: Folder, name: str, new: Vocabulary, merged: Mapping[str, str], gone: set[str]
) -> Config:
    """A config's record, without the attributes that are `gone` and whatever tells of them."""
    config = old.manifest.config(name)

    def renamed(names: tuple[str, ...]) -> list[str]:
        return list(dict.fromkeys(merged.get(n, n) for n in names if merged.get(n, n) not in gone))

    if name == DEFAULT:
        changed = config.replace(attributes=new.names, seen_attributes=new.seen)
    elif not (attributes := renamed(config.attributes)):
        raise DatasetFactoryError(
            f"Config {name!r} would have no question left. Remove it first, with "
            f"`dataset-factory remove DIR --config {name}`."
        )
    else:
        changed = config.replace(
            attributes=attributes, seen_attributes=renamed(config.seen_attributes)
        )
    if gone.isdisjoint(config.attributes):
        return changed
    texts = {kind: json.dumps(result) for kind, result in config.results.items()}
    outdated = {kind for kind, text in texts.items() if any(json.dumps(n) in text for n in gone)}
    for kind in sorted(outdated):
        note(f"The {kind} result of {name!r} is removed, since it is about the old options.")
    return changed.replace(
        # An annotator and its arrays go by the old columns. `refresh` makes them again.
        extras={k: file for k, file in config.extras.items() if not k.endswith(".safetensors")},
        results={k: v for k, v in config.results.items() if k not in outdated},
        result_origins={k: v for k, v in config.result_origins.items() if k not in outdated},
    )


def _carry_over(step: Step, old: Folder, name: str, merged: Mapping[str, str]) -> None:
    editor, config = step.editor, old.manifest.config(name)
    before, after = old.manifest.vocabulary_of(name), editor.manifest.vocabulary_of(name)
    columns = ["id", "label", *(column for column in LABEL_COLUMNS if column in config.columns)]
    table = pa.concat_tables(rows for _, rows in old.batches(name, columns))
    labels = Labels.from_table(table, before.names, "")
    origins = sources(before.names, after.names, merged)
    attributes = carried_over(labels.attributes, before, after, merged)
    if changed := before.names != after.names or (attributes != labels.attributes).any():
        step.save_table(_OLD_COLUMNS.format(name), table.drop_columns("label"))
        patch(editor, [name], _label_columns(table, labels, attributes, origins))
    if changed or name == DEFAULT:
        renew(editor, name)
        matrix = _joined(old.class_matrix(name), origins, np.max, np.nan)
        editor.summarize(name, matrix if config.own_matrix else None)


def _label_columns(
    table: pa.Table, old: Labels, attributes: np.ndarray, origins: list[list[int]]
) -> pa.Table:
    """All columns that have a value for each attribute, or name attributes, in the new order."""
    after = np.full(len(old.names), -1)
    for column, own in enumerate(origins):
        after[own] = column
    at = Locations(old.locations.row, after[old.locations.attribute], old.locations.xy)
    at = at.where((at.attribute >= 0) & (attributes[at.row, at.attribute] == 1))
    scores = None if old.scores is None else _joined(old.scores, origins, np.sum, 0).clip(0, 1)
    peaks = None if old.peaks is None else old.peaks[:, [own[0] for own in origins]]
    columns = replace(
        old, attributes=attributes, locations=at, scores=scores, peaks=peaks
    ).columns()
    if "certainties" in table.column_names:
        sure = _joined(to_matrix(table["certainties"]), origins, np.max, 0)
        same = _joined(old.attributes, origins, np.max, -1) == attributes
        columns["certainties"] = from_matrix("certainties", sure * same)
    if "origin" in table.column_names:
        origin = _joined(to_matrix(table["origin"]), origins, np.max, NO_LABEL)
        origin = np.where(attributes < 0, NO_LABEL, np.maximum(origin, GIVEN_LABEL))
        columns["origin"] = from_matrix("origin", origin)
    return pa.table({"id": table["id"], **columns})


def _joined(
    values: np.ndarray, origins: list[list[int]], join: Callable[..., np.ndarray], new: float
) -> np.ndarray:
    """(N, new A) from (N, old A). A column that has no origin gets the value `new`."""
    joined = np.full((len(values), len(origins)), new, values.dtype)
    for column, own in enumerate(origins):
        if own:
            joined[:, column] = join(values[:, own], axis=1)
    return joined
