"""Adding rows to `default`, taking rows out of every config, and putting them back."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from safetensors import safe_open

from ...schemas.errors import DatasetFactoryError
from ...schemas.manifest import ASSETS, DEFAULT, Config, FileRecord
from ...schemas.tables import check_rules
from ..copies import across_splits
from ..editor import Editor, Rows
from ..layout import SHEET
from ..reader import Folder
from .labels import put_edited_rows
from .rewriting import (
    Shards,
    follow_rows,
    holds,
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
    """Add rows to `default`, in shards of their own, so that no file is written again."""
    config = editor.manifest.config(DEFAULT)
    first = {split: max(map(number_of, files)) + 1 for split, files in config.splits.items()}
    rows = ((split, table.select(config.columns)) for split, table in rows)
    _, written = editor.write_rows(DEFAULT, rows, len(config.attributes), first, check_rules)
    grown = {split: (*config.splits.get(split, ()), *files) for split, files in written.items()}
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
    """Take rows out of every config, with each file, result and picture that tells of them."""
    gone, wanted = set(ids), pa.array(list(ids), pa.string())

    def others(table: pa.Table) -> pa.Table:
        return table.filter(pc.invert(pc.is_in(table["id"], wanted)))

    touched = rewrite(editor, list(editor.manifest.configs), others, gone)
    manifest = editor.manifest
    editor.manifest = manifest.replace(
        configs={
            name: config.replace(results=_without(config.results, gone))
            for name, config in manifest.configs.items()
            if config.splits
        },
        assets={
            role: _filtered(editor, file, others)
            for role, file in manifest.assets.items()
            if role != SHEET
        },
        copies=across_splits(manifest.copies, splits_of(editor.folder) if manifest.copies else {}),
    )
    edited = editor.folder.edited_rows()
    put_edited_rows(editor, {row: columns for row, columns in edited.items() if row not in gone})
    for name, config in editor.manifest.configs.items():
        telling = [r for r, f in config.extras.items() if gone & _ids_in(editor.folder, f)]
        editor.put_extras(name, dict.fromkeys(telling))
        if name in touched:
            renew(editor, name)
            follow_rows(editor, name)


def splits_of(folder: Folder) -> dict[str, str]:
    """Each row's split, by id."""
    return {
        row: s for s, table in folder.batches(DEFAULT, ["id"]) for row in table["id"].to_pylist()
    }


def restore_rows(
    editor: Editor,
    saved: SavedStep,
    old: Config,
    now: Config | None,
    done: dict[FileRecord, Shards],
) -> dict[str, Shards]:
    """The splits of `old`, from what is left of them in `now` and the rows that were saved.

    Edits split shards and never join them, so what is left of an old shard is a run of whole ones.
    `done` lets configs share what they shared.
    """
    splits: dict[str, Shards] = {}
    for split, files in old.splits.items():
        left = iter(now.splits.get(split, ()) if now else ())
        splits[split] = ()
        for file in files:
            rows, pieces = saved.table(_saved(file)), list[FileRecord]()
            while sum(piece.rows for piece in pieces) < file.rows - len(rows or ()):
                pieces.append(next(left))
            if rows is not None and file not in done:
                tables = _merged(chain.from_iterable(map(editor.folder.shard, pieces)), rows)
                done[file] = write_like(editor, file, split, old.columns, tables)
            splits[split] += tuple(pieces) if rows is None else done[file]
    return splits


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


def _filtered(
    editor: Editor, asset: FileRecord, keep: Callable[[pa.Table], pa.Table]
) -> FileRecord:
    """An asset that is a table of rows, such as the photos' fingerprints, loses rows too."""
    if not asset.path.endswith(".parquet"):
        return asset
    sink, table = pa.BufferOutputStream(), pa.concat_tables(editor.folder.shard(asset))
    pq.write_table(keep(table), sink, compression="zstd")
    name = PurePosixPath(asset.path).name.rpartition("-")[0]
    return editor.add_file(ASSETS, f"{name}.parquet", sink.getvalue().to_pybytes())


def _ids_in(folder: Folder, file: FileRecord) -> set[str]:
    """The rows of which an extra file holds scores or response maps."""
    if not file.path.endswith(".safetensors"):
        return set()
    with safe_open(folder.path(file), "numpy") as opened:
        listed = json.loads((opened.metadata() or {}).get("ids", "[]"))
    return {row for entry in listed for row in ([entry] if isinstance(entry, str) else entry)}


def _without(value: Any, ids: set[str]) -> Any:
    """A result without the entries, such as suspects, whose `id` is one of these."""
    if isinstance(value, dict):
        return {key: _without(item, ids) for key, item in value.items()}
    if isinstance(value, list):
        kept = (v for v in value if not (isinstance(v, dict) and str(v.get("id")) in ids))
        return [_without(item, ids) for item in kept]
    return value
