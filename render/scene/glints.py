"""Predict from the geometry where a glossy brick mirrors a light. Those pixels are glints."""

from collections.abc import Iterator

import numpy as np

from .description import Brick, Scene, Solid
from .regions import grown
from .shapes import BUILT_IN, mesh
from .values import unit

#: Reflections rougher than this have no glints.
SHARP = 0.3
#: How far, in radians, a normal may be from mirroring a point of light and still glint.
_GLINT_ANGLE = 0.05
#: The most steps along a triangle's side at which it is searched.
_FINEST_GRID = 64


def _is_glossy(scene: Scene, brick: Brick) -> bool:
    return any(g.weight and g.roughness < SHARP for g in scene.materials[brick.material].gloss)


def glints(scene: Scene, mask: np.ndarray) -> np.ndarray:
    """A (height, width) mask of the glints, given a scene and its instance mask.

    Glints are only a few pixels, but would hold most of the noise, so they get more samples.
    """
    found = np.zeros(mask.shape, bool)
    for number, brick in enumerate(scene.bricks, 1):
        if _is_glossy(scene, brick):
            mirrored = np.zeros_like(found)
            for solid in brick.solids():
                for points in _mirror_points(scene, solid):
                    x, y = points.astype(int).T
                    mirrored[y.clip(0, scene.height - 1), x.clip(0, scene.width - 1)] = True
            found |= mirrored & grown(mask == number, 1)
    return found


def _mirror_points(scene: Scene, solid: Solid) -> Iterator[np.ndarray]:
    """(N, 2) pixel positions at which the normal is about halfway between camera and light."""
    points, normals, triangles = solid.vertices(), solid.normals(), mesh(solid.mesh).triangles
    pixels, towards_camera = scene.project(points)[:, :2], unit(scene.camera - points)
    if solid.mesh not in BUILT_IN:  # it may be open or inside out, and show its back
        normals *= np.where((normals * towards_camera).sum(axis=1, keepdims=True) < 0, -1, 1)
    for light in scene.lights:
        # A normal turns half as far as its reflection, which may reach the light's rim.
        reach = _GLINT_ANGLE + light.angular_size / 4
        halfway = unit(towards_camera + light.direction_from(points))
        miss = (halfway - normals)[triangles]
        low, high = miss.min(axis=1), miss.max(axis=1)
        possible = ((low < reach) & (high > -reach) & (high - low < 1)).all(axis=1)
        miss, corners = miss[possible], pixels[triangles[possible]]
        needed = np.maximum(np.ptp(corners, axis=1), np.ptp(miss, axis=1).max(1)[:, None] / reach)
        steps = 2 ** np.ceil(np.log2(needed.max(axis=1).clip(1, _FINEST_GRID))).astype(int)
        for count in np.unique(steps):
            grid, own = _triangle_grid(count), steps == count
            yield (grid @ corners[own])[np.linalg.norm(grid @ miss[own], axis=2) < reach]


def _triangle_grid(steps: int) -> np.ndarray:
    """Evenly spread barycentric coordinates."""
    i, j = np.triu_indices(steps + 1)
    return np.stack([i, j - i, steps - j], axis=1) / steps
