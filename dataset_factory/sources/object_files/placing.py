"""Putting the boxes of files onto their photos, and saying what is odd about them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...folder.photos import upright_size
from ...parallel.progress import note
from ...parallel.threads import thread_map
from ...schemas import object_fields as keys
from ...schemas.errors import DatasetFactoryError, counted, listing
from ...schemas.objects import Object, Photo, Size
from ..images.files import check_images, read_image
from ..images.index import ImageIndex
from ..labels.cells import folder_splits, split_named, split_within
from ..labels.image_column import match_images
from ..labels.options import LabelOptions
from ..labels.table import Table
from .box_file import FRACTIONS, NOT_STATED, BoxFile, reading
from .moving import Move, orientation_of

#: A box with a side under this many pixels shows almost nothing.
_TINY = 4
#: On a photo of more pixels a side than this, boxes that all end before 100 may be in percent.
_LARGE = 200


def place(files: Sequence[BoxFile], index: ImageIndex, options: LabelOptions) -> None:
    """Give each photo its name in the index, its true size and its split, and each object its id.

    Afterwards all positions are pixels of the upright photo, and each object has an area there.
    """
    for file in files:
        find_photos(file, index, options)
    _check_each_photo_once(files)
    _set_splits(files)
    _set_ids(files)
    sizes = _sizes(
        {photo.name: index.files[photo.name] for file in files for photo, _ in file.photos}
    )
    for file in files:
        _fit_to_photos(file, index, sizes)
        _set_empty_aside(file)
        _note_odd_boxes(file)


def _keep_objects(file: BoxFile, kept: Sequence[bool]) -> None:
    """Drop the table's rows of the objects that have gone."""
    if file.columns is not None:
        file.columns = file.columns.take(np.flatnonzero(kept))


def find_photos(file: BoxFile, index: ImageIndex, options: LabelOptions) -> None:
    if file.found or not file.photos:
        return
    names = [photo.name for photo, _ in file.photos]
    table = Table(file.path, {"image": names}, np.arange(len(names)) + 1, "image")
    rows = match_images(table, index, "image", options.skip_missing)[1]
    file.photos = [
        (replace(photo, name=index.ids[row]), objects)
        for (photo, objects), row in zip(file.photos, rows, strict=True)
        if row >= 0
    ]


def _check_each_photo_once(files: Sequence[BoxFile]) -> None:
    """Only VAW splits a photo's objects over files. Elsewhere they would come in twice."""
    first: dict[str, BoxFile] = {}
    for file in files:
        for photo, _ in file.photos:
            if (other := first.get(photo.name)) and not other.format == file.format == "VAW":
                where = (
                    f"twice in {file.path}"
                    if other is file
                    else f"in {other.path} and in {file.path}"
                )
                raise DatasetFactoryError(
                    f"{photo.name} is listed {where}, so its objects may be there twice. "
                    + ("Join the entries." if other is file else "Name just one in `labels`.")
                )
            first[photo.name] = file


def _set_splits(files: Sequence[BoxFile]) -> None:
    """A photo's split is the stated one, or that in its file's name, or that of its folder."""
    paths = [Path(file.path).absolute() for file in files]
    words = [split_within(path.stem) or path.parent.name for path in paths]
    words = [word if split_named(word) else "" for word in words]
    names = [photo.name for file in files for photo, _ in file.photos]
    of_folder = dict(zip(names, folder_splits(names), strict=False))
    for file, word in zip(files, words, strict=True):
        of_file = split_named(word) if len(set(words)) > 1 else ""
        file.photos = [
            (replace(photo, split=photo.split or of_file or of_folder.get(photo.name, "")), own)
            for photo, own in file.photos
        ]


def _set_ids(files: Sequence[BoxFile]) -> None:
    """A row's id is the object's own if no other has it, and else `PHOTO:ID` or `PHOTO:NUMBER`."""
    in_files = Counter(id for file in files for id in {one.id for one in file.objects} if id)
    overlap, used = max(in_files.values(), default=0) > 1, set[str]()
    for photo, objects in (entry for file in files for entry in file.photos):
        for at, one in enumerate(objects):
            id, number = f"{photo.name}:{one.id}" if overlap and one.id else one.id, at
            while not id or id in used:
                id = f"{photo.name}:{(number := number + 1)}"
            used.add(id)
            objects[at] = replace(one, id=id, photo=photo.name)


def _sizes(files: dict[str, Path]) -> dict[str, Size]:
    try:
        found = list(thread_map(lambda name: upright_size(read_image(files[name]), name), files))
    except DatasetFactoryError:
        check_images(files)
        raise
    return dict(zip(files, found, strict=True))


