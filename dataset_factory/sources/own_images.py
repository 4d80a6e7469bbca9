"""A user's photos with their labels, as rows of a dataset."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..folder.photos import Survey, prepare, survey
from ..folder.pixels import Outline, pixel_digest, sizes_to_decode
from ..parallel.progress import note
from ..parallel.threads import thread_map
from ..schemas.columns import IMAGE
from ..schemas.errors import DatasetFactoryError, counted, listing
from ..schemas.labels import from_matrix, keypoint_column
from ..schemas.result import file_size
from .images.files import check_images, read_image
from .labels.reading import GivenLabels
from .writing import Batch, tables_by_split

#: A batch of photos holds about this many bytes, and at most this many rows.
_BATCH_BYTES, _BATCH_ROWS = 8 << 20, 500
#: From this size of all photos on, the import suggests linking to them.
LARGE_BYTES = 500 * 10**6


class Digests(NamedTuple):
    """What tells copies of a photo.

    Args:
        shared: A hash for each photo, which those with the same pixels share.
        pixels: By id, the `pixel_digest` of each photo that had to be decoded to find that out.
    """

    shared: list[str]
    pixels: dict[str, bytes]


def photo_digests(files: Mapping[str, Path], ids: np.ndarray) -> Digests:
    def decoded(name: str) -> bytes | None:
        with suppress(DatasetFactoryError):  # damaged photos are named later, all at once
            return pixel_digest(read_image(files[name]), name)
        return None

    outlines = list(thread_map(lambda name: Outline.of(read_image(files[name])), ids))
    sizes = sizes_to_decode(outlines)
    digests = Digests([outline.digest.hex() for outline in outlines], {})
    rows = [row for row, outline in enumerate(outlines) if outline.size in sizes]
    first: dict[bytes, str] = {}
    found = dict(zip(rows, thread_map(decoded, ids[rows]), strict=True))
    for row in sorted(rows, key=digests.shared.__getitem__):
        if pixels := found[row]:
            digests.shared[row] = first.setdefault(pixels, digests.shared[row])
            digests.pixels[ids[row]] = pixels
    return digests


def survey_photos(files: Mapping[str, Path], ids: Iterable[str]) -> float | None:
    """Name the files of which only the first page is kept, and give one white for all.

    Judged alone, a dark photo from a 16-bit camera would pass for a bright one of 10 bits.
    """

    def look(name: str) -> Survey:
        with suppress(DatasetFactoryError):  # damaged photos are named later, all at once
            return survey(read_image(files[name]), name)
        return Survey(None, False)

    names = [name for name in ids if files[name].suffix.lower() not in (".jpg", ".jpeg")]
    found = dict(zip(names, thread_map(look, names), strict=True))
    if paged := [name for name, one in found.items() if one.has_more_pages]:
        note(
            f"Only the first page or frame is kept of {counted(len(paged), 'file')}: "
            f"{listing(paged, 5)}. To label the others, save each as a file of its own."
        )
    return max((one.white for one in found.values() if one.white), default=None)


def note_contradictions(
    copies: Iterable[list[int]],
    ids: np.ndarray,
    labels: np.ndarray,
    classes: np.ndarray,
    names: Sequence[str],
) -> None:
    """Name the identical photos of which one has a label, or a class, that another denies.

    Each of `copies` lists the rows of one photo. `labels` is (N, A), and an unknown class is -1.
    """
    found = []
    for rows in (rows for rows in copies if len(rows) > 1):
        differs = (labels[rows] == 1).any(axis=0) & (labels[rows] == 0).any(axis=0)
        differing = [*compress(names, differs), *["class"] * (len({*classes[rows]} - {-1}) > 1)]
        if differing:
            found.append(f"{' = '.join(ids[rows][:3])} ({listing(differing, 3)})")
    if found:
        note(
            f"Identical copies of {counted(len(found), 'photo')} have labels that contradict each "
            f"other: {listing(found, 5)}. Each copy is kept with its own labels. If a photo has "
            "several, give them in a label file. `dataset-factory duplicates` lists all copies."
        )


def suggest_link(files: Mapping[str, Path], ids: np.ndarray) -> None:
    """Say, before the copying begins, that a large collection needn't be copied."""
    if (size := sum(files[name].stat().st_size for name in ids)) >= LARGE_BYTES:
        note(
            f"These photos take {file_size(size)}, and each config of the dataset will hold a copy "
            "of them. `link=True` leaves them where they are, and stores only the labels."
        )


def photos_at_once(files: Mapping[str, Path], ids: Iterable[str]) -> int:
    """How many of these photos a batch may hold."""
    largest = np.quantile([files[name].stat().st_size for name in ids], 0.99)
    return int(np.clip(_BATCH_BYTES / (1 + largest), 1, _BATCH_ROWS))


def photo_tables(
    files: Mapping[str, Path],
    given: GivenLabels,
    label: np.ndarray,
    split: np.ndarray,
    white: float | None,
    whole: Container[str],
) -> Iterator[Batch]:
    """The rows as (split, table). If a photo is damaged, the error names all that are.

    `files` has each id's path. `label` and `split` (N,) are each row's class index and split.
    The ids in `whole` are known to decode.
    """

    def stored(name: str) -> bytes:
        return prepare(read_image(files[name]), name, white, name not in whole).content

    def table(rows: np.ndarray) -> pa.Table:
        ids = given.ids[rows]
        photos = [{"bytes": stored(name)} for name in ids]
        columns = {
            "id": ids,
            "image": pa.array(photos, IMAGE),
            "label": label[rows],
            "attributes": from_matrix("attributes", given.attributes[rows]),
            "locations": given.locations.take(rows).to_column(len(rows)),
            "file_name": ids,
        }
        if given.vocabulary.keypoints:
            columns["keypoints"] = keypoint_column(given.keypoints[rows])
        return pa.table(columns)

    try:
        yield from tables_by_split(split, table, photos_at_once(files, given.ids))
    except DatasetFactoryError:
        check_images({name: files[name] for name in given.ids})
        raise
