"""Tables whose columns have types: a DataFrame, a `datasets.Dataset` or Parquet."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow.types import is_dictionary

from .cells import tidy
from .table import Table


def read_frame(frame: Any) -> Table:
    """A pandas DataFrame or a `datasets.Dataset`. Messages count its rows from 0."""
    if hasattr(frame, "with_format"):
        rows = frame.with_format("arrow")[:]
        return from_arrow("the Dataset", rows, frame.features.to_dict(), first_row=0)
    options = {tidy(n): list(c.cat.categories) for n, c in frame.items() if hasattr(c, "cat")}
    columns, rows = _frame_columns(frame), range(len(frame))
    return Table.from_columns("the DataFrame", columns, rows, unit="row", options=options)


def from_arrow(where: Path | str, rows: pa.Table, features: Mapping, first_row: int = 1) -> Table:
    """`features` are those of `datasets`. They give each `ClassLabel` number its name."""
    columns = ((n, _named(_values(rows[n]), features.get(n))) for n in rows.column_names)
    options = {tidy(n): f["names"] for n, f in features.items() if "names" in f and "_type" in f}
    lines = range(first_row, len(rows) + first_row)
    return Table.from_columns(where, columns, lines, unit="row", options=options)


def features_of(schema: pa.Schema) -> dict[str, Any]:
    """The features that `datasets` notes in each Parquet file that it writes."""
    noted = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    return dict(noted.get("info", {}).get("features", {}))


def _frame_columns(frame: Any) -> Iterator[tuple[object, list[Any]]]:
    """The index counts as a column, unless it only numbers the rows."""
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        if name not in frame.columns and (name is not None or index.inferred_type == "string"):
            yield name or "index", index.tolist()
    for name, column in frame.items():
        yield name, _values(column)


def _values(column: Any) -> list[Any]:
    """A column of Arrow or pandas. Equal texts stay one object, however long they are."""
    if isinstance(column, pa.ChunkedArray):
        return _values(column.to_pandas()) if is_dictionary(column.type) else column.to_pylist()
    return list(column.astype(object).where(column.notna(), None))


def _named(value: Any, feature: Any) -> Any:
    """`value` with the name of each `ClassLabel` in place of its number, at any depth."""
    if not isinstance(feature, dict) or feature.get("_type") == "Value":
        return value
    if isinstance(value, list):
        inner = feature["feature"] if "_type" in feature and "feature" in feature else feature
        return [_named(item, inner) for item in value]
    if isinstance(value, dict):
        return {key: _named(item, feature.get(key)) for key, item in value.items()}
    if feature.get("_type") == "ClassLabel" and isinstance(value, int):
        return feature["names"][value] if 0 <= value < len(feature["names"]) else None
    return value
