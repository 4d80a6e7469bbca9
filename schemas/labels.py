"""A config's labels as NumPy arrays, and the way to and from Arrow columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .columns import COLUMNS, KEYPOINT, LOCATION, POINT
from .vocabulary import positions

#: The columns that `Labels` is made from.
ARRAY_COLUMNS = ("id", "label", "attributes", "locations", "scores", "peaks", "keypoints", "photo")


@dataclass(frozen=True)
class Locations:
    """L located labels, sorted by row: `row` (L,), `attribute` (L,) and `xy` (L, 2) in 0..1."""

    row: np.ndarray
    attribute: np.ndarray
    xy: np.ndarray

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, 2), np.float32))

    @classmethod
    def from_column(cls, column: pa.ChunkedArray) -> Self:
        items = pc.list_flatten(column)
        row = np.repeat(np.arange(len(column)), pc.list_value_length(column).to_numpy())
        return cls(row, _field(items, "attribute").astype(np.int64), _points(items))

    def to_column(self, rows: int) -> pa.Array:
        items = _struct(LOCATION, self.attribute, *self.xy.T)
        offsets = np.searchsorted(self.row, np.arange(rows + 1)).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, items)

    def where(self, keep: np.ndarray) -> Self:
        return type(self)(self.row[keep], self.attribute[keep], self.xy[keep])

    def take(self, rows: np.ndarray) -> Self:
        """The locations of these rows, which are numbered anew from 0."""
        start = np.searchsorted(self.row, rows)
        count = np.searchsorted(self.row, rows, "right") - start
        picked = np.repeat(start - (np.cumsum(count) - count), count) + np.arange(count.sum())
        return replace(self.where(picked), row=np.repeat(np.arange(len(rows)), count))


@dataclass(frozen=True)
class Labels:
    """N rows of a config with A attributes.

    `ids` and `split` are (N,) strings and `label` (N,) class indices. `attributes` is (N, A) int8
    with -1 for unknown. `scores` is (N, A), `peaks` (N, A, 2), and `keypoints` (N, K, 2) with NaN
    where hidden; each is None if the config lacks it. Where the rows are objects, `photo` (N,)
    names the photo of each.
    """

    names: tuple[str, ...]
    ids: np.ndarray
    split: np.ndarray
    label: np.ndarray
    attributes: np.ndarray
    locations: Locations
    scores: np.ndarray | None = None
    peaks: np.ndarray | None = None
    keypoints: np.ndarray | None = None
    photo: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def from_table(
        cls,
        table: pa.Table,
        names: Sequence[str],
        split: str | np.ndarray,
        ids: np.ndarray | None = None,
    ) -> Self:
        """A caller that has the table's `ids` already saves the time to convert them."""
        has = table.column_names
        located = (
            Locations.from_column(table["locations"]) if "locations" in has else Locations.empty()
        )
        return cls(
            names=tuple(names),
            ids=table["id"].to_numpy() if ids is None else ids,
            split=np.broadcast_to(np.asarray(split, object), len(table)),
            label=table["label"].to_numpy(),
            attributes=to_matrix(table["attributes"]),
            locations=located,
            scores=to_matrix(table["scores"]) if "scores" in has else None,
            peaks=_point_matrix(table["peaks"]) if "peaks" in has else None,
            keypoints=_point_matrix(table["keypoints"]) if "keypoints" in has else None,
            photo=table["photo"].to_numpy() if "photo" in has else None,
        )

    def photo_numbers(self, fewest: int = 1) -> np.ndarray:
        """(N,) a number from 0 for each row, which the objects of one photo share.

        With fewer photos than `fewest`, such as the number of folds, each row gets its own.
        """
        if self.photo is not None:
            names, numbers = np.unique(self.photo, return_inverse=True)
            if len(names) >= fewest:
                return numbers
        return np.arange(len(self))

    def columns(self) -> dict[str, pa.Array]:
        """The columns that hold these labels: attributes, locations, and any scores and peaks."""
        found = {
            "attributes": from_matrix("attributes", self.attributes),
            "locations": self.locations.to_column(len(self)),
        }
        if self.scores is not None:
            found["scores"] = from_matrix("scores", self.scores)
        if self.peaks is not None:
            found["peaks"] = _rows_of(_struct(POINT, *self.peaks.reshape(-1, 2).T), self.peaks)
        return found

    def take(self, rows: np.ndarray) -> Self:
        """Some rows, by index or by mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        arrays: dict[str, Any] = {
            k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, locations=self.locations.take(rows), **arrays)

    def align(self, ids: Iterable[str]) -> Self:
        """The rows with these ids, in this order."""
        return self.take(np.array(positions(ids, self.ids, "ids"), np.int64))

    def select(self, names: Iterable[str]) -> Self:
        """Just these attributes, in this order, and only their locations."""
        names = tuple(names)
        kept = positions(names, self.names)
        renumbered = np.full(len(self.names), -1)
        renumbered[kept] = np.arange(len(kept))
        located = replace(self.locations, attribute=renumbered[self.locations.attribute])
        return replace(
            self,
            names=names,
            attributes=self.attributes[:, kept],
            locations=located.where(located.attribute >= 0),
            scores=None if self.scores is None else self.scores[:, kept],
            peaks=None if self.peaks is None else self.peaks[:, kept],
        )


def to_matrix(column: pa.ChunkedArray) -> np.ndarray:
    """A column of equally long lists of numbers, as (rows, length)."""
    return pc.list_flatten(column).to_numpy().reshape(len(column), _width(column))


def from_matrix(name: str, matrix: np.ndarray) -> pa.Array:
    """The column `name` from (rows, length) numbers."""
    return _rows_of(pa.array(matrix.ravel()).cast(COLUMNS[name].type.value_type), matrix)


def keypoint_column(keypoints: np.ndarray) -> pa.Array:
    """The `keypoints` column from (rows, K, 2), NaN where hidden."""
    flat = keypoints.reshape(-1, 2)
    return _rows_of(_struct(KEYPOINT, *np.nan_to_num(flat).T, ~np.isnan(flat[:, 0])), keypoints)


def _rows_of(items: pa.Array, like: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(len(like) + 1, dtype=np.int32) * like.shape[1], items)


def _struct(kind: pa.StructType, *values: np.ndarray) -> pa.Array:
    arrays = [pa.array(v).cast(f.type) for v, f in zip(values, kind, strict=True)]
    return pa.StructArray.from_arrays(arrays, fields=list(kind))


def _width(column: pa.ChunkedArray) -> int:
    return len(column[0]) if len(column) else 0


def _field(items: pa.ChunkedArray, name: str) -> np.ndarray:
    return pc.struct_field(items, name).to_numpy()


def _points(items: pa.ChunkedArray) -> np.ndarray:
    xy = np.stack([_field(items, "x"), _field(items, "y")], axis=1)
    if items.type == KEYPOINT:
        xy[~_field(items, "visible")] = np.nan
    return xy


def _point_matrix(column: pa.ChunkedArray) -> np.ndarray:
    return _points(pc.list_flatten(column)).reshape(len(column), _width(column), 2)
