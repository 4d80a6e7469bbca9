"""`remove`: take rows or configs out of a dataset."""

from collections.abc import Iterable
from pathlib import Path

from ..editing import edit
from ..folder import Folder
from ..folder.edits.rows import remove_rows, splits_of
from ..folder.edits.step import Step
from ..folder.selection import with_configs
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, counted, listing
from ..schemas.manifest import DEFAULT, HistoryEntry
from .curation.outcome import Edit, outcome


def remove(
    path: str | Path,
    ids: str | Iterable[str] = (),
    *,
    list_file: str | Path | None = None,
    config: str | Iterable[str] | None = None,
) -> Edit:
    """Take rows out of every config, or take whole configs out. `undo` brings them back.

    Args:
        path: The dataset folder.
        ids: The rows, by id or by the name of their photo.
        list_file: A file with one such name on each line, or a table with a column of them, as
            `duplicates` writes it.
        config: Configs to remove, in place of rows.

    Command (Curate):
        dataset-factory remove DIR [ID]...

    Example:
        >>> remove("shoes", ["17.jpg", "18.jpg"]).summary
        'Removed 2 rows'
    """
    names = [ids] if isinstance(ids, str) else [str(name) for name in ids]
    configs = [config] if isinstance(config, str) else list(config or ())
    if bool(configs) == bool(names or list_file):
        raise DatasetFactoryError(
            "Say what to remove: either rows, by their ids or with `list_file`, or a `config`."
        )
    with edit(path) as editor:
        step, entry = Step(editor), None
        if configs:
            entry = _remove_configs(step, list(dict.fromkeys(configs)))
        elif rows := _rows(editor.folder, names, list_file):
            remove_rows(step, rows)
            entry = step.finish("remove", f"Removed {counted(len(rows), 'row')}", len(rows))
    if entry and entry.rows:
        note(
            "The rows stay in the record for `undo` until `dataset-factory purge DIR`, and in the "
            "history of any Hub repository that they were published to."
        )
    return outcome(editor.manifest, entry)


def _rows(folder: Folder, names: list[str], list_file: str | Path | None) -> set[str]:
    if not list_file and splits_of(folder).keys() >= set(names):
        return set(names)
    from .curation.naming import rows_named  # the readers are slow to import

    return rows_named(folder, names, list_file)


def _remove_configs(step: Step, names: list[str]) -> HistoryEntry:
    manifest = step.before
    for name in names:
        manifest.config(name)
    kept = [name for name in manifest.configs if name not in names]
    if DEFAULT in names or not kept:
        raise DatasetFactoryError(
            f"Config {DEFAULT if kept else names[0]!r} holds the dataset's rows, and must stay."
        )
    if children := [name for name in kept if manifest.configs[name].inputs.keys() & names]:
        raise DatasetFactoryError(
            f"{listing(children)} came from {listing(names)}, and couldn't be made again. "
            f"Remove them together, with `config={[*names, *children]}`."
        )
    step.editor.manifest = with_configs(manifest, kept)
    left = step.editor.manifest.files
    shared = [file for name in names for file in manifest.configs[name].files if file.path in left]
    step.save_files([*shared, *(file for file in manifest.files.values() if file.path not in left)])
    return step.finish("remove", f"Removed config {listing(names)}")
