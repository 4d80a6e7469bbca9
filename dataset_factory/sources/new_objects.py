"""A new dataset in which each row is an object."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..folder import Editor, Folder
from ..folder.crops import crop_files
from ..folder.editor import Rows
from ..folder.edits.kept import keep_columns
from ..folder.linking import linked_rows
from ..folder.object_photos import PhotoWriter, put_file_fields
from ..folder.photos import prepare
from ..folder.stored_photos import image_files
from ..parallel.progress import note
from ..schemas.columns import COLUMNS, IMAGE
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.labels import from_matrix
from ..schemas.manifest import DEFAULT, ClassRecord, Provenance, Source
from ..schemas.objects import Objects
from . import splitting
from .images.files import check_images, read_image
from .labels.reading import GivenLabels
from .labels.table import repeated
from .new_dataset import with_seen
from .own_images import photo_digests, photos_at_once, survey_photos
from .writing import new_dataset, tables_by_split


def write_objects(
    root: Path,
    found: Objects,
    photos: Path,
    given: GivenLabels,
    source: Source,
    provenance: Provenance,
    *,
    seed: int = 0,
    link: bool = False,
) -> Folder:
    """Write a dataset with a row for each object. All objects of a photo share its split.

    Args:
        root: A new or empty folder.
        found: The objects, each with some area inside its photo, and the photos.
        photos: The folder from which the photos' names count.
        given: The answers and kept columns, with a row for each object, as from `read_answers`.
        source: Where the objects came from.
        provenance: How their labels arose.
        seed: Decides the splits of photos that have none.
        link: Leave the photos where they are, and store neither them nor the crops.
    """
    files = {photo.name: photos / photo.name for photo in found.photos}
    rows = _ObjectRows(found, files, given, seed, link)
    source = source.replace(classified=False, white=rows.white)
    classes = [ClassRecord(name="all", seen=True, detector="train")]
    with new_dataset(root, source, with_seen(given, rows.object_splits), classes) as editor:
        editor.add_config(DEFAULT, rows.written(editor, photos), provenance)
        keep_columns(editor, [one.id for one in found.objects], given.kept)
    return editor.folder


class _ObjectRows:
    """Reads and decodes each photo once, stores or links it, and gives its objects' rows."""

    def __init__(
        self, found: Objects, files: Mapping[str, Path], given: GivenLabels, seed: int, link: bool
    ) -> None:
        self._found, self._files, self._given, self._link = found, files, given, link
        sizes = {photo.name: photo.size for photo in found.photos}
        _check(found, len(given.attributes))
        self._boxes = np.array([one.bbox(sizes[one.photo]) for one in found.objects], np.float32)
        if len(empty := np.flatnonzero(~(self._boxes[:, 2:] > 0).all(axis=1))):
            ids = listing(found.objects[row].id for row in empty)
            raise DatasetFactoryError(f"These boxes have no area inside their photo: {ids}.")
        self._rows: dict[str, list[int]] = defaultdict(list)
        for row, one in enumerate(found.objects):
            self._rows[one.photo].append(row)
        self._splits = _splits(found, files, seed)
        split_of = dict(zip(files, self._splits, strict=True))
        self.object_splits = np.array([split_of[one.photo] for one in found.objects], object)
        self.white = survey_photos(files, files)

    def written(self, editor: Editor, home: Path) -> Rows:
        put_file_fields(editor, self._found.fields)
        writer = PhotoWriter(editor, self._link)
        stream: Rows = self._photo_tables()
        if self._link:
            stream = linked_rows(editor, stream, home, self._files)
        for split, table in stream:
            names = table["id"].to_pylist()
            writer.write(zip(names, image_files(table), strict=True))
            if rows := [row for name in names for row in self._rows.get(name, ())]:
                yield split, self._object_table(rows, table["crops"])
        listed = self._found.photos
        columns = {
            "id": [photo.name for photo in listed],
            "width": [photo.size[0] for photo in listed],
            "height": [photo.size[1] for photo in listed],
            "split": self._splits,
            "as_imported": [json.dumps(photo.fields) for photo in listed],
        }
        writer.close(pa.table(columns))

    def _photo_tables(self) -> Iterator[tuple[str, pa.Table]]:
        """Photos with their `crops`. If one is damaged, the error names all that are."""
        at_once = min(photos_at_once(self._files, list(self._files)), 50)
        try:
            yield from tables_by_split(self._splits, self._photo_table, at_once)
        except DatasetFactoryError:
            check_images(self._files)
            raise

    def _photo_table(self, numbers: np.ndarray) -> pa.Table:
        photos, images, crops = [self._found.photos[number] for number in numbers], [], []
        for photo in photos:
            rows = [] if self._link else self._rows.get(photo.name, [])
            content = read_image(self._files[photo.name])
            stored = prepare(content, photo.name, self.white, check=not rows)
            if stored.size != tuple(photo.size):
                raise DatasetFactoryError(
                    f"{photo.name} has the size {stored.size}, but its boxes are for {photo.size}."
                )
            boxes = self._boxes[rows].tolist()
            files = crop_files(stored.content, photo.name, boxes) if rows else []
            images.append({"bytes": stored.content})
            crops.append([{"bytes": file} for file in files])
        return pa.table(
            {
                "id": [photo.name for photo in photos],
                "image": pa.array(images, IMAGE),
                "crops": pa.array(crops, pa.list_(IMAGE)),
            }
        )

    def _object_table(self, rows: Sequence[int], crops: pa.ChunkedArray) -> pa.Table:
        objects = [self._found.objects[row] for row in rows]
        columns = {
            "id": [one.id for one in objects],
            "label": np.zeros(len(rows), np.int64),
            "attributes": from_matrix("attributes", self._given.attributes[rows]),
            "locations": pa.array([[]] * len(rows), COLUMNS["locations"].type),
            "photo": [one.photo for one in objects],
            "bbox": from_matrix("bbox", self._boxes[rows]),
            "as_imported": [one.stored(row) for row, one in zip(rows, objects, strict=True)],
        }
        images = {} if self._link else {"image": crops.combine_chunks().flatten()}
        return pa.table(columns | images)


