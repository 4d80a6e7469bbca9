"""`relink`: point a dataset at the new place of its photos."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..editing import edit
from ..folder import FolderLike
from ..folder.layout import absolute
from ..folder.links import Link, PhotoNotThere, path_from
from ..parallel.progress import bar
from ..parallel.threads import thread_map
from ..schemas.errors import DatasetFactoryError, counted, listing
from ..schemas.result import Result, lines

#: How many photos of each linked folder are looked for, to tell which folder has moved.
_SAMPLE = 50


@dataclass(frozen=True)
class Relinked(Result):
    """So many `photos` were found in `folder`. `missing` are the ids of those still not found."""

    folder: Path
    photos: int
    missing: tuple[str, ...]

    def describe(self) -> str:
        return lines(
            f"Found {counted(self.photos, 'photo')} in {self.folder}.",
            self.missing
            and f"{counted(len(self.missing), 'photo is', 'photos are')} still gone or changed: "
            f"{listing(self.missing)}. `dataset-factory validate DIR` says where each should be.",
        )


def relink(path: FolderLike, photos: str | Path) -> Relinked:
    """Point a dataset made with `link` at the new place of its photos.

    Every photo is checked by its hash. If `add` brought photos from other folders, run this once
    for each folder that has moved. No label changes, and nothing becomes stale.

    Args:
        path: The dataset folder.
        photos: The folder that was imported or added, in its new place.

    Command (Curate):
        dataset-factory relink DIR PHOTOS

    Example:
        >>> relink("shoes", "/mnt/archive/photos").photos
        2000
    """
    place = absolute(photos)
    with edit(path) as editor:
        if not (folders := list(editor.manifest.photo_folders)):
            raise DatasetFactoryError(
                f"{editor.root} doesn't link to photos. Only a dataset made with `link=True` does."
            )
        links = editor.folder.links.of(editor.folder.links.table["id"].to_pylist())
        owns = [[link for link in links if link.folder == n] for n in range(len(folders))]
        if not (moved := [n for n, own in enumerate(owns) if _are_in(place, own)]):
            raise DatasetFactoryError(
                f"{place} doesn't hold this dataset's photos. Give the folder that has "
                f"{listing((link.path.decode(errors='replace') for link in links), 3)}, unchanged."
            )
        for number in moved:
            folders[number] = path_from(editor.root, place)
        editor.manifest = editor.manifest.replace(photo_folders=folders)
    with bar("Checking photos", len(links)) as advance:
        missing = []
        for link, found in zip(links, thread_map(editor.folder.links.fetch, links), strict=True):
            missing += [link] * isinstance(found, PhotoNotThere)
            advance(1)
    here = sum(len(owns[n]) for n in moved) - sum(link.folder in moved for link in missing)
    return Relinked(place, here, tuple(link.id for link in missing))


def _are_in(place: Path, links: list[Link]) -> bool:
    """Whether most of a sample of these photos are there."""
    sample, found = links[:: len(links) // _SAMPLE + 1], 0
    for link in sample:
        with suppress(PhotoNotThere):
            found += bool(link.read(place))
    return 2 * found > len(sample)
