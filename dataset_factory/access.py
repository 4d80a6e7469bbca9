"""Opening a dataset that is named by a folder or by a Hub id."""

from pathlib import Path

from pydantic import JsonValue

from .folder import Folder, edit


def open_dataset(source: str | Path) -> Folder:
    """Open a dataset for reading."""
    return Folder.open(source)


def record_result(
    source: str | Path, folder: Folder, config: str, evaluator: str, result: dict[str, JsonValue]
) -> None:
    """Merge `result` into what the manifest holds for this evaluator, for the card and report."""
    with edit(source) as editor:
        earlier = editor.manifest.config(config).results.get(evaluator, {})
        editor.put_result(config, evaluator, {**earlier, **result})
