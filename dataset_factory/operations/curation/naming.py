"""The rows that a user means by some names, or by a file of them."""

from collections.abc import Iterable
from pathlib import Path

from ...folder import Folder
from ...folder.former_rows import traces
from ...folder.objects import photo_list, photo_of_rows
from ...schemas.errors import DatasetFactoryError, listing
from ...sources.images.index import ImageIndex
from ...sources.labels.cells import is_file_name
from ...sources.labels.image_column import choose_column, column_named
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


def objects_named(
    folder: Folder, names: Iterable[str], file: str | Path | None
) -> tuple[set[str], set[str]]:
    """The objects and the whole photos that are meant. A name is an object's id, or a photo's."""
    index, path = ImageIndex.of_dataset(folder), Path(file).expanduser() if file else None
    listed = photo_list(folder)["id"].to_pylist()
    photos = ImageIndex(folder.root, listed, None, remembered=traces(folder.root))
    names = list(dict.fromkeys((*names, *(_names_in(path, index, photos) if path else ()))))
    others = [name for name in names if not index.has(name)]
    # Without its ending, a photo's name may be the id of an object that is gone.
    rows = [
        row if photos.has(name) or is_file_name(name) else -1
        for name, row in zip(others, photos.rows(others, path), strict=True)
    ]
    if lacking := [repr(name) for name, row in zip(others, rows, strict=True) if row < 0]:
        raise DatasetFactoryError(f"The dataset has no object or photo {listing(lacking, 5)}.")
    whole = {listed[row] for row in rows}
    within = {row for row, photo in photo_of_rows(folder).items() if photo in whole}
    return within | {*names} - {*others}, whole


def _names_in(path: Path, index: ImageIndex, *others: ImageIndex) -> list[str]:
    """A name on each line, or a table, which is told by a first line that names no row."""
    if path.suffix.lower() not in _WORKBOOKS:
        lines = list(filter(None, map(str.strip, read_text(path).splitlines())))
        named = lines and any(own.find(lines[0]) for own in (index, *others))
        if not lines or named or path.suffix.lower() not in (".csv", ".tsv"):
            return lines
        if not lines[1:] and lines[0].startswith("id,"):  # `duplicates` found nothing
            return []
    table = read_table(path)
    chosen = column_named(table, "id") if column_named(table, "copy_of") else None
    return list(filter(None, table.distinct(chosen or choose_column(table, index))[0]))
