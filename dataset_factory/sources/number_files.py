"""A user's file of numbers with named rows: scores, features or class signatures."""

import io
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from ..schemas.errors import DatasetFactoryError, listing
from .labels.cells import bare, is_heading, tidy
from .labels.table import Cells, Table, repeated
from .labels.tables import read_table
from .text_files import read_bytes

#: Columns that say which row this is, or what the dataset knows of it already.
_ABOUT_THE_ROW = ("id", "index", "name", "split", "label", "class", "classname", "classid")
#: What the arrays of a .npz file are taken for, by their names.
_ROW_NAMES = {
    **dict.fromkeys(("id", "ids", "image_ids"), "id"),
    **dict.fromkeys(("image", "images", "files", "paths", "file_names"), "image"),
    **dict.fromkeys(("class", "classes", "class_names"), "class"),
}
_COLUMN_NAMES = ("attributes", "attribute_names", "columns")


@dataclass(frozen=True)
class NumberFile:
    """`text` has the columns that may name rows, and `parsed` those known to hold numbers.

    Each of those is (N,), or (N, D) where a cell is a list.
    """

    text: Table
    parsed: dict[str, np.ndarray]

    def value_columns(self, key: str | None) -> list[str]:
        """All columns but `key` and the others that describe a row, such as `split`."""
        columns = [*self.parsed, *self.text.columns]
        return [name for name in columns if name != key and not _describes_the_row(name)]

    def matrix(self, columns: list[str]) -> np.ndarray:
        """(N, D): these columns side by side, with NaN for an empty cell."""
        if not columns:
            raise DatasetFactoryError(f"{self.text} has no column of numbers.")
        found = [self.parsed[c] if c in self.parsed else self._numbers(c) for c in columns]
        return np.column_stack(found)

    def _numbers(self, column: str) -> np.ndarray:
        cells = self.text.columns[column]
        if not any(isinstance(cell, list) for cell in cells[:1]):
            return self.text.numbers(column)
        try:
            return np.array(cells, float).reshape(len(cells), -1)
        except (TypeError, ValueError):
            raise _ragged(self.text, column) from None


def read_numbers(path: str | Path) -> NumberFile:
    """Read .npz, .npy, Parquet, or whatever `read_table` reads."""
    path = Path(path).expanduser()
    if (suffix := path.suffix.lower()) in (".npz", ".npy"):
        return _read_numpy(path)
    if suffix in (".parquet", ".pq"):
        try:
            return _from_arrow(path, pq.ParquetFile(pa.BufferReader(read_bytes(path))).read())
        except (pa.ArrowException, OSError) as error:
            raise DatasetFactoryError(f"{path} can't be read as Parquet: {error}") from error
    return (suffix == ".csv" and _read_plain_csv(path)) or NumberFile(read_table(path), {})


def _describes_the_row(column: str) -> bool:
    unnamed = column.startswith(("unnamed: ", "__index_level_"))
    return unnamed or bare(column) in _ABOUT_THE_ROW or is_heading(column, "image")


def _read_plain_csv(path: Path) -> NumberFile | None:
    """A file as programs write it. Millions of cells are too many to keep as Python's strings."""
    content = pa.py_buffer(read_bytes(path))
    reading = pa.csv.ReadOptions(block_size=1 << 26)
    parsing = pa.csv.ParseOptions(ignore_empty_lines=False)
    with suppress(pa.ArrowException, UnicodeError):
        sample = pa.csv.open_csv(pa.BufferReader(content), parse_options=parsing).schema
        names = [tidy(name) or f"unnamed: {i}" for i, name in enumerate(sample.names)]
        types = {
            field.name: pa.float64()
            if pa.types.is_floating(field.type) and not _describes_the_row(name)
            else pa.string()
            for field, name in zip(sample, names, strict=True)
        }
        if pa.float64() in types.values() and any(map(_describes_the_row, names)):
            converting = pa.csv.ConvertOptions(column_types=types)
            table = pa.csv.read_csv(pa.BufferReader(content), reading, parsing, converting)
            if not any(column.null_count for column in table.columns):
                return _from_arrow(path, table.rename_columns(names), "line", 2)
    return None


def _from_arrow(path: Path, table: pa.Table, unit: str = "row", first: int = 1) -> NumberFile:
    cells = Cells()
    names = [tidy(cells[name]) for name in table.column_names]
    if twice := repeated(names):
        raise DatasetFactoryError(f"{path}: columns are repeated: {listing(twice)}.")
    found = NumberFile(Table(path, {}, np.arange(len(table)) + first, unit), {})
    for name, column in zip(names, table.columns, strict=True):
        if pa.types.is_floating(column.type) and not _describes_the_row(name):
            found.parsed[name] = column.to_numpy()
        elif pa.types.is_floating(getattr(column.type, "value_type", pa.null())):
            lengths = pc.list_value_length(column).unique()
            if len(lengths) != 1 or lengths.null_count:
                raise _ragged(path, name)
            found.parsed[name] = pc.list_flatten(column).to_numpy().reshape(len(table), -1)
        else:
            found.text.columns[name] = [cells.of(value) for value in column.to_pylist()]
    return found


def _ragged(where: object, column: str) -> DatasetFactoryError:
    return DatasetFactoryError(f"{where}: {column!r} must hold lists of numbers of one length.")


def _read_numpy(path: Path) -> NumberFile:
    """One matrix, an array that names its rows, and perhaps one that names its columns."""
    try:
        loaded = np.load(io.BytesIO(read_bytes(path)), allow_pickle=False)
        arrays = {"values": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
        raise DatasetFactoryError(
            f"{path} can't be read: it is damaged, or holds Python objects, which could run code. "
            "Save names as `numpy.array(names, str)`."
        ) from error
    matrices = [k for k, a in arrays.items() if np.ndim(a) == 2 and a.dtype.kind in "fiub"]
    if len(matrices) != 1:
        raise DatasetFactoryError(
            f"{path} must hold one matrix of numbers, beside an array `ids` or `classes` that "
            f"names its rows. It has {listing(f'{k} {np.shape(a)}' for k, a in arrays.items())}."
        )
    matrix = arrays.pop(matrices[0])
    matrix = matrix if matrix.dtype.kind == "f" else matrix.astype(float)
    found, cells = NumberFile(Table(path, {}, np.arange(len(matrix)), "row"), {}), Cells()
    found.parsed["values"] = matrix
    for name, array in arrays.items():
        of_columns, is_text = name in _COLUMN_NAMES, np.asarray(array).dtype.kind in "US"
        if np.shape(array) != (matrix.shape[of_columns],):
            if of_columns or name in _ROW_NAMES:
                raise DatasetFactoryError(
                    f"{path}: {name} has shape {np.shape(array)}, and the matrix {matrix.shape}."
                )
            continue
        items = np.char.decode(array, "utf-8", "replace") if array.dtype.kind == "S" else array
        texts = [cells.of(item) for item in items.tolist()]
        if of_columns:
            if twice := repeated(map(tidy, texts)):
                raise DatasetFactoryError(f"{path}: columns are repeated: {listing(twice)}.")
            found.parsed.clear()
            found.parsed.update(zip(map(tidy, texts), matrix.T, strict=True))
        elif name in _ROW_NAMES or is_text:
            found.text.columns.setdefault(_ROW_NAMES.get(name, "name"), texts)
    return found
