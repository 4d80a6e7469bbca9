"""CVAT's format "CVAT for images 1.1", and the labels to paste into a new task."""

import json
from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, fromstring, indent, tostring

import numpy as np
from PIL import Image

from ...folder.run_lengths import decode_mask
from ...schemas import object_fields as keys
from ...schemas.objects import Object, Photo
from ...schemas.questions import Question
from .answered import Answered, Entry, as_text, tool_attributes

LABELS = "labels.json"
_Shape = tuple[str, dict[str, Any]]


def cvat_files(answered: Answered) -> dict[str, bytes]:
    """The content of each file, by its path."""
    root, labels = Element("annotations"), _Labels(answered)
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    for tag, text in (
        ("name", answered.title),
        ("size", len(answered.photos)),
        ("mode", "annotation"),
    ):
        SubElement(task, tag).text = str(text)
    for number, (photo, entries) in enumerate(answered.photos):
        image = _image(root, number, photo)
        for tag, value in photo.fields.get(keys.TAGS, {}).items():
            own = value if isinstance(value, dict) else {} if value is True else {"answer": value}
            labels.attach(SubElement(image, "tag", label=tag, source="manual"), own)
        for group, entry in enumerate(entries, 1):
            _add_object(image, entry, group, labels)
    task.append(labels.element)
    indent(root)
    return {
        "annotations.xml": tostring(root, "utf-8", xml_declaration=True),
        LABELS: json.dumps(list(_raw_labels(labels.element)), indent=1).encode(),
    }


class _Labels:
    """Declares each attribute that is written, since CVAT drops those that a label lacks."""

    def __init__(self, answered: Answered) -> None:
        self._answered = answered
        self.element = fromstring(answered.fields.get(keys.CVAT) or "<labels/>")
        self._labels = {label.findtext("name"): label for label in self.element}
        self._declared: dict[tuple[str, str], Element] = {
            (str(name), attribute.findtext("name", "")): attribute
            for name, label in self._labels.items()
            for attribute in label.iterfind("attributes/attribute")
        }
        self.asked: dict[str, dict[str, str]] = {}
        for category in answered.categories:
            self._label(category)
            questions = [q for q in answered.questions if self._may_apply(q, category)]
            self.asked[category] = {
                n: v for q in questions for n, v in self._ask(category, q).items()
            }

    def attach(self, shape: Element, attributes: Mapping[str, Any]) -> None:
        self._label(label := shape.attrib["label"])
        for name, value in attributes.items():
            self._attribute(label, name, "text")
            SubElement(shape, "attribute", name=name).text = as_text(value)

    def _may_apply(self, question: Question, category: str) -> bool:
        own = self._answered.category
        wanted = question.only_for.get(own.name) if own else None
        return not (own and wanted) or category in (self._answered.value(own, o) for o in wanted)

    def _ask(self, category: str, question: Question) -> dict[str, str]:
        """Declare a question, and give the attribute that a shape has where there is no answer.

        A checkbox can't be left open, so yes and no are a drop-down unless the file had one.
        """
        name, kind = self._answered.name(question), "text" if question.kind == "any" else "select"
        attribute = self._attribute(category, name, kind)
        if attribute.findtext("input_type") not in ("select", "radio"):
            return {name: ""} if attribute.findtext("input_type") == "text" else {}
        values = attribute.find("values")
        assert values is not None
        options = (as_text(self._answered.value(question, option)) for option in question.options)
        own = (values.text or "").splitlines()
        values.text = "\n".join(dict.fromkeys([keys.UNDEFINED, *own, *options]))
        return {name: keys.UNDEFINED}

    def _label(self, name: str) -> Element:
        if name not in self._labels:
            self._labels[name] = label = SubElement(self.element, "label")
            SubElement(label, "name").text = name
            SubElement(label, "type").text = "any"
        return self._labels[name]

    def _attribute(self, label: str, name: str, kind: str) -> Element:
        if (label, name) not in self._declared:
            if (attributes := self._label(label).find("attributes")) is None:
                attributes = SubElement(self._label(label), "attributes")
            self._declared[label, name] = attribute = SubElement(attributes, "attribute")
            default = keys.UNDEFINED if kind == "select" else ""
            texts = {"name": name, "mutable": "False", "input_type": kind, "default_value": default}
            for tag, text in (texts | {"values": ""}).items():
                SubElement(attribute, tag).text = text
        return self._declared[label, name]


