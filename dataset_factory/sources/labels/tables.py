"""Any file of rows as a `Table`: CSV, a workbook, Parquet, JSON, JSON Lines or CVAT's XML."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from ...schemas.errors import DatasetFactoryError, listing
from ..text_files import read_bytes, read_text
from . import other_formats
from .cells import is_file_name
from .cvat import read_cvat
from .frames import features_of, from_arrow, read_frame
from .sheets import read_csv, read_workbook
from .table import Table, check_size, json_object

if TYPE_CHECKING:
    from pandas import DataFrame

#: A label file, or a table in memory that stands for one.
LabelFile: TypeAlias = "str | Path | DataFrame | Table"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NEXT_VALUE = re.compile(r"[^\s,\[\]]")


def read_tables(path: LabelFile, encoding: str | None = None) -> list[Table]:
    """The tables of a file. Only a workbook may have more than one."""
    if not isinstance(path, str | Path):
        return [path if isinstance(path, Table) else read_frame(path)]
    path = Path(path).expanduser()
    other_formats.refuse_by_suffix(path)
    if (suffix := path.suffix.lower()) in WORKBOOKS:
        return read_workbook(path)
    if suffix in (".parquet", ".pq"):
        return [_read_parquet(path)]
    if suffix == ".xml":
        return [read_cvat(path)]
    text = read_text(path, encoding)
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r"\s*(\[\s*)?\{", text):
        return [_read_json(path, text)]
    return [read_csv(path, text)]


def read_table(path: LabelFile, encoding: str | None = None) -> Table:
    """The one table of a CSV, workbook, Parquet, JSON or JSON Lines file.

    Args:
        path: The file.
        encoding: The encoding of a text file, if it isn't one that Excel writes.

    Example:
        >>> read_table("scores.csv").numbers("red wing")
    """
    table, *others = read_tables(path, encoding)
    if others:
        sheets = listing(repr(sheet.sheet) for sheet in (table, *others))
        raise DatasetFactoryError(f"{table.path} has a table on each of {sheets}. Keep one.")
    return table


def _read_parquet(path: Path) -> Table:
    try:
        file = pq.ParquetFile(content := pa.BufferReader(read_bytes(path)))
        check_size(path, file.metadata.num_rows, len(names := file.schema_arrow.names))
        rows = pq.ParquetFile(content, read_dictionary=names).read()
        return from_arrow(path, rows, features_of(file.schema_arrow))
    except (pa.ArrowException, OSError) as error:
        raise DatasetFactoryError(f"{path} can't be read as Parquet: {error}") from error


def _read_json(path: Path, text: str) -> Table:
    objects = _json_objects(path, text)
    if len(head := list(islice(objects, 2))) == 1:
        other_formats.refuse_by_keys(path, head[0][1])
        if (inner := _records_within(head[0][1])) is not None:
            return Table.from_records(path, enumerate(inner, 1), unit="record")
    return Table.from_records(path, chain(head, objects))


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
    if isinstance(whole.get("columns"), list) and isinstance(rows := whole.get("data"), list):
        index = whole.get("index") or range(len(rows))
        names = ["index", *whole["columns"]]
        return _zipped(
            names, [[i, *r] for i, r in zip(index, rows, strict=False) if type(r) is list]
        )
    if all(isinstance(value, dict) for value in values):
        if any(map(is_file_name, whole)) or not all(
            k.isdecimal() or is_file_name(k) for k in values[0]
        ):
            return [{"index": key, **record} for key, record in whole.items()]
        keys = dict.fromkeys(key for column in values for key in column)
        return _zipped(["index", *whole], [[key, *(c.get(key) for c in values)] for key in keys])
    lists = [value for value in values if isinstance(value, list)]
    if any(map(is_file_name, whole)) or (lists and all(re.search(r"\d$", key) for key in whole)):
        return [{"image": key, "tags": tags} for key, tags in whole.items()]
    if len(lists) == 1 and lists[0] and all(isinstance(record, dict) for record in lists[0]):
        return lists[0]
    if len(lists) == len(values) and len(set(map(len, lists))) == 1:
        return _zipped(list(whole), [list(row) for row in zip(*lists, strict=True)])
    return None


def _zipped(names: list[Any], rows: list[list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(map(str, names), row, strict=False)) for row in rows]
