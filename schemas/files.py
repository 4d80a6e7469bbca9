"""Writing files so that none is left by halves, and none of the user's is replaced unasked."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .errors import DatasetFactoryError


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Keep a command's output from replacing a user's file unasked."""
    if path.exists() and not overwrite:
        raise DatasetFactoryError(f"{path} exists. Choose another place, or give `overwrite=True`.")


def require_writable(folder: Path) -> None:
    """Refuse a place before minutes of work, and not after them. It need not exist yet."""
    try:
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise DatasetFactoryError(
            f"{folder} can't be written: {error.strerror}. Use a folder that can."
        ) from error


def write_atomically(
    path: Path, content: bytes | Iterator[bytes], scratch: Path | None = None
) -> None:
    """Replace a file so that a reader finds the old content or the new one.

    The unfinished copy is kept in `scratch`, by default beside the file.
    """
    draft = (scratch or path.parent) / f".{path.name}.{os.getpid()}.part"
    try:
        if isinstance(content, Iterator):
            with draft.open("wb") as file:
                file.writelines(content)
        else:
            draft.write_bytes(content)
        flush_to_disk(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def user_cache() -> Path:
    """The folder for what can't be kept in a dataset's own. It may not exist yet."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "dataset-factory"
    return Path(os.environ.get("DATASET_FACTORY_CACHE") or usual).expanduser()
