"""From a folder of photos and files of boxes to objects with their answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...parallel.progress import note
from ...schemas import object_fields as keys
from ...schemas.errors import DatasetFactoryError, counted, listing
from ...schemas.objects import Objects, Photo
from ..images.index import ImageIndex
from ..labels.options import LabelOptions
from ..labels.reading import GivenLabels
from ..labels.summary import FileSummary
from .answers import read_object_answers
from .box_file import BoxFile
from .finding import FORMATS, Sorter, files_below
from .placing import place

#: What a COCO file says of any photo, as opposed to a label of the whole photo.
_PLAIN = {
    "id",
    "file_name",
    "width",
    "height",
    "license",
    "date_captured",
    "coco_url",
    "flickr_url",
}


@dataclass(frozen=True)
class ReadObjects:
    """The objects, the folder from which their photos' names count, and their answers."""

    found: Objects
    photos: Path
    given: GivenLabels


def read_object_files(
    source: Path,
    labels: Sequence[Any],
    vocabulary: Path | None,
    options: LabelOptions,
    box_format: keys.BoxFormat | None = None,
    min_score: float | None = None,
) -> ReadObjects:
    """Read the boxes in `labels`, or without any, in the files that lie among the photos.

    `source` is the folder of photos, or a label file that lies in that folder or in `annotations`.
    """
    if source.is_file():
        labels, source = [source, *labels], source.absolute().parent
        source = source.parent if source.name.lower() == "annotations" else source
    nearby = files_below(source)
    index = _photos_below(source, nearby)
    sorter = Sorter(index, options, box_format)
    for label in labels:
        sorter.add(label)
    if not (files := sorter.box_files()):
        named = {label.resolve() for label in labels if isinstance(label, Path)}
        sorter.search(path for path in nearby if path.resolve() not in named)
        files = sorter.box_files()
    if min_score is not None:
        _drop_low_scores(files, min_score)
    place(files, index, options)
    if not any(True for file in files for _ in file.objects):
        where = listing([*(file.path for file in files), *sorter.tables] or [source])
        raise DatasetFactoryError(
            f"There are no boxes in {where}. Give `labels` in one of these formats: {FORMATS}. "
            "For labels of whole photos, use `dataset-factory import folder`."
        )
    given, fields = read_object_answers(files, sorter.tables, vocabulary, options)
    photos = list({photo.name: photo for file in files for photo, _ in file.photos}.values())
    _note_photos(photos, index)
    for file in files:
        fields |= file.fields | {
            keys.FILES: fields.get(keys.FILES, {}) | file.fields.get(keys.FILES, {})
        }
    found = Objects(photos, [one for file in files for one in file.objects], fields)
    summary = replace(given.summary, files=tuple(_summaries(files)), unit="object")
    return ReadObjects(found, index.where, replace(given, summary=summary))


def _photos_below(source: Path, known: list[Path]) -> ImageIndex:
    """If all photos lie in `images`, as in our exports, their names count from there."""
    index = ImageIndex.of_folder(source, known)
    if all(name.startswith("images/") for name in index.ids):
        files = {name.removeprefix("images/"): path for name, path in index.files.items()}
        return ImageIndex.of_files(source / "images", files)
    return index


def _drop_low_scores(files: Sequence[BoxFile], least: float) -> None:
    for file in files:
        scores = [one.fields[keys.OTHER].get("score") for one in file.objects]
        if not all(isinstance(score, int | float) for score in scores):
            raise DatasetFactoryError(f"`min_score` needs a score for each box in {file.path}.")
        for _, objects in file.photos:
            objects[:] = [one for one in objects if one.fields[keys.OTHER]["score"] >= least]
        low = counted(sum(score < least for score in scores), "box", "boxes")
        note(f"Left out {low} of {file.path} with a score under {least}.")


def _note_photos(photos: Sequence[Photo], index: ImageIndex) -> None:
    if left_out := sorted(set(index.ids) - {photo.name for photo in photos}):
        note(f"Left out {counted(len(left_out), 'photo')} with no entry: {listing(left_out, 3)}.")
    records = (photo.fields.get(key, ()) for photo in photos for key in (keys.TAGS, keys.OTHER))
    if names := sorted({name for record in records for name in record} - _PLAIN):
        note(
            f"These are about whole photos, and not questions: {listing(map(repr, names), 20)}. "
            "The dataset holds them for the exports. `keep` makes one a column of the photo's "
            "objects, and `ignore` leaves it out."
        )


def _summaries(files: Sequence[BoxFile]) -> Iterator[FileSummary]:
    for file in files:
        count = sum(len(objects) for _, objects in file.photos)
        yield FileSummary(str(file.path), file.format, count, None, None, None, ())
