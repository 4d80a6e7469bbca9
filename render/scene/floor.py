"""The floor, which curves up into a wall far behind the bricks, and the picture that lies on it."""

from functools import cache, lru_cache, reduce

import numpy as np
from PIL import Image

from .description import Floor, Scene
from .png import to_linear
from .shapes import Mesh, grid_triangles
from .textures import texture

GREY = 0.8
#: The curve begins this far behind the origin. The floor reaches `_EXTENT` in other directions.
_START, _RADIUS, _EXTENT, _TOP = 18.0, 12.0, 200.0, 40.0
_FORWARD, _RIGHT, _UP = np.array([(-0.7544, 0.6564, 0), (0.6564, 0.7544, 0), (0, 0, 1)])
#: The deviation in pixels of Cycles' usual filter, a Blackman-Harris window of width 1.5.
_FILTER_DEVIATION = 0.415
#: Lookups along each side of a pixel, at 320 × 240. Fewer would alias far from the camera.
_LOOKUPS = 3
#: A picture is enlarged to this many texels a side, at 320 × 240, so the nearest one will do.
_TEXELS = 1024
_STRIP_ROWS = 24


@cache
def _profile() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How far away and how high each of the floor's bends lies, and its slope there."""
    tilt = np.concatenate([[0], np.linspace(0, np.pi / 2, 17), [np.pi / 2]])
    away, up = _START + _RADIUS * np.sin(tilt), _RADIUS * (1 - np.cos(tilt))
    away[0], up[-1] = -_EXTENT, _TOP
    return away, up, tilt


def _normals(tilt: np.ndarray) -> np.ndarray:
    return np.cos(tilt)[..., None] * _UP - np.sin(tilt)[..., None] * _FORWARD


def floor_mesh() -> Mesh:
    """The floor and the wall, in world coordinates."""
    away, up, tilt = _profile()
    line = np.outer(away, _FORWARD) + np.outer(up, _UP)
    vertices = np.stack([line - _EXTENT * _RIGHT, line + _EXTENT * _RIGHT], axis=1)
    triangles = grid_triangles(len(tilt), 2, closed=False)
    return Mesh(vertices.reshape(-1, 3), np.repeat(_normals(tilt), 2, axis=0), triangles)


def floor_depth(scene: Scene, rays: np.ndarray) -> np.ndarray:
    """The depth at which each of `Scene.rays` meets the floor, or infinity if it sees the sky."""
    away, up, _ = _profile()
    eye_away, eye_up = float(_FORWARD @ scene.camera), scene.camera[2]
    step_away, step_up = rays @ _FORWARD.astype(np.float32), rays[..., 2]
    depth = eye_up / np.maximum(-step_up, 1e-9)
    far = eye_away + depth * step_away > _START
    # The camera is in a hollow, so a ray meets the first stretch that it passes under.
    rise, run = np.diff(up), np.diff(away)
    height = (eye_up - up[:-1]) * run - (eye_away - away[:-1]) * rise
    descent = np.outer(step_away[far], rise) - np.outer(step_up[far], run)
    met = (height / np.maximum(descent, 1e-9)).min(axis=1)
    depth[far] = np.where(eye_up + met * step_up[far] < _TOP, met, np.inf)
    return depth


def floor_normals(points: np.ndarray) -> np.ndarray:
    """The unit normals at (..., 3) points of the floor."""
    _, up, tilt = _profile()
    return _normals(np.interp(points[..., 2], up[1:], tilt[1:]))


def texture_axes(floor: Floor) -> np.ndarray:
    """(2, 3): a point times this, plus the offset, is its place in the picture, right and up."""
    height, width = texture(floor.texture).shape[:2]
    c, s = np.cos(floor.rotation), np.sin(floor.rotation)
    axes = np.array([[c, s, 0], [-s, c, 0]]) / floor.size * [[1], [width / height]]
    axes[:, 2] = axes @ _FORWARD  # so that the picture goes on up the wall
    return axes


def floor_albedo(scene: Scene) -> np.ndarray:
    """(height, width, 3) colour of the floor in each pixel, filtered as Cycles would."""
    if scene.floor is None:
        return np.full((scene.height, scene.width, 3), GREY, np.float32)
    picture = _enlarged(scene.floor.texture, _TEXELS * int(np.clip(scene.scale, 1, 4)))
    axes = texture_axes(scene.floor)
    origin = (axes @ scene.camera + scene.floor.offset).astype(np.float32)
    lookups = _LOOKUPS if scene.scale < 2 else 2
    x = (np.arange(-lookups, (scene.width + 1) * lookups) + 0.5) / lookups
    strips = []
    for top in range(0, scene.height, _STRIP_ROWS):
        bottom = min(top + _STRIP_ROWS, scene.height)
        rays = scene.rays(
            x, (np.arange((top - 1) * lookups, (bottom + 1) * lookups) + 0.5) / lookups
        )
        depth = np.nan_to_num(floor_depth(scene, rays), posinf=0)
        colours = _look_up(picture, origin + depth[..., None] * (rays @ axes.T.astype(np.float32)))
        strips.append(_filtered(_filtered(colours, lookups).swapaxes(0, 1), lookups).swapaxes(0, 1))
    return np.concatenate(strips)


@lru_cache(maxsize=8)
def _enlarged(name: str, side: int) -> np.ndarray:
    """A floor's sRGB bytes, bottom row first, and bilinearly enlarged if under `side` texels."""
    picture = texture(name)[::-1]
    (height, width), times = picture.shape[:2], max(side // max(picture.shape), 1)
    repeating = Image.fromarray(np.pad(picture, ((1, 1), (1, 1), (0, 0)), "wrap"))
    size, box = (times * width, times * height), (1, 1, width + 1, height + 1)
    return np.asarray(repeating.resize(size, Image.Resampling.BILINEAR, box))


def _look_up(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Linear colours at (..., 2) places of a repeating picture."""
    height, width = picture.shape[:2]
    within = places - np.floor(places)
    x, y = ((within[..., i] * (n - 0.01)).astype(np.int32) for i, n in enumerate((width, height)))
    return to_linear(picture.reshape(-1, 3).take(y * width + x, axis=0))


def _filtered(fine: np.ndarray, lookups: int) -> np.ndarray:
    """From `lookups` rows a pixel to one. The input reaches one pixel further at each end."""
    offsets = (np.arange(3 * lookups) + 0.5) / lookups - 1.5
    weights = np.exp(-0.5 * (offsets / _FILTER_DEVIATION) ** 2)
    rows = len(fine) // lookups - 2
    taps = enumerate((weights / weights.sum()).tolist())
    return reduce(np.add, (weight * fine[first::lookups][:rows] for first, weight in taps))
