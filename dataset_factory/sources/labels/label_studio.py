"""Label Studio's exports: JSON, JSON-MIN and CSV."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...schemas.errors import DatasetFactoryError
from ..images.index import ImageIndex
from .cells import is_file_name, tidy
from .options import LabelOptions
from .shapes import Annotation, Export, Shape
from .table import Table

_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
#: What a result's value may answer with, and whether it was chosen from a list.
_ANSWERS = {"choices": True, "taxonomy": True, "text": False, "number": False, "rating": False}
#: A line of the file, a task's data, and the results of one annotation of that task.
_Task = tuple[int, dict[str, Any], list[dict[str, Any]]]


def is_label_studio(table: Table) -> bool:
    keys = table.columns.keys()
    tasks = "data" in keys and bool(keys & {"annotations", "predictions"})
    return tasks or keys >= {"annotation_id", "lead_time"}


def read_label_studio(records: Table, index: ImageIndex, options: LabelOptions) -> Export:
    """Read the annotations that people submitted in a Label Studio export.

    Predictions and cancelled annotations are never read.
    """
    export = Export(records.path, "Label Studio", records.unit, "percent")
    try:
        tasks = list(_nested(records) if "data" in records.columns else _flat(records, options))
        paths = {
            tuple(p) for *_, some in tasks for r in some for p in r["value"].get("taxonomy", ())
        }
        leaves = Counter(path[-1] for path in paths)
        for line, data, results in tasks:
            export.annotations.append(Annotation(line, _fields(data, index)))
            _read_results(export, data, results, leaves)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise DatasetFactoryError(
            f"{records} is a damaged Label Studio export: {error!r}."
        ) from error
    if not export.annotations:
        raise DatasetFactoryError(
            f"{records} holds Label Studio tasks without annotations. Predictions are not read. "
            "Submit the tasks in Label Studio, and export them from there."
        )
    return export


def _nested(records: Table) -> Iterator[_Task]:
    given = records.columns.get("annotations", [])
    for line, data, answers in zip(records.lines, records.columns["data"], given, strict=False):
        for answer in answers or ():
            if not answer.get("was_cancelled"):
                yield line, data, [{"value": {}, **result} for result in answer["result"]]


def _flat(records: Table, options: LabelOptions) -> Iterator[_Task]:
    """Yield the annotations of a JSON-MIN or CSV export, in the form that `_nested` gives.

    These formats have one row for each annotation. The task's data, such as `image`, and the
    answers, such as `colour`, are all plain columns, so we tell them apart by their headings and by
    whether they hold file names. Regions have no ids in these formats.
    """
    if "asked" in records.columns:
        raise DatasetFactoryError(
            f"{records} lacks the images' ids, which Label Studio replaces with its own in this "
            "format. Export the project as JSON."
        )
    named = ("image", "class", "split", options.image_column, options.class_column, *options.keep)
    data = [n for n, c in records.columns.items() if n in map(tidy, named) or is_file_name(c[0])]
    controls = {n: c for n, c in records.columns.items() if n not in {*data, *_BOOKKEEPING}}
    for row, line in enumerate(records.lines):
        results = [
            {**value, "from_name": control, "value": value}
            if isinstance(value, dict)
            else {"from_name": control, "value": {"choices": [value]}, "may_be_data": True}
            for control, cells in controls.items()
            for value in filter(None, cells[row] if isinstance(cells[row], list) else [cells[row]])
        ]
        if records.columns["annotation_id"][row]:
            yield line, {name: records.columns[name][row] for name in data}, results


def _fields(data: dict[str, Any], index: ImageIndex) -> dict[str, Any]:
    """Return the fields of a task's data that name its photo, class and split.

    A task that we exported has the key `asked`. Its `image` is a numbered copy of the photo, so we
    name the photo by the task's `id` where we can. Any other task's data is returned whole.
    """
    if "asked" not in data:
        return data
    by_id = index.has(str(data["id"])) or not index.files
    facts: dict[str, Any] = {key: data[key] for key in ("class", "split") if key in data}
    return {"image": str(data["id"]) if by_id else data["image"], **facts}


def _read_results(export: Export, data: dict, results: list[dict], leaves: Counter[str]) -> None:
    """Results with the same id describe one region. The others are about the whole photo."""
    annotation, regions = export.annotations[-1], dict[object, Shape]()
    annotation.offered = {tidy(name): some for name, some in (data.get("asked") or {}).items()}
    for number, result in enumerate(results):
        control, value = tidy(result.get("from_name", result.get("type", ""))), result["value"]
        answers = annotation.answers
        if is_region := bool(value.keys() & {"x", "points", "rle", "vertices"}):
            if result.get("original_width"):
                annotation.size = float(result["original_width"]), float(result["original_height"])
            shape = Shape(result.get("type", ""), [], {}, _centre(value, annotation.size), [])
            shape = regions.setdefault(result.get("id", number), shape)
            shape.labels += [name for key in value if key.endswith("labels") for name in value[key]]
            shape.source.append(result)
            answers = shape.attributes
            if not len(shape.places):
                export.unused.add(f"the places of {control}")
        for key in (keys := value.keys() & _ANSWERS.keys()):
            chosen = value[key] if isinstance(value[key], list) else [value[key]]
            if key == "taxonomy":  # A path is named by its end, unless another path ends so too.
                chosen = [" ".join(path if leaves[path[-1]] > 1 else path[-1:]) for path in chosen]
            answers.setdefault(control, []).extend(map(str, chosen))
            if "may_be_data" not in result:
                export.is_choice[control] = _ANSWERS[key]
        if not (keys or is_region):
            export.unused.add(control)
    annotation.shapes += regions.values()
    if not all(shape.labels or shape.attributes for shape in annotation.shapes):
        export.unused.add("regions without a label")


def _centre(value: dict[str, Any], size: tuple[float, float]) -> np.ndarray:
    """(1, 2) in percent, or (0, 2) for a brush mask. A box turns clockwise about its x and y."""
    if "x" not in value:
        points = value.get("points") or [(p["x"], p["y"]) for p in value.get("vertices", ())]
        return np.mean(points, axis=0, keepdims=True) if points else np.empty((0, 2))
    corner = np.array([[value["x"], value["y"]]], float)
    if "height" not in value:  # a keypoint, or the centre of an ellipse
        return corner
    half = np.array([value["width"], value["height"]], float) / 2
    if angle := np.radians(float(value.get("rotation") or 0)):
        cos, sin = np.cos(angle), np.sin(angle)
        half = np.array([[cos, -sin], [sin, cos]]) @ (half * size) / size
    return (corner + half)[~np.isnan(half[:1])]
