"""The shapes of CVAT's export "CVAT for images 1.1"."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from ...folder.run_lengths import encode_mask
from ...schemas import object_fields as keys
from ...schemas.errors import DatasetFactoryError
from ...schemas.objects import Object, Photo, Size
from ...schemas.questions import Kind
from ..labels.cells import split_named
from ..labels.cvat import shape_points
from .box_file import (
    BoxFile,
    Declared,
    as_xywh,
    bounds,
    drawn,
    finite,
    reading,
    stated_size,
    without,
)
from .masks import cvat_mask, mask_box

_KINDS: dict[str, Kind] = {"checkbox": "yes_no", "radio": "one", "select": "one"}
_OURS = (keys.ROW_ID, keys.MODEL_ANSWERS, keys.OUTLINE_OF)


def read_cvat(path: Path, root: Element) -> BoxFile:
    if root.find("track") is not None:
        raise DatasetFactoryError(f"{path} has tracks. Export it as 'CVAT for images 1.1'.")
    file, labels = BoxFile(path, "CVAT"), root.find("meta//labels")
    with reading(f"{path}, in its labels"):
        _read_labels(root, file)
    # The rest of `meta` names the task's owner, with an e-mail address, and is not stored.
    file.fields = {} if labels is None else {keys.CVAT: tostring(labels, "unicode")}
    for number, image in enumerate(root.iterfind("image"), 1):
        with reading(f"{path}, image", image.get("name", number)):
            size, tags = stated_size(image.get("width"), image.get("height")), image.findall("tag")
            fields = {
                keys.CVAT: image.attrib,
                keys.TAGS: {tag.attrib["label"]: _attributes(tag) or True for tag in tags},
            }
            photo = Photo(image.attrib["name"], size, split_named(image.get("subset", "")), fields)
            file.photos.append((photo, list(_objects(image, size))))
    return file


def _read_labels(root: Element, file: BoxFile) -> None:
    """The categories, and each attribute's type, options and categories."""
    shapes = {shape.get("label") for shape in root.iterfind("image/*") if shape.tag != "tag"}
    tags = {tag.get("label") for tag in root.iterfind("image/tag")} - shapes
    for label in root.iterfind("meta//labels/label"):
        category = label.findtext("name", "")
        if label.findtext("type") == "tag" or label.findtext("parent") or category in tags:
            continue
        file.categories.append(category)
        for attribute in label.iterfind("attributes/attribute[name]"):
            name, kind = attribute.findtext("name", ""), attribute.findtext("input_type", "")
            values = attribute.findtext("values", "").splitlines()
            old = file.declared.get(name, Declared(None))
            options = [*old.options, *(v for v in values if v.strip() not in ("", keys.UNDEFINED))]
            if name not in _OURS:
                file.declared[name] = Declared(
                    _KINDS.get(kind), options, [*old.categories, category]
                )


def _objects(image: Element, size: Size) -> Iterator[Object]:
    """Our own export gives an object as a box, and ties its polygons or its mask to that."""
    shapes = [shape for shape in image if shape.tag != "tag" and shape.get("outside") != "1"]
    ids = {_attributes(shape).get(keys.ROW_ID) for shape in shapes} - {None}
    outlines: dict[str, list[Object]] = {}
    objects: list[Object] = []
    for shape in shapes:
        owner = _attributes(shape).get(keys.OUTLINE_OF, "")
        (outlines.setdefault(owner, []) if owner in ids else objects).append(_object(shape, size))
    for one in objects:
        if own := outlines.pop(one.id, None):
            polygons = [polygon for part in own for polygon in part.polygons]
            one = replace(one, polygons=polygons, mask=own[0].mask)
        yield one


def _attributes(shape: Element) -> dict[str, Any]:
    texts = {a.attrib["name"]: (a.text or "").strip() for a in shape.iterfind("attribute")}
    values = {"true": True, "false": False, "": None, keys.UNDEFINED: None}
    return {name: values.get(text, text) for name, text in texts.items()}


def _object(shape: Element, size: Size) -> Object:
    at, attributes, polygons, mask = shape.attrib, _attributes(shape), [], None
    if shape.tag == "mask":
        box, mask = mask_box(pixels := cvat_mask(at, size)), encode_mask(pixels)
    elif shape.tag == "ellipse":
        box = as_xywh((at["cx"], at["cy"], 2 * float(at["rx"]), 2 * float(at["ry"])), "cxcywh")
    else:
        points = list(map(finite, shape_points(shape).ravel().tolist()))
        box, polygons = bounds([points or [0, 0]]), [points] * (shape.tag == "polygon")
    marks = json.loads(attributes.get(keys.MODEL_ANSWERS) or "{}")
    parts = [tostring(part, "unicode") for part in shape if part.tag != "attribute"]
    return drawn(
        attributes.get(keys.ROW_ID),
        box,
        at["label"],
        {"occluded": at.get("occluded") == "1", **without(attributes, *_OURS)},
        {keys.MODEL_ANSWERS: marks} if marks else {},
        {keys.CVAT: {"tag": shape.tag, "at": without(at, "label", "occluded"), "parts": parts}},
        polygons=polygons,
        mask=mask,
        rotation=finite(at.get("rotation") or 0),
    )
