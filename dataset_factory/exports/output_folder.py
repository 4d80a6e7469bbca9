"""Write an export of images and annotations into a new folder, all at once or not at all."""

import io
import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from PIL import Image

from ..folder import Folder
from ..parallel.progress import bar
from ..schemas.errors import DatasetFactoryError
from ..schemas.result import Result, text_table

_LOCK, _DRAFT = "lock", "export"
_SUFFIXES = {"JPEG": "jpg", "MPO": "jpg"}


@dataclass(frozen=True)
class SplitExport:
    """`file` is the split's JSON file, from the export's folder."""

    images: int
    objects: int
    file: str


@dataclass(frozen=True)
class Export(Result, rows="splits"):
    path: Path
    splits: dict[str, SplitExport]

    def describe(self) -> str:
        rows = ([split, s.images, s.objects, s.file] for split, s in self.splits.items())
        return text_table(["split", "images", "objects", "file"], rows)


class ExportedRow(NamedTuple):
    """A row whose image has been written. `number` counts from 0 in its split."""

    number: int
    file_name: str
    size: tuple[int, int]
    values: dict[str, Any]


#: Turns a split's rows into the content of its JSON file, and a count of its objects.
Describe = Callable[[str, Iterator[ExportedRow]], tuple[Mapping[str, Any], int]]


def export_splits(
    folder: Folder,
    config: str,
    out: str | Path,
    *,
    columns: Sequence[str],
    image_name: str,
    json_path: str,
    describe: Describe,
) -> Export:
    """Write images/SPLIT/ and one JSON file for each split. The names are format strings."""
    out, counts, splits = Path(out).expanduser(), folder.manifest.config(config).rows, {}

    def rows(split: str, images: Path) -> Iterator[ExportedRow]:
        images.mkdir(parents=True)
        wanted = ["id", "image", "label", "attributes", *columns, *folder.manifest.kept]
        tables = folder.batches(config, wanted, [split])
        for number, values in enumerate(row for _, table in tables for row in table.to_pylist()):
            stem = image_name.format(split=split, number=number)
            yield ExportedRow(number, *write_image(values, images, stem), values)
            advance(1)

    with new_folder(out) as draft, bar("Exporting images", sum(counts.values())) as advance:
        for split, count in counts.items():
            content, objects = describe(split, rows(split, draft / "images" / split))
            splits[split] = SplitExport(count, objects, json_path.format(split=split))
            path = draft / splits[split].file
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(content, separators=(",", ":"), default=str), "ascii")
    return Export(out, splits)


def open_image(values: Mapping[str, Any], column: str) -> Image.Image:
    try:
        return Image.open(io.BytesIO(values[column]["bytes"]))
    except (OSError, Image.DecompressionBombError) as error:
        raise DatasetFactoryError(f"The {column} of row {values['id']!r} is damaged.") from error


def write_image(values: Mapping[str, Any], folder: Path, stem: str) -> tuple[str, tuple[int, int]]:
    """Write a row's stored image as `stem` with its format's suffix. Returns its name and size."""
    with open_image(values, "image") as image:
        name = f"{stem}.{_SUFFIXES.get(str(image.format), str(image.format).lower())}"
    (folder / name).write_bytes(values["image"]["bytes"])
    return name, image.size


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yield a hidden, empty folder, which is renamed to `out` if the block ends without an error.

    If the process is killed, the next export to `out` cleans it up.
    """
    place = out.resolve()
    work = (place if out.exists() else place.parent) / f".{place.name}.part"
    if out.exists() and (not out.is_dir() or set(place.iterdir()) - {work}):
        raise DatasetFactoryError(f"{out} exists and is not empty. Choose a new or empty folder.")
    if work.is_symlink() or (work.exists() and not _is_ours(work)):
        raise DatasetFactoryError(f"{work} is in the way of the export. Move it away.")
    work.mkdir(parents=True, exist_ok=True)
    lock, draft = FileLock(work / _LOCK, timeout=0), work / _DRAFT
    try:
        lock.acquire()
    except Timeout:
        raise DatasetFactoryError(f"Another export is writing to {out}.") from None
    try:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield draft
        if work.parent == place:  # it may be a mount point or someone's working directory
            for entry in sorted(draft.iterdir(), key=lambda entry: entry.name != "images"):
                entry.rename(place / entry.name)
        else:
            draft.rename(place)
    finally:
        lock.release()
        shutil.rmtree(work, ignore_errors=True)


def _is_ours(work: Path) -> bool:
    return work.is_dir() and {entry.name for entry in work.iterdir()} <= {_LOCK, _DRAFT}
