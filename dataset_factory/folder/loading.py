"""Paths from which `datasets.load_dataset` can't read a folder."""

import re
from functools import cache
from pathlib import Path

from ..parallel.progress import note

#: `datasets` resolves the folder's path, and then takes it as a glob pattern or a chain of URLs.
_SPECIAL = re.compile(r"\[.*\]|::|\*\*")


def why_unloadable(root: Path) -> str | None:
    """A sentence on why `load_dataset` would find nothing at `root`, and on what to do."""
    if not (found := _SPECIAL.search(str(root.resolve()))):
        return None
    return (
        f"`datasets.load_dataset` will find no files in {root}, since it takes {found[0]!r} in a "
        "path as a pattern. Rename or move the folder, which is safe at any time, or load it "
        f'where it is with `dataset_factory.Folder.open({str(root)!r}).to_datasets("default")`.'
    )


@cache
def note_if_unloadable(root: Path) -> None:
    """Say `why_unloadable`, once for each folder."""
    if reason := why_unloadable(root):
        note(reason)
