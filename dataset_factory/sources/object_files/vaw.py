"""VAW, Visual Attributes in the Wild: a list of objects with what they are and are not."""

from pathlib import Path
from typing import Any

from ...schemas.objects import Object, Photo
from .box_file import NOT_STATED, BoxFile, Declared, drawn, outline, reading, without

_READ = ("image_id", "instance_id", "instance_bbox", "instance_polygon", "object_name")
_LISTS = ("positive_attributes", "negative_attributes")


def is_vaw(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and "instance_bbox" in first


def read_vaw(path: Path, records: list[dict[str, Any]]) -> BoxFile:
    """Each attribute is a yes-or-no question, which is unknown where neither list has it."""
    by_image: dict[str, list[Object]] = {}
    file = BoxFile(path, "VAW")
    for number, record in enumerate(records, 1):
        with reading(f"{path}, object", number):
            yes, no = (record.get(key) or () for key in _LISTS)
            both = dict.fromkeys(set(yes) & set(no))  # A contradiction stays unknown.
            attributes = dict.fromkeys(yes, True) | dict.fromkeys(no, False) | both
            file.declared |= dict.fromkeys(attributes, Declared("yes_no"))
            parts = record.get("instance_polygon") or []
            parts = [parts] if parts and not isinstance(parts[0][0], list) else parts
            one = drawn(
                record.get("instance_id"),
                record["instance_bbox"],
                record.get("object_name"),
                attributes,
                without(record, *_READ, *_LISTS),
                polygons=[outline([n for point in part for n in point]) for part in parts],
            )
            by_image.setdefault(str(record["image_id"]), []).append(one)
    file.photos = [(Photo(name, NOT_STATED), objects) for name, objects in by_image.items()]
    return file
