"""`purge`: erase what a folder still holds of removed photos and old names."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..annotators.features.cache import FeatureCache
from ..editing import commit, locked
from ..folder import Editor, Folder, FolderLike
from ..folder.edits.step import without_names
from ..folder.features import feature_keys
from ..folder.layout import CARD, HIDDEN, MANIFEST, is_report
from ..folder.review_record import forget_history
from ..folder.transaction import delete_leftovers
from ..folder.undo_records import drop_all
from ..hub.baseline import forget_names
from ..parallel.progress import note
from ..schemas.errors import counted, listing
from ..schemas.manifest import DEFAULT
from ..schemas.result import Result, lines


@dataclass(frozen=True)
class Purged(Result):
    """The numbers of undo `records`, cached `features` of photos and `leftovers` that are gone.

    `reports` are the pages that were deleted. `others` are the files in the folder that are not
    part of the dataset, such as exports. They were not looked at.
    """

    records: int
    features: int
    leftovers: int = 0
    reports: tuple[str, ...] = ()
    others: tuple[str, ...] = ()

    def describe(self) -> str:
        return lines(
            f"Deleted {counted(self.records, 'undo record')} and the cached features of removed "
            f"photos ({self.features:,}).",
            self.leftovers and f"Deleted {counted(self.leftovers, 'outdated data file')}.",
            self.reports and f"Deleted {listing(self.reports)}. `report` writes a new one.",
            self.others and f"Check these other files in the folder: {listing(self.others)}.",
            "Removed photos and old names may still be in the history of a Hub or git repository, "
            "in exports and reports elsewhere, and in the cache of `datasets`.",
        )


def purge(path: FolderLike) -> Purged:
    """Erase removed photos and old names from the folder. It ends undo.

    It deletes the undo records, the cached features of photos that the dataset lacks, outdated
    data files, and the reports in the folder. Your own files are listed, and never changed.

    Args:
        path: The dataset folder.

    Command (Curate):
        dataset-factory purge DIR

    Example:
        >>> purge("shoes").records
        3
    """
    with locked(path) as folder:
        root, history = folder.root, tuple(map(without_names, folder.manifest.history))
        if history:  # release 0.2 wrote old names there, and with them into the card
            commit(Editor(root, folder.manifest.replace(history=history)))
            folder = Folder.open(root)
        forget_history(folder)
        forget_names(folder)
        counts = drop_all(root), _erase_features(folder), delete_leftovers(folder)
        others = _other_files(folder)
        reports = [name for name in others if name.endswith(".html") and is_report(root / name)]
        for name in reports:
            (root / name).unlink()
    if folder.manifest.stale_configs:
        note("Stale annotators may have learned from removed photos. `refresh` fits them again.")
    return Purged(*counts, tuple(reports), tuple(name for name in others if name not in reports))


def _other_files(folder: Folder) -> list[str]:
    ours, found = {CARD, MANIFEST, ".gitattributes", *folder.manifest.files}, []
    for place, folders, files in os.walk(folder.root):
        folders[:] = [name for name in folders if name not in (HIDDEN, ".git")]
        found += [Path(place, name).relative_to(folder.root).as_posix() for name in files]
    return sorted(name for name in found if name not in ours and (folder.root / name).is_file())


def _erase_features(folder: Folder) -> int:
    features, erased = folder.cache / "features", 0
    if features.is_symlink():
        note(f"{features} is a link to a cache that other datasets may use, and stays as it is.")
        return 0
    config = folder.manifest.configs.get(DEFAULT)
    keep = set(feature_keys(folder) if config and "image" in config.columns else ())
    for place in features.glob("*/"):
        if not (place.is_symlink() or place.name.endswith("-prompts")):
            erased += FeatureCache(place).erase_others(keep)
            outdated = list(place.glob("pooled-*.safetensors"))
            if (place / "keys.bin").exists() and not (place / "index.bin").exists():
                outdated += [place / "cells.f16", place / "keys.bin"]  # written by release 0.1
            for file in outdated:
                file.unlink(missing_ok=True)
    return erased
