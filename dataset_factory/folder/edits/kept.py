"""The user's own columns, which every config carries beside the labels."""

from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import JsonValue

from ...parallel.progress import note
from ...schemas.columns import ANSWERS, COLUMNS, in_order, kept_name, kept_type, wider
from ...schemas.errors import DatasetFactoryError
from ...schemas.manifest import DEFAULT, Manifest
from ..editor import Editor
from .rewriting import patch, patcher, rewrite


def keep_columns(editor: Editor, ids: Iterable[str], columns: Mapping[str, pa.Array]) -> pa.Table:
    """Give these rows the values of `columns` in every config. A null changes nothing.

    A column that is new is null in all other rows, and one of numbers becomes text if it must.
    Returns the rows that changed, as they were.
    """
    kept, new = dict(editor.manifest.kept), {}
    for given, values in columns.items():
        name = stored_name(given, editor.manifest)
        if name != given and name not in kept:
            note(f"The column {given!r} is kept as {name!r}, since the dataset uses that name.")
        try:
            kind = kept_type(kept_name(values.type))
            if name in kept:
                old_kind = kept_type(kept[name])
                kind = old_kind if values.null_count == len(values) else wider(old_kind, kind)
            kept[name], new[name] = kept_name(kind), values.cast(kind)
        except (pa.ArrowException, ValueError) as error:
            raise DatasetFactoryError(f"The column {given!r} can't be kept: {error}") from error
    wanted = pa.array(list(ids), pa.string())
    if not new:
        return pa.table({"id": wanted[:0]})
    old = _values(editor, wanted, {name: values.type for name, values in new.items()})
    table = pa.table({"id": wanted} | {n: pc.coalesce(v, old[n]) for n, v in new.items()})
    differs = [repr(a) != repr(b) for a, b in zip(old.to_pylist(), table.to_pylist(), strict=True)]
    changed = pa.array(differs, pa.bool_())
    set_kept(editor, kept, table.filter(changed))
    return old.filter(changed)


def stored_name(column: str, manifest: Manifest) -> str:
    """A column whose name the dataset or its exports use, such as `id`, becomes `source_id`."""
    questions = [question.name for question in manifest.vocabulary.questions]
    taken = column in (*COLUMNS, ANSWERS, "split", "class", *questions)
    return f"source_{column}" if taken and column not in manifest.kept else column


def set_kept(editor: Editor, kept: Mapping[str, JsonValue], values: pa.Table) -> None:
    """Let every config have just these `kept` columns, and give some rows new `values` in them."""
    manifest = editor.manifest
    configs = {
        name: config.replace(columns=in_order({*config.columns} - {*manifest.kept} | {*kept}))
        for name, config in manifest.configs.items()
    }
    editor.manifest = manifest.replace(kept=kept, configs=configs)
    values = values.select([name for name in values.column_names if name in ("id", *kept)])
    if kept != manifest.kept:
        rewrite(editor, configs, patcher(values))
    elif len(values):
        patch(editor, configs, values)


def _values(editor: Editor, ids: pa.Array, types: Mapping[str, pa.DataType]) -> pa.Table:
    """These columns of these rows as they are now, with nulls where a column is new."""
    columns = ["id", *(name for name in types if name in editor.manifest.kept)]
    table = pa.concat_tables(table for _, table in editor.folder.batches(DEFAULT, columns))
    table = table.take(pc.index_in(ids, table["id"]))
    values = {
        n: table[n].cast(t) if n in columns else pa.nulls(len(ids), t) for n, t in types.items()
    }
    return pa.table({"id": ids} | values)
