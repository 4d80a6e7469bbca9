"""Finding the image that a label file means by a name."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import numpy as np

from ...folder import Folder
from ...folder.photos import upright_size
from ...parallel.threads import thread_map
from ...schemas.errors import DatasetFactoryError
from ...schemas.manifest import DEFAULT
from .files import check_images, has_image_suffix, images_by_id, read_image

#: What tools add to a name: Label Studio's prefixes, a URL's query, and pandas' `.0` on a number.
_ADDED = re.compile(r"^.*/upload/\d+/[0-9a-f]{8}-|^.*\?d=|\?.*$|(?<=\d)\.0$")


class ImageIndex:
    """The images that label files may name, by `ids` and by any other `file_names`.

    A name matches if either path ends with the other. Case, the kind of slash, a missing
    extension and a number's leading zeros don't matter, so `C:\\Photos\\a\\01.JPG` and `1` both
    find `a/01.jpg`, but `b/01.jpg` doesn't. `sizes(rows)` gives (rows, 2) widths and heights.

    With `after_removal`, a name that is as deep as some id must match a whole one: `17.jpg` may be
    a row that is gone, and is then not `march/17.jpg`.
    """

    def __init__(
        self,
        where: Path,
        ids: Sequence[str],
        sizes: Callable[[np.ndarray], np.ndarray],
        file_names: Sequence[str] = (),
        files: Mapping[str, Path] | None = None,
        after_removal: bool = False,
    ) -> None:
        self.where, self.ids, self.sizes, self.files = where, list(ids), sizes, dict(files or {})
        self._rows = {name: row for row, name in enumerate(ids)}
        self._file_names, self._after_removal = file_names, after_removal

    @classmethod
    def of_folder(cls, photos: str | Path, label_files: Iterable[Path] = ()) -> Self:
        """The image files below a folder. `files` has each one's path."""
        files = images_by_id(root := Path(photos).expanduser(), label_files)
        return cls(root, list(files), partial(_file_sizes, files), files=files)

    @classmethod
    def of_dataset(cls, folder: Folder) -> Self:
        """A dataset's rows, in the order of `Folder.labels`."""
        has = folder.manifest.config(DEFAULT).columns
        columns: dict[str, list[str]] = {name: [] for name in ("id", "file_name") if name in has}
        for _, table in folder.batches(DEFAULT, columns):
            for name, values in columns.items():
                values += table[name].to_pylist()
        sizes = partial(_stored_sizes, folder)
        removed = any(entry.kind == "remove" and entry.rows for entry in folder.manifest.history)
        return cls(folder.root, columns["id"], sizes, columns.get("file_name", ()), None, removed)

    def has(self, name: str) -> bool:
        """Whether `name` is an id as it stands."""
        return name in self._rows

    def names_of(self, row: int) -> set[str]:
        """A row's id, and any file name."""
        return {self.ids[row], *self._file_names[row : row + 1]}

    def find(self, name: str) -> list[int]:
        """The positions in `ids` of the images that `name` may mean."""
        if (row := self._rows.get(name)) is not None:
            return [row]
        return self._find(name) or self._find(_ADDED.sub("", unquote(name)))

    def _find(self, name: str) -> list[int]:
        whole, ends = self._loose
        parts = path_parts(name)
        for key in (parts, _without_zeros(parts)):
            if found := whole.get(key) or ends.get(key):
                return found
        return next((whole[key] for i in range(len(parts)) if (key := parts[i:]) in whole), [])

    @cached_property
    def _loose(self) -> tuple[dict[tuple[str, ...], list[int]], dict[tuple[str, ...], list[int]]]:
        """The rows by each spelling of their whole path, and by each end of it."""
        whole: dict[tuple[str, ...], list[int]] = {}
        ends: dict[tuple[str, ...], list[int]] = {}
        for row in range(len(self.ids)):
            names = self.names_of(row)
            names |= {name.rpartition(".")[0] for name in names if has_image_suffix(name)}
            keys = {path_parts(name) for name in names}
            keys |= {_without_zeros(key) for key in keys}
            for key in keys:
                whole.setdefault(key, []).append(row)
            for end in {key[start:] for key in keys for start in range(1, len(key))}:
                ends.setdefault(end, []).append(row)
        depths = set(map(len, whole)) if self._after_removal else ()
        return whole, {end: rows for end, rows in ends.items() if len(end) not in depths}


def path_parts(name: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    return tuple(part for part in map(str.strip, text.split("/")) if part not in ("", "."))


def _without_zeros(parts: tuple[str, ...]) -> tuple[str, ...]:
    """A key that 000123 and the 123 that a spreadsheet makes of it share, and no file has."""
    return (*parts[:-1], f"/{parts[-1].lstrip('0')}") if parts and parts[-1].isdecimal() else parts


def _file_sizes(files: Mapping[str, Path], rows: np.ndarray) -> np.ndarray:
    paths = np.array(list(files.values()), object)[rows]
    try:
        return np.array(list(thread_map(lambda p: upright_size(read_image(p), p), paths)))
    except DatasetFactoryError:
        check_images({str(path): path for path in paths})  # names them all
        raise


def _stored_sizes(folder: Folder, rows: np.ndarray) -> np.ndarray:
    if "image" not in folder.manifest.config(DEFAULT).columns:
        raise DatasetFactoryError(
            f"{folder.root} has no images, so pixels can't be placed. Give x and y from 0 to 1."
        )
    images = (image for _, t in folder.batches(DEFAULT, ["image"]) for image in t["image"])
    wanted = set(rows.tolist())
    sizes = {
        row: upright_size(image["bytes"].as_py(), folder.root)
        for row, image in zip(range(max(wanted) + 1), images, strict=False)
        if row in wanted
    }
    return np.array([sizes[row] for row in rows])
