"""The rows that a user means by some names, or by a file of them."""

from collections.abc import Iterable
from pathlib import Path

from ...folder import Folder
from ...schemas.errors import DatasetFactoryError, listing
from ...sources.images.index import ImageIndex, path_parts
from ...sources.labels.image_column import column_named, match_images
from ...sources.labels.tables import read_table
from ...sources.text_files import read_text

_WORKBOOKS = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl")


def rows_named(folder: Folder, names: Iterable[str], file: str | Path | None) -> set[str]:
    """The ids for `names` and for those in `file`. Each name must mean exactly one row.

    It needs all of the row's folders, or else the name of a row that is gone could mean another.
    """
    index = ImageIndex.of_dataset(folder)
    listed = _names_in(Path(file).expanduser(), index) if file else []
    found = {name: index.find(name) for name in (*names, *listed)}
    if lacking := [repr(name) for name, rows in found.items() if not rows]:
        raise DatasetFactoryError(f"The dataset has no row {listing(lacking, 5)}.")
    for name, rows in found.items():
        depths = {len(path_parts(own)) for own in index.names_of(rows[0])}
        if rows[1:] or len(path_parts(name)) not in depths:
            choices = listing((index.ids[row] for row in rows), 3)
            raise DatasetFactoryError(f"No row is called {name!r}. If you mean {choices}, say so.")
    return {index.ids[rows[0]] for rows in found.values()}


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
