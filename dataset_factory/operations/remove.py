"""`remove`: take rows or configs out of a dataset."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from ..editing import edit
from ..folder import Folder, FolderLike
from ..folder.copies import Copies
from ..folder.edits.labels import rows_of
from ..folder.edits.rows import names_of, remove_rows
from ..folder.edits.step import Step
from ..folder.former_rows import remember_rows
from ..folder.links import PhotoNotThere
from ..folder.object_photos import drop_photos
from ..folder.objects import photo_list, photo_of_rows
from ..folder.pixels import identity
from ..folder.row_ids import splits_of
from ..folder.selection import with_configs
from ..folder.stored_photos import photos_by_id
from ..parallel.progress import note
from ..parallel.threads import thread_map
from ..schemas.answers import answered
from ..schemas.errors import DatasetFactoryError, counted, listing
from ..schemas.labels import to_matrix
from ..schemas.manifest import DEFAULT, HistoryEntry
from .curation.outcome import Edit, outcome


def remove(
    path: FolderLike,
    ids: str | Iterable[str] = (),
    *,
    list_file: str | Path | None = None,
    config: str | Iterable[str] | None = None,
) -> Edit:
    """Remove photos from every config, or remove a config.

    `undo` brings them back.

    Args:
        path: The dataset folder.
        ids: The rows, by id or by the name of their photo. A photo takes all its objects.
        list_file: A file with one id or name on each line, or a table with a column of them, as
            `duplicates` writes it.
        config: Configs to remove, in place of rows.

    Command (Curate):
        dataset-factory remove DIR [ID]...

    Example:
        >>> remove("shoes", ["17.jpg", "18.jpg"]).summary
        'Removed 2 photos with 10 answers'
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
        elif editor.manifest.of_objects:
            entry = _remove_objects(step, names, list_file)
        elif rows := _rows(editor.folder, names, list_file):
            entry = _remove_rows(step, rows)
    if entry and entry.rows:
        note(
            "The rows stay in the record for `undo` until `dataset-factory purge DIR`, and in the "
            "history of any Hub repository that they were published to."
        )
    return outcome(editor.manifest, entry)


def _rows(folder: Folder, names: list[str], list_file: str | Path | None) -> set[str]:
    if not list_file and splits_of(folder, names).keys() >= set(names):
        return set(names)
    from .curation.naming import rows_named  # the readers are slow to import

    return rows_named(folder, names, list_file)


def _remove_objects(
    step: Step, names: list[str], list_file: str | Path | None
) -> HistoryEntry | None:
    from .curation.naming import objects_named  # the readers are slow to import

    ids, photos = objects_named(step.editor.folder, names, list_file)
    if not ids:
        drop_photos(step.editor, photos)
        return step.finish("remove", f"Removed {counted(len(photos), 'photo')}") if photos else None
    return _remove_rows(step, ids, photos)


def _remove_rows(step: Step, ids: set[str], photos: Collection[str] = ()) -> HistoryEntry:
    """`photos` are whole photos to remove from a dataset of objects."""
    folder, names = step.editor.folder, names_of(step.editor.folder, ids)
    config, pixels = folder.manifest.config(DEFAULT), {}
    with suppress(PhotoNotThere):  # a linked photo that is gone may be the reason for this
        if "image" in config.columns:
            pixels = dict(thread_map(lambda p: (p[0], identity(p[1])), photos_by_id(folder, ids)))
            _note_copies(folder, ids)
    labels = to_matrix(rows_of(folder, ids)[0]["attributes"])
    answers = int(answered(labels, folder.manifest.vocabulary_of(DEFAULT)).sum())
    photo_of = photo_of_rows(folder) if folder.manifest.of_objects else {}
    remove_rows(step, ids)
    summary = f"Removed {counted(len(ids), folder.manifest.unit)}"
    summary += f" with {counted(answers, 'answer')}" if answers else ""
    if folder.manifest.of_objects:
        drop_photos(step.editor, photos)
        gone = len(photo_list(folder)) - len(photo_list(step.editor.folder))
        summary += f", and {counted(gone, 'photo')}" if gone else ""
        if stay := len(
            {photo_of[row] for row in ids} & {*photo_of_rows(step.editor.folder).values()}
        ):
            note(f"The objects still show in {counted(stay, 'photo')}. To remove one, name it.")
    entry = step.finish("remove", summary, len(ids))
    remember_rows(folder.root, names, pixels, entry.id)
    return entry


def _note_copies(folder: Folder, ids: set[str]) -> None:
    groups = [rows for rows in Copies.of(folder, like=ids).ids.values() if ids.intersection(rows)]
    if staying := [row for rows in groups for row in rows if row not in ids]:
        note(
            f"Identical copies of the removed photos stay in the dataset: {listing(staying)}. "
            "Remove those too if the picture itself must go."
        )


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
    # What only other configs share is saved too, since they may be made again before an undo.
    own = {file for name in names for file in manifest.configs[name].files}
    step.save_files(list(own - set(manifest.config(DEFAULT).shards)))
    return step.finish("remove", f"Removed config {listing(names)}")
