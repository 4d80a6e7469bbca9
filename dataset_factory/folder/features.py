"""The features of a dataset's photos, which are cached in its folder and serve all its configs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import safetensors.numpy
from PIL import Image
from safetensors import SafetensorError

from ..annotators.features.backbone import Backbone
from ..annotators.features.cache import KEY_BYTES, checksum, content_key, places, writable_place
from ..annotators.features.cells import BACKBONE, Extractor
from ..annotators.features.extraction import DatasetFeatures, Photos
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError
from ..schemas.files import write_atomically
from ..schemas.labels import to_matrix
from ..schemas.manifest import DEFAULT
from ..schemas.objects import Object
from ..schemas.vocabulary import positions
from .copies import digests_in
from .object_views import VIEW_VERSION, ObjectView
from .objects import map_objects, photo_list
from .photos import decode
from .reader import ChangedMeanwhile, Folder
from .row_ids import dataset_ids
from .stored_photos import photos_by_id


class ImageFile(NamedTuple):
    """The bytes of an image file. `name` is for messages."""

    name: str
    content: bytes

    def open(self) -> Image.Image:
        return decode(self.content, self.name)


def dataset_photos(folder: Folder, ray: str | None = None) -> Photos:
    """A dataset's photos. They can be read while another command changes its labels."""
    if "image" not in folder.manifest.config(DEFAULT).columns:
        raise DatasetFactoryError(
            f"{folder.root} has no images, so features can't be extracted from it."
        )
    if folder.manifest.of_objects:
        return _object_views(folder, ray)
    ids, keys = _ids_and_keys(folder)
    if folder.manifest.photo_folders and (lost := folder.links.problems(ids, quickly=True)):
        note(f"{lost} Until then, their cached features are used.")

    def read(rows: Sequence[int]) -> Iterator[ImageFile]:
        wanted = {ids[row]: keys[row] for row in rows}
        for image in dataset_images(folder, list(wanted)):
            if content_key(image.content) != wanted[image.name]:
                raise ChangedMeanwhile(image.name)
            yield image

    return Photos(ids, keys, read, folder.cache / "features", ray)


def dataset_features(
    folder: Folder, extractors: Mapping[str, Extractor], ray: str | None = None
) -> DatasetFeatures:
    """The features of every row. Only what the folder's cache lacks is extracted."""
    return dataset_photos(folder, ray).features(extractors)


def dataset_images(folder: Folder, ids: Sequence[str] | None = None) -> Iterator[ImageFile]:
    """The photos of these rows, by default of all, in the dataset's order."""
    return map(ImageFile._make, photos_by_id(folder, dataset_ids(folder) if ids is None else ids))


def pooled_features(
    folder: Folder, backbone: Backbone, ids: Iterable[str], ray: str | None = None
) -> np.ndarray:
    """(rows, C) float32: the mean of each photo's cells.

    The means are kept in one file, which is replaced when photos are added or removed.
    """
    photos = dataset_photos(folder, ray)
    key, rows = content_key(b"".join(photos.keys)), positions(ids, photos.ids, "ids")
    name = f"pooled-{key.hex()}.safetensors"
    home = photos.cache / (backbone.on_cluster() if ray else backbone).key
    for place in places(home):
        if (pooled := _intact(place / name, key)) is not None:
            return pooled[rows]
    pooled = photos.features({BACKBONE: backbone}).features.backbone.means()
    arrays = {"pooled": pooled, "checksum": np.frombuffer(checksum(key, pooled), np.uint8)}
    place = writable_place(home)
    for outdated in place.glob("pooled-*.safetensors"):
        outdated.unlink(missing_ok=True)
    write_atomically(place / name, safetensors.numpy.save(arrays))
    return pooled[rows]


def stored_features(folder: Folder, ids: Iterable[str]) -> np.ndarray:
    """(rows, D) float32, from the dataset's `features` column."""
    row_of, features = {key: row for row, key in enumerate(ids)}, None
    for _, table in folder.batches(DEFAULT, ["id", "features"]):
        found = to_matrix(table["features"])
        if features is None:
            features = np.empty((len(row_of), found.shape[1]), np.float32)
        rows = np.array([row_of.get(key, -1) for key in table["id"].to_pylist()])
        features[rows[rows >= 0]] = found[rows >= 0]
    assert features is not None, "a config has rows"
    return features


def feature_keys(folder: Folder) -> list[bytes]:
    """The key under which each row's features are cached."""
    return _object_keys(folder)[1] if folder.manifest.of_objects else _ids_and_keys(folder)[1]


def _object_keys(folder: Folder) -> tuple[pa.Table, list[bytes]]:
    listed, columns = photo_list(folder), ["id", "photo", "as_imported"]
    digests = dict(zip(listed["id"].to_pylist(), listed["digest"].to_pylist(), strict=True))
    table = pa.concat_tables(table for _, table in folder.batches(DEFAULT, columns))
    rows = zip(table["photo"].to_pylist(), table["as_imported"].to_pylist(), strict=True)
    return table, [content_key(VIEW_VERSION + digests[name] + own.encode()) for name, own in rows]


def _object_views(folder: Folder, ray: str | None) -> Photos:
    """What a model sees of each object. Each photo is decoded once, for all its objects."""
    table, keys = _object_keys(folder)
    names = table["photo"].unique().to_pylist()
    if folder.manifest.photo_folders and (lost := folder.links.problems(names, quickly=True)):
        raise lost

    def read(rows: Sequence[int]) -> Iterator[ObjectView]:
        objects = (Object.from_stored(*(c[row].as_py() for c in table.columns))[1] for row in rows)
        return map_objects(folder, objects, ObjectView.of)

    return Photos(table["id"].to_pylist(), keys, read, folder.cache / "features", ray)


def _ids_and_keys(folder: Folder) -> tuple[list[str], list[bytes]]:
    """Each shard's digests are cached, so only the photos of a new shard are read."""
    ids = dataset_ids(folder)
    while True:
        try:
            shards = folder.manifest.config(DEFAULT).shards
            return ids, [d[:KEY_BYTES] for shard in shards for d in digests_in(folder, shard)]
        except ChangedMeanwhile:
            folder = Folder.open(folder.root)
            if dataset_ids(folder) != ids:
                raise


def _intact(file: Path, key: bytes) -> np.ndarray | None:
    with suppress(OSError, SafetensorError, KeyError, TypeError):
        arrays = safetensors.numpy.load_file(file)
        pooled = arrays["pooled"]
        if pooled.dtype == np.float32 and arrays["checksum"].tobytes() == checksum(key, pooled):
            return pooled
    return None
