"""Adding rows to `default`, taking rows out of every config, and putting them back."""

import json
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from safetensors import safe_open

from ...schemas.columns import conform, shard_schema
from ...schemas.errors import DatasetFactoryError
from ...schemas.manifest import DEFAULT, Config, FileRecord
from ...schemas.tables import check_rules
from ..copies import across_splits
from ..editor import Editor, Rows
from ..layout import SHEET
from ..object_photos import drop_photos
from ..objects import is_by_photo, photo_of_rows
from ..reader import Folder
from ..row_ids import holds, ids_of_shards, splits_of
from ..shards import is_small
from .labels import put_edited_rows
from .rewriting import (
    Shards,
    follow_rows,
    number_of,
    put_splits,
    renew,
    rewrite,
    write_like,
)
from .step import REMOVED_ROWS, SavedStep, Step

#: The column of a saved row that has its index in its shard.
_POSITION = "position"


def append_rows(editor: Editor, rows: Rows) -> None:
    """Add rows to `default`, in new shards.

    So that many small additions don't leave as many shards, a split that has two small ones
    already gets its last one written again, with the new rows after the old.
    """
    config, folder = editor.manifest.config(DEFAULT), editor.folder
    kept = {
        split: files[:-1] if is_small(files[-1]) and any(map(is_small, files[:-1])) else files
        for split, files in config.splits.items()
    }
    first = {split: max(map(number_of, files)) + 1 for split, files in kept.items()}

    def after_last_shards() -> Rows:
        begun = set()
        for split, table in rows:
            if split not in begun and kept.get(split) != config.splits.get(split):
                yield from ((split, old) for old in folder.shard(config.splits[split][-1]))
            begun.add(split)
            yield split, table

    vocabulary = editor.manifest.vocabulary_of(DEFAULT)
    schema = shard_schema(editor.manifest, config.columns)
    rows_to_write = ((split, conform(table, schema)) for split, table in after_last_shards())
    _, written = editor.write_rows(
        DEFAULT, rows_to_write, vocabulary, config.shards, first, check_rules
    )
    grown = {split: (*kept.get(split, ()), *files) for split, files in written.items()}
    put_splits(editor, DEFAULT, config.splits | grown)
    renew(editor, DEFAULT)
    follow_rows(editor, DEFAULT)


def remove_rows(step: Step, ids: Collection[str]) -> None:
    """`drop_rows`, keeping the rows in the step's record."""
    folder, wanted = step.editor.folder, pa.array(list(ids), pa.string())
    if len(ids) >= sum(folder.manifest.config(DEFAULT).rows.values()):
        raise DatasetFactoryError("That would remove every row. Delete the folder instead.")
    shards = {f.sha256: f for config in folder.manifest.configs.values() for f in config.shards}
    for file in shards.values():
        if (found := holds(folder, file, wanted)).any():
            rows = pa.concat_tables(t.filter(pc.is_in(t["id"], wanted)) for t in folder.shard(file))
            step.save_table(_saved(file), rows.append_column(_POSITION, [np.flatnonzero(found)]))
    drop_rows(step.editor, ids)


def drop_rows(editor: Editor, ids: Collection[str]) -> None:
    """Take rows out of every config, and out of each file, result and picture that has them.

    A photo goes with the last of its objects.
    """
    gone, wanted = set(ids), pa.array(list(ids), pa.string())

    def others(table: pa.Table) -> pa.Table:
        return table.filter(pc.invert(pc.is_in(table["id"], wanted)))

    photos = photo_of_rows(editor.folder) if editor.manifest.of_objects else {}
    touched = rewrite(editor, list(editor.manifest.configs), others, gone)
    if emptied := {*photos.values()} - {photos[row] for row in photos.keys() - gone}:
        drop_photos(editor, emptied)
    manifest = editor.manifest
    editor.manifest = manifest.replace(
        configs={name: config for name, config in manifest.configs.items() if config.splits}
    )
    forget_missing_rows(editor)
    for name in (name for name in touched if name in editor.manifest.configs):
        renew(editor, name)
        follow_rows(editor, name)


