"""What a user's label files say of each image, whether they are wide or long."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ...schemas.errors import DatasetFactoryError, listing
from ..images.index import ImageIndex
from .table_file import Row, flat, read_rows, role, tidy

#: The column names of each role, best first.
ROLES = {
    "image": (
        *("image", "file", "filename", "path", "imagepath", "filepath", "imagefile", "imagename"),
        *("photo", "picture", "img", "imageid", "id", "name"),
    ),
    "class": ("class", "classname", "species", "category", "label"),
    "split": ("split", "set", "subset"),
    "attribute": ("attribute", "attributename"),
    "value": ("value", "present", "ispresent"),
    "part": ("part", "keypoint"),
    "x": ("x",),
    "y": ("y",),
}
#: A cell of -1, which some datasets use for absent and others for unknown.
MINUS_ONE = -2
_VALUES = {
    **dict.fromkeys(("1", "yes", "y", "true", "t", "present", "wahr", "vrai", "ja", "oui"), 1),
    **dict.fromkeys(("0", "no", "n", "false", "f", "absent", "falsch", "faux", "nein", "non"), 0),
    **dict.fromkeys(("", "?", "na", "n/a", "#n/a", "nan", "null", "unknown"), -1),
    "-1": MINUS_ONE,
}


class Point(NamedTuple):
    """Where an attribute or a part is, and the row that says so."""

    kind: str
    name: str
    x: float
    y: float
    row: Row


@dataclass
class ImageFacts:
    """`facts` holds class and split. `lines` holds the line of each fact and label."""

    facts: dict[str, str] = field(default_factory=dict)
    labels: dict[str, int] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    points: list[Point] = field(default_factory=list)


class LabelFiles:
    """Gathers `images`, by file, and `attributes`, in the order in which they first appear."""

    def __init__(self, index: ImageIndex, ignore: Collection[str] = ()) -> None:
        self.images: dict[str, ImageFacts] = {}
        self.attributes: dict[str, None] = {}
        self._find = lru_cache(1024)(index.find)
        self._root, self._ignore = index.root, {tidy(name) for name in ignore}

    def read(self, path: Path) -> None:
        missing: dict[str, int] = {}
        for row in read_rows(path, ROLES["image"]):
            cells = {c: v for c, v in row.cells.items() if c not in self._ignore}
            columns = _columns(tuple(cells))
            name = cells.get(columns.get("image", ""))
            if not name or not isinstance(name, str):
                raise row.error("no image is named.")
            if len(files := self._find(name)) > 1:
                raise row.error(f"{name!r} may be {listing(files, 3)}. Give more of its path.")
            if files:
                self._add(self.images.setdefault(files[0], ImageFacts()), row, cells)
            else:
                missing.setdefault(name, row.line)
        if missing:
            names = listing(f"{name} (line {line})" for name, line in missing.items())
            raise DatasetFactoryError(f"{path} names images that are not in {self._root}: {names}.")
        if not self.images:
            raise DatasetFactoryError(f"{path} has no rows.")

    def _add(self, image: ImageFacts, row: Row, cells: dict[str, Any]) -> None:
        columns = _columns(tuple(cells))
        given = {kind: cells[column] for kind, column in columns.items()}
        if nested := [kind for kind, value in given.items() if not isinstance(value, str)]:
            raise row.error(f"{columns[nested[0]]!r} must be a single value.")
        for kind in ("class", "split"):
            if text := " ".join(given.get(kind, "").split()):
                if tidy(image.facts.setdefault(kind, text)) != tidy(text):
                    raise _conflict(row, f"the {kind}", image.lines[f" {kind}"])
                image.lines.setdefault(f" {kind}", row.line)
        if "attribute" in given or "part" in given:
            self._add_long(image, row, given)
            return
        for name, cell in _wide_labels(cells):
            self._label(image, row, name, cell)
        for place in _places(row, cells.get("locations") or []):
            self._add_long(image, row, flat(place))

    def _add_long(self, image: ImageFacts, row: Row, given: dict[str, Any]) -> None:
        kind = "attribute" if given.get("attribute") else "part"
        name = tidy(given.get(kind, ""))
        located = any(_VALUES.get(str(given.get(axis, "")).lower()) != -1 for axis in "xy")
        if not name and (located or given.get("value")):
            raise row.error("no attribute is named.")
        value = self._label(image, row, name, given.get("value", "1")) if kind == "attribute" else 1
        if located and value == 1:
            row = Row(row.path, row.line, {k: given.get(k, "") for k in "xy"}, row.comma_separated)
            image.points.append(Point(kind, name, row.number("x"), row.number("y"), row))

    def _label(self, image: ImageFacts, row: Row, name: str, text: object) -> int:
        if (value := _value(str(text))) is None:
            raise row.error(
                f"{name!r} is {text!r}, but a label is 1, 0, yes, no, true, false or empty. "
                "Leave out a column that is no attribute with --ignore."
            )
        self.attributes[name] = None
        if value != -1:
            if image.labels.setdefault(name, value) != value:
                raise _conflict(row, repr(name), image.lines[name])
            image.lines.setdefault(name, row.line)
        return value


@lru_cache(64)
def _columns(header: tuple[str, ...]) -> dict[str, str]:
    """The column that plays each role. In a long file without values, `label` is the value."""
    named = {role(column): column for column in header}
    found = {
        kind: column
        for kind, names in ROLES.items()
        if (column := next((named[name] for name in names if name in named), None))
    }
    if "attribute" in found and "value" not in found and "label" in named:
        found["value"] = named["label"]
        if found["class"] == named["label"]:
            del found["class"]
    if "attribute" in found and "value" not in found and _spare(header, found):
        raise DatasetFactoryError(
            f"A long label file has no `value` column, but has {listing(_spare(header, found))}. "
            "Name the column of labels `value`, or leave the others out with --ignore."
        )
    return found


def _spare(header: tuple[str, ...], found: dict[str, str]) -> list[str]:
    """The columns that have no role, and are no second name for the image."""
    return [c for c in header if c not in found.values() and role(c) not in ROLES["image"]]


@lru_cache(64)
def _attribute_columns(header: tuple[str, ...]) -> list[str]:
    return [column for column in _spare(header, _columns(header)) if column != "locations"]


def _wide_labels(cells: dict[str, Any]) -> Iterator[tuple[str, object]]:
    for column in _attribute_columns(tuple(cells)):
        value = cells[column]
        if column == "attributes" and isinstance(value, dict):
            yield from flat(value).items()
        elif (
            column == "attributes"
            and isinstance(value, list)
            and all(isinstance(v, str) for v in value)
        ):
            yield from ((tidy(name), "1") for name in value)
        else:
            yield column, value


def _places(row: Row, places: object) -> list[dict[str, Any]]:
    if not isinstance(places, list) or not all(isinstance(place, dict) for place in places):
        raise row.error("`locations` must be a list of objects with attribute, x and y.")
    return places


@lru_cache(256)
def _value(text: str) -> int | None:
    with suppress(ValueError):
        text = f"{float(text.replace(',', '.').replace('−', '-')) + 0:.17g}"
    return _VALUES.get(text.lower())


def _conflict(row: Row, what: str, earlier: int) -> DatasetFactoryError:
    return row.error(f"{what} disagrees with line {earlier}, which is about the same image.")
