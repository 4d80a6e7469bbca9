"""For each photo, the few others that look most like it or like a crop of it."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from ..parallel.threads import thread_map
from .thumbnails import CHROMA, LUMA, Take, Thumbnails, sampler

#: The parts of an axis that a crop may keep. Alignment finds those in between.
_SPANS = ((0, 1), (0.06, 0.94), (0.13, 0.87), (0, 0.92), (0.08, 1), (0.03, 0.87), (0.13, 0.97))
WINDOWS = np.array(list(product(_SPANS, _SPANS)), np.float32)
_LUMA_CELLS, _CHROMA_CELLS = 8, 3
#: Up to this many photos, each is compared with all. Beyond, with those of its cluster.
EXHAUSTIVE = 3000
_CLUSTER, _CLUSTERS_EACH, _MOST_CLUSTERS = 200, 4, 2000
#: The pairs kept for a photo, the variance up to which a direction keeps its weight, and the
#: distance beyond which there is no pair. docs/benchmarks/curating.md says how they were chosen.
_KEPT, _STEADY, _FURTHEST = 3, 0.1, 6
_BLOCK = 1024
#: The most photos whose thumbnails are in memory together.
AT_ONCE = 50_000


class Pairs(NamedTuple):
    """Photo `crop` resembles the `window` (P, 2, 2) of photo `whole`: down, and then across."""

    whole: np.ndarray
    crop: np.ndarray
    window: np.ndarray


def likely_pairs(take: Take, rows: np.ndarray, asking: np.ndarray) -> Pairs:
    """For each of `rows[asking]`, those of `rows` that may be crops of it. No pair comes twice."""
    sample = _coarse(take(rows[:: len(rows) // 500 + 1]))
    describers = _steadied([_describer(window) for window in WINDOWS], sample)
    points = [_coarse(take(some)) @ describers[0] for some in _pieces(rows, AT_ONCE)]
    index = _Index(np.concatenate(points))
    asking = asking[np.argsort(index.home[asking], kind="stable")]  # these look in few clusters
    picks = [
        pick
        for some in _pieces(asking, AT_ONCE)
        for pick in _nearest_crops(index, describers, _coarse(take(rows[some])), some)
    ]
    whole, crop, view, distance = map(np.concatenate, zip(*picks, strict=True))
    order = np.argsort(distance, kind="stable")[: int((distance < _FURTHEST).sum())]
    pair = np.minimum(whole, crop) * len(rows) + np.maximum(whole, crop)
    best = order[np.unique(pair[order], return_index=True)[1]]
    return Pairs(rows[whole[best]], rows[crop[best]], WINDOWS[view[best]])


def _nearest_crops(
    index: "_Index", describers: list[np.ndarray], coarse: np.ndarray, asking: np.ndarray
) -> Iterator[tuple[np.ndarray, ...]]:
    """The photos `asking` with the nearest other photo, its window and its distance. Then the same
    for the next nearest, `_KEPT` times in all."""
    found = list(thread_map(lambda matrix: index.nearest(coarse @ matrix, asking), describers))
    crop, distance = (np.stack(arrays, axis=1) for arrays in zip(*found, strict=True))
    rows = np.arange(len(asking))
    for _ in range(_KEPT):
        view = distance.argmin(axis=1)
        yield asking, crop[rows, view], view, distance[rows, view]
        distance[crop == crop[rows, view][:, None]] = np.inf


def _pieces(array: np.ndarray, length: int) -> list[np.ndarray]:
    return [array[start : start + length] for start in range(0, len(array), length)]


def _coarse(thumbnails: Thumbnails) -> np.ndarray:
    """(N, 3 × 16 × 16) luma and chroma on one grid, about zero."""
    coarse = np.empty((len(thumbnails.luma), 3, CHROMA, CHROMA), np.float32)
    coarse[:, 0], coarse[:, 1:], step = 0, thumbnails.chroma, LUMA // CHROMA
    for down, across in product(range(step), repeat=2):
        coarse[:, 0] += thumbnails.luma[:, down::step, across::step]
    coarse[:, 0] /= step**2
    coarse -= 128
    return coarse.reshape(len(coarse), -1)


def _describer(window: np.ndarray) -> np.ndarray:
    """The matrix that turns `_coarse` rows into blurred samples of a window."""
    planes = [_LUMA_CELLS, _CHROMA_CELLS, _CHROMA_CELLS]
    blocks = [
        np.kron(np.eye(3)[[plane]], np.kron(*sampler(window, cells, CHROMA))) / cells
        for plane, cells in enumerate(planes)
    ]
    return np.concatenate(blocks).T.astype(np.float32)


def _steadied(describers: list[np.ndarray], sample: np.ndarray) -> list[np.ndarray]:
    """Give less weight to the features that cropping changes most, such as a product's outline.

    Products photographed in the same pose are then told apart by the rest.
    """
    moves = np.concatenate([sample @ (describer - describers[0]) for describer in describers])
    variances, directions = np.linalg.eigh(moves.T @ moves / len(moves))
    weights = directions / np.sqrt(1 + np.maximum(variances, 0) / _STEADY)
    return [(describer @ weights).astype(np.float32) for describer in describers]


class _Index:
    """An inverted file: each photo is listed in its nearest clusters, and a query looks in one."""

    def __init__(self, points: np.ndarray) -> None:
        self._points, self._centres = points, points[:1]
        if len(points) > EXHAUSTIVE:
            from scipy.cluster.vq import kmeans

            count = min(len(points) // _CLUSTER, _MOST_CLUSTERS)
            sample = points[np.random.default_rng(0).permutation(len(points))[: 50 * count]]
            self._centres, _ = kmeans(sample, sample[:count], thresh=0.05)
        each = min(_CLUSTERS_EACH, len(self._centres))
        near = np.concatenate(
            [
                np.argpartition(-_nearness(some, self._centres), each - 1)[:, :each].copy()
                for some in _pieces(points, _BLOCK)
            ]
        )
        self._members = {c: at // each for c, at in _positions_by_value(near.ravel())}
        #: For each photo, one of its clusters.
        self.home = near[:, 0]

    def nearest(self, queries: np.ndarray, selves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For query i, the nearest photo but `selves[i]`, and its distance."""
        found, best = np.zeros(len(queries), np.int64), np.full(len(queries), -np.inf)
        clusters = [_nearness(q, self._centres).argmax(axis=1) for q in _pieces(queries, _BLOCK)]
        for cluster, asking in _positions_by_value(np.concatenate(clusters)):
            if (members := self._members.get(cluster)) is None:
                continue
            points = self._points[members]
            for rows in _pieces(asking, _BLOCK):
                nearness = _nearness(queries[rows], points)
                own = np.minimum(np.searchsorted(members, selves[rows]), len(members) - 1)
                listed = np.flatnonzero(members[own] == selves[rows])
                nearness[listed, own[listed]] = -np.inf
                pick = nearness.argmax(axis=1)
                found[rows], best[rows] = members[pick], nearness[np.arange(len(rows)), pick]
        return found, np.sqrt(np.maximum((queries**2).sum(axis=1) - 2 * best, 0))


def _positions_by_value(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each value, with the positions that have it in ascending order."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=True)


def _nearness(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(Q, P) values that fall as the distance grows."""
    nearness = queries @ points.T
    nearness -= (points**2).sum(axis=1) / 2
    return nearness
