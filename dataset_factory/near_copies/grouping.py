"""Grouping the rows of a dataset that show one photo."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..folder import Folder
from ..folder.shard_cache import Arrays, cached
from ..folder.stored_photos import photos_in
from ..parallel.blas import one_blas_thread
from ..parallel.progress import bar
from ..parallel.threads import thread_map
from ..schemas.manifest import DEFAULT, FileRecord
from .alignment import are_copies
from .neighbours import likely_pairs
from .thumbnails import Thumbnails, shrink


def thumbnails_of(folder: Folder) -> tuple[Thumbnails, np.ndarray]:
    """The rows of `default` in small, and each one's true number of pixels."""

    def of_shard(shard: FileRecord) -> Arrays:
        return cached(
            folder.root, shard, "photo_thumbnails", lambda: shrink(photos_in(folder, shard))
        )

    shards, found = folder.manifest.config(DEFAULT).shards, []
    with bar("Reading photos", sum(shard.rows for shard in shards)) as advance:
        for arrays in thread_map(of_shard, shards):
            found.append(arrays)
            advance(len(arrays["pixels"]))
    luma, chroma, pixels = (
        np.concatenate([arrays[key] for arrays in found]) for key in (*Thumbnails._fields, "pixels")
    )
    return Thumbnails(luma, chroma), pixels


def group_copies(thumbnails: Thumbnails, group: np.ndarray) -> np.ndarray:
    """(N,) group numbers, from those of the photos that are known to be the same.

    Many copies of a photo may be each other's only neighbours in twos and threes. So one photo of
    each group that grew looks again, among one photo of every group.
    """
    grown = np.unique(group)
    while len(grown):
        numbers, rows = np.unique(group, return_index=True)
        some = thumbnails.take(rows)
        with one_blas_thread():
            pairs = likely_pairs(some, np.searchsorted(numbers, grown))
            same = are_copies(some, pairs)
        links = np.ones(same.sum()), (pairs.whole[same], pairs.crop[same])
        _, joined = connected_components(coo_array(links, (len(rows),) * 2), directed=False)
        group, grown = joined[np.searchsorted(numbers, group)], np.unique(joined[pairs.whole[same]])
    return group
