"""The COCO files that came in, or one for objects that came in another format."""

import json
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from ...folder.run_lengths import decode_mask
from ...schemas import object_fields as keys
from ...schemas.objects import Object, Photo
from ...schemas.questions import BETWEEN
from .answered import Answered, Entry

Json = dict[str, Any]


def coco_files(answered: Answered) -> dict[str, bytes]:
    """The content of each file, by its path."""
    by_file: dict[str, list[tuple[Photo, list[Entry]]]] = {}
    for photo, entries in answered.photos:
        by_file.setdefault(photo.fields.get(keys.FILE, "instances.json"), []).append(
            (photo, entries)
        )
    return {
        f"annotations/{name}": json.dumps(
            _coco(answered, name, photos), separators=(",", ":"), default=str
        ).encode()
        for name, photos in by_file.items()
    }


def _coco(answered: Answered, name: str, photos: Sequence[tuple[Photo, list[Entry]]]) -> Json:
    head = answered.fields.get(keys.FILES, {}).get(name)
    entries = [entry for _, own in photos for entry in own]
    needed = answered.categories if head is None else [entry.category for entry in entries]
    head = {"info": {"description": answered.title}, "licenses": []} if head is None else head
    categories = _categories(head.get("categories", []), needed)
    names = {c["id"]: " ".join(str(c["name"]).split()) for c in categories}
    ids = {name: id for id, name in reversed(names.items())}
    groups, numbers = keys.attribute_groups(head), _annotation_ids(entries)
    images, annotations, splits = [], [], dict[str, list[Any]]()
    for number, (photo, own) in enumerate(photos, 1):
        image = {"id": number, "file_name": photo.name, **photo.fields.get(keys.OTHER, {})}
        if keys.FILE not in photo.fields:  # A Label Studio task's data may have these keys too.
            image |= {"id": number, "file_name": photo.name}
        if tags := photo.fields.get(keys.TAGS):
            image[keys.TAGS] = tags
        images.append(image | {"width": photo.size[0], "height": photo.size[1]})
        splits.setdefault(photo.split, []).append(image["id"])
        for entry in own:
            record = _annotation(entry, next(numbers), image["id"])
            if names.get(record.get("category_id")) != entry.category:
                record["category_id"] = ids[entry.category]
            annotations.append(record | (_attribute_ids(entry, groups) if groups else {}))
    whole = {"categories": categories, "images": images, "annotations": annotations}
    return head | whole | {keys.SPLITS: splits}


def _categories(own: list[Json], needed: Sequence[str]) -> list[Json]:
    """The file's own categories, and the others after them."""
    known = {" ".join(str(category["name"]).split()) for category in own}
    start = max((c["id"] for c in own if isinstance(c["id"], int)), default=0) + 1
    new = (name for name in dict.fromkeys(needed) if name not in known)
    return own + [{"id": id, "name": name} for id, name in enumerate(new, start)]


def _annotation_ids(entries: Sequence[Entry]) -> Iterator[Any]:
    """Each object's own id, or its row's if that is a number, or else one that is free."""

    def own(entry: Entry) -> Any:
        row = entry.object.id
        is_number = row.isdecimal() and len(row) < 16 and str(int(row)) == row
        return entry.other.get("id", int(row) if is_number else None)

    ids = list(map(own, entries))
    free = count(max((id for id in ids if isinstance(id, int)), default=0) + 1)
    return (next(free) if id is None else id for id in ids)


def _annotation(entry: Entry, id: Any, image_id: Any) -> Json:
    one = entry.object
    record = {"id": id, "image_id": image_id, "bbox": list(one.box), **entry.other}
    if one.mask or one.polygons:
        record["segmentation"] = one.mask or one.polygons
    if "area" not in record:
        record["area"] = _area(one)
    record.setdefault("iscrowd", int(one.crowd))
    attributes = entry.attributes | ({"rotation": one.rotation} if one.rotation else {})
    # An `attributes` that is no object of answers is the user's own, and makes way.
    if "attributes" in record:
        record["source_attributes"] = record["attributes"]
    record["attributes"] = attributes
    if str(id) != one.id:
        record[keys.ROW_ID] = one.id
    if entry.by_model:
        record[keys.MODEL_ANSWERS] = entry.by_model
    return record


def _area(one: Object) -> float:
    if one.mask:
        return int(decode_mask(one.mask).sum())
    if not one.polygons:
        return one.box[2] * one.box[3]
    outlines = (np.reshape(polygon, (-1, 2)).T for polygon in one.polygons)
    return float(sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in outlines))


def _attribute_ids(entry: Entry, groups: dict[str, dict[int, str]]) -> Json:
    """Fashionpedia's and PACO's own fields, brought up to date with the answers."""
    ids, known = list(entry.other.get("attribute_ids", ())), dict[str, int]()
    for question, options in groups.items():
        if question in entry.answers:
            chosen = entry.answers[question].split(BETWEEN)
            ids = [id for id in ids if id not in options or options[id] in chosen]
            ids += [id for id, name in options.items() if name in chosen and id not in ids]
            known |= {f"unknown_{question}": 0} if f"unknown_{question}" in entry.other else {}
    return {"attribute_ids": ids, **known} if ids or "attribute_ids" in entry.other else {}
