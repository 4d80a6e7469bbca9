"""Instance masks, rasterised from the meshes that Blender renders.

They depend on neither the quality nor the device, so a scene is judged before it is rendered.
"""

import numpy as np

from .description import Brick, Scene
from .regions import Window
from .shapes import mesh

Box = tuple[int, int, int, int]


def outline(scene: Scene, brick: Brick) -> np.ndarray:
    """The brick's (V, 3) vertices as pixel x, pixel y and depth."""
    matrix = brick.matrix()
    return scene.project(mesh(brick.shape).vertices @ matrix[:3, :3].T + matrix[:3, 3])


def instance_mask(scene: Scene) -> np.ndarray:
    """(height, width) uint8: i + 1 where brick i covers the pixel's centre, else 0."""
    mask = np.zeros((scene.height, scene.width), np.uint8)
    nearest = np.zeros(mask.shape)
    for number, brick in enumerate(scene.bricks, 1):
        corners = outline(scene, brick)[mesh(brick.shape).triangles]
        rows, columns, nearness = _fragments(corners, scene.width, scene.height)
        np.maximum.at(nearest, (rows, columns), nearness)
        front = nearness == nearest[rows, columns]
        mask[rows[front], columns[front]] = number
    return mask


def box_of(pixels: np.ndarray) -> Box:
    """The x, y, width and height that enclose the true pixels."""
    rows, columns = Window.around(pixels)
    return columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start


def point_on(pixels: np.ndarray) -> tuple[float, float]:
    """The true pixel nearest to their centroid, which itself may lie on another brick, in 0..1."""
    ys, xs = np.nonzero(pixels)
    best = np.argmin((xs - xs.mean()) ** 2 + (ys - ys.mean()) ** 2)
    return float((xs[best] + 0.5) / pixels.shape[1]), float((ys[best] + 0.5) / pixels.shape[0])


def _fragments(corners: np.ndarray, width: int, height: int) -> tuple[np.ndarray, ...]:
    """The row, column and inverse depth of each pixel of (T, 3, 3) projected triangles."""
    x, y = corners[..., 0] - 0.5, corners[..., 1] - 0.5
    # The edge opposite each corner is a x + b y + c = 0, and is positive inside a front face.
    x1, y1, x2, y2 = (np.roll(v, shift, axis=1) for shift in (-1, -2) for v in (x, y))
    a, b, c = y2 - y1, x1 - x2, x2 * y1 - x1 * y2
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
    return rows[span], columns, nearness


def _integers_between(low: np.ndarray, high: np.ndarray, limit: int) -> tuple[np.ndarray, ...]:
    """Each integer of 0..limit - 1 within each interval, and the index of that interval."""
    first = np.ceil(low).clip(0, limit).astype(np.int64)
    count = np.maximum(np.floor(high).clip(-1, limit - 1).astype(np.int64) - first + 1, 0)
    owner = np.repeat(np.arange(len(first)), count)
    return owner, np.arange(len(owner)) - (np.cumsum(count) - count - first)[owner]