def _fit_to_photos(file: BoxFile, index: ImageIndex, sizes: dict[str, Size]) -> None:
    """Scale the boxes of a photo that was resized, and turn those drawn before its EXIF turn."""
    told: dict[str, list[str]] = {}
    for at, (photo, objects) in enumerate(file.photos):
        size, turn = sizes[photo.name], orientation_of(index.files[photo.name])
        stated = size if photo.size == NOT_STATED else photo.size
        unclear = photo.size in (NOT_STATED, FRACTIONS) or turn < 5 or size[0] == size[1]
        fits = stated == FRACTIONS or _has_shape(stated, size)
        move = Move(stated, size, 1 if fits else turn)
        if not fits and (turn < 5 or not _has_shape(stated[::-1], size)):
            shapes = "{} × {}, not {} × {}".format(*size, *stated)
            told.setdefault("differs", []).append(f"{photo.name} ({shapes})")
            continue
        if objects and (not fits or (turn > 1 and unclear) or stated not in (size, FRACTIONS)):
            kind = "turned" if not fits else "upright" if turn > 1 and unclear else "scaled"
            told.setdefault(kind, []).append(photo.name)
        with reading(f"{file.path}, image", photo.name):
            file.photos[at] = replace(photo, size=size), list(map(move, objects))
    if "differs" in told:
        raise DatasetFactoryError(
            f"These photos have another shape than {file.path} states, so its boxes may not fit "
            f"them: {listing(told['differs'], 5)}. Use the photos that were labelled, or correct "
            "the sizes in the file."
        )
    if file.may_be_percent and any(max(photo.size) > _LARGE for photo, _ in file.photos):
        raise DatasetFactoryError(
            f"No number in the boxes of {file.path} is over 100. Say what they are, with "
            '`coordinates="pixels"` or `coordinates="percent"`.'
        )
    for kind, names in told.items():
        note(f"{_MOVES[kind].format(counted(len(names), 'photo'))}: {listing(names, 3)}.")


_MOVES = {
    "scaled": "Scaled the boxes of {} whose size differs from the stated one",
    "turned": "Turned the boxes of {} whose stated size is that before the EXIF turn",
    "upright": "Took the boxes of {} with an EXIF turn as drawn on the upright photo",
}


def _has_shape(stated: Sequence[int], size: Size) -> bool:
    """Whether one size is the other one scaled, but for the rounding to whole pixels."""
    return abs(stated[0] * size[1] - stated[1] * size[0]) <= max(*stated, *size)


def _set_empty_aside(file: BoxFile) -> None:
    """A box with no area in its photo gets no row. The photo keeps it for the exports."""
    kept, gone = list[bool](), list[str]()
    for at, (photo, objects) in enumerate(file.photos):
        kept += (inside := [min(one.bbox(photo.size)[2:]) > 1e-3 for one in objects])
        if not all(inside):
            empty = [one for one, own in zip(objects, inside, strict=True) if not own]
            stored = {one.id: one.stored(0) for one in empty}
            rest = [one for one in objects if one.id not in stored]
            file.photos[at] = replace(photo, fields={**photo.fields, keys.EMPTY: stored}), rest
            gone += stored
    if gone:
        _keep_objects(file, kept)
        note(
            f"{file.path} has {counted(len(gone), 'box', 'boxes')} with no area inside the photo: "
            f"{listing(gone, 5)}. Such a box gets no row, but the exports give it back."
        )


def _note_odd_boxes(file: BoxFile) -> None:
    pairs: list[tuple[Photo, Object]] = [(p, one) for p, objects in file.photos for one in objects]
    if pairs and all(max(one.box) <= 1 for _, one in pairs):
        raise DatasetFactoryError(
            f"No box in {file.path} is larger than a pixel, so they seem to be fractions of the "
            "photo's size. This format needs pixels."
        )
    odd = {
        "over the photo's edge. The crop ends there, and the exports keep the whole box": [
            one.id for photo, one in pairs if _overhangs(one, photo.size)
        ],
        f"under {_TINY} pixels wide or high, too small for a model to see much": [
            one.id for photo, one in pairs if min(one.bbox(photo.size)[2:]) < _TINY
        ],
        "marked as a crowd. Each is one row, with one answer to each question": [
            one.id for _, one in pairs if one.crowd
        ],
    }
    for what, ids in filter(lambda item: item[1], odd.items()):
        note(f"{file.path} has {counted(len(ids), 'box', 'boxes')} ({listing(ids, 3)}) {what}.")


def _overhangs(one: Object, size: Size) -> bool:
    x, y, width, height = one.box
    return min(x, y, size[0] - x - width, size[1] - y - height) < -1