def _check(found: Objects, answered: int) -> None:
    names = [photo.name for photo in found.photos]
    if not found.objects:
        raise DatasetFactoryError("There are no objects, so the dataset would have no rows.")
    if twice := repeated([one.id for one in found.objects]) or repeated(names):
        raise DatasetFactoryError(f"Each object and photo needs its own name: {listing(twice)}.")
    if lacking := sorted({one.photo for one in found.objects} - set(names)):
        raise DatasetFactoryError(f"Some objects are in photos not listed: {listing(lacking)}.")
    if answered != len(found.objects):
        raise DatasetFactoryError(f"{len(found.objects):,} objects have {answered:,} label rows.")


def _splits(found: Objects, files: Mapping[str, Path], seed: int) -> np.ndarray:
    """Each photo's split. If others have one, a photo without trains, unless a copy is tested."""
    given = np.array([photo.split for photo in found.photos], object)
    split = np.where(given == "train", "train", "test_seen").astype(object)
    if (lacking := given == "").any():
        digests = np.array(photo_digests(files, np.array(list(files), object)).shared)
        if lacking.all():
            split = splitting.draw_splits(digests.tolist(), np.zeros(len(files), bool), seed)
        else:
            tested = np.isin(digests, digests[~lacking & (split != "train")])
            split[lacking & ~tested] = "train"
    used = {one.photo for one in found.objects}
    if "train" not in split[[name in used for name in files]]:
        if not lacking.all():
            note("No object is in the split train, so all are put there. Models learn from it.")
        split[:] = "train"  # a handful of photos may also all be drawn for testing
    return split
