"""`purge`: erase what a folder still holds of removed photos."""

from dataclasses import dataclass

from ..annotators.features.cache import KEY_BYTES, FeatureCache
from ..editing import locked
from ..folder import Folder, FolderLike
from ..folder.copies import Copies
from ..folder.undo_records import drop_all
from ..parallel.progress import note
from ..schemas.errors import counted
from ..schemas.manifest import DEFAULT
from ..schemas.result import Result


@dataclass(frozen=True)
class Purged(Result):
    """So many undo `records` were deleted, and so many cached `features` of photos erased."""

    records: int
    features: int

    def describe(self) -> str:
        return (
            f"Deleted {counted(self.records, 'undo record')} and erased "
            f"{counted(self.features, 'cached feature map')}. Removed photos may still be in the "
            "history of a Hub or git repository, in exports and reports, and in the cache of "
            "`datasets`."
        )


def purge(path: FolderLike) -> Purged:
    """Delete the undo records, and erase the cached features of photos that the dataset lacks.

    No edit so far can be undone afterwards. Copies outside the folder stay: in the history of a
    Hub or git repository, in exports and reports, and in the cache of `datasets`.

    Args:
        path: The dataset folder.

    Command (Curate):
        dataset-factory purge DIR

    Example:
        >>> purge("shoes").records
        3
    """
    with locked(path) as folder:
        result = Purged(drop_all(folder.root), _erase_features(folder))
    if folder.manifest.stale_configs:
        note("Stale annotators may have learned from removed photos. `refresh` fits them again.")
    return result


def _erase_features(folder: Folder) -> int:
    features, erased = folder.cache / "features", 0
    if features.is_symlink():
        note(f"{features} is a link to a cache that other datasets may use, and stays as it is.")
        return 0
    present = Copies.of(folder).ids if DEFAULT in folder.manifest.configs else {}
    keep = {digest[:KEY_BYTES] for digest in present}
    for place in features.glob("*/"):
        if not (place.is_symlink() or place.name.endswith("-prompts")):
            erased += FeatureCache(place).erase_others(keep)
            outdated = list(place.glob("pooled-*.safetensors"))
            if (place / "keys.bin").exists() and not (place / "index.bin").exists():
                outdated += [place / "cells.f16", place / "keys.bin"]  # written by release 0.1
            for file in outdated:
                file.unlink(missing_ok=True)
    return erased