def forget_missing_rows(editor: Editor) -> None:
    """Take the rows that `default` lacks out of every result, table and picture."""
    manifest, folder = editor.manifest, editor.folder
    present = ids_of_shards(folder, manifest.config(DEFAULT).shards).combine_chunks()
    edited, configs = folder.edited_rows(), manifest.configs.values()
    scored = {file: _ids_in(folder, file) for config in configs for file in config.extras.values()}
    audits = filter(None, (config.measured.audit for config in configs))
    suspects = (suspect.id for audit in audits for suspect in audit.suspects)
    splits = splits_of(folder, chain(edited, suspects, *manifest.copies, *scored.values()))
    editor.manifest = manifest.replace(
        assets={
            role: file
            if manifest.of_objects and is_by_photo(role)
            else _filtered(editor, file, present)
            for role, file in manifest.assets.items()
            if role != SHEET
        },
        copies=across_splits(manifest.copies, splits),
    )
    for name, config in editor.manifest.configs.items():
        extras = {
            role: _filtered(editor, file, present)
            for role, file in config.extras.items()
            if scored[file] <= splits.keys()
        }
        measured = config.measured.only_rows(splits)
        editor.put_config(name, config.with_measured(measured).replace(extras=extras))
    put_edited_rows(editor, {row: columns for row, columns in edited.items() if row in splits})


def names_of(folder: Folder, ids: Collection[str]) -> dict[str, list[str]]:
    """By id, the id and any file name of each of these rows."""
    config, wanted = folder.manifest.config(DEFAULT), pa.array(list(ids), pa.string())
    columns = [name for name in ("id", "file_name") if name in config.columns]
    files = (file for file in config.shards if holds(folder, file, wanted).any())
    tables = (t.to_pydict().values() for file in files for t in folder.shard(file, columns, ids))
    return {names[0]: list(names) for lists in tables for names in zip(*lists, strict=True)}


def restore_rows(
    editor: Editor,
    saved: SavedStep,
    old: Config,
    now: Config | None,
    done: dict[FileRecord, Shards],
) -> dict[str, Shards]:
    """The splits of `old`, from what is left of them in `now` and the rows that were saved.

    Edits may cut a shard up, but never join two, so what is left of an old shard is a run of
    whole ones. `done` lets configs share what they shared.
    """
    splits: dict[str, Shards] = {}
    for split, files in old.splits.items():
        left = iter(now.splits.get(split, ()) if now else ())
        splits[split] = ()
        for file in files:
            rows = saved.table(_saved(file))
            pieces = next_pieces(left, file.rows - len(rows or ()))
            if rows is not None and file not in done:
                tables = _merged(chain.from_iterable(map(editor.folder.shard, pieces)), rows)
                done[file] = write_like(editor, file, split, old, tables)
            splits[split] += pieces if rows is None else done[file]
    return splits


def next_pieces(shards: Iterator[FileRecord], rows: int) -> Shards:
    """The next shards that have so many rows together."""
    pieces: Shards = ()
    while sum(piece.rows for piece in pieces) < rows:
        pieces += (next(shards),)
    return pieces


def _merged(kept: Iterable[pa.Table], saved: pa.Table) -> Iterator[pa.Table]:
    """A shard's rows in their old order."""
    kept_before = saved[_POSITION].to_numpy() - np.arange(len(saved))
    saved, start = saved.drop_columns(_POSITION), 0
    for table in kept:
        own = np.arange(start, start := start + len(table))
        here = (kept_before >= own[0]) & (kept_before < start)
        order = np.argsort(np.append(kept_before[here], own), kind="stable")
        yield pa.concat_tables([saved.filter(here).cast(table.schema), table]).take(order)
    yield saved.filter(kept_before >= start)


def _saved(shard: FileRecord) -> str:
    return f"{REMOVED_ROWS}{shard.sha256}.parquet"


def _filtered(editor: Editor, file: FileRecord, ids: pa.Array) -> FileRecord:
    """A table with an `id` column, such as the photos' fingerprints, keeps only these rows."""
    if not file.path.endswith(".parquet"):
        return file
    table = pq.read_table(pa.BufferReader(editor.folder.path(file).read_bytes()))
    if "id" not in table.column_names or (kept := pc.is_in(table["id"], ids).to_numpy()).all():
        return file
    path = PurePosixPath(file.path)
    return editor.add_table(path.parent.name, path.name.rpartition("-")[0], table.filter(kept))


def _ids_in(folder: Folder, file: FileRecord) -> set[str]:
    """The rows of which an extra file holds scores or response maps."""
    if not file.path.endswith(".safetensors"):
        return set()
    with safe_open(folder.path(file), "numpy") as opened:
        listed = json.loads((opened.metadata() or {}).get("ids", "[]"))
    return {row for entry in listed for row in ([entry] if isinstance(entry, str) else entry)}
