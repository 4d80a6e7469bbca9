"""The labels that rows had before they were edited, from the records that undo edits."""

import zipfile
from collections.abc import Iterator

from ...schemas.labels import Labels
from ...schemas.manifest import DEFAULT, Manifest
from ..reader import Folder
from ..undo_records import all_records
from .step import OLD_LABELS, SavedStep


def has_whole_past(folder: Folder) -> bool:
    """Whether every edit still has its record. Old ones go, and so do all in a `purge`."""
    return len(all_records(folder.root)) >= sum(entry.steps for entry in folder.manifest.history)


def former_labels(folder: Folder) -> Iterator[tuple[Labels, Manifest]]:
    """For each edit that has a record: the rows that it changed, and the manifest, as they were."""
    for path in all_records(folder.root):
        with zipfile.ZipFile(path) as record:
            saved = SavedStep(record)
            if (table := saved.table(OLD_LABELS)) is not None:
                before, after = saved.facts.before, saved.facts.after
                width = len(table["attributes"][0])  # new names came before the labels changed
                manifest = before if width == len(before.config(DEFAULT).attributes) else after
                yield Labels.from_table(table, manifest.config(DEFAULT).attributes, ""), manifest
