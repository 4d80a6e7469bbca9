"""Which column of a table names the images, and which image each row is about."""

import numpy as np

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, counted, listing
from ..images.index import ImageIndex, UnclearName
from .cells import bare, is_file_name, is_heading, label_value, split_named, split_within, tidy
from .table import Table, first

#: How many of a column's cells show what kind it is.
_SAMPLE = 200
_NO_NAME = "an empty cell"


class NoImageColumn(DatasetFactoryError):
    """No column of a table names images."""


def match_images(
    table: Table, index: ImageIndex, image_column: str | None = None, skip_missing: bool = False
) -> tuple[str, np.ndarray]:
    """The column that names the images, and each row's position in `index.ids` (N,).

    With `skip_missing`, a row whose image isn't there gets -1.
    """
    if not len(table):
        raise NoImageColumn(f"{table} has no rows.")
    image_column = table.image_column or image_column
    column = column_named(table, image_column) if image_column else choose_column(table, index)
    if column is None:
        raise NoImageColumn(
            f"{table} has no column {image_column!r}. It has {listing(table.columns, 20)}."
        )
    names, codes = table.distinct(column)
    names = [name or _NO_NAME for name in names]
    try:
        images = index.rows(names, table.file, _split_folders(table))
    except UnclearName as error:
        raise table.error(first(codes == names.index(error.name)), str(error)) from error
    if (images < 0).any():
        _missing(table, column, index, images[codes] < 0, skip_missing)
    return column, images[codes]


def column_named(table: Table, name: str) -> str | None:
    if tidy(name) in table.columns:
        return tidy(name)
    return next((column for column in table.columns if bare(column) == bare(name)), None)


def choose_column(table: Table, index: ImageIndex) -> str:
    """File names outrank an `image` heading, that outranks `id`, and that any other column."""
    if index.of_objects:
        if "id" in table.columns:
            return "id"
        raise NoImageColumn(
            f"Each row of this dataset is an object, so {table} needs a column `id` that names it, "
            "as `export table` writes it. If another column has the ids, give `image_column`."
        )
    # Looser matches need an index of all spellings, which takes a second for a large dataset.
    ranks = {column: 4 for column in table.columns if _is_exact(table, column, index)}
    ranks = ranks or {column: _rank(table, column, index) for column in table.columns}
    if not (top := max(ranks.values(), default=0)):
        raise NoImageColumn(
            f"No column of {table} names images in {index.where}. It has "
            f"{listing(table.columns, 20)}. Labels must be per image, not per class: each row "
            "needs an image's file name. If a column has them, name it with `image_column`."
        )
    images = {name: _images(table, name, index) for name, rank in ranks.items() if rank == top}
    counts = {column: len(np.unique(rows[rows >= 0])) for column, rows in images.items()}
    best = max(counts, key=counts.__getitem__)
    for column, rows in images.items():
        differs = (rows != images[best]) & (rows >= 0) & (images[best] >= 0)
        if differs.any() and 2 * counts[column] > counts[best]:
            raise table.error(
                first(differs),
                f"{best!r} and {column!r} name different images. Say which is meant: "
                f'`image_column="{best}"` or `image_column="{column}"`.',
            )
    return best


def _sample(table: Table, column: str) -> set[str]:
    return {cell for cell in table.columns[column][:_SAMPLE] if isinstance(cell, str) and cell}


def _is_exact(table: Table, column: str, index: ImageIndex) -> bool:
    """Whether it holds file names, or ids under a heading that says so."""
    texts, headed = _sample(table, column), column in ("id", "name") or is_heading(column, "image")
    files = 2 * sum(map(is_file_name, texts)) > len(texts)
    return files or (bool(texts) and headed and all(map(index.has, texts)))


def _rank(table: Table, column: str, index: ImageIndex) -> int:
    texts = _sample(table, column)
    labels = {text for text in texts if label_value(text) is not None}
    if not texts or column == "#" or (len(table) > 2 and labels == texts):
        return 0
    if is_heading(column, "image"):
        return 3
    if not any(map(index.find, texts)):
        return 0
    if bare(column).endswith("id") or column in ("name", "index"):
        return 2 if column in ("id", "name") else 1
    if all(text.isdecimal() and len(text) < 4 for text in texts - labels):
        return 0  # Labels, classes and row numbers match numbered photos by chance.
    if index.find(column):
        raise NoImageColumn(f"The header starts with the image {column!r}. Add a row of names.")
    return 1


def _images(table: Table, column: str, index: ImageIndex) -> np.ndarray:
    names, codes = table.distinct(column)
    return np.array([r[0] if len(r) == 1 else -1 for r in map(index.find, names)])[codes]


def _split_folders(table: Table) -> list[str]:
    """A table for one split may name its photos from that split's folder."""
    splits = [split_within(table.sheet), split_within(table.file.stem), table.file.parent.name]
    return list(filter(split_named, splits))


def _missing(table: Table, column: str, index: ImageIndex, rows: np.ndarray, skip: bool) -> None:
    lines: dict[str, int] = {}
    for row in np.flatnonzero(rows):
        lines.setdefault(table.columns[column][row] or _NO_NAME, table.lines[row])
    names = listing(f"{name} ({table.unit} {line})" for name, line in lines.items())
    if skip and not rows.all():
        note(f"Skipped {counted(len(lines), 'image')} of {table}, not in {index.where}: {names}.")
        return
    remedy = "Check the folder." if rows.all() else "To read the others, give `skip_missing=True`."
    others = (name for name in table.columns if name != column and _rank(table, name, index))
    found = {name: (_images(table, name, index) >= 0).sum() for name in others}
    if found.get(best := max(found, key=found.__getitem__, default=""), 0) > (~rows).sum():
        remedy = f'If {best!r} names the photos, and not {column!r}, give `image_column="{best}"`.'
    raise DatasetFactoryError(
        f"{table} names images that are not in {index.where}: {names}.{index.hint(lines)} {remedy}"
    )
