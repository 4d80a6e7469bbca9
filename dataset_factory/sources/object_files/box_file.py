"""What each format is read into, before the photos are looked at."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...schemas.errors import DatasetFactoryError, first_line
from ...schemas.object_fields import ATTRIBUTES, CATEGORY, OTHER, BoxFormat
from ...schemas.objects import Box, Object, Photo, Size
from ...schemas.questions import Kind
from ..labels.table import Table

#: The size of a photo of which the file states none, and of one whose boxes are in fractions.
NOT_STATED, FRACTIONS = (0, 0), (1, 1)


class Declared(NamedTuple):
    """What a file says that an attribute is. Free text and numbers have no `kind`."""

    kind: Kind | None
    options: Sequence[str] = ()
    #: The categories that have the attribute, if the file says so.
    categories: Sequence[str] = ()


@dataclass
class BoxFile:
    """Photos and objects as a file has them: its names, its sizes, and ids that may be "".

    Args:
        path: The file, or the folder of a format that has a file for each photo.
        format: What the summary calls it.
        photos: Each photo with its objects, whose `fields` still hold all their attributes.
        categories: The names that the file lists, whether or not an object has them.
        declared: The attributes whose type the file states.
        fields: What it adds to the `fields` of the whole.
        found: Whether the photos have been found already, so that their names are the index's.
        columns: A table's columns beside the box and the category, with a row for each object.
        may_be_percent: Whether the numbers, taken for pixels, could also be percentages.
    """

    path: Path | str
    format: str
    photos: list[tuple[Photo, list[Object]]] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    declared: dict[str, Declared] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)
    found: bool = False
    columns: Table | None = None
    may_be_percent: bool = False

    @property
    def objects(self) -> Iterator[Object]:
        return (one for _, objects in self.photos for one in objects)


def drawn(
    id: object,
    box: Sequence[Any],
    category: object,
    attributes: Mapping[str, Any],
    other: Mapping[str, Any],
    own: Mapping[str, Any] | None = None,
    **shape: Any,
) -> Object:
    """An object from a file. `own` are fields of its tool, and `shape` is as in `Object`."""
    if len(box) != 4:
        raise ValueError(f"a box needs four numbers, not {box!r}")
    x, y, width, height = map(finite, box)
    if width < 0 or height < 0:
        raise ValueError(f"the box has a negative width or height, {width:g} × {height:g}")
    name = "" if category is None else " ".join(str(category).split())
    if str(attributes.get("iscrowd")).lower() in ("1", "true"):
        shape["crowd"] = True
    fields = {
        CATEGORY: name,
        ATTRIBUTES: without(attributes, "iscrowd"),
        OTHER: other,
        **(own or {}),
    }
    return Object("" if id is None else str(id), "", (x, y, width, height), fields=fields, **shape)


def finite(value: Any) -> float:
    """A number, or its text. A whole number stays an `int`, so that it is exported as one."""
    if not math.isfinite(number := value if type(value) is int else float(value)):
        raise ValueError(f"{value!r} is no position")
    return number


def as_xywh(numbers: Iterable[Any], box_format: BoxFormat) -> Box:
    a, b, c, d = map(finite, numbers)
    if box_format == "xyxy":
        return a, b, exact(c - a), exact(d - b)
    return (a, b, c, d) if box_format == "xywh" else (a - c / 2, b - d / 2, c, d)


def exact(number: float) -> float:
    """A result without the noise of arithmetic: 0.3 - 0.1 gives 0.2."""
    return round(number, 9)


def bounds(polygons: Iterable[Sequence[float]]) -> Box:
    """The box around outlines, each of which is x1, y1, x2, y2, and so on."""
    flat = [value for polygon in polygons for value in polygon]
    xs, ys = flat[::2], flat[1::2]
    return as_xywh((min(xs), min(ys), max(xs), max(ys)), "xyxy")


def outline(flat: list[float]) -> list[float]:
    if len(flat) % 2 or not math.isfinite(sum(flat)):
        raise ValueError("an outline needs an x and a y for each point")
    return flat


def stated_size(width: Any, height: Any) -> Size:
    size = round(finite(width or 0)), round(finite(height or 0))
    return size if min(size) > 0 else NOT_STATED


def without(record: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}


@contextmanager
def reading(*place: object) -> Iterator[None]:
    """Turn a missing field or a wrong value into an error that says where it stands."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else first_line(error)
        raise DatasetFactoryError(f"{' '.join(map(str, place))}: {problem}.") from error
