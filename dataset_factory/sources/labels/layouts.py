"""From label files to parsed tables: each column gets its role, and each table its layout."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ..images.index import ImageIndex
from . import cells
from .cells import CLASS_HEADINGS, UNCALCULATED, bare, label_value, split_named, tidy
from .columns import Columns
from .cvat import read_cvat
from .image_column import NoImageColumn, column_named, match_images
from .label_studio import is_label_studio, read_label_studio
from .long_form import read_long
from .names import NameIndex, nearest
from .options import LabelOptions
from .shapes import Export, read_export
from .statements import ParsedTable, Statements
from .table import Table
from .tables import LabelFile, read_tables, refuse_by_keys

_ERRORS = {
    False: "is an error of the spreadsheet",
    True: "is a formula without a result. Open the file in a spreadsheet, and save it again",
}
_NAMING = ("ignore", "keep", "categorical", "class_column", "attribute_column", "value_column")


@dataclass(frozen=True)
class Parser:
    """Reads label files about the photos of `index`. See `read_labels` for the other fields."""

    index: ImageIndex
    known: NameIndex
    options: LabelOptions
    new_dataset: bool
    kept: Collection[str]
    prepare: Callable[[Table], Table]
    columns: Columns = field(default_factory=Columns)

    def parse(self, labels: list[LabelFile], locations: list[LabelFile]) -> list[ParsedTable]:
        """The tables of these files. A column of `locations` gives a table of its own."""
        tables = [parsed for file in labels for parsed in self._tables(file)]
        tables += [replace(p, locates=True) for file in locations for p in self._tables(file)]
        tables += [places for parsed in tables if (places := _listed_locations(parsed))]
        tables += [self._folder_names()] if self.options.labels_from_folders else []
        for parsed in tables:
            self._take_columns(parsed)
        self.columns.read(self.known, self.options, self.new_dataset)
        _refuse_doubts(tables)
        if not (self.known or self.options.class_column or any(p.names for p in tables)):
            self._ask_for_the_class(tables)
        _check_named_columns(tables, self.options, self.known)
        return tables

    def _tables(self, file: LabelFile) -> Iterator[ParsedTable]:
        """A file's tables, with each row's photo. A workbook may have sheets about other things."""
        if isinstance(file, Path) and file.suffix.lower() == ".xml":
            yield self._of_export(read_cvat(file, self.options.encoding))
            return
        tables, problems = read_tables(file, self.options.encoding), []
        for table in map(self.prepare, tables):
            try:
                if is_label_studio(table):
                    yield self._of_export(read_label_studio(table, self.index, self.options))
                else:
                    refuse_by_keys(table.path, table.columns)
                    yield self._with_images(table)
            except NoImageColumn as error:
                problems.append((table, error))
        if len(problems) == len(tables):
            raise problems[0][1]
        for table, _ in problems:
            note(f"{table} is not used: it names no images.")

    def _of_export(self, export: Export) -> ParsedTable:
        parsed = self._with_images(export.photos())
        read_export(parsed, export, self.known, self.options, self.columns)
        return parsed

    def _with_images(self, table: Table) -> ParsedTable:
        """Find each row's photo, and set aside the columns that can't hold answers."""
        options, ignored = self.options, frozenset(map(bare, self.options.ignore))
        columns = {name: some for name, some in table.columns.items() if bare(name) not in ignored}
        shown = replace(table, columns=columns)
        column, images = match_images(shown, self.index, options.image_column, options.skip_missing)
        if (images < 0).any():
            shown, images = shown.take(np.flatnonzero(images >= 0)), images[images >= 0]
        ours = {f"{c}_{end}" for c in table.columns for end in ("confidence", "origin")}
        ours = {name for name in ours if not self.known.question(name)} | {column, "as_exported"}
        kept = set(map(bare, self.kept))
        unread = [c for c in shown.columns if c not in ours and bare(c) not in kept]
        parsed = ParsedTable(shown, images, column, unread=unread, ignored=ignored)
        parsed.headings = set(map(bare, table.columns))
        for name in (name for name in unread if not cells.is_bookkeeping(name)):
            if errors := set(filter(cells.is_error, shown.texts(name))):
                texts = shown.columns[name]
                row = min(map(texts.index, errors))
                parsed.doubt(name, row, texts[row], _ERRORS[texts[row] == UNCALCULATED])
                shown.columns[name] = ["" if str(cell) in errors else cell for cell in texts]
        return parsed

    def _folder_names(self) -> ParsedTable:
        """Each photo has the one attribute that its folder is named after."""
        index, ignored = self.index, frozenset(map(bare, self.options.ignore))
        paths = {row: name.split("/")[:-1] for row, name in enumerate(index.ids) if "/" in name}
        if cells.folder_splits([index.ids[row] for row in paths]):
            paths = {row: [f for f in path if not split_named(f)] for row, path in paths.items()}
        if not (paths := {row: path for row, path in paths.items() if path}):
            raise DatasetFactoryError(
                f"`labels_from_folders=True` needs a folder for each attribute in {index.where}."
            )
        if len({tuple(path[:-1]) for path in paths.values()}) > 1:
            deep = "/".join(sorted(paths.values(), key=len)[-1])
            raise DatasetFactoryError(
                f"{deep} in {index.where} has several folders that may be the label. Use one "
                "folder for each attribute, such as `red wing`, or give a file with `labels`."
            )
        rows, separator = np.array(list(paths)), self.options.tag_separator
        parsed = ParsedTable(Table(index.where, {}, rows + 1, unit="image"), rows, ignored=ignored)
        names = (map(tidy, path[-1].split(separator or "/")) for path in paths.values())
        tags = ((row, self.known.tag(n) or n, 1) for row, some in enumerate(names) for n in some)
        parsed.statements, parsed.layouts = [Statements.of(tags)], ["folder names"]
        parsed.lists_positives = parsed.one_each = True
        return parsed

    def _take_columns(self, parsed: ParsedTable) -> None:
        """Take the class, the split and any row per label, and add the rest to `columns`."""
        table, known, options, columns = parsed.table, self.known, self.options, self.columns
        categorical = set(map(bare, options.categorical)) - {bare(options.value_column or "value")}
        own = [column for column in parsed.unread if column in table.columns]
        parsed.answers = {c for c in own if bare(c) in categorical or _is_asked(table, c, known)}
        if options.class_column:
            parsed.class_column = parsed.take(column_named(table, options.class_column))
        parsed.split_column = parsed.take(parsed.find("split") or _column_of_splits(parsed))
        is_long = not (table.tool or parsed.layouts) and read_long(parsed, known, options, columns)
        if parsed.locates and not (table.tool or (is_long and {"x", "y"} <= table.columns.keys())):
            raise DatasetFactoryError(
                f"Locations need the columns `x`, `y`, and `attribute` or `part`, but {table} has "
                f"{listing(table.columns, 20)}. Rename them."
            )
        classes = [column for heading in CLASS_HEADINGS if (column := parsed.find(heading))]
        if classes[-1:] == ["label"] and not is_long and _labels_are_tags(parsed, known, options):
            classes.pop()
        if classes and not options.class_column:
            parsed.class_column = parsed.take(classes[0])
        wanted = parsed.answers if is_long or table.tool else set(parsed.unread) - set(classes)
        for name in [column for column in own if column in wanted and column in parsed.unread]:
            columns.add(parsed, parsed.take(name), table.rows, table.columns[name])

    def _ask_for_the_class(self, tables: list[ParsedTable]) -> None:
        """A table with nothing but a class, as most on the Hub are, has that as its question."""
        columns = Columns()
        for parsed in filter(lambda parsed: parsed.class_column, tables):
            name, parsed.class_column = parsed.class_column, ""
            columns.add(parsed, name, parsed.table.rows, parsed.table.columns[name])
        columns.read(self.known, replace(self.options, categorical=list(columns)), True)


def _refuse_doubts(tables: list[ParsedTable]) -> None:
    """Raise one error that lists every column that we couldn't read, if there are any.

    The advice never suggests ignoring a column that may say whether each row's label is true, such
    as Open Images' `Confidence`. Without that column, every label would be read as true.
    """
    if not (doubts := [doubt for parsed in tables for doubt in parsed.doubts]):
        return
    names = list(dict.fromkeys(name for name, text in doubts if "`value_column" not in text))
    advice = (
        "\nCorrect the cells, or say what each column is. `categorical` reads each of its cells "
        "as one answer, `tag_separator` splits cells into several, and `keep` carries a column "
        f"along unread. To leave columns out, give `ignore={names}`."
    )
    lines = "".join(f"\n  {text}" for _, text in doubts)
    raise DatasetFactoryError(f"Some columns are not clear:{lines}{advice if names else ''}")


def _check_named_columns(
    tables: list[ParsedTable], options: LabelOptions, known: NameIndex
) -> None:
    """An option that names no column has no effect, and a typo in `ignore` would publish one."""
    names = (name for parsed in tables for some in parsed.statements for name in some.names)
    found = set(map(bare, names)).union(*(parsed.headings for parsed in tables))
    for option in _NAMING:
        given = getattr(options, option) or ()
        for name in [given] if isinstance(given, str) else given:
            if tables and bare(name) not in found and not known.question(name):
                table = tables[0].table
                raise DatasetFactoryError(
                    f"`{option}` names {name!r}, but no label file has such a column. {table} has "
                    f"{listing(table.columns, 20) or 'none'}.{nearest(tidy(name), table.columns)}"
                )


def _listed_locations(parsed: ParsedTable) -> ParsedTable | None:
    """The objects in a table's `locations` column, as a table with a row for each."""
    table = parsed.table
    lists = table.columns.get("locations", ())
    if "locations" not in parsed.unread or (any(lists) and all(type(c) is str for c in lists)):
        return None
    parsed.take("locations")
    for row, cell in enumerate(lists):
        if cell and not (isinstance(cell, list) and all(isinstance(p, dict) for p in cell)):
            raise table.error(row, "`locations` must list objects with attribute, x and y.")
    rows = [row for row, cell in enumerate(lists) for _ in cell]
    records = ((table.lines[row], place) for row, cell in enumerate(lists) for place in cell)
    places = Table.from_records(table.path, records, table.unit, sheet=table.sheet)
    found = ParsedTable(places, parsed.images[rows], unread=list(places.columns), locates=True)
    return replace(found, ignored=parsed.ignored) if rows else None


