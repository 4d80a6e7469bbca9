"""Finding a user's image files, and naming all the bad ones at once."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from ...folder.photos import decode
from ...folder.row_names import SUFFIXES, has_image_suffix
from ...parallel.progress import note
from ...parallel.threads import thread_map
from ...schemas.errors import DatasetFactoryError, listing

MAX_IMAGES = 2_000_000
#: How many bad files one message names.
_MOST_NAMED = 200


def images_by_id(root: Path, known: Iterable[Path] = ()) -> dict[str, Path]:
    """One image, or those below a folder and its linked folders, sorted by their path from it.

    A note names all that is passed over, except the files in `known`, such as label files.
    """
    if root.is_file():
        return {_printable(root.name): root}
    if not root.is_dir():
        raise DatasetFactoryError(f"{root} does not exist. Give a folder of images.")
    images: dict[str, Path] = {}
    skipped: dict[str, list[str]] = {}
    expected = {path.resolve() for path in known}
    for name, problem in _walk(root, "", {root.resolve()}):
        if not problem:
            images[_printable(name)] = root / name
        elif Path(os.path.realpath(root / name)) not in expected:
            skipped.setdefault(problem, []).append(_printable(name))
        if len(images) > MAX_IMAGES:
            raise DatasetFactoryError(f"{root} passes the limit of {MAX_IMAGES:,} images.")
    for problem, names in skipped.items():
        note(f"Passed over {len(names):,} in {root} ({problem}): {listing(sorted(names), 5)}.")
    if not images:
        raise DatasetFactoryError(
            f"There are no images in {root}. Images end in {listing(sorted(SUFFIXES), 20)}."
        )
    return dict(sorted(images.items()))


def read_image(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DatasetFactoryError(f"{path} can't be read: {error.strerror}.") from error


def image_file(image: str | Path | bytes | Image.Image) -> bytes:
    """The content of a file that holds this image."""
    if isinstance(image, Image.Image):
        upright = ImageOps.exif_transpose(image)
        upright.save(file := io.BytesIO(), "TIFF")  # the one format that takes every mode
        return file.getvalue()
    return image if isinstance(image, bytes) else read_image(Path(image).expanduser())


def check_images(files: Mapping[str, Any], read: Callable[[Any], bytes] = read_image) -> None:
    """Refuse all damaged files at once. `files` has, by name, what `read` takes: a path."""

    def problem(name: str) -> str | None:
        try:
            decode(read(files[name]), name)
        except DatasetFactoryError as error:
            return str(error)
        return None

    refuse_bad_images(list(filter(None, thread_map(problem, files))))


def refuse_bad_images(problems: list[str]) -> None:
    if problems:
        lines = problems[:_MOST_NAMED]
        if len(problems) > _MOST_NAMED:
            lines.append(f"and {len(problems) - _MOST_NAMED:,} more")
        raise DatasetFactoryError("\n  ".join(["Replace or remove these files:", *lines]))


def _walk(folder: Path, prefix: str, above: set[Path]) -> Iterator[tuple[str, str]]:
    """Each entry's path from the root, and why it is passed over, or "" for an image."""
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise DatasetFactoryError(f"{folder} can't be read: {error.strerror}.") from error
    for entry in entries:
        name = prefix + entry.name
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            yield name, "hidden"
        elif entry.is_symlink() and not Path(entry).exists():
            yield name, "a link to nothing"
        elif not entry.is_dir():
            is_image = entry.is_file() and has_image_suffix(entry.name)
            yield name, "" if is_image else "not an image type that is read"
        elif (real := Path(entry).resolve()) in above or any(real in p.parents for p in above):
            yield name, "a link to a folder that holds it"
        else:
            yield from _walk(Path(entry), f"{name}/", above | {real})


def _printable(name: str) -> str:
    """A name whose bytes aren't UTF-8 gets escapes, so that it can be stored and shown."""
    return name.encode("utf-8", "backslashreplace").decode()
