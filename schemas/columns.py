"""The columns that a table may have, and how `datasets` is told of them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from .manifest import Manifest


class Column(NamedTuple):
    type: pa.DataType
    description: str


IMAGE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
LOCATION = pa.struct({"attribute": pa.int32(), "x": pa.float32(), "y": pa.float32()})
KEYPOINT = pa.struct({"x": pa.float32(), "y": pa.float32(), "visible": pa.bool_()})
POINT = pa.struct({"x": pa.float32(), "y": pa.float32()})
OBJECT = pa.struct(
    {
        "color": pa.string(),
        "shape": pa.string(),
        "material": pa.string(),
        "size": pa.string(),
        "bbox": pa.list_(pa.int32()),
        "position": pa.list_(pa.float32()),
        "rotation": pa.float32(),
        "visible_pixels": pa.int32(),
    }
)
OBJECT_DETAIL = pa.struct(
    {"instance": pa.int32(), "pattern": pa.string(), "attributes": pa.list_(pa.int32())}
)

COLUMNS = {
    "id": Column(pa.string(), "The row's name, the same in every config."),
    "image": Column(IMAGE, "The image."),
    "label": Column(pa.int64(), "The class, or -1 where it is unknown."),
    "attributes": Column(
        pa.list_(pa.int8()), "One label per attribute: 1 present, 0 absent, -1 unknown."
    ),
    "locations": Column(
        pa.list_(LOCATION),
        "Where each positive label sits: the attribute's index, and x and y from 0 to 1.",
    ),
    "scores": Column(pa.list_(pa.float32()), "The annotator's probability for each attribute."),
    "peaks": Column(
        pa.list_(POINT), "Where each attribute's detector responds most: x and y from 0 to 1."
    ),
    "origin": Column(
        pa.list_(pa.int8()), "Where each label came from: 0 nowhere, 1 given, 2 a model."
    ),
    "objects": Column(
        pa.list_(OBJECT),
        "The true bricks: color, shape, material, size, bbox (x, y, width and height in pixels), "
        "position in the scene, rotation about z in radians, and visible pixels.",
    ),
    "mask": Column(IMAGE, "The instance mask: 0 is background and i + 1 is object i."),
    "depth": Column(
        IMAGE,
        "Distance along the camera's axis at each pixel's centre: a 16-bit PNG, in thousandths of "
        "a scene unit, 0 where out of range.",
    ),
    "normal": Column(
        IMAGE,
        "The surface's unit normal in scene coordinates, z up: an RGB PNG, with value / 127.5 - 1 "
        "for x, y and z.",
    ),
    "object_details": Column(
        pa.list_(OBJECT_DETAIL),
        "For each entry of `objects`: the whole object that it is a part of, its surface pattern, "
        "and the indices of its true attributes, none if it is hidden.",
    ),
    "scene": Column(pa.string(), "All that is needed to render the image again, as JSON."),
    "file_name": Column(pa.string(), "The image's path within its source."),
    "photo": Column(pa.string(), "The name of the photo that the object is in."),
    "bbox": Column(pa.list_(pa.float32()), "The subject's box: x, y, width and height in pixels."),
    "as_imported": Column(
        pa.string(), "The object's box, any mask, and its other fields as they came in, as JSON."
    ),
    "keypoints": Column(
        pa.list_(KEYPOINT), "One point per keypoint of the vocabulary: x and y from 0 to 1."
    ),
    "certainties": Column(
        pa.list_(pa.int8()),
        "The labeller's certainty per attribute: 1 not visible, 2 guessing, 3 probably, "
        "4 definitely, 0 not given.",
    ),
    "features": Column(pa.list_(pa.float32()), "The image's feature vector."),
}
#: The name of the column that `folder.answer_column` adds to the stored rows.
ANSWERS = "answers"
REQUIRED = ("id", "label", "attributes", "locations")
#: Columns that describe one config's labels. All others describe the image, and are inherited.
LABEL_COLUMNS = ("attributes", "locations", "scores", "peaks", "origin", "certainties")
IMAGE_COLUMNS = tuple(name for name, column in COLUMNS.items() if column.type == IMAGE)
#: The values of the column `origin`.
NO_LABEL, GIVEN_LABEL, MODEL_LABEL = 0, 1, 2


def in_order(columns: Iterable[str]) -> tuple[str, ...]:
    """Our columns in the order of `COLUMNS`, and then the user's own by name."""
    place = {name: number for number, name in enumerate(COLUMNS)}
    return tuple(sorted(columns, key=lambda name: (place.get(name, len(place)), name)))


