"""What labelling tools save, shapes with their attributes, and the labels that a photo gets."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ...schemas.vocabulary import Attribute
from .cells import UNANSWERED, bare, label_value, tidy, without_side
from .columns import Columns
from .inference import pair
from .names import NameIndex
from .options import LabelOptions
from .roles import are_options
from .statements import ParsedTable, Points, Statements
from .table import Table

#: How often each value is chosen, by a shape's label and the name of its field.
Fields = dict[tuple[str, str], Counter[str]]
#: If two shapes differ, the later value here counts: one lit lamp makes a photo have a lit lamp.
_PRECEDENCE = [0, UNANSWERED, 1]
_UNLABELLED = "object"


@dataclass
class Shape:
    """A box, polygon, mask or the like. `source` is the tool's own record of it.

    `attributes` has the chosen values of each field, and [] where nobody chose one. `places`
    (K, 2) is its centre, or its points if it is nothing but points, in the export's unit.
    """

    kind: str
    labels: list[str]
    attributes: dict[str, list[str]]
    places: np.ndarray
    source: Any


@dataclass
class Annotation:
    """One person's work on one photo. `fields` has the photo's name and the task's other data.

    `answers` are about the whole photo. `offered` are the choices that each of them had, if known.
    """

    line: int
    fields: dict[str, Any]
    size: tuple[float, float] = (np.nan, np.nan)
    shapes: list[Shape] = field(default_factory=list)
    answers: dict[str, list[str]] = field(default_factory=dict)
    offered: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Export:
    """A tool's file. `is_choice` has the fields whose type it states: False is text or a number."""

    path: Path | str
    tool: str
    unit: str
    coordinates: str
    annotations: list[Annotation] = field(default_factory=list)
    is_choice: dict[str, bool] = field(default_factory=dict)
    unused: set[str] = field(default_factory=set)

    def photos(self) -> Table:
        """The `fields` of each annotation. The column "#" has its position."""
        records = ((a.line, {**a.fields, "#": row}) for row, a in enumerate(self.annotations))
        return Table.from_records(self.path, records, self.unit, tool=self.tool)


def read_export(
    parsed: ParsedTable, export: Export, known: NameIndex, options: LabelOptions, columns: Columns
) -> None:
    """A photo has the label of each of its shapes, and their attributes, located at the shape."""
    annotations = [export.annotations[int(row)] for row in parsed.table.columns[parsed.take("#")]]
    export.is_choice |= dict.fromkeys(map(tidy, options.categorical), True)
    _add_answers(parsed, export, annotations, columns)
    fields = _fields_of_shapes(parsed, export)
    choices = {tidy(text) for a in annotations for some in a.answers.values() for text in some}
    parts = {bare(choice.partition(" ")[2]) for choice in choices} - set(map(bare, choices))
    labels, marks, keypoints, earlier = [], [], [], dict[int, object]()
    for row, annotation in enumerate(annotations):
        said: dict[str, int] = {}
        for control in annotation.offered.keys() & annotation.answers.keys():
            chosen = list(map(tidy, annotation.answers[control]))
            said |= dict.fromkeys(map(tidy, annotation.offered[control] if chosen else ()), 0)
            said |= dict.fromkeys(chosen, 1)
        for shape in annotation.shapes:
            if shape.labels and not shape.attributes and without_side(shape.labels[0]) in parts:
                keypoints += [(row, tidy(shape.labels[0]), xy) for xy in shape.places]
            elif any(said.get(tidy(label)) == 0 for label in shape.labels):
                export.unused.add("marks of choices that are not ticked")
            else:
                for name, value in _labels_of(shape, fields, parsed, known):
                    said[name] = max(said.get(name, 0), value, key=_PRECEDENCE.index)
                    marks += [(row, name, xy) for xy in shape.places if value == 1]
        whole = said, {control: set(chosen) for control, chosen in annotation.answers.items()}
        if earlier.setdefault(parsed.images[row], whole) != whole and not annotation.offered:
            raise parsed.table.error(row, "this photo's annotations disagree. Keep one of them.")
        labels += [(row, name, value) for name, value in said.items()]
    parsed.statements.append(Statements.of(labels))
    parsed.unread += sorted(export.unused)
    parsed.headings.add("locations")
    parsed.lists_positives, parsed.coordinates = True, export.coordinates
    parsed.sizes = np.array([annotation.size for annotation in annotations], float)
    if "locations" not in parsed.ignored:
        parsed.attribute_points, parsed.part_points = Points.of(marks), Points.of(keypoints)


def _add_answers(
    parsed: ParsedTable, export: Export, annotations: list[Annotation], columns: Columns
) -> None:
    """Each control that asks about the whole photo is read as a column. A lone one gives tags."""
    controls = {}
    for control in dict.fromkeys(c for a in annotations for c in a.answers if c not in a.offered):
        lists = [annotation.answers.get(control, []) for annotation in annotations]
        if _is_read(parsed, export, control, Counter(tidy(t) for some in lists for t in some)):
            controls[control] = lists
    for control, lists in controls.items():
        is_lone = len(controls) == 1 and any(None in map(label_value, some) for some in lists)
        cells = lists if is_lone or max(map(len, lists)) > 1 else ["".join(some) for some in lists]
        columns.add(parsed, control, parsed.table.rows, cells)
        columns[control].declared = True
        parsed.one_each = is_lone and not any(annotation.shapes for annotation in annotations)
    parsed.has_only_marks = export.tool == "Label Studio" and not controls


def _is_read(parsed: ParsedTable, export: Export, name: str, values: Counter[str]) -> bool:
    """Whether a field holds choices. If the file doesn't say so, its values must look so."""
    parsed.headings.add(bare(name))
    is_read = bare(name) not in parsed.ignored
    if is_read and not (is_read := export.is_choice.get(name, are_options(name, values))):
        export.unused.add(name)
    return is_read


def _fields_of_shapes(parsed: ParsedTable, export: Export) -> Fields:
    fields: Fields = {}
    for shape in (shape for annotation in export.annotations for shape in annotation.shapes):
        for label, name in product(map(tidy, shape.labels or [_UNLABELLED]), shape.attributes):
            fields.setdefault((label, name), Counter()).update(map(tidy, shape.attributes[name]))
    parsed.stated |= {label: Attribute(name=label) for label, _ in fields}
    return {key: some for key, some in fields.items() if _is_read(parsed, export, key[1], some)}


def _labels_of(
    shape: Shape, fields: Fields, parsed: ParsedTable, known: NameIndex
) -> Iterator[tuple[str, int]]:
    """The checkbox `red` of a `wing` is `red wing`, and its choice is `wing colour::red`.

    A vocabulary may call these `red` and `colour::red`, and then needs no `wing`.
    """
    for label in map(tidy, shape.labels or [_UNLABELLED] * bool(shape.attributes)):
        parsed.headings.add(bare(label))
        if bare(label) in parsed.ignored:
            continue
        if known.is_open or known.tag(label) or label not in parsed.stated:
            yield known.tag(label) or label, 1
        for name, chosen in shape.attributes.items():
            values = fields.get((label, name), ())
            is_checkbox = all(label_value(text) in (0, 1) for text in values)
            for text in map(tidy, chosen or values) if values else ():
                names = [f"{label} {name}::{text}", f"{name}::{text}", f"{text} {label}"]
                if is_checkbox:
                    names = [f"{name} {label}", name]
                    parsed.stated[names[0]] = pair(name, label)
                value = int(not is_checkbox or label_value(text) == 1) if chosen else UNANSWERED
                yield next(filter(None, map(known.get, names)), names[0]), value
