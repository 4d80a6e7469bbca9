"""Label Studio's exports (JSON, JSON-MIN and CSV) as a table of labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ..images.index import ImageIndex
from .cells import NONE_OF_THESE, is_file_name, label_value, tidy
from .table import Table

_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
#: The fields of a task that are read beside its image.
_FACTS = ("class", "split")
_SHAPES = ("keypointlabels", "rectanglelabels")


@dataclass
class _Annotation:
    """One person's answers to a task: the ticked choices by control, and (name, x, y) marks."""

    line: int
    data: dict[str, Any]
    ticked: dict[str, list[str]] = field(default_factory=dict)
    marks: list[tuple[str, float, float]] = field(default_factory=list)

    def add(self, control: str, value: dict[str, Any]) -> bool:
        """Take one result. False if it is of a kind that holds no labels."""
        if "choices" in value:
            self.ticked.setdefault(tidy(control), []).extend(map(tidy, value["choices"]))
        for name in (name for kind in _SHAPES for name in value.get(kind, ())):
            x, y = value["x"] + value.get("width", 0) / 2, value["y"] + value.get("height", 0) / 2
            if "keypointlabels" in value:  # its width is that of the dot
                x, y = value["x"], value["y"]
            self.marks.append((tidy(name), x / 100, y / 100))
        return any(kind in value for kind in ("choices", *_SHAPES))


def is_label_studio(table: Table) -> bool:
    keys = table.columns.keys()
    tasks = "data" in keys and bool(keys & {"annotations", "predictions"})
    return tasks or keys >= {"annotation_id", "lead_time"}


def read_label_studio(table: Table, index: ImageIndex) -> Table:
    """A row for each annotation. Predictions and cancelled annotations are never read.

    Our own tasks list each control's choices in `asked`, so an answer also says what is absent.
    """
    unused: set[str] = set()
    read = _nested if "data" in table.columns else _flat
    try:
        annotations = list(read(table, unused))
        records = list(_records(annotations, index))
    except (KeyError, TypeError, AttributeError) as error:
        raise DatasetFactoryError(
            f"{table} is a damaged Label Studio export: {error!r}."
        ) from error
    if not annotations:
        raise DatasetFactoryError(
            f"{table} holds Label Studio tasks without annotations. Predictions are not read. "
            "Submit the tasks in Label Studio, and export them from there."
        )
    if unused:
        note(f"Not used, in {table}: {listing(sorted(map(str, unused)))}.")
    facts = {"unit": table.unit, "tool": "Label Studio", "coordinates": "fractions"}
    return Table.from_records(table.path, records, **facts)


def _nested(table: Table, unused: set[str]) -> Iterator[_Annotation]:
    given = table.columns.get("annotations", [])
    for line, data, answers in zip(table.lines, table.columns["data"], given, strict=False):
        for answer in answers or ():
            if not answer.get("was_cancelled"):
                annotation = _Annotation(line, data)
                others = data.keys() - {"image", "id", "asked", *_FACTS}
                unused.update(key for key in others if not is_file_name(data[key]))
                for result in answer["result"]:
                    if not annotation.add(result.get("from_name", ""), result.get("value", {})):
                        unused.add(result.get("from_name", result.get("type")))
                yield annotation


def _flat(table: Table, unused: set[str]) -> Iterator[_Annotation]:
    """Here a task's data and its controls are columns alike."""
    if "asked" in table.columns:
        raise DatasetFactoryError(
            f"{table} lacks the images' ids, which Label Studio replaces with its own in this "
            "format. Export the project as JSON."
        )
    data = [n for n, c in table.columns.items() if n in ("image", *_FACTS) or is_file_name(c[0])]
    controls = [name for name in table.columns if name not in {*data, *_BOOKKEEPING}]
    for row, line in enumerate(table.lines):
        if table.columns["annotation_id"][row]:
            annotation = _Annotation(line, {name: table.columns[name][row] for name in data})
            for control in controls:
                cell = table.columns[control][row]
                for value in filter(None, cell if isinstance(cell, list) else [cell]):
                    result = value if isinstance(value, dict) else {"choices": [value]}
                    if not annotation.add(control, result):
                        unused.add(control)
            yield annotation


def _records(
    annotations: list[_Annotation], index: ImageIndex
) -> Iterator[tuple[int, dict[str, Any]]]:
    ever: dict[str, dict[str, None]] = {}
    for annotation in annotations:
        for control, names in annotation.ticked.items():
            ever.setdefault(control, {}).update(dict.fromkeys(names))
    questions = {control for control in ever if _is_question(control, ever, annotations)}
    choices = {name for names in ever.values() for name in names}
    answers: dict[str, set[str]] = {}
    contradicted = 0
    for annotation in annotations:
        asked = {tidy(c): names for c, names in (annotation.data.get("asked") or {}).items()}
        record: dict[str, Any] = {"image": _image(annotation.data, index)}
        record |= {key: annotation.data[key] for key in _FACTS if key in annotation.data}
        labels: dict[str, int] = {}
        for control, names in annotation.ticked.items():
            if control in questions and control not in asked:
                record[control] = names[0] if names else ""
                continue
            offered = map(tidy, asked.get(control, ()) if names else ())
            labels = dict.fromkeys(offered, 0) | labels | dict.fromkeys(names, 1)
        if asked:
            labels.pop(NONE_OF_THESE, None)
        elif answers.setdefault(record["image"], set(labels)) != set(labels):
            raise DatasetFactoryError(
                f"The annotations of {record['image']} disagree. Keep one for each task."
            )
        places = [
            {"attribute" if asked or not ever or name in choices else "part": name, "x": x, "y": y}
            for name, x, y in annotation.marks
            if labels.get(name) != 0
        ]
        contradicted += len(annotation.marks) - len(places)
        yield annotation.line, record | {"attributes": labels, "locations": places}
    if contradicted:
        note(f"{contradicted:,} marks are left out, since their attribute is not ticked.")


def _is_question(
    control: str, ever: dict[str, dict[str, None]], annotations: list[_Annotation]
) -> bool:
    """Whether a control's answer means something only with its name, as `size`: `big` does."""
    if any(len(annotation.ticked.get(control, ())) > 1 for annotation in annotations):
        return False
    if all(label_value(name) is not None for name in ever[control]):
        return True
    return len(ever) > 1 and any(" " not in name and "::" not in name for name in ever[control])


def _image(data: dict[str, Any], index: ImageIndex) -> Any:
    """Our tasks show a numbered copy of the image, so a dataset's rows are found by `id`."""
    if "asked" in data and (index.has(str(data["id"])) or not index.files):
        return str(data["id"])
    return data.get("image") or next(filter(is_file_name, data.values()), "")
