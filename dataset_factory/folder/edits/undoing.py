"""Taking back the last step of the history.

Other commands may have run since the edit. A config that they didn't touch is restored as it was,
and keeps any results measured since. A config that they made, such as by `annotate`, gets the
restored rows and names, and becomes stale if it learned from the labels that are undone.
"""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import pyarrow.parquet as pq

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError
from ...schemas.manifest import DEFAULT, Config, FileRecord, HistoryEntry, Manifest
from ..editor import Editor
from ..former_rows import remember_rows
from ..layout import SHEET
from .kept import set_kept
from .labels import set_classes
from .names import rename_attributes, rename_class
from .rewriting import Shards, follow_rows, patch, rewrite
from .rows import drop_rows, next_pieces, restore_rows
from .step import OLD_CLASSES, OLD_KEPT, OLD_LABELS, SavedStep, last_step
from .vocabulary import undo_vocabulary


def undo_last(editor: Editor, entry: str | None = None) -> HistoryEntry:
    """Take back the last edit, and return its history entry.

    If `entry` is given and is not the id of the last edit, nothing is undone and an error is
    raised.
    """
    now = editor.manifest
    if entry is not None and not (now.history and now.history[-1].id == entry):
        raise DatasetFactoryError("That is no longer the last edit, so it can't be undone.")
    with last_step(editor) as saved:
        before, after = saved.facts.before, saved.facts.after
        alone = [n for n in before.configs if _same(now.configs.get(n), after.configs.get(n))]
        _reverse(editor, saved)
        undo_vocabulary(editor, saved, alone)
        assets = _assets(editor, saved, now)
        done: dict[FileRecord, Shards] = {}
        configs = dict(editor.manifest.configs)
        for name in alone:
            old = _restored(editor, saved, name, configs.get(name), done)
            configs[name] = _with_later_results(old, name, after, now, configs.get(name))
    for name in [
        n for n in configs if not set(configs[n].attributes) <= {*before.vocabulary.names}
    ]:
        note(f"Config {name!r} is removed, since it has attributes that came with the edit.")
        del configs[name]
    for name in configs.keys() & before.configs.keys() - after.configs.keys() - set(alone):
        note(f"Config {name!r} was made again since it was removed, and stays as it is.")
    editor.manifest = editor.manifest.replace(
        configs={name: configs[name] for name in (*before.configs, *configs) if name in configs},
        assets=assets,
        vocabulary=before.vocabulary,
        copies=before.copies,
        history=now.history[:-1] + (before.history[-1:] if now.history[-1].steps > 1 else ()),
    )
    if before.classes != now.classes:
        rewrite(editor, list(configs), lambda table: table, only=partial(_has_lost_class, editor))
        for name in configs.keys() - set(alone):
            follow_rows(editor, name)
    return now.history[-1].replace(summary=saved.facts.summary or now.history[-1].summary)


def _has_lost_class(editor: Editor, shard: FileRecord) -> bool:
    """Whether a shard's metadata lists a class that the dataset no longer has.

    Each shard lists the classes that the dataset had when the shard was written.
    """
    about = pq.read_schema(editor.folder.path(shard)).metadata[b"huggingface"]
    names = json.loads(about)["info"]["features"].get("label", {}).get("names", ())
    return not set(names) <= set(editor.manifest.class_names)


def _reverse(editor: Editor, saved: SavedStep) -> None:
    """Undo what the step did to rows that are still there, in every config."""
    facts = saved.facts
    if (renamed := facts.renamed) and renamed.kind == "class":
        rename_class(editor, renamed.new, renamed.old)
    elif renamed:
        rename_attributes(editor, {new: old for old, new in renamed.names.items()})
    if facts.added:
        remember_rows(editor.root, {row: [row] for row in facts.added})
        drop_rows(editor, facts.added)
    editor.manifest = editor.manifest.replace(
        classes=facts.before.classes, source=facts.before.source
    )
    if (kept := saved.table(OLD_KEPT)) is not None:
        set_kept(editor, facts.before.kept, kept)
    if (labels := saved.table(OLD_LABELS)) is not None:
        patch(editor, [DEFAULT], labels)
    if (classes := saved.table(OLD_CLASSES)) is not None:
        set_classes(editor, classes, editor.manifest.configs)


def _restored(
    editor: Editor, saved: SavedStep, name: str, now: Config | None, done: dict[FileRecord, Shards]
) -> Config:
    """A config as it was before the step, though its rows may now be cut into other shards."""
    facts = saved.facts
    old = facts.before.configs[name]
    for file in old.files:
        saved.put_back(editor, file)
    if saved.removed_rows:
        return old.replace(splits=restore_rows(editor, saved, old, now, done))
    return old.replace(splits=now.splits if now else _sharing_again(editor, facts.before, old))


def _sharing_again(editor: Editor, before: Manifest, old: Config) -> dict[str, Shards]:
    """Find the shards of a removed config that is being restored, for each split.

    The undo record doesn't hold the shards that this config shared with `default`, so it gets the
    shards of `default` that now hold the same rows.
    """
    shared: dict[FileRecord, Shards] = {}
    for split, files in before.config(DEFAULT).splits.items():
        left = iter(editor.manifest.config(DEFAULT).splits[split])
        shared |= {file: next_pieces(left, file.rows) for file in files}
    return {
        split: tuple(piece for file in files for piece in shared.get(file, (file,)))
        for split, files in old.splits.items()
    }


def _same(config: Config | None, other: Config | None) -> bool:
    """Whether two configs are equal, apart from their shards and their measured results."""
    ignored = {"splits", "results", "result_origins"}
    if config is None or other is None:
        return config is other
    return config.model_dump(exclude=ignored) == other.model_dump(exclude=ignored)


def _with_later_results(
    old: Config, name: str, after: Manifest, now: Manifest, reversed_now: Config | None
) -> Config:
    """Add to the restored config `old` the results that were measured after the edit.

    They are taken from `reversed_now`, in which any renaming has been undone already, so they use
    the old names.
    """
    if reversed_now is None:
        return old
    left, found = after.configs[name], now.configs[name]

    def merged(field: str) -> Mapping[str, Any]:
        earlier, later = getattr(old, field), getattr(reversed_now, field)
        return later | {key: value for key, value in earlier.items() if unchanged(key)}

    def unchanged(key: str) -> bool:
        facts = [(c.results.get(key), c.result_origins.get(key)) for c in (left, found)]
        return facts[0] == facts[1]

    return old.replace(results=merged("results"), result_origins=merged("result_origins"))


def _assets(editor: Editor, saved: SavedStep, now: Manifest) -> dict[str, FileRecord]:
    """Return the manifest's assets as they should be after the undo.

    An asset is restored unless a later command has changed it. If removed rows come back, the
    contact sheet is left out, so that it is drawn again.
    """
    assets, after = dict(editor.manifest.assets), saved.facts.after
    for role, file in saved.facts.before.assets.items():
        if role != SHEET and now.assets.get(role) == after.assets.get(role):
            saved.put_back(editor, file)
            assets[role] = file
    return {r: file for r, file in assets.items() if not (saved.removed_rows and r == SHEET)}
