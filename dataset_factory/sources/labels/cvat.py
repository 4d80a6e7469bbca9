"""CVAT's export "CVAT for images 1.1" as a table."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...schemas.errors import DatasetFactoryError
from ..text_files import read_bytes
from .cells import split_named
from .other_formats import other_xml
from .table import Table

_CHECKBOX = {"true": 1, "false": 0}


def read_cvat(path: Path) -> Table:
    """A label is a tag. Its checkbox `red` is the attribute `red LABEL`, and its choice
    `colour` = `red` is `LABEL colour::red`. A shape's centre is its label's location."""
    try:
        root = ElementTree.fromstring(read_bytes(path))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise DatasetFactoryError(f"{path} is not valid XML: {error}.") from error
    if root.tag != "annotations" or root.find("image") is None:
        raise other_xml(path, root.tag)
    try:
        records = [_record(image) for image in root.iter("image")]
    except (KeyError, ValueError) as error:
        raise DatasetFactoryError(f"{path} has a damaged shape: {error}.") from error
    facts = {"unit": "image", "tool": "CVAT", "coordinates": "pixels"}
    return Table.from_records(path, enumerate(records, 1), **facts)


def _record(image: ElementTree.Element) -> dict[str, Any]:
    tags: list[str] = []
    boxes: dict[str, int] = {}
    locations = []
    for shape in image:
        names = [label := shape.attrib["label"]]
        for field in shape.findall("attribute"):
            name, text = field.attrib["name"], (field.text or "").strip()
            if text in _CHECKBOX:
                boxes[f"{name} {label}"] = max(_CHECKBOX[text], boxes.get(f"{name} {label}", 0))
                names += [f"{name} {label}"] if _CHECKBOX[text] else []
            elif text not in ("", "__undefined__"):
                names.append(f"{label} {name}::{text}")
        tags += names
        for x, y in _places(shape):
            locations += [{"attribute": name, "x": x, "y": y} for name in names]
    record = {"image": image.get("name"), "tags": tags or None, "attributes": boxes or None}
    split = split_named(image.get("subset", "")) or None
    cells = {**record, "locations": locations or None, "split": split}
    return {column: cell for column, cell in cells.items() if cell is not None}


def _places(shape: ElementTree.Element) -> list[list[float]]:
    at = shape.attrib
    if "points" in at:
        points = np.array([point.split(",") for point in at["points"].split(";")], float)
        return (points if shape.tag == "points" else points.mean(axis=0, keepdims=True)).tolist()
    if shape.tag == "box":
        return [[(float(at[f"{axis}tl"]) + float(at[f"{axis}br"])) / 2 for axis in "xy"]]
    return [[float(at["cx"]), float(at["cy"])]] if shape.tag == "ellipse" else []
