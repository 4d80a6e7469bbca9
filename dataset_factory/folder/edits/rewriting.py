"""Rewriting only the shards that an edit touches."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from itertools import chain
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...schemas.columns import COLUMNS, conform, shard_schema, wider
from ...schemas.manifest import SPLITS, Config, FileRecord
from .. import shard_cache
from ..answer_column import AnswerColumn
from ..editor import Editor
from ..row_ids import holds

Shards = tuple[FileRecord, ...]
#: In place of a key: the shard is still to get its column `answers`.
_PENDING = "pending"
_NUMBER = re.compile(r"-(\d+)-")


def rewrite(
    editor: Editor,
    configs: Iterable[str],
    change: Callable[[pa.Table], pa.Table],
    ids: Collection[str] | None = None,
    only: Callable[[FileRecord], bool] = lambda file: True,
) -> list[str]:
    """Rewrite the shards of `configs` by passing their tables through `change`.

    A shard is rewritten only if it holds one of `ids` (any row, by default) and `only(shard)` is
    true. `change` may drop rows, but must keep their order and their photos. A shard that two
    configs share is rewritten once, and stays shared. Returns the names of the configs that
    changed.
    """
    done: dict[FileRecord, Shards] = {}
    wanted, touched = pa.array(list(ids or ()), pa.string()), []
    for name in configs:
        config = editor.manifest.config(name)
        for split, files in config.splits.items():
            for file in (file for file in files if file not in done):
                if only(file) and (ids is None or holds(editor.folder, file, wanted).any()):
                    tables = map(change, editor.folder.shard(file))
                    done[file] = write_like(editor, file, split, config, tables)
                    if [new.rows for new in done[file]] == [file.rows]:
                        shard_cache.pass_on(editor.root, file, done[file][0])
                else:
                    done[file] = (file,)
        splits = {s: tuple(new for f in fs for new in done[f]) for s, fs in config.splits.items()}
        if splits != config.splits:
            put_splits(editor, name, splits)
            touched.append(name)
    return touched


def write_like(
    editor: Editor, old: FileRecord, split: str, config: Config, tables: Iterable[pa.Table]
) -> Shards:
    """Write `tables` as the shards that replace `old`, and return their records.

    They go in the same directory as `old`, and get its number. If the tables have no rows, nothing
    is written.
    """
    tables = (table for table in tables if len(table))
    if (first := next(tables, None)) is None:
        return ()
    vocabulary, answers = editor.manifest.vocabulary, None
    # Halfway through an edit of the vocabulary, the rows and the manifest may not agree yet.
    fits = len(first["attributes"][0]) == len(config.attributes)
    wanted = any(shard.answers for shard in config.shards)
    if agree := wanted and fits and {*config.attributes} <= {*vocabulary.names}:
        answers = AnswerColumn.wanted(vocabulary.select(config.attributes))
    schema = shard_schema(editor.manifest, config.columns)
    folder = PurePosixPath(old.path).parent.name
    writer = editor.shard_writer(folder, split, schema, number_of(old), answers)
    for table in chain([first], tables):
        writer.write(conform(table, schema))
    shards = writer.close()
    return tuple(s.replace(answers=_PENDING) for s in shards) if wanted and not agree else shards


def follow_questions(editor: Editor) -> None:
    """Write again the shards whose column `answers` was made for other questions."""
    groups: dict[str | None, list[str]] = {}
    for name, config in editor.manifest.configs.items():
        if any(shard.answers for shard in config.shards):
            wanted = AnswerColumn.wanted(editor.manifest.vocabulary_of(name))
            groups.setdefault(wanted.key if wanted else None, []).append(name)
    for key, names in groups.items():
        rewrite(editor, names, lambda table: table, only=partial(_lacks_key, key))


def _lacks_key(key: str | None, shard: FileRecord) -> bool:
    return shard.answers != key


def number_of(shard: FileRecord) -> int:
    found = _NUMBER.search(PurePosixPath(shard.path).name)
    return int(found[1]) if found else 0


def put_splits(editor: Editor, name: str, splits: Mapping[str, Shards]) -> None:
    """Give a config these shards. A split without any is left out."""
    present = {split: splits[split] for split in SPLITS if splits.get(split)}
    editor.put_config(name, editor.manifest.config(name).replace(splits=present))


def patch(editor: Editor, configs: Iterable[str], values: pa.Table) -> list[str]:
    """Overwrite cells in `configs`, and return the names of the configs that changed.

    `values` has the column `id`, which picks the rows, and a column for each one to overwrite.
    """
    return rewrite(editor, configs, patcher(values), values["id"].to_pylist())


def patcher(values: pa.Table) -> Callable[[pa.Table], pa.Table]:
    """Make a function that copies the cells of `values` into a table, matching rows by `id`.

    For example, if `values` is {id: ["3.jpg"], label: [2]}, the function sets the label of 3.jpg to
    2. If the table lacks one of the columns, the function adds it, with nulls in the rows that
    `values` doesn't name.
    """
    ids = values["id"].combine_chunks()

    def patched(table: pa.Table) -> pa.Table:
        found = pc.index_in(table["id"], ids).fill_null(-1).to_numpy()
        if not (hit := found >= 0).any():
            return table
        order = np.where(hit, len(table) + np.cumsum(hit) - 1, np.arange(len(table)))
        for name in set(values.column_names) - {"id"}:
            if name not in table.column_names:
                table = table.append_column(name, pa.nulls(len(table), values[name].type))
            kind = wider(table[name].type, values[name].type) if name not in COLUMNS else None
            old = table[name].cast(kind) if kind else table[name]
            new = values[name].take(found[hit]).cast(old.type)
            joined = pa.chunked_array([*old.chunks, *new.chunks])
            table = with_column(table, name, joined.take(order))
        return table

    return patched


def with_column(table: pa.Table, name: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, column)


def renew(editor: Editor, name: str) -> None:
    """Give a config a new revision after its rows have changed.

    Configs and results that were made from the old revision then count as stale.
    """
    config = editor.manifest.config(name)
    editor.put_config(name, config.replace(revision=editor.revision_of(config)))


def follow_rows(editor: Editor, name: str) -> None:
    """Recompute a config's class matrix, counts and any signatures from its rows.

    A class matrix that was imported with the dataset, such as CUB's, is not recomputed. It keeps
    its values, and gets NaN for new classes and attributes.
    """
    config, matrix = editor.manifest.config(name), None
    if config.own_matrix:
        matrix = np.full((len(editor.manifest.classes), len(config.attributes)), np.nan)
        old = editor.folder.class_matrix(name)[: matrix.shape[0], : matrix.shape[1]]
        matrix[: old.shape[0], : old.shape[1]] = old
    editor.summarize(name, matrix)
