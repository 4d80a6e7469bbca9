"""CVAT's export "CVAT for images 1.1"."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ...schemas.errors import DatasetFactoryError
from ..text_files import read_bytes, read_text
from .cells import split_named, tidy
from .shapes import Annotation, Export, Shape
from .tables import OBJECTS, TAGS, not_read

_UNANSWERED = ("", "__undefined__")


def read_xml(path: Path, encoding: str | None = None) -> Element:
    try:
        return ElementTree.fromstring(read_text(path, encoding) if encoding else read_bytes(path))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise DatasetFactoryError(f"{path} is not valid XML: {error}.") from error


def read_cvat(path: Path, encoding: str | None = None) -> Export:
    root = read_xml(path, encoding)
    if root.tag == "annotation":
        raise not_read(path, "Pascal VOC XML", OBJECTS)
    if root.tag != "annotations" or root.find("image") is None:
        raise not_read(path, "XML, but not 'CVAT for images'", TAGS)
    export = Export(path, "CVAT", "image", "pixels")
    for declared in root.iterfind("meta//attribute[input_type]"):
        is_choice = declared.findtext("input_type") not in ("text", "number")
        export.is_choice[tidy(declared.findtext("name"))] = is_choice
    for line, image in enumerate(root.iterfind("image"), 1):
        fields = {"image": image.get("name")}
        if split := split_named(image.get("subset", "")):
            fields["split"] = split
        try:
            size = float(image.get("width", "nan")), float(image.get("height", "nan"))
            shapes = [_shape(element) for element in image if element.get("outside") != "1"]
        except (KeyError, ValueError) as error:
            raise DatasetFactoryError(f"{path}, image {line} is damaged: {error}.") from error
        export.annotations.append(Annotation(line, fields, size, shapes))
        if any(shape.kind == "skeleton" for shape in shapes):
            export.unused.add("the single points of skeletons")
    return export


def _shape(element: Element) -> Shape:
    texts = {tidy(a.attrib["name"]): (a.text or "").strip() for a in element.findall("attribute")}
    attributes = {name: [] if text in _UNANSWERED else [text] for name, text in texts.items()}
    points = np.reshape(shape_points(element), (-1, 2))
    if len(points) and element.tag != "points":
        points = points.mean(axis=0, keepdims=True)
    return Shape(element.tag, [element.attrib["label"]], attributes, points, element)


def shape_points(element: Element) -> np.ndarray:
    """Points whose mean is the shape's centre. CVAT rotates a shape about that centre."""
    at = element.attrib
    if element.tag == "skeleton":
        shown = (point for point in element.findall("points") if point.get("outside") != "1")
        return np.array([shape_points(point)[0] for point in shown])
    if element.tag == "mask":
        return _mask_centre(at)
    if "points" in at:
        return np.array([point.split(",") for point in at["points"].split(";")], float)
    corners = {"box": ["tl", "br"], "cuboid": ["tl1", "br1", "tl2", "br2"]}.get(element.tag, [])
    names = [("cx", "cy")] if element.tag == "ellipse" else [(f"x{c}", f"y{c}") for c in corners]
    return np.array([(at[x], at[y]) for x, y in names], float)


def _mask_centre(at: dict[str, str]) -> np.ndarray:
    """`rle` has the lengths of runs outside and inside the mask, row by row within its box."""
    edges, width = np.cumsum([0, *map(int, at["rle"].split(","))]), int(at["width"])
    # The sums of x and of y over all the pixels that come before each edge.
    rows, rest = np.divmod(edges.astype(float), max(width, 1))
    x = rows * width**2 / 2 + rest**2 / 2
    y = width * rows**2 / 2 + rest * (rows + 0.5)
    area, *sums = np.diff([edges, x, y])[:, 1::2].sum(axis=1)
    return np.add([float(at["left"]), float(at["top"])], sums / area) if area else np.empty(0)
