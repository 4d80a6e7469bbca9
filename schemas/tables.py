"""The pandera schema that every table passes when it is written and when it is validated."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .columns import COLUMNS, IMAGE_COLUMNS, MODEL_LABEL, REQUIRED, kept_type
from .errors import DatasetFactoryError, listing
from .labels import Locations, to_matrix
from .manifest import Manifest

if TYPE_CHECKING:
    from pandera.pyarrow import DataFrameSchema


class Rule(NamedTuple):
    """What must hold in each row. `holds` maps a table to one bool per row."""

    column: str
    text: str
    holds: Callable[[pa.Table], np.ndarray]


class Shape(NamedTuple):
    """The sizes that a config's tables must fit."""

    classes: int
    attributes: int
    keypoints: int

    @classmethod
    def of(cls, manifest: Manifest, attributes: int) -> "Shape":
        return cls(len(manifest.classes), attributes, len(manifest.vocabulary.keypoints))


def check_table(table: pa.Table, manifest: Manifest, attributes: int, where: str) -> None:
    """Raise an error that names the rule and the rows, if `table` breaks its schema."""
    from pandera.errors import SchemaError, SchemaErrors

    types = {name: column.type for name, column in COLUMNS.items()}
    types |= {name: kept_type(kind) for name, kind in manifest.kept.items()}
    wrong = [field.name for field in table.schema if field.type != types.get(field.name)]
    if wrong:
        raise DatasetFactoryError(f"{where}: unknown or mistyped columns: {listing(wrong)}.")
    shape = Shape.of(manifest, attributes)
    try:
        table_schema(shape).validate(table)
    except (SchemaError, SchemaErrors) as error:
        raise DatasetFactoryError(f"{where}: {_broken_rule(table, shape) or error}") from error


def check_rules(table: pa.Table, manifest: Manifest, attributes: int, where: str) -> None:
    """The row rules of `check_table` alone. Importing pandera takes longer than a whole edit."""
    if broken := _broken_rule(table, Shape.of(manifest, attributes)):
        raise DatasetFactoryError(f"{where}: {broken}")


@lru_cache
def table_schema(shape: Shape) -> "DataFrameSchema":
    """Pandera knows no nested Arrow types, so `check_table` compares the types themselves."""
    import pandera.pyarrow as pandera

    columns = {name: pandera.Column(required=name in REQUIRED, nullable=True) for name in REQUIRED}
    columns["id"] = pandera.Column(pa.string(), unique=True)
    columns["label"] = pandera.Column(pa.int64())
    rules = pandera.Check(lambda data: not _broken_rule(data.table, shape), name="row rules")
    return pandera.DataFrameSchema(columns, checks=[rules])


def _broken_rule(table: pa.Table, shape: Shape) -> str | None:
    """The first rule that some row breaks. Later rules rely on earlier ones."""
    if not set(REQUIRED) <= set(table.column_names):
        return None
    for rule in _rules(shape):
        if rule.column in table.column_names and not (holds := rule.holds(table)).all():
            ids = table["id"].filter(~holds).to_pylist()
            return f"`{rule.column}` must {rule.text}, but doesn't in {listing(ids, 3)}."
    return None


def _rules(shape: Shape) -> Iterable[Rule]:
    for name in COLUMNS:
        yield _column_rule(name, "have a value", lambda c: pc.is_valid(c).to_numpy())
    lengths = dict.fromkeys(
        ("attributes", "scores", "peaks", "origin", "certainties"), shape.attributes
    )
    for name, length in {**lengths, "keypoints": shape.keypoints, "bbox": 4}.items():
        yield _length_rule(name, length)
    yield _column_rule(
        "label", "be a class", lambda c: _within(c.to_numpy(), -1, shape.classes - 1)
    )
    yield _range_rule("attributes", -1, 1)
    yield _range_rule("scores", 0, 1)
    yield _range_rule("origin", 0, MODEL_LABEL)
    yield _range_rule("certainties", 0, 4)
    for name in ("locations", "peaks", "keypoints"):
        yield _range_rule(name, 0, 1, "x")
        yield _range_rule(name, 0, 1, "y")
    yield _range_rule("locations", 0, shape.attributes - 1, "attribute")
    yield Rule("locations", "point at positive labels", _locations_are_positive)
    yield _column_rule("features", "be finite", lambda c: _each(c, np.isfinite(_items(c))))
    for name in IMAGE_COLUMNS:
        yield _column_rule(name, "hold embedded bytes", _has_bytes)


def _column_rule(name: str, text: str, holds: Callable[[pa.ChunkedArray], np.ndarray]) -> Rule:
    return Rule(name, text, lambda table: holds(table[name]))


def _length_rule(name: str, length: int) -> Rule:
    return _column_rule(
        name, f"have {length} entries", lambda c: pc.list_value_length(c).to_numpy() == length
    )


def _range_rule(name: str, low: int, high: int, field: str | None = None) -> Rule:
    text = f"have {field or 'values'} from {low} to {high}"
    return _column_rule(name, text, lambda c: _each(c, _within(_items(c, field), low, high)))


def _within(values: np.ndarray, low: int, high: int) -> np.ndarray:
    return (values >= low) & (values <= high)


def _items(column: pa.ChunkedArray, field: str | None = None) -> np.ndarray:
    items = pc.list_flatten(column)
    return (pc.struct_field(items, field) if field else items).to_numpy()


def _each(column: pa.ChunkedArray, good_items: np.ndarray) -> np.ndarray:
    """Per row of a list column, whether all of its items are good."""
    good = np.ones(len(column), bool)
    if not good_items.all():
        good[pc.list_parent_indices(column).to_numpy()[~good_items]] = False
    return good


def _has_bytes(column: pa.ChunkedArray) -> np.ndarray:
    return pc.binary_length(pc.struct_field(column, "bytes")).to_numpy() > 0


def _locations_are_positive(table: pa.Table) -> np.ndarray:
    at = Locations.from_column(table["locations"])
    return _each(table["locations"], to_matrix(table["attributes"])[at.row, at.attribute] == 1)
