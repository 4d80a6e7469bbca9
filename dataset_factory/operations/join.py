"""`join`: published labels and a local copy of their photos, as one dataset folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath

import pyarrow as pa

from ..folder import Folder
from ..folder.transaction import drafts
from ..hub.access import open_dataset
from ..hub.baseline import inherit
from ..hub.copying import card_of, commit_with_card, copy_files, rewrite_config
from ..pages.editing import create
from ..parallel.progress import bar
from ..parallel.threads import thread_map
from ..schemas.columns import IMAGE
from ..schemas.errors import DatasetFactoryError, listing
from ..sources.cub.files import open_cub
from ..sources.images.files import prepare
from .info import Info, info

#: Where the photos may lie below the folder that the user names.
_PLACES = ("images", "*/images")


def join(source: str | Path, photos: str | Path, path: str | Path) -> Info:
    """Write a dataset that was published without its photos to `path`, with an `image` column.

    `source` is a Hub id or a folder. `photos` is the folder that the `file_name` column starts
    from, one that holds it as `images/`, or CUB's archive.
    """
    labels = open_dataset(source)
    manifest = labels.manifest
    names = _file_names(labels, source)
    with (
        create(path, manifest.replace(configs={})) as editor,
        _reader(Path(photos).expanduser(), names, drafts(editor.root)) as read,
    ):
        copy_files(labels, manifest.assets.values(), editor.root)
        shards = {f for c in manifest.configs.values() for fs in c.splits.values() for f in fs}
        with bar("Joining photos", sum(file.rows for file in shards)) as advance:
            for name, config in manifest.configs.items():
                columns = [column for column in config.columns if column != "image"]
                rewrite_config(labels, editor, name, columns, partial(_pictured, read, advance))
        commit_with_card(editor, card_of(labels))
        inherit(labels, editor.folder, manifest, card_of(editor.folder))
    return info(editor.root)


def _file_names(labels: Folder, source: str | Path) -> list[str]:
    configs = labels.manifest.configs
    if all("image" in config.columns for config in configs.values()):
        raise DatasetFactoryError(f"{source} has its images already. `pull` makes a folder of it.")
    found = {
        file_name: None
        for name in configs
        for _, table in labels.batches(name, ["file_name"])
        for file_name in table["file_name"].to_pylist()
    }
    for name in found:
        as_windows = PureWindowsPath(name)
        if as_windows.anchor or ".." in as_windows.parts or not PurePosixPath(name).parts:
            raise DatasetFactoryError(f"{source} names {name!r}, outside the folder of photos.")
    return list(found)


@contextmanager
def _reader(photos: Path, names: list[str], scratch: Path) -> Iterator[Callable[[str], bytes]]:
    if not photos.exists():
        raise DatasetFactoryError(f"{photos} does not exist. Give the folder of the photos.")
    if photos.is_file():
        with open_cub(photos, scratch) as archive:
            yield lambda name: archive.content(f"images/{name}")
        return
    roots = [photos, *(root for place in _PLACES for root in sorted(photos.glob(place)))]
    lacking = {root: [name for name in names if not (root / name).is_file()] for root in roots}
    root = min(roots, key=lambda root: len(lacking[root]))
    if missing := lacking[root]:
        raise DatasetFactoryError(
            f"{len(missing):,} of the {len(names):,} photos are not in {root}: "
            f"{listing(missing, 3)}. Give the folder that these paths start from."
        )
    yield lambda name: (root / name).read_bytes()


def _pictured(
    read: Callable[[str], bytes], advance: Callable[[int], None], table: pa.Table
) -> Iterator[pa.Table]:
    """A few rows at a time, since photos may be large."""
    for batch in table.to_batches(16):
        names = batch["file_name"].to_pylist()
        photos = thread_map(lambda name: {"bytes": prepare(read(name), name).content}, names)
        yield pa.table(batch).append_column("image", pa.array(list(photos), IMAGE))
        advance(len(batch))
