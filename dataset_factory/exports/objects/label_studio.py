"""Label Studio's tasks, with each object as a region, and the form that shows them."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ...folder.run_lengths import decode_mask
from ...schemas import object_fields as keys
from ...schemas.objects import Object, Photo, Size
from ...schemas.questions import NONE_OF_THESE, Question
from ..label_studio import FORM, TASKS, literal
from .answered import Answered, Entry, as_text, tool_attributes

Json = dict[str, Any]
_GEOMETRY = (
    "x",
    "y",
    "width",
    "height",
    "rotation",
    "radiusX",
    "radiusY",
    "points",
    "format",
    "rle",
)
_SHAPES = {
    name.lower(): name
    for name in ("Rectangle", "Polygon", "Ellipse", "Brush", "KeyPoint", "Vector")
}
#: The tag of the control that gives each type of result.
_TAGS = {
    **_SHAPES,
    **{f"{kind}labels": f"{tag}Labels" for kind, tag in _SHAPES.items()},
    **{
        tag.lower(): tag
        for tag in ("Labels", "Choices", "TextArea", "Number", "Rating", "Taxonomy")
    },
}
#: In a brush mask, a run holds at most this many values.
_LONGEST_RUN = 1 << 16


def label_studio_files(answered: Answered, config: str) -> dict[str, bytes]:
    """The content of each file, by its path."""
    writer = _Tasks(answered)
    tasks = [writer.task(photo, entries, config) for photo, entries in answered.photos]
    return {
        TASKS: json.dumps(tasks, separators=(",", ":"), default=str).encode(),
        FORM: writer.form(tasks),
    }


class _Tasks:
    """Controls keep the names that they had in the user's project."""

    def __init__(self, answered: Answered) -> None:
        self._answered = answered
        self._questions = {answered.name(question): question for question in answered.questions}
        own = (r for e in answered.entries for r in e.object.fields.get(keys.LABEL_STUDIO, ()))
        self._image = next((result["to_name"] for result in own if "to_name" in result), "image")
        self._key = (
            answered.photos[0][0].fields.get(keys.LABEL_STUDIO, {}).get("image", ["image"])[0]
        )

    def task(self, photo: Photo, entries: list[Entry], config: str) -> Json:
        own = photo.fields.get(keys.LABEL_STUDIO, {})
        address = own["image"][1] if own else f"/data/local-files/?d=images/{quote(photo.name)}"
        data = photo.fields.get(keys.OTHER, {}) | {self._key: address, "split": photo.split}
        if not own:  # Only one field may name the photo.
            data = {k: v for k, v in data.items() if k != "file_name" and not k.endswith("_url")}
            data |= {keys.TAGS: tags} if (tags := photo.fields.get(keys.TAGS)) else {}
        data[keys.MODEL_ANSWERS] = {e.object.id: e.by_model for e in entries if e.by_model}
        results = [result for entry in entries for result in self._region(entry, photo.size)]
        prediction = {"model_version": config, "result": results + own.get("results", [])}
        return own.get("task", {}) | {"data": data, "predictions": [prediction]}

    def _region(self, entry: Entry, size: Size) -> Iterator[Json]:
        one = entry.object
        frame = {"original_width": size[0], "original_height": size[1], "image_rotation": 0}
        common = {"id": one.id, "to_name": self._image, **frame}
        box = {
            "from_name": keys.CATEGORY,
            "type": "rectanglelabels",
            "value": _rectangle(one, size),
        }
        shapes = one.fields.get(keys.LABEL_STUDIO) or [box]
        for shape in shapes:
            labels = {shape["type"]: [literal(entry.category)]} if "labels" in shape["type"] else {}
            yield common | shape | {"id": one.id, "value": shape["value"] | labels}
        place = {key: value for key, value in shapes[0]["value"].items() if key in _GEOMETRY}
        for name, value in tool_attributes(entry).items():
            if name in self._questions and self._questions[name].name in entry.answers:
                chosen = value or [NONE_OF_THESE] if isinstance(value, list) else [value]
                kind, answer = "choices", {"choices": [literal(as_text(text)) for text in chosen]}
            elif name not in self._questions and as_text(value):
                kind, answer = "textarea", {"text": [as_text(value)]}
            else:
                continue
            yield common | {"from_name": name, "type": kind, "value": place | answer}
        if shapes[0]["type"].startswith("rectangle"):
            for number, outline in enumerate(_outlines(one, size), 1):
                yield common | outline | {"id": f"{one.id}-outline-{number}", "parentID": one.id}

    def form(self, tasks: list[Json]) -> bytes:
        """A control for each question, and for whatever else the tasks' results use."""
        view, found = Element("View"), dict[str, tuple[str, bool, dict[str, None]]]()
        SubElement(view, "Image", name=self._image, value=f"${self._key}", zoom="true")
        for result in (r for task in tasks for r in task["predictions"][0]["result"]):
            if result.get("type") in _TAGS and result["from_name"] not in self._questions:
                per_region = any(key in result["value"] for key in _GEOMETRY)
                kind, _, choices = found.setdefault(
                    result["from_name"], (result["type"], per_region, {})
                )
                choices |= dict.fromkeys(result["value"].get("choices", ()))
                choices |= {path[-1]: None for path in result["value"].get("taxonomy", ())}
        for name, (kind, per_region, choices) in found.items():
            control = SubElement(view, _TAGS[kind], name=name, toName=self._image)
            if per_region and kind not in _SHAPES and "labels" not in kind:
                control.set("perRegion", "true")
            if kind == "choices":
                control.set("choice", "multiple")
            for category in self._answered.categories if "labels" in kind else ():
                SubElement(control, "Label", value=literal(category))
            for choice in choices:
                SubElement(control, "Choice", value=choice)
        for name, question in self._questions.items():
            self._ask(SubElement(view, "View", visibleWhen="region-selected"), name, question)
        indent(view)
        return tostring(view, "utf-8")

    def _ask(self, view: Element, name: str, question: Question) -> None:
        SubElement(view, "Header", value=literal(name), size="5")
        several = question.kind == "any"
        control = SubElement(view, "Choices", name=name, toName=self._image, perRegion="true")
        control.attrib |= {"choice": "multiple" if several else "single", "showInline": "true"}
        values = [as_text(self._answered.value(question, option)) for option in question.options]
        if several:  # An option such as `printed?` says that nobody knows yet.
            lists = (entry.attributes.get(name) or () for entry in self._answered.entries)
            values += [
                NONE_OF_THESE,
                *(text for own in lists if isinstance(own, list) for text in own),
            ]
        for value in dict.fromkeys(values):
            SubElement(control, "Choice", value=literal(value))


