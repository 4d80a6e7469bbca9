"""Label Studio's labelling config and predictions for a vocabulary."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ..schemas.answers import describe_conditions
from ..schemas.labels import Locations
from ..schemas.questions import NONE_OF_THESE, Question
from ..schemas.vocabulary import Vocabulary

TASKS, FORM = "tasks.json", "label-config.xml"
_IMAGE, _POINTS = "image", "locations"


class Control(NamedTuple):
    """Which of the attributes in `columns` a photo has. With `single`, it has exactly one."""

    title: str
    columns: list[int]
    single: bool


def controls(vocabulary: Vocabulary) -> list[Control]:
    """A control for each question. Yes-or-no questions that always apply share one."""
    questions = sorted(vocabulary.questions, key=lambda question: question.kind != "one")
    boxes = [q.columns[0] for q in questions if q.kind == "yes_no" and not q.only_for]
    found = [
        Control(_title(question), question.columns, question.kind == "one")
        for question in questions
        if question.kind != "yes_no" or question.only_for
    ]
    return [*found, Control("Attributes", boxes, False)] if boxes else found


def _title(question: Question) -> str:
    condition = f" (only for {describe_conditions(question.only_for)})" if question.only_for else ""
    return question.name + condition


class Form:
    """A Choices control for each question, and one KeyPointLabels control for locations."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._values = [literal(name) for name in vocabulary.names]
        self._controls = {f"q{n}": asked for n, asked in enumerate(controls(vocabulary), 1)}

    @property
    def asked(self) -> dict[str, list[str]]:
        """Each control's choices. Tasks carry them, so that an answer says what is absent."""
        return {name: self._named(q.columns) for name, q in self._controls.items()}

    def xml(self) -> bytes:
        view = Element("View", style="display: flex; flex-wrap: wrap; gap: 1em")
        left, right = (SubElement(view, "View", style="flex: 1 1 24em") for _ in range(2))
        SubElement(left, "Image", name=_IMAGE, value="$image", zoom="true")
        for name, question in self._controls.items():
            SubElement(right, "Header", value=literal(question.title), size="5")
            kind = "single" if question.single else "multiple"
            control = SubElement(
                right, "Choices", name=name, toName=_IMAGE, choice=kind, showInline="true"
            )
            for value in self._named(question.columns):
                SubElement(control, "Choice", value=value)
            if not question.single:
                SubElement(control, "Choice", value=NONE_OF_THESE)
        panel = SubElement(SubElement(left, "Collapse"), "Panel", value="Locations")
        points = SubElement(
            SubElement(panel, "View"), "KeyPointLabels", name=_POINTS, toName=_IMAGE
        )
        for value in self._values:
            SubElement(points, "Label", value=value)
        indent(view)
        return tostring(view, "utf-8")

    def choices(self, attributes: np.ndarray) -> Iterator[dict[str, Any]]:
        """One row's (A,) labels as results. A question with nothing known stays unanswered."""
        for name, question in self._controls.items():
            ticked = self._named([column for column in question.columns if attributes[column] == 1])
            if not ticked and not question.single and (attributes[question.columns] == 0).all():
                ticked = [NONE_OF_THESE]
            if ticked:
                yield _result(name, "choices", {"choices": ticked})

    def points(self, locations: Locations, size: tuple[int, int]) -> Iterator[dict[str, Any]]:
        """One row's locations as results, in percent of an image of this (width, height)."""
        frame = {"original_width": size[0], "original_height": size[1], "image_rotation": 0}
        for column, (x, y) in zip(
            locations.attribute, 100 * locations.xy.astype(float), strict=True
        ):
            value = {"x": x, "y": y, "width": 1, "keypointlabels": [self._values[column]]}
            yield {**_result(_POINTS, "keypointlabels", value), **frame}

    def _named(self, columns: Sequence[int]) -> list[str]:
        return [self._values[column] for column in columns]


def _result(control: str, kind: str, value: dict[str, Any]) -> dict[str, Any]:
    return {"from_name": control, "to_name": _IMAGE, "type": kind, "value": value}


def literal(text: str) -> str:
    """Label Studio would read a leading `$` as the name of a task's field."""
    return f" {text}" if text.startswith("$") else text
