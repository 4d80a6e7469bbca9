"""A file of boxes that comes back from a labelling tool, as answers for a dataset's rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...folder import Folder
from ...folder.objects import read_objects
from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, counted, listing
from ...schemas.object_fields import OTHER
from ...schemas.objects import Object, Objects, Photo, Size
from ..images.index import ImageIndex
from ..labels.options import LabelOptions
from ..labels.table import Table
from .answers import answer_cells
from .box_file import NOT_STATED, BoxFile
from .finding import Sorter
from .placing import find_photos

#: Boxes that share this much of their union are the same box, or with the same id, one moved.
_SAME, _MOVED = 0.98, 0.5


def with_row_ids(folder: Folder, files: Sequence[Any], options: LabelOptions) -> Iterator[Any]:
    """The label files, but for each COCO, CVAT or Label Studio file a table with the rows' ids."""
    for file in files:
        if not (isinstance(file, Path) and file.suffix.lower() in (".json", ".xml")):
            yield file
            continue
        found = read_objects(folder)
        index = ImageIndex(folder.root, [photo.name for photo in found.photos], None)
        sorter = Sorter(index, options, None, reads_rows=False)
        sorter.add(file)
        yield from sorter.tables
        for boxes in sorter.box_files():
            _use_own_names(boxes, found.photos)
            find_photos(boxes, index, options)
            rows = list(_matched(boxes, found))
            if not rows:
                raise DatasetFactoryError(f"No box of {file} is an object of {folder.root}.")
            cells = answer_cells([one for one, _ in rows], folder.manifest.vocabulary, options)
            records = (row | own for (_, row), own in zip(rows, cells, strict=True))
            yield Table.from_records(str(file), enumerate(records, 1), "object")


def _use_own_names(file: BoxFile, photos: Sequence[Photo]) -> None:
    """An export names a photo as the imported COCO file did, perhaps with folders that it lacks."""
    meant = defaultdict(set)
    for photo in photos:
        for name in (photo.name, photo.fields.get(OTHER, {}).get("file_name", photo.name)):
            meant[str(name)].add(photo.name)
    own = {name: some.pop() for name, some in meant.items() if len(some) == 1}
    file.photos = [
        (replace(photo, name=own.get(photo.name, photo.name)), objects)
        for photo, objects in file.photos
    ]


def _matched(file: BoxFile, found: Objects) -> Iterator[tuple[Object, dict[str, str]]]:
    """Tools number their boxes anew, so an id counts only if the box is still near its place."""
    photos, rows, strays = {p.name: p for p in found.photos}, dict[str, list[Object]](), []
    for one in found.objects:
        rows.setdefault(one.photo, []).append(one)
    for listed, objects in file.photos:
        photo, known = photos[listed.name], rows.get(listed.name, [])
        size = photo.size if listed.size == NOT_STATED else listed.size
        corners = np.reshape([_corners(row, photo.size) for row in known], (-1, 4))
        for one in (one for one in objects if min(one.bbox(size)[2:]) > 0):
            shares = list(zip(known, _overlaps(_corners(one, size), corners), strict=True))
            same = [row.id for row, share in shares if share >= _SAME]
            moved = [row.id for row, share in shares if share >= _MOVED and row.id == one.id]
            if len(ids := moved if one.id in same or not same else same) == 1:
                yield one, {"id": ids[0], "split": photo.split}
            else:
                strays.append(photo.name)
    if strays:
        note(
            f"Passed over {counted(len(strays), 'box', 'boxes')} of {file.path} that the dataset "
            f"doesn't have, in {listing(dict.fromkeys(strays), 3)}. `relabel` changes only "
            "answers. For new or moved boxes, use `import objects`."
        )


def _corners(one: Object, size: Size) -> np.ndarray:
    x, y, width, height = one.bbox(size)
    return np.divide([x, y, x + width, y + height], size * 2)


def _overlaps(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(N,) the intersection over the union of a box with each of (N, 4) others."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(0).prod(axis=1)
    areas = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1)
    return shared / (areas - shared)
