"""Reading a dataset of objects: its objects as they came in, and their whole photos.

A row is an object. Its photo belongs to no config, and is stored once among the assets or linked.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from PIL import Image

from ..parallel.threads import thread_map
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import DEFAULT, PHOTO_LIST
from ..schemas.objects import Object, Objects, Photo
from .links import LINKS
from .photos import decode
from .reader import Folder
from .stored_photos import photos_in, rows_by_id

#: The start of the roles of the assets that hold the photos, each with an `id` and an `image`.
PHOTO_FILES = "photo_files_"
#: The role of the asset with `Objects.fields`.
FILE_FIELDS = "file_fields"
#: The role of the asset that is published in place of the photos, for any dataset.
FINGERPRINTS = "photo_fingerprints"
#: `digest` is the SHA-256 of the stored photo, and `file` the role of the asset that has it.
PHOTO_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "width": pa.int32(),
        "height": pa.int32(),
        "split": pa.string(),
        "as_imported": pa.string(),
        "digest": pa.binary(32),
        "file": pa.string(),
    }
)
_PHOTOS_AT_ONCE = 16

Made = TypeVar("Made")


def read_objects(folder: Folder) -> Objects:
    """All photos and objects, in the order in which they came in.

    Example:
        >>> found = read_objects(Folder.open("chess"))
        >>> found.objects[0].box, found.photos[0].size
        ((412.0, 96.5, 58.0, 121.0), (1024, 682))
    """
    photos = [
        Photo(p["id"], (p["width"], p["height"]), p["split"], json.loads(p["as_imported"]))
        for p in photo_list(folder).to_pylist()
    ]
    fields = json.loads(folder.path(folder.manifest.assets[FILE_FIELDS]).read_bytes())
    return Objects(photos, objects_by_id(folder), fields)


def objects_by_id(folder: Folder, ids: Collection[str] | None = None) -> list[Object]:
    """The objects of these rows, by default of all, in the order in which they came in."""
    rows = rows_by_id(folder, DEFAULT, ids, ["photo", "as_imported"])
    found = [Object.from_stored(row["id"], row["photo"], row["as_imported"]) for row in rows]
    return [one for _, one in sorted(found, key=lambda pair: pair[0])]


def photo_list(folder: Folder) -> pa.Table:
    """A row for each photo, as in `PHOTO_SCHEMA`."""
    if not folder.manifest.of_objects:
        raise DatasetFactoryError(
            f"{folder.root} is a dataset of photos. `import objects` makes one of objects."
        )
    file = folder.manifest.assets[PHOTO_LIST]
    try:
        return _read_list(folder.path(file))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DatasetFactoryError(f"{file.path} can't be read: {error}") from error


def whole_photos(folder: Folder, names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """The name and the upright image file of each of these photos, once, in no fixed order."""
    wanted = list(dict.fromkeys(names))
    if folder.manifest.photo_folders:
        yield from ((name, folder.links.photo(name)) for name in wanted)
        return
    listed = photo_list(folder)
    listed = listed.filter(pc.is_in(listed["id"], pa.array(wanted, pa.string())))
    for role in listed["file"].unique().to_pylist():
        if role not in folder.manifest.assets:
            raise DatasetFactoryError(
                f"{folder.root} has its objects' labels, but no photos. "
                "`dataset-factory join` adds them."
            )
        yield from photos_in(folder, folder.manifest.assets[role], wanted)


def map_objects(
    folder: Folder, objects: Iterable[Object], make: Callable[[Object, Image.Image], Made]
) -> Iterator[Made]:
    """`make` of each object and its photo. A photo is decoded once for each run of its objects."""

    def runs() -> Iterator[tuple[bytes, list[Object]]]:
        by_photo = ((name, list(run)) for name, run in groupby(objects, attrgetter("photo")))
        while some := list(islice(by_photo, _PHOTOS_AT_ONCE)):
            contents = dict(whole_photos(folder, (name for name, _ in some)))
            yield from ((contents[name], run) for name, run in some)

    def made(run: tuple[bytes, list[Object]]) -> list[Made]:
        photo = decode(run[0], run[1][0].photo)
        return [make(one, photo) for one in run[1]]

    return chain.from_iterable(thread_map(made, runs()))


def photo_of_rows(folder: Folder) -> dict[str, str]:
    """The name of each row's photo, by the row's id."""
    table = pa.concat_tables(table for _, table in folder.batches(DEFAULT, ["id", "photo"]))
    return dict(zip(table["id"].to_pylist(), table["photo"].to_pylist(), strict=True))


def is_by_photo(role: str) -> bool:
    """Whether the `id`s of this asset name photos, and not rows, in a dataset of objects."""
    return role in (PHOTO_LIST, LINKS, FINGERPRINTS) or role.startswith(PHOTO_FILES)


@lru_cache(2)
def _read_list(file: Path) -> pa.Table:
    """The file's name has its hash, so what is cached here is never outdated."""
    return pq.read_table(pa.BufferReader(file.read_bytes())).cast(PHOTO_SCHEMA)
