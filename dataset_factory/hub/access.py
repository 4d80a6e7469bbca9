"""Opening a dataset that is named by a folder or by a Hub id."""

from pathlib import Path

from pydantic import JsonValue

from ..folder import Folder
from ..pages.editing import edit
from ..parallel.progress import note
from .names import hub_id


def open_dataset(source: str | Path) -> Folder:
    """Open a folder for reading, or a published dataset, whose files arrive as they are read."""
    if name := hub_id(source):
        from .remote import open_published

        return open_published(name)
    return Folder.open(source)


def record_result(
    source: str | Path, folder: Folder, config: str, evaluator: str, result: dict[str, JsonValue]
) -> None:
    """Merge `result` into what the manifest holds for this evaluator, for the card and report.

    `folder` is the dataset as it was measured. A result that can't be saved is no failure, since
    the caller still has it.
    """
    if hub_id(source):
        return
    measured = folder.manifest.config(config)
    try:
        with edit(source) as editor:
            now = editor.manifest.configs.get(config)
            if now is None or now.replace(results={}) != measured.replace(results={}):
                note(f"The result is not saved, since config {config!r} was replaced meanwhile.")
            else:
                editor.put_result(config, evaluator, {**now.results.get(evaluator, {}), **result})
    except OSError as error:
        note(f"The result is not saved, since {source} can't be written: {error.strerror}.")