def _image(root: Element, number: int, photo: Photo) -> Element:
    at = {"id": str(number), "name": photo.name, "subset": photo.split.removesuffix("_seen")}
    size = {"width": str(photo.size[0]), "height": str(photo.size[1])}
    return SubElement(root, "image", at | photo.fields.get(keys.CVAT, {}) | size)


def _add_object(image: Element, entry: Entry, group: int, labels: _Labels) -> None:
    """A shape that came from CVAT goes back as it was. Any other is a box with its outlines."""
    one, attributes = entry.object, tool_attributes(entry)
    occluded = as_text(attributes.get("occluded")).lower() in ("true", "1", "yes")
    if "occluded" not in labels.asked[entry.category] and not attributes.get("occluded"):
        attributes.pop("occluded", None)
    common = {"label": entry.category, "source": "manual", "occluded": int(occluded), "z_order": 0}
    own = one.fields.get(keys.CVAT)
    tag, at = (own["tag"], own["at"]) if own else ("box", _corners(one))
    outlines = list(_outlines(one)) if tag == "box" else []
    common |= {"group_id": at.get("group_id", group)} if outlines else {}
    shape = SubElement(image, tag, _texts(common | at))
    ours: dict[str, Any] = {keys.ROW_ID: one.id}
    ours |= {keys.MODEL_ANSWERS: entry.by_model} if entry.by_model else {}
    labels.attach(shape, labels.asked[entry.category] | attributes | ours)
    shape.extend(map(fromstring, own["parts"] if own else ()))
    for tag, at in outlines:
        labels.attach(SubElement(image, tag, _texts(common | at)), {keys.OUTLINE_OF: one.id})


def _corners(one: Object) -> dict[str, Any]:
    x, y, width, height = one.box
    corners = {"xtl": x, "ytl": y, "xbr": round(x + width, 9), "ybr": round(y + height, 9)}
    return corners | ({"rotation": one.rotation % 360} if one.rotation else {})


def _outlines(one: Object) -> Iterator[_Shape]:
    for polygon in one.polygons:
        points = zip(polygon[::2], polygon[1::2], strict=True)
        yield "polygon", {"points": ";".join(f"{x},{y}" for x, y in points)}
    if one.mask and (box := Image.fromarray(pixels := decode_mask(one.mask)).getbbox()):
        left, top, right, bottom = box
        inside = pixels[top:bottom, left:right].ravel()
        runs = np.diff(
            np.flatnonzero(np.diff(inside, prepend=False)), prepend=0, append=len(inside)
        )
        place = {"left": left, "top": top, "width": right - left, "height": bottom - top}
        yield "mask", {"rle": ", ".join(map(str, runs)), **place}


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items()}


def _raw_labels(labels: Element) -> Iterator[dict[str, Any]]:
    """The labels as CVAT's editor "Raw" takes them."""
    for label in labels:
        attributes = [
            {
                "name": attribute.findtext("name"),
                "input_type": attribute.findtext("input_type"),
                "mutable": attribute.findtext("mutable") == "True",
                "default_value": attribute.findtext("default_value", ""),
                "values": attribute.findtext("values", "").split("\n"),
            }
            for attribute in label.iterfind("attributes/attribute")
        ]
        facts = {tag: text for tag in ("name", "color", "type") if (text := label.findtext(tag))}
        yield {**facts, "attributes": attributes}
