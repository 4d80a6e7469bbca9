"""The dataset as it now stands on disk, whoever changed it. Only changed shards are read again."""

import hashlib
import io
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
from PIL import Image

from ..folder import Folder, FolderLike
from ..folder.layout import MANIFEST
from ..folder.objects import whole_photos
from ..folder.photos import decode
from ..folder.stored_photos import photos_in
from ..pages.object_pictures import close_up, whole_photo
from ..pages.pictures import encode, thumbnail
from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT, FileRecord
from ..schemas.objects import Object
from ..schemas.questions import Question
from ..schemas.vocabulary import Vocabulary

Result = TypeVar("Result")
_BROWSER_FORMATS = ("JPEG", "PNG", "WEBP")
_OBJECT_EDGE = 800


@dataclass(frozen=True)
class Snapshot:
    """The `default` config at one commit. Row i lies in `shards[shard_of[i]]`.

    `names` has each row's id and file name, for searching.
    """

    folder: Folder
    labels: Labels
    reviewed: np.ndarray
    shards: list[FileRecord]
    shard_of: np.ndarray
    rows: dict[str, int]
    names: list[pa.ChunkedArray]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.folder.manifest.vocabulary_of(DEFAULT)

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        return self.vocabulary.questions

    @cached_property
    def digest(self) -> str:
        """It changes whenever a question or an option does."""
        return hashlib.sha256(repr(self.questions).encode()).hexdigest()[:16]

    def row_of(self, row_id: str) -> int:
        if row_id not in self.rows:
            raise DatasetFactoryError(f"The dataset has no photo {row_id!r}.")
        return self.rows[row_id]

    def drawn(self, row_id: str, draw: Callable[[Object, Image.Image], Image.Image]) -> Image.Image:
        """`draw` of an object and its photo."""
        shard = self.shards[self.shard_of[self.row_of(row_id)]]
        (row,) = next(self.folder.shard(shard, ["photo", "as_imported"], [row_id])).to_pylist()
        _, one = Object.from_stored(row_id, row["photo"], row["as_imported"])
        ((name, content),) = whole_photos(self.folder, [one.photo])
        return draw(one, decode(content, name))


class LiveDataset:
    """Any number of threads may read it while other programs edit the folder."""

    def __init__(self, path: FolderLike) -> None:
        folder = Folder.open(path)
        if "image" not in folder.manifest.config(DEFAULT).columns:
            raise DatasetFactoryError(
                f"{path} has no images to review. `dataset-factory join` adds published photos."
            )
        self.root = folder.root
        self._lock = threading.Lock()
        self._tables: dict[str, pa.Table] = {}
        self._stamp: tuple[int, ...] = ()
        self._snapshot: Snapshot
        self.now()

    def now(self) -> Snapshot:
        return self.consistent(lambda snapshot: snapshot)

    def photo(self, row_id: str, edge: int, whole: bool = False) -> tuple[bytes, str]:
        """A row's image with no side over `edge`, and its media type.

        An object is shown with its surroundings, or in its `whole` photo.
        """
        if self.now().folder.manifest.of_objects:
            draw = partial(whole_photo if whole else close_up, edge=min(edge, _OBJECT_EDGE))
            return encode(self.consistent(lambda now: now.drawn(row_id, draw)), 90), "image/jpeg"

        def stored(snapshot: Snapshot) -> bytes:
            shard = snapshot.shards[snapshot.shard_of[snapshot.row_of(row_id)]]
            return next(photos_in(snapshot.folder, shard, [row_id]))[1]

        content = self.consistent(stored)
        with Image.open(io.BytesIO(content)) as image:
            if image.format in _BROWSER_FORMATS and max(image.size) <= edge:
                return content, Image.MIME[image.format]
        return encode(thumbnail(content, edge, row_id).image, 90), "image/jpeg"

    def consistent(self, read: Callable[[Snapshot], Result]) -> Result:
        """`read` of the latest commit, again if a newer one took its files away meanwhile."""
        while True:
            stamp = self._manifest_stamp()
            try:
                with self._lock:
                    if stamp != self._stamp:
                        self._snapshot, self._stamp = self._read(), stamp
                return read(self._snapshot)
            except (DatasetFactoryError, OSError):
                if stamp == self._manifest_stamp():
                    raise

    def _manifest_stamp(self) -> tuple[int, ...]:
        found = (self.root / MANIFEST).stat()
        return found.st_ino, found.st_mtime_ns, found.st_size

    def _read(self) -> Snapshot:
        folder = Folder.open(self.root)
        config = folder.manifest.config(DEFAULT)
        shards = [file for files in config.splits.values() for file in files]
        named = [name for name in ("id", "file_name", "photo") if name in config.columns]
        columns = [*named, "label", "attributes", "locations"]
        self._tables = {
            file.sha256: self._tables.get(file.sha256)
            or pa.concat_tables(folder.shard(file, columns))
            for file in shards
        }
        split = np.repeat(np.array(list(config.rows), object), list(config.rows.values()))
        table = pa.concat_tables(self._tables[file.sha256] for file in shards)
        last = self._snapshot if self._stamp else None
        if last and last.names[0].equals(table["id"]):  # most commits change only labels
            labels = Labels.from_table(table, config.attributes, split, last.labels.ids)
            rows = last.rows
        else:
            labels = Labels.from_table(table, config.attributes, split)
            rows = dict(zip(labels.ids.tolist(), range(len(labels)), strict=True))
        reviewed = np.zeros(labels.attributes.shape, bool)
        for row_id, found in folder.reviewed().items():
            reviewed[rows[row_id], found] = True
        shard_of = np.repeat(np.arange(len(shards)), [file.rows for file in shards])
        return Snapshot(folder, labels, reviewed, shards, shard_of, rows, [table[n] for n in named])
