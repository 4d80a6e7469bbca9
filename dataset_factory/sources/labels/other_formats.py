"""Formats that are known but not read. Each is refused by name, with the nearest layout."""

from collections.abc import Collection
from pathlib import Path

from ...schemas.errors import DatasetFactoryError

_WIDE = "a CSV file with the column `image` and a 0/1 column for each attribute"
_PAIRS = "a CSV file with a row for each label and the columns `image`, `adjective` and `part`"
_TAGS = "a CSV file with the columns `image` and `tags`, the names of what is present"
_BY_SUFFIX = {
    ".mat": ("a MATLAB file", f"{_WIDE}. For xlsa17's features, see `dataset-factory import xlsa`"),
    ".npy": ("a NumPy file", _WIDE),
    ".npz": ("a NumPy file", _WIDE),
    ".pkl": ("a pickle", _WIDE),
    ".h5": ("an HDF5 file", _WIDE),
    ".numbers": ("a Numbers file", "an .xlsx or CSV file"),
    ".zip": ("an archive", "its own file, by unpacking it"),
}
_BY_KEYS = {
    ("images", "annotations"): ("COCO JSON", f"{_PAIRS} (the category)"),
    ("object_name", "positive_attributes"): (
        "in VAW's format",
        f"{_PAIRS} (its object_name), and `value`: 1 for positive, 0 for negative",
    ),
    ("file_attributes",): ("an export of VIA, the VGG Image Annotator", _TAGS),
    ("_via_img_metadata",): ("a project of VIA, the VGG Image Annotator", _TAGS),
    ("shapes", "imagepath"): ("a LabelMe file", _TAGS),
}


def refuse_by_suffix(path: Path) -> None:
    if found := _BY_SUFFIX.get(path.suffix.lower()):
        raise _refusal(path, *found)


def refuse_by_keys(path: Path | str, keys: Collection[str]) -> None:
    """`keys` are a table's columns, or those of a file's one JSON object."""
    present = {key.lower() for key in keys}
    for needed, found in _BY_KEYS.items():
        if present.issuperset(needed):
            raise _refusal(path, *found)


def other_xml(path: Path, root: str) -> DatasetFactoryError:
    kind = "Pascal VOC XML" if root == "annotation" else "XML, but not 'CVAT for images'"
    return _refusal(path, kind, _TAGS)


def _refusal(path: Path | str, kind: str, nearest: str) -> DatasetFactoryError:
    return DatasetFactoryError(
        f"{path} is {kind}, which is not read as labels. Write the labels as {nearest}."
    )