def _rectangle(one: Object, size: Size) -> Json:
    """In percent. Label Studio turns a box about its own top left corner."""
    x, y = one.corners[0] if one.rotation else one.box[:2]
    pixels = {"x": x, "y": y, "width": one.box[2], "height": one.box[3]}
    percent = {key: 100 * n / size[at % 2] for at, (key, n) in enumerate(pixels.items())}
    return percent | {"rotation": one.rotation % 360}


def _outlines(one: Object, size: Size) -> Iterator[Json]:
    for polygon in one.polygons:
        points = (100 * np.reshape(polygon, (-1, 2)) / size).tolist()
        yield {"from_name": "object_outline", "type": "polygon", "value": {"points": points}}
    if one.mask:
        value = {"format": "rle", "rle": _brush(decode_mask(one.mask))}
        yield {"from_name": "object_mask", "type": "brush", "value": value}


def _brush(mask: np.ndarray) -> list[int]:
    """Runs of RGBA values, packed into bits after a header with their count and sizes."""
    pixels = mask.ravel()
    edges = np.flatnonzero(np.diff(pixels, prepend=False))
    bits = [f"{4 * len(pixels):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"]
    for number, run in enumerate(4 * np.diff(edges, prepend=0, append=len(pixels))):
        lengths = (min(_LONGEST_RUN, run - at) for at in range(0, run, _LONGEST_RUN))
        bits += [f"111{length - 1:016b}{255 * (number % 2):08b}" for length in lengths]
    return np.packbits(np.frombuffer("".join(bits).encode(), np.uint8) - ord("0")).tolist()
