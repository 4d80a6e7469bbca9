"""Pascal VOC's XML files, one for each photo."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ...parallel.progress import note
from ...schemas.objects import Object, Photo
from ..images.index import ImageIndex
from ..labels.cells import split_named
from ..text_files import read_text
from .box_file import BoxFile, as_xywh, drawn, finite, reading, stated_size

_FLAGS = ("truncated", "occluded", "difficult")


def read_voc(where: Path, files: Sequence[tuple[Path, Element]], index: ImageIndex) -> BoxFile:
    """VOC counts pixels from 1, and a box includes its last pixel. Many tools count from 0."""
    file, splits = BoxFile(where, "Pascal VOC"), _listed_splits(files[0][0].parent.parent)
    for path, root in files:
        with reading(path):
            size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
            objects = list(map(_object, root.iterfind("object")))
        # `filename` is often stale after a rename. VOC's own tools go by the XML file's name.
        names = f"{path.parent.name}/{path.stem}", path.stem, root.findtext("filename", "").strip()
        fits = (
            index.ids[rows[0]]
            for rows in map(index.find, filter(None, names))
            if rows[1:] == [] != rows
        )
        name = next(fits, names[2] or path.stem)
        file.photos.append((Photo(name, size, splits.get(path.stem, "")), objects))
    if any(n < 1 or n % 1 for one in file.objects for n in one.box[:2]):
        note(f"The boxes in {where} count from 0, since some start at 0 or between pixels.")
    else:
        file.photos = [(photo, list(map(_from_one, objects))) for photo, objects in file.photos]
    return file


def _from_one(one: Object) -> Object:
    x, y, width, height = one.box
    return one if one.rotation else replace(one, box=(x - 1, y - 1, width + 1, height + 1))


def _object(element: Element) -> Object:
    attributes: dict[str, Any] = {
        child.tag: (child.text or "").strip()
        for child in (*element, *element.iterfind("actions/*"))
        if not len(child) and child.tag not in ("name", "type", "attributes", "actions")
    }
    attributes |= {
        flag: attributes[flag] == "1" for flag in _FLAGS if attributes.get(flag) in ("0", "1")
    }
    if attributes.get("pose", "").lower() == "unspecified":
        del attributes["pose"]
    for attribute in element.iterfind("attributes/attribute"):  # as CVAT writes them
        attributes[attribute.findtext("name", "")] = attribute.findtext("value", "").strip()
    rotation = finite(attributes.pop("rotation", 0))
    if (turned := element.find("robndbox")) is not None:  # as roLabelImg writes it
        box = as_xywh(_texts(turned, "cx", "cy", "w", "h"), "cxcywh")
        rotation = math.degrees(finite(*_texts(turned, "angle")))
    else:
        corners = (f"bndbox/{name}" for name in ("xmin", "ymin", "xmax", "ymax"))
        box = as_xywh(_texts(element, *corners), "xyxy")
    parts = [
        {"name": part.findtext("name"), **{c.tag: c.text for c in part.iterfind("bndbox/*")}}
        for part in element.iterfind("part")
    ]
    other = {"parts": parts} if parts else {}
    return drawn(None, box, element.findtext("name"), attributes, other, rotation=rotation)


def _texts(element: Element, *names: str) -> list[str]:
    if lacking := [name for name in names if not element.findtext(name)]:
        raise KeyError(lacking[0])
    return [element.findtext(name, "") for name in names]


def _listed_splits(home: Path) -> dict[str, str]:
    """The split of each photo that ImageSets/Main lists, by its name without the extension."""
    lists = [path for path in sorted(home.glob("ImageSets/Main/*.txt")) if split_named(path.stem)]
    lines = ((line, path) for path in lists for line in read_text(path).splitlines())
    return {line.strip(): split_named(path.stem) for line, path in lines}
