"""A cache of arrays computed from one shard. They are deleted when the shard is."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..schemas.files import write_atomically
from ..schemas.manifest import FileRecord
from .layout import HIDDEN

Arrays = Mapping[str, np.ndarray]
_FOLDER = f"{HIDDEN}/shards"
_NAME = re.compile(r"\.?([0-9a-f]{64})-\w+\.npz(\.\d+\.part)?")


def cached(root: Path, shard: FileRecord, kind: str, compute: Callable[[], Arrays]) -> Arrays:
    """What `compute` gives. A file that fails the checksums of its zip format is made again.

    A `kind` that starts with "photo_" depends on the shard's photos alone.
    """
    damage = (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile)
    with suppress(*damage), zipfile.ZipFile(_path(root, shard, kind)) as file:
        arrays = {name: np.load(io.BytesIO(file.read(name))) for name in file.namelist()}
        if arrays.pop("count.npy", None) == len(arrays):
            return {name.removesuffix(".npy"): array for name, array in arrays.items()}
    made = compute()
    np.savez(content := io.BytesIO(), count=len(made), **made)
    with suppress(OSError):  # in a folder that can't be written, nothing is kept
        (root / _FOLDER).mkdir(parents=True, exist_ok=True)
        write_atomically(_path(root, shard, kind), content.getvalue())
    return made


def pass_on(root: Path, old: FileRecord, new: FileRecord) -> None:
    """Give a shard what is known of the photos of another, which has the same ones in order."""
    for path in (root / _FOLDER).glob(f"{old.sha256}-photo_*.npz"):
        with suppress(OSError):
            path.with_name(path.name.replace(old.sha256, new.sha256)).hardlink_to(path)


def drop_others(root: Path, shards: Iterable[FileRecord]) -> None:
    """Delete what was kept for any shard but these, and with it every trace of removed photos."""
    present = {shard.sha256 for shard in shards}
    for path in (root / _FOLDER).glob("*"):
        if (name := _NAME.fullmatch(path.name)) and name[1] not in present:
            path.unlink(missing_ok=True)
    with suppress(OSError):
        (root / _FOLDER).rmdir()


def _path(root: Path, shard: FileRecord, kind: str) -> Path:
    return root / _FOLDER / f"{shard.sha256}-{kind}.npz"
