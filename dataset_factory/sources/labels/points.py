"""The points of label files, as locations of labels and as keypoints."""

from collections.abc import Sequence

import numpy as np

from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.labels import Locations
from ...schemas.vocabulary import Vocabulary
from ..images.index import ImageIndex
from .cells import bare, without_side
from .matrix import LabelMatrix
from .statements import ParsedTable, Points
from .table import first

#: How far past the edge a point may lie, as a share of the image. It is moved onto the edge.
_MARGIN = 0.02


def with_keypoints(vocabulary: Vocabulary, tables: Sequence[ParsedTable]) -> Vocabulary:
    """Points that name a part become keypoints. `left wing` and `right wing` both mark `wing`."""
    if vocabulary.keypoints:
        return vocabulary
    parts = {bare(part): part for part in vocabulary.parts}
    names = {bare(n): n for p in tables if p.part_points for n in p.part_points.names}
    marks: dict[str, list[str]] = {}
    for key, name in sorted(names.items()):
        if part := parts.get(key) or parts.get(without_side(key)):
            marks.setdefault(part, []).append(name)
    keypoints = sorted(name for some in marks.values() for name in some)
    return vocabulary.replace(keypoints=keypoints, part_keypoints=marks)


def place_points(
    matrix: LabelMatrix, vocabulary: Vocabulary, index: ImageIndex, unit: str | None
) -> tuple[Locations, np.ndarray]:
    """The locations, and the keypoints (N, K, 2) with NaN where there is none.

    A keypoint locates those positive labels of its part that have no point of their own.
    """
    keypoints = np.full((len(matrix.rows), len(vocabulary.keypoints), 2), np.nan, np.float32)
    found = [np.zeros((0, 4))]
    for parsed in matrix.tables:
        if points := parsed.attribute_points:
            xy = _fractions(parsed, points, index, unit)
            rows = matrix.rows_of(parsed)[points.rows]
            columns = matrix.columns_of(points.names)
            found.append(np.column_stack([rows, columns, xy])[columns >= 0])
        if points := parsed.part_points:
            xy = _fractions(parsed, points, index, unit)
            _set_keypoints(keypoints, matrix.rows_of(parsed), parsed, points, xy, vocabulary)
    unlocated = matrix.values == 1
    unlocated[tuple(np.concatenate(found)[:, :2].astype(int).T)] = False
    for column, attribute in enumerate(vocabulary.attributes):
        for name in vocabulary.part_keypoints.get(attribute.part or "", ()):
            xy = keypoints[:, vocabulary.keypoints.index(name)]
            rows = np.flatnonzero(unlocated[:, column] & ~np.isnan(xy[:, 0]))
            found.append(np.column_stack([rows, np.full(len(rows), column), xy[rows]]))
    at = np.concatenate(found)
    at = at[np.sort(np.unique(at, axis=0, return_index=True)[1])]
    at = at[np.argsort(at[:, 0], kind="stable")]
    row, column = at[:, :2].astype(np.int64).T
    return Locations(row, column, at[:, 2:].astype(np.float32)), keypoints


def _set_keypoints(
    keypoints: np.ndarray,
    rows: np.ndarray,
    parsed: ParsedTable,
    points: Points,
    xy: np.ndarray,
    vocabulary: Vocabulary,
) -> None:
    known = {bare(name): column for column, name in enumerate(vocabulary.keypoints)}
    column_of = {name: known.get(bare(name), -1) for name in set(points.names)}
    columns = np.array([column_of[name] for name in points.names])

    def refuse(wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            at = first(wrong)
            raise parsed.table.error(points.rows[at], f"{points.names[at]!r} {problem}")

    choices = listing(dict.fromkeys((*vocabulary.keypoints, *vocabulary.parts))) or "there are none"
    refuse(columns < 0, f"is none of the parts with keypoints ({choices}). Name an `attribute`.")
    if not parsed.table.columns.keys() & {"visible", "visibility"}:
        refuse(
            (points.xy == 0).all(axis=1),
            "is at (0, 0), which often stands for a hidden point. Leave x and y empty, or add a "
            "column `visible`.",
        )
    cells = rows[points.rows], columns
    earlier = keypoints[cells]
    keypoints[cells] = xy
    refuse(
        (np.abs(earlier - xy) > 0).any(axis=1) | (keypoints[cells] != xy).any(axis=1),
        "has two points in one image, and a keypoint has one. Call them `left …` and `right …`, "
        "or name each point's attribute in a column `attribute`.",
    )


def _fractions(
    parsed: ParsedTable, points: Points, index: ImageIndex, unit: str | None
) -> np.ndarray:
    table, xy = parsed.table, points.xy
    given = parsed.coordinates or unit
    unit = given or _unit(parsed)
    scale = np.full(xy.shape, 100.0 if unit == "percent" else 1.0)
    stated = np.full(xy.shape, np.nan) if parsed.sizes is None else parsed.sizes[points.rows]
    stated[stated <= 0] = np.nan
    if unit == "pixels" or (index.files and not np.isnan(stated).all()):
        images, inverse = np.unique(parsed.images[points.rows], return_inverse=True)
        sizes = index.sizes(images)[inverse]
        if (unlike := np.ptp(np.log(sizes / stated), axis=1) > _MARGIN + 2 / sizes.min(1)).any():
            at = first(unlike)
            raise table.error(
                points.rows[at],
                "it was labelled at {:g} × {:g}, but is {:g} × {:g}".format(*stated[at], *sizes[at])
                + " when upright, so it was cropped or turned. Give the photos that were labelled, "
                'or leave the places out with `ignore="locations"`.',
            )
        scale = np.where(np.isnan(stated), sizes, stated) if unit == "pixels" else scale
        if not given and len(xy) >= 10 and xy.max() <= 100 and scale.min() >= 300:
            raise _unclear(f"No x or y in {table} is above 100", "percent")
    if (outside := ~(np.abs(xy / scale - 0.5) <= 0.5 + _MARGIN).all(axis=1)).any():
        at = first(outside)
        raise table.error(
            points.rows[at],
            "({:g}, {:g}) is outside the upright image of {:g} × {:g}, ".format(*xy[at], *scale[at])
            + f"with x and y read as {unit}. Correct the point"
            + (', or give `ignore="locations"`.' if table.tool else ", or give `coordinates`."),
        )
    return (xy / scale).clip(0, 1).astype(np.float32)


def _unit(parsed: ParsedTable) -> str:
    """Fractions if none is above 1. Pixels, unless some points can only be fractions."""
    both = [points for points in (parsed.attribute_points, parsed.part_points) if points]
    rows, xy = np.concatenate([p.rows for p in both]), np.concatenate([p.xy for p in both])
    if not (above := (xy > 1).any(axis=1)).any():
        return "fractions"
    fractional = ~above & (xy != xy.round()).any(axis=1)
    if xy.max() < 2 or fractional.mean() > 0.01:
        x, y = xy[first(above)]
        place = parsed.table.place(rows[first(above)])
        raise _unclear(f"{place}: ({x:g}, {y:g}) passes 1, among small values", "fractions")
    return "pixels"


def _unclear(finding: str, unit: str) -> DatasetFactoryError:
    return DatasetFactoryError(
        f"{finding}, so the points may be {unit} or pixels. Say which with "
        f'`coordinates="{unit}"` or `coordinates="pixels"`.'
    )
