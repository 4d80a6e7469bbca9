"""Photos that stay in the user's own folders, while the dataset holds only links to them.

The shards of such a dataset have no `image` column. One table says where each row's photo is, and
has its hash. `Folder.shard` reads the photos from there, in the form in which they would have been
stored, so the rest of the package doesn't know the difference.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..parallel.threads import thread_map
from ..schemas.columns import IMAGE
from ..schemas.errors import DatasetFactoryError, listing
from .photo_containers import stripped

#: The role of the table among a manifest's assets.
LINKS = "photo_links"
_DIGEST_BYTES = 16
LINK_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "folder": pa.int32(),
        "path": pa.binary(),
        "file_size": pa.int64(),
        "size": pa.int64(),
        "digest": pa.binary(_DIGEST_BYTES),
        "converted": pa.bool_(),
        "white": pa.float64(),
    }
)
#: The photos of one table have about this many bytes.
_BATCH_BYTES = 32 << 20


class PhotoNotThere(DatasetFactoryError):
    """Some linked photos are gone, or are no longer the ones that were labelled."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)

    def __str__(self) -> str:
        return (
            f"This dataset links to its photos, and {listing(self.args, 10)}. If their folder has "
            "moved, run `dataset-factory relink DIR PHOTOS`. Otherwise put the originals back, or "
            "take their rows out with `remove`."
        )


class Link(NamedTuple):
    """A photo at `path` within one of the manifest's `photo_folders`.

    `file_size` is that of the file, and `size` that of the photo in its stored form.
    Most photos only lose their metadata when they are read, and `digest` is of the rest, so their
    tags may change. Others are `converted`, as by `prepare` with this `white`, and `digest` is of
    the whole file.
    """

    id: str
    folder: int
    path: bytes
    file_size: int
    size: int
    digest: bytes
    converted: bool
    white: float | None

    def read(self, folder: Path) -> bytes:
        """The photo in its stored form."""
        path = folder / os.fsdecode(self.path)
        where = f"the photo {self.id} ({os.path.normpath(path)})"
        try:
            if not path.is_file():
                raise PhotoNotThere(f"{where} is gone")
            content = path.read_bytes()
        except OSError as error:
            raise PhotoNotThere(f"{where} can't be read ({error.strerror})") from error
        content = content if self.converted else stripped(content) or b""
        if digest_of(content) != self.digest:
            raise PhotoNotThere(f"{where} has changed")
        if self.converted:
            from .photos import prepare  # Pillow is slow to import

            return prepare(content, self.id, self.white).content
        return content


def _together(found: Iterable[object]) -> PhotoNotThere | None:
    problems = [error.args[0] for error in found if isinstance(error, PhotoNotThere)]
    return PhotoNotThere(*problems) if problems else None


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_DIGEST_BYTES]


def path_from(root: Path, photos: Path) -> str:
    """How a manifest names a folder of photos: from the dataset, so that both can move together."""
    photos = Path(os.path.normpath(photos.expanduser().absolute()))
    try:
        return Path(
            os.path.relpath(photos.parent.resolve() / photos.name, root.resolve())
        ).as_posix()
    except ValueError:  # on another drive
        return photos.as_posix()


class Links:
    """The links of a dataset in `root`, from its table and the manifest's `photo_folders`."""

    def __init__(self, root: Path, folders: Sequence[str], table: pa.Table) -> None:
        self.folders, self.table = [root.resolve() / name for name in folders], table
        self._rows = {name: row for row, name in enumerate(table["id"].to_pylist())}

    def of(self, ids: Iterable[str]) -> list[Link]:
        return [Link(**link) for link in self.table.take(self._positions(ids)).to_pylist()]

    def _positions(self, ids: Iterable[str]) -> pa.Array:
        try:
            return pa.array([self._rows[name] for name in ids], pa.int64())
        except KeyError as error:
            raise DatasetFactoryError(f"The row {error} has no link to a photo.") from error

    def photo(self, name: str) -> bytes:
        (link,) = self.of([name])
        return link.read(self.folders[link.folder])

    def fetch(self, link: Link) -> bytes | PhotoNotThere:
        try:
            return link.read(self.folders[link.folder])
        except PhotoNotThere as error:
            return error

    def problems(self, ids: Iterable[str], quickly: bool = False) -> PhotoNotThere | None:
        """Check these photos. `quickly` reads only those whose files are gone or differ in size."""
        if quickly:
            ids = self._resized(list(ids))
        pieces = iter(ids)
        batches = iter(lambda: self.of(islice(pieces, 10_000)), [])
        return _together(thread_map(self.fetch, chain.from_iterable(batches)))

    def _resized(self, ids: Sequence[str]) -> Iterator[str]:
        """Those whose files are gone, or have another size than they had."""
        folders = [os.fsencode(folder) + b"/" for folder in self.folders]
        table = self.table.select(["folder", "path", "file_size"]).take(self._positions(ids))
        for name, folder, path, size in zip(ids, *table.to_pydict().values(), strict=True):
            try:
                if os.stat(folders[folder] + path).st_size != size:  # noqa: PTH116
                    yield name
            except OSError:
                yield name

    def with_photos(self, table: pa.Table) -> Iterator[pa.Table]:
        """The rows with the column `image`, in pieces that fit in memory."""
        links = self.of(table["id"].to_pylist())
        piece = np.cumsum([link.size for link in links]) // _BATCH_BYTES
        for rows in np.split(np.arange(len(links)), np.flatnonzero(np.diff(piece)) + 1):
            found = list(thread_map(self.fetch, (links[row] for row in rows)))
            if error := _together(found):
                raise error
            images = pa.array([{"bytes": content} for content in found], IMAGE)
            yield table.take(rows).append_column("image", images)
