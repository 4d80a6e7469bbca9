"""The rows that a user means by some names, or by a file of them."""

from collections.abc import Iterable
from pathlib import Path

from ...folder import Folder
from ...schemas.errors import DatasetFactoryError, listing
from ...sources.images.index import ImageIndex
from ...sources.labels.image_column import column_named, match_images
from ...sources.labels.tables import read_table
from ...sources.text_files import read_text

_WORKBOOKS = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl")


def rows_named(folder: Folder, names: Iterable[str], file: str | Path | None) -> set[str]:
    """The ids for `names` and for those in `file`. Each name must mean a row."""
    index, path = ImageIndex.of_dataset(folder), Path(file).expanduser() if file else None
    names = list(dict.fromkeys((*names, *(_names_in(path, index) if path else ()))))
    rows = index.rows(names, path)
    if lacking := [name for name, row in zip(names, rows, strict=True) if row < 0]:
        raise DatasetFactoryError(
            f"The dataset has no row {listing(map(repr, lacking), 5)}.{index.hint(lacking)}"
        )
    return {index.ids[row] for row in rows}


def _names_in(path: Path, index: ImageIndex) -> list[str]:
    """A name on each line, or a table, which is told by a first line that names no row."""
    if path.suffix.lower() not in _WORKBOOKS:
        lines = list(filter(None, map(str.strip, read_text(path).splitlines())))
        if not lines or index.find(lines[0]) or path.suffix.lower() not in (".csv", ".tsv"):
            return lines
        if not lines[1:] and lines[0].startswith("id,"):  # `duplicates` found nothing
            return []
    table = read_table(path)
    chosen = column_named(table, "id") if column_named(table, "copy_of") else None
    return table.distinct(match_images(table, index, chosen)[0])[0]
