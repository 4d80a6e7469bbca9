"""Finding the image that a label file means by a name."""

import unicodedata
from collections import defaultdict
from pathlib import Path

from ...schemas.errors import DatasetFactoryError, listing
from .files import SUFFIXES, find_images

MAX_IMAGES = 2_000_000


class ImageIndex:
    """A name matches a file if either path ends with the other.

    Case, the kind of slash and a missing extension don't matter, so `C:\\Photos\\a\\1.JPG` and
    `1` both find `a/1.jpg`, but `b/1.jpg` doesn't.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = {path.relative_to(root).as_posix() for path in find_images(root)}
        if not 0 < len(self.files) <= MAX_IMAGES:
            raise DatasetFactoryError(
                f"{root} holds {len(self.files):,} images, but 1 to {MAX_IMAGES:,} are needed. "
                f"Images end in {listing(sorted(SUFFIXES), 20)}."
            )
        self._whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._ends: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for file in sorted(self.files):
            for parts in (_parts(file), _parts(file.rpartition(".")[0])):
                self._whole[parts].append(file)
                for start in range(1, len(parts)):
                    self._ends[parts[start:]].append(file)

    def find(self, name: str) -> list[str]:
        """The files that `name` may mean, by their path from the root."""
        if (exact := name.replace("\\", "/")) in self.files:
            return [exact]
        parts = _parts(name)
        if parts in self._whole or parts in self._ends:
            return self._whole.get(parts) or self._ends[parts]
        return next(
            (self._whole[t] for i in range(len(parts)) if (t := parts[i:]) in self._whole), []
        )


def _parts(name: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    return tuple(part for part in text.split("/") if part not in ("", "."))
