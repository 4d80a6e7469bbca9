"""Any file of rows as a `Table`: CSV, a workbook, Parquet, JSON or JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from ...schemas.errors import DatasetFactoryError, listing
from ..text_files import MAX_BYTES, read_bytes, read_text
from .cells import is_file_name
from .frames import features_of, from_arrow, read_frame
from .sheets import read_csv
from .table import Table, check_size, json_object
from .workbooks import read_workbook

if TYPE_CHECKING:
    from pandas import DataFrame

#: A label file, or a table in memory that stands for one.
LabelFile: TypeAlias = "str | Path | DataFrame | Table"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NEXT_VALUE = re.compile(r"[^\s,\[\]]")
_WIDE = "a CSV file with the column `image` and a 0/1 column for each attribute"
OBJECTS = "Its objects can be imported with `dataset-factory import objects`."
TAGS = "a CSV file with the columns `image` and `tags`, the names of what is present"
#: Formats that are not read, by suffix and by keys, each with the nearest layout that is.
_OTHER_FILES = {
    ".mat": ("a MATLAB file", f"{_WIDE}. For xlsa17's features, see `dataset-factory import xlsa`"),
    **dict.fromkeys((".npy", ".npz", ".pkl", ".h5"), ("a file of arrays", _WIDE)),
    ".numbers": ("a Numbers file", "an .xlsx or CSV file"),
    ".zip": ("an archive", "its own file, by unpacking it"),
}
_OTHER_KEYS = {
    ("images", "annotations"): ("COCO JSON", OBJECTS),
    ("object_name", "positive_attributes"): ("in VAW's format", OBJECTS),
    ("file_attributes",): ("an export of VIA, the VGG Image Annotator", TAGS),
    ("_via_img_metadata",): ("a project of VIA, the VGG Image Annotator", TAGS),
    ("shapes", "imagepath"): ("a LabelMe file", TAGS),
}


def read_tables(path: LabelFile, encoding: str | None = None) -> list[Table]:
    """The tables of a file. Only a workbook may have more than one."""
    if not isinstance(path, str | Path):
        return [path if isinstance(path, Table) else read_frame(path)]
    path = Path(path).expanduser()
    if (suffix := path.suffix.lower()) in _OTHER_FILES:
        raise not_read(path, *_OTHER_FILES[suffix])
    if suffix in WORKBOOKS:
        return read_workbook(path)
    if suffix in (".parquet", ".pq"):
        return [_read_parquet(path)]
    text = read_text(path, encoding)
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r"\s*(\[\s*)?\{", text):
        return [_read_json(path, text)]
    return [read_csv(path, text)]


def read_table(path: LabelFile, encoding: str | None = None) -> Table:
    """The one table of a file. `encoding` is needed for text that Excel would not write."""
    table, *others = read_tables(path, encoding)
    if others:
        sheets = listing(repr(sheet.sheet) for sheet in (table, *others))
        raise DatasetFactoryError(f"{table.path} has a table on each of {sheets}. Keep one.")
    return table


def refuse_by_keys(path: Path | str, keys: Iterable[str]) -> None:
    """`keys` are a table's columns, or those of a file's one JSON object."""
    for needed, found in _OTHER_KEYS.items():
        if {key.lower() for key in keys}.issuperset(needed):
            raise not_read(path, *found)


def not_read(path: Path | str, kind: str, nearest: str) -> DatasetFactoryError:
    problem = f"{path} is {kind}, which is not read as labels of whole photos."
    advice = nearest if nearest == OBJECTS else f"Write the labels as {nearest}."
    return DatasetFactoryError(f"{problem} {advice}")


def _read_parquet(path: Path) -> Table:
    try:
        about = pq.read_metadata(content := pa.BufferReader(read_bytes(path)))
        check_size(path, about.num_rows, about.num_columns)
        if sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)) > MAX_BYTES:
            raise ValueError(f"unpacked, it passes the limit of {MAX_BYTES >> 30} GB.")
        leaves = [column.path for column in about.schema]
        rows = pq.ParquetFile(content, read_dictionary=leaves).read()
        return from_arrow(path, rows, features_of(about.schema.to_arrow_schema()))
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise DatasetFactoryError(f"{path} can't be read as Parquet: {error}") from error


def _read_json(path: Path, text: str) -> Table:
    check_size(path, text.count("{"), 1)
    objects = _json_objects(path, text)
    if len(head := list(islice(objects, 2))) == 1:
        refuse_by_keys(path, head[0][1])
        if (inner := _records_within(head[0][1])) is not None:
            return Table.from_records(path, enumerate(inner, 1), "record")
    return Table.from_records(path, chain(head, objects), "line")


def _json_objects(path: Path, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """One object after another, whether each has its line or all stand in an array."""
    decoder, line, before, at = json.JSONDecoder(object_pairs_hook=json_object), 1, 0, 0
    while found := _NEXT_VALUE.search(text, at):
        line, before = line + text.count("\n", before, found.start()), found.start()
        try:
            record, at = decoder.raw_decode(text, found.start())
        except RecursionError:
            raise DatasetFactoryError(f"{path}, line {line}: this is nested too deeply.") from None
        except ValueError as error:
            raise DatasetFactoryError(f"{path}, line {line}: not valid JSON: {error}.") from error
        if not isinstance(record, dict):
            raise DatasetFactoryError(f"{path}, line {line}: each record must be a JSON object.")
        yield line, record


def _records_within(whole: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The rows of a file that is one object, as pandas and scripts write it, or None."""
    values = list(whole.values())
    is_task = isinstance(whole.get("data"), dict) and "annotations" in whole
    if not values or is_task or any(map(is_file_name, values)):
        return None
    lists = [value for value in values if isinstance(value, list)]
    if {"columns", "data"} <= whole.keys() and len(lists) == len(values):
        rows = zip(whole.get("index") or count(), whole["data"], strict=False)
        names = ["index", *whole["columns"]]
        return [dict(zip(names, [i, *row], strict=False)) for i, row in rows if type(row) is list]
    if len(lists) == 1 and lists[0] and all(isinstance(record, dict) for record in lists[0]):
        return lists[0]
    if all(isinstance(value, dict) for value in values):
        by_column = all(key.isdecimal() or is_file_name(key) for key in values[0])
        if any(map(is_file_name, whole)) or not by_column:
            return [{"index": key, **record} for key, record in whole.items()]
        keys = dict.fromkeys(key for column in values for key in column)
        return [{"index": key} | {n: c.get(key) for n, c in whole.items()} for key in keys]
    if any(map(is_file_name, whole)) or (lists and all(re.search(r"\d$", key) for key in whole)):
        return [{"image": key, "tags": tags} for key, tags in whole.items()]
    if len(lists) == len(values) and len(set(map(len, lists))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*lists, strict=True)]
    return None
