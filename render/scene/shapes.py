"""The bricks' meshes. Each lies within x and y from -1 to 1, and stands on z = 0."""

import io
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .files import content_of, store

BEVEL, CUBE_BEVEL = 0.06, 0.14
_SEGMENTS = 48
_BEVEL_STEPS = 4
#: Of a mesh with more vertices, only the outermost are used to place it.
_HULL_VERTICES = 2000


class Mesh(NamedTuple):
    """(V, 3) `vertices` and unit `normals`, and (T, 3) `triangles`, anticlockwise from outside."""

    vertices: np.ndarray
    normals: np.ndarray
    triangles: np.ndarray


@lru_cache(maxsize=256)
def mesh(name: str) -> Mesh:
    """A built-in shape, or with "FILE#N" piece N of a stored file."""
    if name in BUILT_IN:
        return BUILT_IN[name]()
    file, _, piece = name.partition("#")
    with np.load(io.BytesIO(content_of(file))) as arrays:
        return Mesh(*(arrays[f"{field}{piece}"] for field in Mesh._fields))


def store_meshes(pieces: Sequence[Mesh]) -> str:
    """Keep the pieces of one object as a file from which `mesh` reads, and return its name."""
    file = io.BytesIO()
    arrays = {
        f"{field}{number}": array.astype("<i4" if field == "triangles" else "<f4")
        for number, piece in enumerate(pieces)
        for field, array in piece._asdict().items()
    }
    np.savez(file, **arrays)
    return store("mesh.npz", file.getvalue())


@lru_cache(maxsize=256)
def hull(name: str) -> np.ndarray:
    """(V, 3) vertices that reach as far as the mesh does, in any direction."""
    vertices = mesh(name).vertices
    if len(vertices) <= _HULL_VERTICES:
        return vertices
    directions = mesh("sphere").normals[::2].astype(vertices.dtype)
    return vertices[np.unique([np.argmax(vertices @ direction) for direction in directions])]


def footprint(shape: str) -> float:
    """The radius of the circle that holds the shape at any turn."""
    return 2**0.5 if shape == "cube" else 1.0


def grid_triangles(rows: int, columns: int, closed: bool) -> np.ndarray:
    """Two triangles per cell of a grid of vertices, whose rows are rings if `closed`."""
    index = np.arange(rows * columns).reshape(rows, columns)
    if closed:
        index = np.hstack([index, index[:, :1]])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def _rounded(centres: np.ndarray, radius: np.ndarray, tilts: np.ndarray, turns: np.ndarray) -> Mesh:
    """Rings of points at `radius` from (rings, turns, 3) `centres`, along their normals."""
    tilt, turn = np.meshgrid(tilts, turns, indexing="ij")
    normals = np.stack([np.cos(tilt) * np.cos(turn), np.cos(tilt) * np.sin(turn), np.sin(tilt)], -1)
    vertices = (centres + radius[:, None, None] * normals).reshape(-1, 3)
    triangles = grid_triangles(len(tilts), len(turns), closed=True)
    a, b, c = vertices[triangles.T]
    has_area = np.linalg.norm(np.cross(b - a, c - a), axis=1) > 1e-9
    return Mesh(vertices, normals.reshape(-1, 3), triangles[has_area])


def _arc(x: float, z: float, radius: float, start: float, end: float, steps: int) -> np.ndarray:
    """Rows of (x, z, radius, tilt) along a circular piece of a profile. Angles are in degrees."""
    return np.array([(x, z, radius, t) for t in np.radians(np.linspace(start, end, steps + 1))])


def _lathe(*arcs: np.ndarray) -> Mesh:
    x, z, radius, tilts = np.concatenate(arcs).T
    turns = np.linspace(0, 2 * np.pi, _SEGMENTS, endpoint=False)
    outline = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    return _rounded(_rings(x, z, outline), radius, tilts, turns)


def _rings(scale: np.ndarray, z: np.ndarray, outline: np.ndarray) -> np.ndarray:
    xy = scale[:, None, None] * outline
    return np.dstack([xy, np.broadcast_to(z[:, None], xy.shape[:2])])


def _drum(bevel: float) -> list[np.ndarray]:
    """The profile of a bevelled cylinder or cube."""
    return [
        _arc(0, 0, 0, -90, -90, 0),
        _arc(1 - bevel, bevel, bevel, -90, 0, _BEVEL_STEPS),
        _arc(1 - bevel, 2 - bevel, bevel, 0, 90, _BEVEL_STEPS),
        _arc(0, 2, 0, 90, 90, 0),
    ]


def _cube() -> Mesh:
    x, z, radius, tilts = np.concatenate(_drum(CUBE_BEVEL)).T
    quarter = np.linspace(0, np.pi / 2, _BEVEL_STEPS + 1)
    turns = np.concatenate([quarter + side * np.pi / 2 for side in range(4)])
    corners = np.repeat([(1, 1), (-1, 1), (-1, -1), (1, -1)], len(quarter), axis=0)
    return _rounded(_rings(x, z, corners), radius, tilts, turns)


def _cone() -> Mesh:
    side = np.degrees(np.arctan(0.5))
    return _lathe(
        _arc(0, 0, 0, -90, -90, 0),
        _arc(1 - BEVEL, BEVEL, BEVEL, -90, side, _BEVEL_STEPS + 1),
        _arc(0, 2 - BEVEL, BEVEL, side, 90, _BEVEL_STEPS),
    )


BUILT_IN: dict[str, Callable[[], Mesh]] = {
    "cube": _cube,
    "cylinder": lambda: _lathe(*_drum(BEVEL)),
    "sphere": lambda: _lathe(_arc(0, 1, 1, -90, 90, _SEGMENTS // 2)),
    "cone": _cone,
    "torus": lambda: _lathe(_arc(0.68, 0.32, 0.32, -180, 180, 16)),
}
