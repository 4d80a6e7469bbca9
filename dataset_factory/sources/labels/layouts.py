"""From label files to parsed tables: each column gets its role, and each table its layout."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ..images.index import ImageIndex
from .cells import CLASS_HEADINGS, bare, label_value, split_named
from .image_column import NoImageColumn, column_named, match_images
from .label_studio import is_label_studio, read_label_studio
from .long_form import read_long
from .names import NameIndex
from .options import LabelOptions
from .other_formats import refuse_by_keys
from .statements import ParsedTable
from .table import Table
from .tables import LabelFile, read_tables
from .tags import SEPARATORS
from .wide_form import read_wide


def parse_files(
    labels: Sequence[LabelFile],
    locations: Sequence[LabelFile],
    index: ImageIndex,
    known: NameIndex,
    options: LabelOptions,
    prepare: Callable[[Table], Table] | None = None,
) -> list[ParsedTable]:
    """The tables of these files. A column of `locations` gives a table of its own."""
    tables = [parsed for path in labels for parsed in _matched(path, index, options, prepare)]
    for path in locations:
        tables += [replace(parsed, locates=True) for parsed in _matched(path, index, options)]
    _check_named_columns(tables, options)
    tables += [places for parsed in tables if (places := _listed_locations(parsed))]
    wide = [(parsed, _read_roles(parsed, known, options)) for parsed in tables]
    read_wide(wide, known, options)
    return tables


def _matched(
    path: LabelFile,
    index: ImageIndex,
    options: LabelOptions,
    prepare: Callable[[Table], Table] | None = None,
) -> Iterator[ParsedTable]:
    """A file's tables, with each row's image. A workbook may have sheets about other things."""
    tables, problems = read_tables(path, options.encoding), []
    for table in tables:
        try:
            yield _with_images(prepare(table) if prepare else table, index, options)
        except NoImageColumn as error:
            problems.append((table, error))
    if len(problems) == len(tables):
        raise problems[0][1]
    for table, _ in problems:
        note(f"{table} is not used: it names no images.")


def _with_images(table: Table, index: ImageIndex, options: LabelOptions) -> ParsedTable:
    if is_label_studio(table):
        table = read_label_studio(table, index)
    refuse_by_keys(table.path, table.columns)
    table = _with_categories_spread(table)
    ignored = {column_named(table, name) for name in options.ignore} | {"as_exported"}
    ignored |= {f"{c}_{end}" for c in table.columns for end in ("confidence", "origin")}
    kept = replace(table, columns={c: v for c, v in table.columns.items() if c not in ignored})
    chosen = "image" if table.tool else options.image_column
    column, images = match_images(kept, index, chosen, options.skip_missing)
    if (images < 0).any():
        kept, images = kept.take(np.flatnonzero(images >= 0)), images[images >= 0]
    return ParsedTable(kept, images, column, unread=[c for c in kept.columns if c != column])


def _with_categories_spread(table: Table) -> Table:
    """An object such as `"attributes": {"colour": "red"}` stands for columns of its own."""
    for column in table.columns.keys() & {"attributes", "labels"}:
        objects = [cell or {} for cell in table.columns[column]]
        if all(isinstance(cell, dict) for cell in objects):
            values = (value for cell in objects for value in cell.values())
            if any(isinstance(value, str) and label_value(value) is None for value in values):
                inner = Table.from_records(table.path, zip(table.lines, objects, strict=True))
                if table.columns.keys().isdisjoint(inner.columns):
                    others = {name: c for name, c in table.columns.items() if name != column}
                    return replace(table, columns=others | inner.columns)
    return table


def _check_named_columns(tables: list[ParsedTable], options: LabelOptions) -> None:
    named = [*options.categorical, *filter(None, [options.class_column])]
    for name in named:
        if tables and not any(column_named(parsed.table, name) for parsed in tables):
            raise DatasetFactoryError(
                f"No label file has a column {name!r}. {tables[0].table} has "
                f"{listing(tables[0].table.columns, 20)}."
            )


def _listed_locations(parsed: ParsedTable) -> ParsedTable | None:
    """The objects in a table's `locations` column, as a table with a row for each."""
    table = parsed.table
    cells = table.columns.get("locations", ())
    if not any(isinstance(cell, list | dict) for cell in cells):
        if "locations" in parsed.unread and not table.texts("locations"):
            parsed.take("locations")
        return None
    parsed.take("locations")
    for row, cell in enumerate(cells):
        if cell and not (isinstance(cell, list) and all(isinstance(p, dict) for p in cell)):
            raise table.error(row, "`locations` must list objects with attribute, x and y.")
    rows = [row for row, cell in enumerate(cells) for _ in cell]
    records = ((table.lines[row], place) for row, cell in enumerate(cells) for place in cell)
    facts = {key: getattr(table, key) for key in ("unit", "sheet", "tool", "coordinates")}
    places = Table.from_records(table.path, records, **facts)
    found = ParsedTable(places, parsed.images[rows], unread=list(places.columns), locates=True)
    return found if rows else None


def _read_roles(parsed: ParsedTable, known: NameIndex, options: LabelOptions) -> list[str]:
    """Take the class, the split and any long layout. Gives the columns left for the wide one."""
    table, categorical = parsed.table, set(map(bare, options.categorical))
    parsed.attributes = {
        column
        for column in parsed.unread
        if bare(column) in categorical or (known.get(column) and _all_labels(table, column))
    }
    if options.class_column and (column := column_named(table, options.class_column)):
        parsed.class_column = parsed.take(column)
    parsed.split_column = parsed.take(parsed.find("split") or _column_of_splits(parsed))
    is_long = read_long(parsed, known)
    if parsed.locates and not (is_long and {"x", "y"} <= table.columns.keys()):
        raise DatasetFactoryError(
            f"Locations need the columns `x`, `y`, and `attribute` or `part`, but {table} has "
            f"{listing(table.columns, 20)}. Rename them."
        )
    classes = [column for heading in CLASS_HEADINGS if (column := parsed.find(heading))]
    if classes[-1:] == ["label"] and not is_long and _labels_are_tags(parsed, known):
        classes.pop()
    if classes and not options.class_column:
        parsed.class_column = parsed.take(classes[0])
    if is_long:
        return [column for column in parsed.unread if bare(column) in categorical]
    return [column for column in parsed.unread if column not in classes]


def _column_of_splits(parsed: ParsedTable) -> str | None:
    """A column of any name with two splits, or nothing but one. A class `train` is a vehicle."""
    for column in parsed.unread:
        if column in parsed.attributes or label_value(str(parsed.table.columns[column][0])) in (
            0,
            1,
        ):
            continue
        texts = parsed.table.texts(column)
        splits = list(filter(split_named, texts))
        if len(splits) > 1 or (splits == texts != [] and bare(column) not in CLASS_HEADINGS):
            return column
    return None


def _labels_are_tags(parsed: ParsedTable, known: NameIndex) -> bool:
    """`label` is the class, unless it is all there is and gives an image several names."""
    table = parsed.table
    if not all(isinstance(cell, str) for cell in table.columns["label"]):
        return True
    texts = table.texts("label")
    if texts and all(map(known.get, texts)):
        return True
    rows = set(zip(parsed.images.tolist(), table.columns["label"], strict=True))
    several = len(rows) > len(set(parsed.images.tolist())) or any(map(SEPARATORS.search, texts))
    return several and parsed.unread == ["label"]


def _all_labels(table: Table, column: str) -> bool:
    return all(label_value(text) is not None for text in table.texts(column))
