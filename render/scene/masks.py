"""Instance masks, depth and normals, rasterised from the meshes that Blender renders.

They depend on neither the quality nor the device, so a scene is judged before it is rendered.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from .description import Scene, Solid
from .floor import floor_depth, floor_normals
from .regions import Window
from .shapes import BUILT_IN, mesh
from .values import unit

Box = tuple[int, int, int, int]
Pass = Literal["depth", "normal"]
#: Steps of a stored depth in one scene unit.
DEPTH_STEPS = 1000


class _Fragments(NamedTuple):
    """Pixels that triangles cover, each with its inverse depth and the index of its triangle."""

    rows: np.ndarray
    columns: np.ndarray
    nearness: np.ndarray
    faces: np.ndarray


def instance_mask(scene: Scene) -> np.ndarray:
    """(height, width) uint8: i + 1 where brick i covers the pixel's centre, else 0."""
    mask = np.zeros((scene.height, scene.width), np.uint8)
    for number, _, front in _drawn(scene):
        mask[front.rows, front.columns] = number
    return mask


def depth_and_normals(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """At each pixel's centre, the depth (height, width) and the normal (height, width, 3).

    Depth is measured along the camera's axis. Normals are in world coordinates, on the side of
    the surface that the camera sees. In the sky, depth is infinite and the normal is 0.
    """
    rays = scene.rays(np.arange(scene.width) + 0.5, np.arange(scene.height) + 0.5)
    depth = floor_depth(scene, rays)
    normals = floor_normals(scene.camera + np.nan_to_num(depth, posinf=0)[..., None] * rays)
    normals[np.isinf(depth)] = 0
    for _, solid, front in _drawn(scene):
        pixels, faces = (front.rows, front.columns), mesh(solid.mesh).triangles[front.faces]
        depth[pixels] = 1 / front.nearness
        corners = solid.vertices()[faces] - scene.camera
        # A corner's weight is the volume between the ray and the opposite edge, up to a sign
        # that tells which side of the triangle is seen.
        edges = np.cross(np.roll(corners, -2, axis=1), np.roll(corners, -1, axis=1))
        weights = np.einsum("ncx,nx->nc", edges, rays[pixels])
        normals[pixels] = unit(np.einsum("nc,ncx->nx", weights, solid.normals()[faces]))
    return depth, normals


def encoded_passes(scene: Scene) -> dict[Pass, np.ndarray]:
    """`depth_and_normals` as the integers that the dataset's columns hold."""
    depth, normals = depth_and_normals(scene)
    steps = np.round(depth * DEPTH_STEPS)
    return {
        "depth": np.where(steps < 2**16, steps, 0).astype(np.uint16),
        "normal": np.round((normals + 1) * 127.5).astype(np.uint8),
    }


def box_of(pixels: np.ndarray) -> Box:
    """The x, y, width and height that enclose the true pixels."""
    rows, columns = Window.around(pixels)
    return columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start


def point_on(pixels: np.ndarray) -> tuple[float, float]:
    """A point on the true pixels, from 0 to 1: the one nearest to their centroid.

    The centroid itself may lie on another brick.
    """
    ys, xs = np.nonzero(pixels)
    best = np.argmin((xs - xs.mean()) ** 2 + (ys - ys.mean()) ** 2)
    return float((xs[best] + 0.5) / pixels.shape[1]), float((ys[best] + 0.5) / pixels.shape[0])


def _drawn(scene: Scene) -> Iterator[tuple[int, Solid, _Fragments]]:
    """Each solid with its brick's number, and its fragments that hide all drawn before."""
    nearest = np.zeros((scene.height, scene.width))
    for number, brick in enumerate(scene.bricks, 1):
        for solid in brick.solids():
            corners = scene.project(solid.vertices())[mesh(solid.mesh).triangles]
            found = _fragments(corners, scene.width, scene.height, solid.mesh in BUILT_IN)
            np.maximum.at(nearest, (found.rows, found.columns), found.nearness)
            front = found.nearness == nearest[found.rows, found.columns]
            yield number, solid, _Fragments(*(values[front] for values in found))


def _fragments(corners: np.ndarray, width: int, height: int, closed: bool) -> _Fragments:
    """The pixels of (T, 3, 3) projected triangles. A `closed` mesh shows none from behind."""
    x, y = corners[..., 0] - 0.5, corners[..., 1] - 0.5
    # The edge opposite each corner is a x + b y + c = 0, and is positive inside a front face.
    x1, y1, x2, y2 = (np.roll(v, shift, axis=1) for shift in (-1, -2) for v in (x, y))
    a, b, c = y2 - y1, x1 - x2, x2 * y1 - x1 * y2
    if not closed:
        side = np.sign(c.sum(axis=1, keepdims=True))
        a, b, c = a * side, b * side, c * side
    area = c.sum(axis=1)
    front = np.flatnonzero(area > 1e-9)
    line, rows = _integers_between(y[front].min(axis=1), y[front].max(axis=1), height)
    face = front[line]
    slope, offset = a[face], b[face] * rows[:, None] + c[face]
    crossing = -offset / np.where(slope == 0, 1, slope)
    left = np.where(slope > 0, crossing, -np.inf).max(axis=1)
    right = np.where(slope < 0, crossing, np.inf).min(axis=1)
    span, columns = _integers_between(left, right, width)
    weight = 1 / (corners[face, :, 2] * area[face, None])
    nearness = (slope * weight).sum(axis=1)[span] * columns + (offset * weight).sum(axis=1)[span]
    return _Fragments(rows[span], columns, nearness, face[span])


def _integers_between(low: np.ndarray, high: np.ndarray, limit: int) -> tuple[np.ndarray, ...]:
    """Each integer of 0..limit - 1 within each interval, and the index of that interval."""
    first = np.ceil(low).clip(0, limit).astype(np.int64)
    count = np.maximum(np.floor(high).clip(-1, limit - 1).astype(np.int64) - first + 1, 0)
    owner = np.repeat(np.arange(len(first)), count)
    return owner, np.arange(len(owner)) - (np.cumsum(count) - count - first)[owner]
