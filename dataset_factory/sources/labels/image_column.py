"""Which column of a table names the images, and which image each row is about."""

import numpy as np

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, counted, listing
from ..images.index import ImageIndex, UnclearName
from .cells import (
    bare,
    is_file_name,
    is_image_heading,
    label_value,
    split_named,
    split_within,
    tidy,
)
from .table import Table, first

#: How many of a column's cells show what kind it is.
_SAMPLE = 200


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
    column = column_named(table, image_column) if image_column else _choose(table, index)
    if column is None:
        raise NoImageColumn(
            f"{table} has no column {image_column!r}. It has {listing(table.columns, 20)}."
        )
    names, codes = table.distinct(column)
    if "" in names:
        raise table.error(first(codes == names.index("")), f"no image is named in {column!r}.")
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


def _choose(table: Table, index: ImageIndex) -> str:
    """File names outrank an `image` heading, that outranks `id`, and that any other column."""
    samples = {column: cells[:_SAMPLE] for column, cells in table.columns.items()}
    # Looser matches need an index of all spellings, which takes a second for a large dataset.
    ranks = {column: 4 for column, cells in samples.items() if _is_exact(column, cells, index)}
    ranks = ranks or {column: _rank(column, cells, index) for column, cells in samples.items()}
    if not (top := max(ranks.values(), default=0)):
        raise NoImageColumn(
            f"No column of {table} names images in {index.where}. It has "
            f"{listing(table.columns, 20)}. Labels must be per image, not per class: each row "
            "needs an image's file name. If a column has them, name it with `image_column`."
        )
    candidates = [column for column, rank in ranks.items() if rank == top]
    if len(candidates) == 1:
        return candidates[0]
    images = {column: _images(table, column, index) for column in candidates}
    counts = {column: len(np.unique(rows[rows >= 0])) for column, rows in images.items()}
    best = max(candidates, key=counts.__getitem__)
    for column, rows in images.items():
        differs = (rows != images[best]) & (rows >= 0) & (images[best] >= 0)
        if differs.any() and 2 * counts[column] > counts[best]:
            raise table.error(
                first(differs),
                f"{best!r} and {column!r} name different images. Say which is meant: "
                f'`image_column="{best}"` or `image_column="{column}"`.',
            )
    return best


def _is_exact(column: str, cells: list[object], index: ImageIndex) -> bool:
    """Whether it holds file names, or ids under a heading that says so."""
    texts = {cell for cell in cells if isinstance(cell, str) and cell}
    headed = bare(column) in ("id", "name") or is_image_heading(column)
    files = 2 * sum(map(is_file_name, texts)) > len(texts)
    return files or (bool(texts) and headed and all(map(index.has, texts)))


def _rank(column: str, cells: list[object], index: ImageIndex) -> int:
    texts = {cell for cell in cells if isinstance(cell, str) and cell}
    if not texts:
        return 0
    if len(cells) > 2 and all(label_value(text) is not None for text in texts):
        return 0
    if is_image_heading(column):
        return 3
    if not any(map(index.find, texts)):
        return 0
    if bare(column) in ("id", "name"):
        return 2
    # Labels, classes and row numbers match numbered photos by chance.
    by_chance = all(
        (text.isdecimal() and len(text) < 4) or label_value(text) is not None for text in texts
    )
    is_key = bare(column).endswith("id") or column == "index"
    if by_chance and not is_key:
        return 0
    if index.find(column) and not is_key:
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
    lines = dict(
        zip(
            np.array(table.columns[column], object)[rows][::-1],
            table.lines[rows][::-1],
            strict=True,
        )
    )
    names = listing(
        f"{name} ({table.unit} {lines[name]})" for name in sorted(lines, key=lines.__getitem__)
    )
    if skip and not rows.all():
        note(f"Skipped {counted(len(lines), 'image')} of {table}, not in {index.where}: {names}.")
        return
    remedy = "To import the others, give `skip_missing=True`."
    if rows.all():
        remedy = f"Check the folder, or name another column than {column!r} with `image_column`."
    raise DatasetFactoryError(
        f"{table} names images that are not in {index.where}: {names}.{index.hint(lines)} {remedy}"
    )