def _is_asked(table: Table, column: str, known: NameIndex) -> bool:
    """Whether the vocabulary claims a column, though it may be headed `category` or `part`."""
    if known.get(column):
        return all(label_value(text) is not None for text in table.texts(column))
    return bool(known.question(column))


def _column_of_splits(parsed: ParsedTable) -> str | None:
    """A column of any name with two splits, or nothing but one. A class `train` is a vehicle."""
    for column in parsed.unread:
        if column in parsed.answers or column not in parsed.table.columns:
            continue
        texts = parsed.table.texts(column)
        splits = list(filter(split_named, texts))
        if len(splits) > 1 or (splits == texts != [] and bare(column) not in CLASS_HEADINGS):
            return column
    return None


def _labels_are_tags(parsed: ParsedTable, known: NameIndex, options: LabelOptions) -> bool:
    """`label` is the class, unless it is all there is and gives a photo several names."""
    column, texts = parsed.table.columns["label"], parsed.table.texts("label")
    if not all(isinstance(cell, str) for cell in column) or (texts and all(map(known.tag, texts))):
        return True
    rows = set(zip(parsed.images.tolist(), column, strict=True))
    lists = (len(cells.split_tags(text, known.tag, options.tag_separator)) > 1 for text in texts)
    several = len(rows) > len(set(parsed.images.tolist())) or any(lists)
    return several and parsed.unread == ["label"]
