"""Refusing a place that can't be written before minutes of work, and not after them."""

import tempfile
from pathlib import Path

from ...schemas.errors import DatasetFactoryError


def require_writable(folder: Path) -> None:
    """`folder` need not exist yet."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise DatasetFactoryError(
            f"{folder} can't be written: {error.strerror}. Use a folder that can."
        ) from error
