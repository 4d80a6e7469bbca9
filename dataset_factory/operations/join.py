"""`join`: published labels and a local copy of their photos, as one dataset folder."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

import pyarrow as pa

from ..editing import create
from ..folder import Editor, Folder, FolderLike
from ..folder.crops import with_crops
from ..folder.layout import absolute
from ..folder.object_photos import PhotoWriter
from ..folder.objects import photo_list
from ..folder.photos import prepare
from ..folder.transaction import drafts
from ..hub.access import open_dataset
from ..hub.copying import commit_copy, copy_files, rewrite_config
from ..hub.fingerprints import Fingerprint, stored_fingerprints, without_fingerprints
from ..parallel.progress import bar, note
from ..parallel.threads import thread_map
from ..schemas.columns import IMAGE
from ..schemas.errors import DatasetFactoryError, listing
from ..sources.cub.files import open_cub
from ..sources.images.files import read_image, refuse_bad_images
from .info import Info, info

#: Where the photos may lie below the folder that the user names.
_PLACES = ("images", "*/images")
_BATCH_BYTES = 32 << 20
Reader = Callable[[str], bytes]
#: By row id, where a photo starts in a spool file, and its length.
Spans = dict[str, tuple[int, int]]


def join(source: FolderLike, photos: str | Path, path: str | Path) -> Info:
    """Join published labels to your copy of their photos.

    It makes a whole dataset from one that was published without photos. Photos are found by name,
    and checked against their published fingerprints.

    Args:
        source: The labels: a Hub id or a dataset folder.
        photos: The folder that the `file_name` column starts from, one that holds it as
            `images/`, or CUB's archive.
        path: A new or empty folder.

    Command (Share):
        dataset-factory join SOURCE PHOTOS OUT

    Example:
        >>> dataset_factory.join("you/delta-cub", "CUB_200_2011.tgz", "delta-cub")
    """
    labels = open_dataset(source)
    names = _file_names(labels, source)
    with (
        create(path, without_fingerprints(labels.manifest).replace(configs={})) as editor,
        _reader(absolute(photos), set(names.values()), drafts(editor.root)) as read,
        tempfile.TemporaryFile(dir=drafts(editor.root)) as spool,
    ):
        spans = _spool_photos(labels, names, read, spool)
        with_photos = partial(_with_photos, spool, spans)
        copy_files(labels, editor.manifest.files.values(), editor)
        if labels.manifest.of_objects:
            with_photos = _store_whole_photos(editor, spool, spans)
        for name, config in labels.manifest.configs.items():
            columns = [column for column in config.columns if column != "image"]
            rewrite_config(labels, editor, name, columns, with_photos)
        commit_copy(labels, editor)
    return info(editor.root)


def _file_names(labels: Folder, source: FolderLike) -> dict[str, str]:
    """Each row's `file_name` by its id, or in a dataset of objects each photo's by itself."""
    configs = labels.manifest.configs
    if all("image" in config.columns for config in configs.values()):
        raise DatasetFactoryError(f"{source} has its images already. `pull` makes a folder of it.")
    found: dict[str, str] = {}
    if labels.manifest.of_objects:
        found = {name: name for name in photo_list(labels)["id"].to_pylist()}
    for config in () if found else configs:
        for _, table in labels.batches(config, ["id", "file_name"]):
            found.update(zip(table["id"].to_pylist(), table["file_name"].to_pylist(), strict=True))
    for name in found.values():
        as_windows = PureWindowsPath(name)
        if as_windows.anchor or ".." in as_windows.parts or not PurePosixPath(name).parts:
            raise DatasetFactoryError(f"{source} names {name!r}, outside the folder of photos.")
    return found


@contextmanager
def _reader(photos: Path, names: set[str], scratch: Path) -> Iterator[Reader]:
    if not photos.exists():
        raise DatasetFactoryError(f"{photos} does not exist. Give the folder of the photos.")
    if photos.is_file():
        with open_cub(photos, scratch) as archive:
            yield lambda name: archive.content(f"images/{name}")
        return
    roots = [photos, *(root for place in _PLACES for root in sorted(photos.glob(place)))]
    lacking = {root: [name for name in names if not (root / name).is_file()] for root in roots}
    root = min(roots, key=lambda root: len(lacking[root]))
    if missing := sorted(lacking[root]):
        raise DatasetFactoryError(
            f"{len(missing):,} of the {len(names):,} photos are not in {root}: "
            f"{listing(missing, 3)}. Give the folder that these paths start from."
        )
    yield lambda name: read_image(root / name)


def _spool_photos(
    labels: Folder, names: Mapping[str, str], read: Reader, spool: IO[bytes]
) -> Spans:
    """Check each photo and write its stored form to `spool`, once for all configs."""
    expected = stored_fingerprints(labels)
    in_pixels = any("bbox" in config.columns for config in labels.manifest.configs.values())

    def load(row: str) -> tuple[bytes, bool] | str:
        """The photo and whether it is the right one, or why it can't be read."""
        try:
            content = prepare(read(names[row]), names[row], labels.manifest.source.white).content
        except DatasetFactoryError as error:
            return str(error)
        if row not in expected:
            return content, True
        return content, expected[row].matches(Fingerprint.of(content, row), not in_pixels)

    spans: Spans = {}
    unreadable, others = [], []
    with bar("Checking photos", len(names)) as advance:
        for row, found in zip(names, thread_map(load, names), strict=True):
            if isinstance(found, str):
                unreadable.append(found)
            elif found[1]:
                spans[row] = spool.tell(), spool.write(found[0])
            else:
                others.append(names[row])
            advance(1)
    refuse_bad_images(sorted(unreadable))
    if others:
        raise DatasetFactoryError(
            f"{len(others):,} of the {len(names):,} photos are not those that were labelled, "
            f"though they have their names: {listing(sorted(others))}. Give the original photos"
            + (", at their own size, since boxes are in pixels." if in_pixels else ".")
        )
    if unchecked := len(names.keys() - expected.keys()):
        note(f"{unchecked:,} photos are matched by name alone: the labels have no fingerprints.")
    return spans


def _store_whole_photos(
    editor: Editor, spool: IO[bytes], spans: Spans
) -> partial[Iterator[pa.Table]]:
    """Gives the function that adds their crops to the rows of a dataset of objects."""
    lock = threading.Lock()

    def photo(name: str) -> bytes:
        with lock:
            spool.seek(spans[name][0])
            return spool.read(spans[name][1])

    writer = PhotoWriter(editor)
    writer.write((name, photo(name)) for name in spans)
    writer.close(photo_list(editor.folder))
    return partial(with_crops, photo=photo)


def _with_photos(spool: IO[bytes], spans: Spans, table: pa.Table) -> Iterator[pa.Table]:
    largest = max(spans[row][1] for row in table["id"].to_pylist())
    for batch in table.to_batches(max(_BATCH_BYTES // largest, 1)):
        photos = []
        for start, length in (spans[row] for row in batch["id"].to_pylist()):
            spool.seek(start)
            photos.append({"bytes": spool.read(length)})
        yield pa.table(batch).append_column("image", pa.array(photos, IMAGE))
