"""Save a measurement in the dataset's manifest, where the card and the report find it."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from ..editing import edit
from ..folder import Folder, FolderLike
from ..folder.edits.rows import forget_missing_rows
from ..hub.names import hub_id
from ..parallel.progress import note
from ..schemas.manifest import DEFAULT, Manifest
from ..schemas.remake import NO_COMMAND, Command


def record_result(
    path: FolderLike,
    folder: Folder,
    config: str,
    evaluator: str,
    result: Mapping[str, JsonValue],
    command: Command = NO_COMMAND,
    uses: Sequence[str] = (),
) -> None:
    """Add `result` to what the manifest holds for this evaluator.

    `folder` is the dataset as it was measured, and `command` measures it again. `uses` names the
    configs that were read besides `config` and `default`. If the result can't be saved, as on the
    Hub or a read-only disk, that is no error: the caller still has it.
    """
    if hub_id(path):
        return
    measured = folder.manifest
    try:
        with edit(path) as editor:
            now = editor.manifest
            if config not in now.configs or _identity(now, config) != _identity(measured, config):
                note(f"The result is not saved: {config!r} or its names were replaced meanwhile.")
                return
            editor.put_result(
                config, evaluator, result, command=command, uses=uses, measured=measured, merge=True
            )
            if now.revisions([DEFAULT]) != measured.revisions([DEFAULT]):
                forget_missing_rows(editor)
                note("The dataset was edited meanwhile, so the result is saved as stale.")
    except OSError as error:
        note(f"The result is not saved, since {path} can't be written: {error.strerror}.")


def _identity(manifest: Manifest, config: str) -> object:
    """What must stay the same for a result to be about this config. Edits of labels keep it."""
    record = manifest.config(config)
    return record.provenance, record.attributes, manifest.class_names
