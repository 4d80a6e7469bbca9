"""The regions of Label Studio's exports: rectangles, ellipses, polygons and brush masks."""

import math
from dataclasses import replace
from typing import Any

from ...folder.run_lengths import encode_mask
from ...parallel.progress import note
from ...schemas import object_fields as keys
from ...schemas.errors import DatasetFactoryError, counted
from ...schemas.objects import Object, Photo, Size
from ..images.index import ImageIndex
from ..labels.cells import split_named, tidy
from ..labels.image_column import match_images
from ..labels.label_studio import read_label_studio
from ..labels.options import LabelOptions
from ..labels.shapes import Annotation, Shape
from ..labels.table import Table
from .box_file import (
    FRACTIONS,
    BoxFile,
    Declared,
    as_xywh,
    bounds,
    drawn,
    exact,
    finite,
    reading,
    stated_size,
    without,
)
from .masks import brush_mask, mask_box

Json = dict[str, Any]
_ANSWERS = {"choices", "taxonomy", "text", "number", "rating"}


def read_regions(records: Table, index: ImageIndex, options: LabelOptions) -> BoxFile:
    """`records` has a row for each task."""
    tasks = [
        dict(zip(records.typed, row, strict=True))
        for row in zip(*records.typed.values(), strict=True)
    ]
    if "data" in records.columns:
        chosen = [_annotation(task, records, row) for row, task in enumerate(tasks)]
        if unread := sum(
            bool(t.get("predictions")) and not a for t, a in zip(tasks, chosen, strict=True)
        ):
            note(
                f"{records} has {counted(unread, 'task')} with only predictions, which are unread."
            )
        tasks = [
            task | {"annotations": [own or {"result": []}]}
            for task, own in zip(tasks, chosen, strict=True)
        ]
        records = Table.from_records(records.path, enumerate(tasks, 1), "task")
    export = read_label_studio(records, index, options)
    column, rows = match_images(export.photos(), index, options.image_column, options.skip_missing)
    file = BoxFile(records.path, "Label Studio", found=True)
    for annotation, row in zip(export.annotations, rows, strict=True):
        if row >= 0:
            task = tasks[annotation.line - 1] if "data" in records.columns else {}
            with reading(f"{records}, {records.unit}", annotation.line):
                file.photos.append(_photo(index.ids[row], annotation, task, column))
    names = {name for one in file.objects for name in one.fields[keys.ATTRIBUTES]}
    for name in filter(lambda name: tidy(name) in export.is_choice, names):
        file.declared[name] = Declared("one" if export.is_choice[tidy(name)] else None)
    return file


def _annotation(task: Json, records: Table, row: int) -> Json | None:
    """The one annotation that counts. In a task that we exported, our prediction stands for it."""
    with reading(f"{records}, task", row + 1):
        done = [one for one in task.get("annotations") or () if not one.get("was_cancelled")]
        done = [one for one in done if one.get("ground_truth")] or done
        if not done and keys.MODEL_ANSWERS in task["data"]:
            done = [one for one in task.get("predictions") or () if isinstance(one, dict)][:1]
    if len(done) > 1:
        raise DatasetFactoryError(
            f"{records}, task {row + 1} has {len(done)} annotations, so each object may be there "
            "several times. Mark one as the ground truth, or delete the others."
        )
    return done[0] if done else None


def _photo(
    name: str, annotation: Annotation, task: Json, column: str
) -> tuple[Photo, list[Object]]:
    size = FRACTIONS if math.isnan(annotation.size[0]) else stated_size(*annotation.size)
    marks = annotation.fields.get(keys.MODEL_ANSWERS) or {}
    outlines, objects = dict[str, list[Object]](), list[Object]()
    for shape in annotation.shapes:  # Our own export nests an object's outlines in its box.
        one, owner = _object(shape, size, marks), shape.source[0].get("parentID")
        is_outline = owner and not (shape.labels or shape.attributes)
        (outlines.setdefault(owner, []) if is_outline else objects).append(one)
    for at, one in enumerate(objects):
        if own := outlines.pop(one.id, None):
            polygons = [polygon for part in own for polygon in part.polygons]
            objects[at] = replace(one, polygons=polygons, mask=own[0].mask)
    objects += [one for own in outlines.values() for one in own]
    regions = {result.get("id") for shape in annotation.shapes for result in shape.source}
    results = task["annotations"][0]["result"] if task else []
    key = next(key for key in annotation.fields if tidy(key) == column)
    data = without(annotation.fields, keys.MODEL_ANSWERS, key, "split")
    own_fields = {
        "task": {name: task[name] for name in ("id", "meta") if task.get(name)},
        "image": [key, annotation.fields[key]],
        "results": [r for r in results if r.get("id") not in regions or "value" not in r],
    }
    fields = {keys.LABEL_STUDIO: own_fields, keys.OTHER: data, keys.TAGS: annotation.answers}
    return Photo(name, size, split_named(str(annotation.fields.get("split"))), fields), objects


def _geometry(results: list[Json]) -> list[Json]:
    """The results that draw and name a region, as opposed to those that answer a question."""
    return [r for r in results if "type" in r and not r["value"].keys() & _ANSWERS]


def _object(shape: Shape, size: Size, marks: Json) -> Object:
    first, polygons, mask = shape.source[0], [], None
    value = first["value"]
    rotation = finite(value.get("rotation") or 0)

    def pixels(*numbers: Any) -> list[float]:
        return [exact(finite(n) * size[at % 2] / 100) for at, n in enumerate(numbers)]

    if rotation and size == FRACTIONS:
        raise ValueError("a turned box needs `original_width` and `original_height`")
    if "rle" in value:
        box, mask = mask_box(own := brush_mask(value["rle"], size)), encode_mask(own)
    elif "x" not in value:
        points = value.get("points") or [(p["x"], p["y"]) for p in value["vertices"]]
        box = bounds(polygons := [pixels(*(n for point in points for n in point))])
    elif "radiusX" in value:
        numbers = value["x"], value["y"], 2 * value["radiusX"], 2 * value["radiusY"]
        box = as_xywh(pixels(*numbers), "cxcywh")
    elif rotation:  # Label Studio turns a box about its corner, and `places` has its centre.
        box = as_xywh(pixels(*shape.places[0], value["width"], value["height"]), "cxcywh")
    else:  # A keypoint has no height, and so no area.
        box = as_xywh(
            pixels(value["x"], value["y"], value["width"], value.get("height", 0)), "xywh"
        )
    if len(set(shape.labels)) > 1:
        raise ValueError(f"a region has several labels, {shape.labels}, but needs one category")
    controls = {tidy(r.get("from_name", "")): r.get("from_name", "") for r in shape.source}
    attributes = {
        controls.get(name, name): chosen[0] if len(chosen) == 1 else chosen or None
        for name, chosen in shape.attributes.items()
    }
    id = first.get("id")
    return drawn(
        id,
        box,
        next(iter(shape.labels), None),
        attributes,
        {keys.MODEL_ANSWERS: marks[id]} if id in marks else {},
        {keys.LABEL_STUDIO: _geometry(shape.source)},
        polygons=polygons,
        mask=mask,
        rotation=rotation,
    )
