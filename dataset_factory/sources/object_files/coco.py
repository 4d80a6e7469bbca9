"""COCO's JSON, with the attributes of CVAT, Fashionpedia and PACO, and a detector's results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...folder.run_lengths import decode_mask, mask_runs
from ...parallel.progress import note
from ...schemas import object_fields as keys
from ...schemas.errors import counted
from ...schemas.objects import Object, Photo
from .box_file import (
    BoxFile,
    Declared,
    bounds,
    drawn,
    finite,
    outline,
    reading,
    stated_size,
    without,
)
from .masks import check_size, mask_box

Json = dict[str, Any]


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and isinstance(content.get("images"), list)


def is_results(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and first.keys() >= {"image_id", "category_id"}


def read_coco(path: Path, content: Json, name: str, unlisted: str | None) -> BoxFile:
    """`name` is what the exports will call the file."""
    file, head = BoxFile(path, "COCO"), without(content, "images", "annotations", keys.SPLITS)
    file.fields = {keys.FILES: {name: head}}
    with reading(f"{path}, in its categories or attributes"):
        names = {str(c["id"]): c["name"] for c in content.get("categories", ())}
        groups = keys.attribute_groups(content)
        splits = {id: split for split, ids in content.get(keys.SPLITS, {}).items() for id in ids}
    file.declared = {q: Declared("any", list(options.values())) for q, options in groups.items()}
    options = {id: (q, option) for q, own in groups.items() for id, option in own.items()}
    by_image: dict[str, list[Object]] = {}
    for number, image in enumerate(content["images"], 1):
        with reading(f"{path}, image", number):
            if str(image["id"]) in by_image:
                raise ValueError(f"another image has the id {image['id']!r} too")
            photo = Photo(
                str(image.get("file_name") or image.get("coco_url") or image["file_name"]),
                stated_size(image.get("width"), image.get("height")),
                splits.get(image["id"], ""),
                {keys.FILE: name, keys.OTHER: image},
            )
            file.photos.append((photo, by_image.setdefault(str(image["id"]), [])))
    records, place = content.get("annotations") or [], f"{path}, annotation"
    for number, record in enumerate(records, 1):
        with reading(place, number):
            records[number - 1] = None  # so that a large file is not in memory twice
            if (objects := by_image.get(str(record["image_id"]))) is None:
                raise ValueError(f"no image has the id {record['image_id']!r}")
            if (category := record.get("category_id")) is not None and names:
                if str(category) not in names:
                    raise ValueError(f"no category has the id {category!r}")
                category = names[str(category)]
            listed = _by_attribute_ids(record, options, list(groups), unlisted == "absent")
            objects.append(_object(record, category, listed))
    # Roboflow lists the name of the whole project as a category, which no object has.
    above = {
        c.get("supercategory")
        for c in content.get("categories", ())
        if c.get("supercategory") != c["name"]
    }
    file.categories = [str(name) for name in names.values() if name not in above]
    return file


def with_results(path: Path, results: list[Json], listing: tuple[Path, Json] | None) -> Json:
    """A detector's results as a whole COCO file.

    The images and categories are those of the COCO file `listing`. Without one, an image's id must
    be its file's name, as 139 is that of 000000000139.jpg.
    """
    if listing:
        if own := listing[1].get("annotations"):
            note(
                f"{listing[0]} gives the photos and categories of {path}. Its own "
                f"{counted(len(own), 'annotation')} did not come in."
            )
        return listing[1] | {"annotations": results}
    with reading(path):
        names = {r["image_id"]: r.get("file_name") or str(r["image_id"]) for r in results}
        ids = sorted({r["category_id"] for r in results})
    note(f"{path} names no categories. For their names, give its COCO file in `labels` too.")
    return {
        "images": [{"id": id, "file_name": name} for id, name in names.items()],
        "categories": [{"id": id, "name": str(id)} for id in ids],
        "annotations": results,
    }


def _object(record: Json, category: object, listed: Json) -> Object:
    attributes, segmentation = record.get("attributes"), record.get("segmentation")
    taken, polygons, mask = ["image_id", "bbox", keys.ROW_ID], [], None
    if isinstance(attributes, dict):
        listed, taken = listed | attributes, [*taken, "attributes"]
    if segmentation:
        taken.append("segmentation")
        if isinstance(segmentation, dict):
            mask = {"size": list(map(int, segmentation["size"])), "counts": segmentation["counts"]}
            check_size(mask["size"])
            mask_runs(mask)  # A damaged mask is refused now, and not when a model first looks.
        else:
            nested = isinstance(segmentation[0], list)
            polygons = list(map(outline, segmentation if nested else [segmentation]))
    box = record.get("bbox") or (mask_box(decode_mask(mask)) if mask else None)
    if not (box or polygons):
        raise ValueError("it has no `bbox` and no `segmentation`")
    # CVAT gives a box's angle as the attribute `rotation`. If that is text, it is the user's own.
    rotation = finite(listed["rotation"]) if type(listed.get("rotation")) in (int, float) else 0
    return drawn(
        record.get(keys.ROW_ID, record.get("id")),
        box or bounds(polygons),
        category,
        without(listed, "rotation") if rotation else listed,
        without(record, *taken),
        polygons=polygons,
        mask=mask,
        rotation=rotation,
        crowd=record.get("iscrowd") in (1, "1"),
    )


def _by_attribute_ids(
    record: Json, options: Mapping[int, tuple[str, str]], questions: Sequence[str], absent: bool
) -> Json:
    """The options of each question that `attribute_ids` answers.

    PACO says which questions are unknown. In Fashionpedia, a question of which an object lists no
    option stays unknown, unless the user says that what is not listed is absent.
    """
    if "attribute_ids" not in record:
        return {}
    chosen: Json = {q: [] for q in questions if not record.get(f"unknown_{q}", not absent)}
    for id in record["attribute_ids"]:
        if id not in options:
            raise ValueError(f"the file's `attributes` list none with the id {id!r}")
        question, option = options[id]
        if not record.get(f"unknown_{question}"):
            chosen.setdefault(question, []).append(option)
    return chosen
