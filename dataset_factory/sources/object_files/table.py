"""A table with a row for each box."""

from dataclasses import replace

import numpy as np

from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.object_fields import BoxFormat
from ...schemas.objects import Object, Photo
from ..box_columns import BoxColumns, box_columns
from ..exported import without_model_answers
from ..images.index import ImageIndex
from ..labels.cells import CLASS_HEADINGS, bare, is_blank, split_named
from ..labels.image_column import column_named, match_images
from ..labels.options import LabelOptions
from ..labels.table import Table, first
from .box_file import FRACTIONS, NOT_STATED, BoxFile, as_xywh, drawn, reading, stated_size

_IDS = ("objectid", "annotationid", "instanceid", "boxid", "id")
_SIZES = [(f"{word}width", f"{word}height") for word in ("image", "img", "photo", "")]
_CATEGORIES = (*CLASS_HEADINGS, "categoryname", "labelname")
#: Fractions may pass the photo's edge by a little.
_LARGEST_FRACTION = 1.5


def read_rows(
    table: Table, index: ImageIndex, options: LabelOptions, box_format: BoxFormat | None
) -> BoxFile:
    """A row whose box is empty names a photo without objects."""
    table = without_model_answers(table)
    columns = box_columns(table.columns)
    assert columns
    box_format = _convention(table, columns, box_format)
    rest = replace(
        table, columns={n: c for n, c in table.columns.items() if n not in columns.names}
    )
    image, rows = match_images(rest, index, options.image_column, options.skip_missing)
    named = {
        bare(n): n for n in rest.columns if n != image and bare(n) not in map(bare, options.ignore)
    }
    size = next(([named[w], named[h]] for w, h in _SIZES if w in named and h in named), [])
    id, split = (next(filter(None, map(named.get, some)), "") for some in (_IDS, ["split"]))
    category = next(filter(None, map(named.get, _CATEGORIES)), "")
    if options.class_column and not (category := column_named(rest, options.class_column) or ""):
        raise DatasetFactoryError(f"{table} has no column {options.class_column!r}.")
    numbers = _numbers(table, columns)
    unit = options.coordinates or ("pixels" if (numbers > _LARGEST_FRACTION).any() else "fractions")
    numbers /= 100 if unit == "percent" else 1
    file = BoxFile(table.path, "a row for each box", found=True)
    unsure = not options.coordinates and unit == "pixels" and not (numbers > 100).any()
    file.may_be_percent = unsure and bool((numbers % 1 > 0).any())
    photos: dict[int, tuple[Photo, list[Object]]] = {}
    kept_rows: dict[int, list[int]] = {}
    for row in np.flatnonzero(rows >= 0).tolist():
        cells = {
            name: table.columns[name][row] if name else "" for name in (id, split, category, *size)
        }
        with reading(f"{table}, {table.unit}", table.lines[row]):
            if cells[split] and not split_named(cells[split]):
                raise ValueError(f"{cells[split]!r} is no split. Use train, val or test")
            stated = stated_size(*map(cells.get, size)) if size else NOT_STATED
            photo = Photo(
                index.ids[rows[row]],
                stated if unit == "pixels" else FRACTIONS,
                split_named(cells[split]),
            )
            known, objects = photos.setdefault(rows[row], (photo, []))
            if known != photo:
                raise ValueError(f"an earlier row gives {photo.name} another split or size")
            if not np.isnan(numbers[row]).all():
                name = None if is_blank(cells[category]) else cells[category]
                objects.append(
                    drawn(cells[id], as_xywh(numbers[row].tolist(), box_format), name, {}, {})
                )
                kept_rows.setdefault(rows[row], []).append(row)
    file.photos = list(photos.values())
    taken = {image, id, split, category, *size, *columns.names}
    kept = set(map(bare, options.keep))
    others = {n: c for n, c in table.columns.items() if n not in taken or bare(n) in kept}
    order = [row for photo in photos for row in kept_rows.get(photo, ())]
    file.columns = replace(table, columns=others).take(np.array(order, np.int64))
    return file


def _convention(table: Table, columns: BoxColumns, asked: BoxFormat | None) -> BoxFormat:
    if asked and columns.convention not in (None, asked):
        raise DatasetFactoryError(
            f'The columns {listing(columns.names)} of {table} don\'t fit `box_format="{asked}"`. '
            "Leave the option out, or rename them."
        )
    if found := asked or columns.convention:
        return found
    raise DatasetFactoryError(
        f"{table} doesn't say what the numbers in {listing(columns.names)} are. Give "
        '`box_format="xywh"` for the top left corner and the size, `box_format="cxcywh"` for the '
        'centre and the size, or `box_format="xyxy"` for two corners.'
    )


def _numbers(table: Table, columns: BoxColumns) -> np.ndarray:
    """(N, 4), from four columns or from one with lists such as `[10, 20, 30, 40]`."""
    if len(columns.names) == 4:
        return np.column_stack([table.numbers(name) for name in columns.names])
    cells = table.columns[columns.names[0]]
    lists = [c.strip("[]()").replace(",", " ").split() if isinstance(c, str) else c for c in cells]
    lists = [own or [""] * 4 for own in lists]
    if any(wrong := [not isinstance(own, list) or len(own) != 4 for own in lists]):
        raise table.error(first(np.array(wrong)), f"{columns.names[0]!r} needs four numbers.")
    parts = [(f"{columns.names[0]} {at + 1}", [own[at] for own in lists]) for at in range(4)]
    apart = Table.from_columns(table.path, parts, table.lines, unit=table.unit)
    return np.column_stack([apart.numbers(name) for name in apart.columns])
