"""The CSV file that a command is asked to write."""

from pathlib import Path

from ...schemas.errors import DatasetFactoryError
from ...schemas.files import refuse_existing, require_writable


def csv_target(out: str | Path | None, overwrite: bool) -> Path | None:
    """The file to write, if any. Mistakes are refused before the long work begins."""
    if out is None:
        return None
    target = Path(out).expanduser()
    if target.suffix.lower() != ".csv" or target.is_dir() or not target.parent.is_dir():
        raise DatasetFactoryError(f"`out` must name a .csv file in an existing folder; got {out}.")
    require_writable(target.parent)
    refuse_existing(target, overwrite)
    return target