def shard_schema(manifest: Manifest, columns: Iterable[str]) -> pa.Schema:
    """The schema in which a dataset stores these columns. Linked photos are not stored."""
    stored = (name for name in columns if not (name == "image" and manifest.photo_folders))
    return arrow_schema(stored, manifest.class_names, manifest.kept)


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table with just the schema's columns. A kept column that it lacks is null."""
    for field in schema:
        if field.name not in COLUMNS and field.name not in table.column_names:
            table = table.append_column(field, pa.nulls(len(table), field.type))
    return table.select(schema.names).cast(schema)


def kept_name(kind: pa.DataType) -> Any:
    """How the manifest describes a kept column: "int64", {"list": …} or {"struct": {…}}.

    Raises `ValueError` for a type that can't be kept.
    """
    if pa.types.is_dictionary(kind):
        return kept_name(kind.value_type)
    if pa.types.is_struct(kind) and kind.num_fields:
        return {"struct": {field.name: kept_name(field.type) for field in kind}}
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return {"list": kept_name(kind.value_type)}
    if pa.types.is_null(kind) or pa.types.is_decimal(kind) or getattr(kind, "tz", None):
        return "string"
    name = {"float": "float32", "double": "float64", "halffloat": "float32"}.get(str(kind), kind)
    name = re.sub(r"^large_|_view$|(?<=^date\d\d)\[\w+]", "", str(name))
    name = re.sub(r"^(timestamp|duration)\[s]", r"\1[ms]", name).replace("date64", "date32")
    pa.type_for_alias(name)
    return name


def kept_type(name: Any) -> pa.DataType:
    """The opposite of `kept_name`."""
    if isinstance(name, str):
        return pa.type_for_alias(name)
    if "list" in name:
        return pa.list_(kept_type(name["list"]))
    return pa.struct({field: kept_type(kind) for field, kind in name["struct"].items()})


def wider(old: pa.DataType, new: pa.DataType) -> pa.DataType:
    """The type of a kept column that had `old` values and gets `new` ones.

    Numbers become fractions or text where they must. Anything else stays as it is.
    """
    numbers = [pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in (old, new)]
    if all(numbers) and old != new:
        return pa.int64() if pa.types.is_integer(old) and pa.types.is_integer(new) else pa.float64()
    return new if numbers[0] and pa.types.is_string(new) else old


def arrow_schema(
    columns: Iterable[str], class_names: Sequence[str] = (), kept: Mapping[str, Any] | None = None
) -> pa.Schema:
    """The schema of these columns, with the metadata from which `datasets` learns their kinds."""
    fields = {
        name: kept_type(kept[name]) if kept and name in kept else COLUMNS[name].type
        for name in in_order(columns)
    }
    features: dict[str, Any] = {n: {"_type": "Image"} for n, t in fields.items() if t == IMAGE}
    if class_names:
        features["label"] = {"_type": "ClassLabel", "names": list(class_names)}
    return pa.schema(fields, {"huggingface": json.dumps({"info": {"features": features}})})


def card_features(schema: pa.Schema, class_names: Sequence[str]) -> list[dict[str, Any]]:
    """The `features` entry of a dataset card's YAML."""
    label = {"dtype": {"class_label": {"names": {str(i): n for i, n in enumerate(class_names)}}}}
    return [
        {"name": field.name, **(label if field.name == "label" else _feature(field.type))}
        for field in schema
    ]


def _feature(kind: pa.DataType) -> dict[str, Any]:
    if kind == IMAGE:
        return {"dtype": "image"}
    if pa.types.is_struct(kind):
        return {"struct": [{"name": field.name, **_feature(field.type)} for field in kind]}
    if pa.types.is_list(kind):
        (item,) = _feature(kind.value_type).values()
        return {"list": item}
    return {"dtype": kept_name(kind)}
