"""Grouping the rows of a dataset that show one photo."""

import io
from collections.abc import Callable, Collection, Mapping
from functools import partial

import numpy as np
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..folder import Folder
from ..folder.shard_cache import Arrays, cached
from ..folder.stored_photos import photos_in
from ..parallel.blas import one_blas_thread
from ..parallel.progress import bar
from ..parallel.threads import thread_map
from ..schemas.manifest import DEFAULT, FileRecord
from .alignment import look_alike
from .details import differ_in_detail
from .neighbours import Pairs, likely_pairs
from .thumbnails import Take, ThumbnailFile, Thumbnails, shrink

#: Gives the image files of some rows.
Read = Callable[[Collection[int]], Mapping[int, bytes]]
#: The pairs whose files are held in memory together.
_AT_ONCE = 100


def add_thumbnails(folder: Folder, file: ThumbnailFile) -> np.ndarray:
    """Put the rows of `default` into `file`, and give each one's true number of pixels."""

    def of_shard(shard: FileRecord) -> Arrays:
        return cached(
            folder.root, shard, "photo_thumbnails", lambda: shrink(photos_in(folder, shard))
        )

    shards, pixels = folder.manifest.config(DEFAULT).shards, []
    with bar("Reading photos", sum(shard.rows for shard in shards)) as advance:
        for arrays in thread_map(of_shard, shards):
            file.add(Thumbnails(arrays["luma"], arrays["chroma"]))
            pixels.append(arrays["pixels"])
            advance(len(arrays["pixels"]))
    return np.concatenate(pixels)


def group_copies(take: Take, group: np.ndarray, read: Read) -> np.ndarray:
    """(N,) group numbers, from those of the photos that are known to be the same.

    Many copies of a photo may be each other's only neighbours in twos and threes. So one photo of
    each group that grew looks again, among one photo of every group.
    """
    grown = np.unique(group)
    while len(grown):
        numbers, rows = np.unique(group, return_index=True)
        with one_blas_thread():
            pairs = look_alike(take, likely_pairs(take, rows, np.searchsorted(numbers, grown)))
            same = _same_in_detail(pairs, read)
        whole, crop = (np.searchsorted(numbers, group[ends[same]]) for ends in pairs[:2])
        links = np.ones(same.sum()), (whole, crop)
        _, joined = connected_components(coo_array(links, (len(rows),) * 2), directed=False)
        group, grown = joined[np.searchsorted(numbers, group)], np.unique(joined[whole])
    return group


def _same_in_detail(pairs: Pairs, read: Read) -> np.ndarray:
    """(P,) bool, from the photos themselves."""

    def same(files: Mapping[int, bytes], pair: int) -> bool:
        whole, crop = (Image.open(io.BytesIO(files[rows[pair]])) for rows in pairs[:2])
        return not differ_in_detail(whole, crop, pairs.window[pair])

    found, order = np.zeros(len(pairs.whole), bool), np.argsort(pairs.whole)
    for some in np.split(order, range(_AT_ONCE, len(order), _AT_ONCE)):
        files = read({*pairs.whole[some].tolist(), *pairs.crop[some].tolist()})
        found[some] = list(thread_map(partial(same, files), some))
    return found
