"""Build an image from several small renders, each with as many samples as its part needs.

Every layer has the whole scene and its full light transport. Only the sampling differs.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image

from ..qualities import Effort, Layered
from ..scene.description import Scene
from ..scene.floor import GREY, floor_albedo
from ..scene.glints import glints
from ..scene.regions import Window, cover, grown, islands

#: One more call of the renderer costs as much as this many samples.
CALL_SAMPLES = 1300
#: The glints of one image get their full samples on this many pixels at most, at 320 × 240.
_GLINT_PIXELS = 100
#: A glint is broad if it reaches this many pixels to all sides.
_BROAD_GLINT = 4
#: Past this multiple of 320 × 240, more pixels show nothing new of the floor.
_FINEST_FLOOR = 2.5
_LEAST_MARGIN = 4
#: Below this multiple of 320 × 240, bricks are mostly edges, and samples are doubled at small cost.
_SMALL_FRAME = 0.6
#: Light is colour over albedo, which a black floor would make infinite.
_DARKEST = 1e-3
#: The denoiser cuts off at 1, so the floor's light reaches it dimmed by this.
_DIMMED = 0.5

#: The channels of a trace: linear colour, albedo, normal, and direct light on matte surfaces.
COLOUR, ALBEDO, NORMAL, DIRECT = (np.s_[..., start : start + 3] for start in range(0, 12, 3))
#: Colour with the two guides that the denoiser takes.
GUIDED = np.s_[..., :9]


class Trace(Protocol):
    def __call__(
        self,
        samples: int,
        layer: int,
        size: tuple[int, int],
        window: Window | None = None,
        first: int = 0,
        narrow: bool = False,
    ) -> np.ndarray:
        """(rows, columns, 12) of a frame of this (width, height).

        Each layer has its own sequence of samples, of which this call skips the `first`.
        A `narrow` pixel filter is two thirds as wide as the usual one.
        """


Denoise = Callable[[np.ndarray, Effort], np.ndarray]


class _Layer(NamedTuple):
    pixels: np.ndarray
    samples: int
    narrow: bool


def render_layered(
    scene: Scene, mask: np.ndarray, quality: Layered, trace: Trace, denoise: Denoise
) -> np.ndarray:
    """(height, width, 3) linear colour."""
    weight = _fade(mask > 0, max(round(quality.margin * scene.scale), _LEAST_MARGIN))
    near, shining = weight > 0, glints(scene, mask)
    frame = _floor(scene, mask, quality, trace, denoise)
    image = frame[COLOUR].copy()
    patterned = np.array([False, *(brick.marks is not None for brick in scene.bricks)])[mask]
    more = 2 if scene.scale < _SMALL_FRAME else 1
    layers = [
        _Layer(near, more * quality.near, quality.narrow_filter),
        _Layer(grown(patterned, 1), more * quality.pattern, quality.narrow_filter),
        _Layer(shining, more * _glint_samples(scene, shining, quality), narrow=False),
    ]
    _refine(frame, layers, trace)
    for window in islands(near):
        clean = denoise(frame[window], quality.denoiser)
        change = (_softened(clean) if quality.narrow_filter else clean) - image[window]
        image[window] += change * weight[window][..., None]
    # The denoiser would take a small glint for noise, but does well on a broad one.
    small = shining & ~grown(~grown(~shining, _BROAD_GLINT), _BROAD_GLINT + 2)
    image[small] = frame[COLOUR][small]
    return image


def _refine(frame: np.ndarray, layers: list[_Layer], trace: Trace) -> None:
    """Bring each layer's pixels up to its samples, and keep the mean of all that they get.

    A layer goes on with the sequence of the one before, which spreads samples more evenly.
    """
    height, width = frame.shape[:2]
    spent = np.zeros((height, width, 1), np.float32)
    done = 0
    for pixels, total, narrow in layers:
        if (samples := total - done) <= 0 or not pixels.any():
            continue
        for window in cover(pixels, CALL_SAMPLES / samples):
            spent[window] += samples
            more = trace(samples, 1, (width, height), window, done, narrow)[GUIDED]
            frame[window] += (more - frame[window]) * (samples / spent[window])
        done = total


def _glint_samples(scene: Scene, shining: np.ndarray, quality: Layered) -> int:
    crowding = shining.sum() / (_GLINT_PIXELS * max(scene.scale, 1) ** 2)
    least = 2 * quality.pattern  # more than any other layer, since glints are not denoised
    return max(int(quality.glint / max(crowding, 1)), least)


def _softened(image: np.ndarray) -> np.ndarray:
    """Widen a narrow pixel filter to the usual one, by which neighbours share their samples."""
    for view in (image, image.swapaxes(0, 1)):
        flow = 0.05 * np.diff(view, axis=0)
        view[:-1] += flow
        view[1:] -= flow
    return image


def _fade(bricks: np.ndarray, margin: int) -> np.ndarray:
    """1 on the bricks and the inner part of their margin, falling to 0 across the rest."""
    steps = round(0.6 * margin)
    reached = grown(bricks, margin - steps)
    total = reached.astype(np.float32)
    for _ in range(steps):
        reached = grown(reached, 1)
        total += reached
    return total / (steps + 1)


def _floor(
    scene: Scene, mask: np.ndarray, quality: Layered, trace: Trace, denoise: Denoise
) -> np.ndarray:
    """The frame without its bricks, as colour, albedo and normal.

    The light on the floor is smooth, so it is rendered small, denoised and enlarged. The floor's
    picture is put in at full size.
    """
    shrink = max(quality.shrink * np.clip(1, scene.scale / _FINEST_FLOOR, scene.scale), 1)
    width = round(scene.width / shrink)
    exact_height = scene.height * width / scene.width
    height = int(np.ceil(exact_height))
    small = _denoised_apart(trace(quality.floor, 0, (width, height)), denoise)
    bricks = Image.fromarray(grown(mask > 0, round(shrink / 2)).astype(np.float32))
    touched = np.asarray(bricks.resize((width, height), Image.Resampling.BOX)) > 0
    _paint_over(small, touched)
    box = 0, (height - exact_height) / 2, width, (height + exact_height) / 2
    channels = (Image.fromarray(small[..., i]) for i in range(small.shape[2]))
    size = scene.width, scene.height
    large = np.dstack([np.asarray(c.resize(size, Image.Resampling.BICUBIC, box)) for c in channels])
    albedo = floor_albedo(scene)
    return np.dstack([large[..., :3] * albedo, albedo, large[..., 3:]])


def _denoised_apart(traced: np.ndarray, denoise: Denoise) -> np.ndarray:
    """(rows, columns, 6): the light that falls on the floor, and its normal.

    Direct light holds the faint shadows, and bounced light the noise that would drown them.
    """
    guides = np.dstack([np.full_like(traced[ALBEDO], GREY), traced[NORMAL]])
    direct = traced[DIRECT]
    bounced = traced[COLOUR] / np.maximum(traced[ALBEDO], _DARKEST) - direct
    clean = [denoise(np.dstack([light * _DIMMED, guides]), "fast") for light in (direct, bounced)]
    return np.dstack([(clean[0] + clean[1]) / _DIMMED, traced[NORMAL]])


def _paint_over(image: np.ndarray, holes: np.ndarray) -> None:
    """Fill holes inwards from their rims, so that no brick's colour bleeds into the floor."""
    known = np.pad(~holes, 1)
    values = np.pad(image * ~holes[..., None], ((1, 1), (1, 1), (0, 0)))
    down, across = np.mgrid[-1:2, -1:2].reshape(2, 9, 1)
    ys, xs = np.add(np.nonzero(holes), 1)
    while len(ys) and known.any():
        count = known[ys + down, xs + across].sum(axis=0)
        rim = count > 0
        y, x = ys[rim], xs[rim]
        values[y, x] = values[y + down, x + across].sum(axis=0) / count[rim, None]
        known[y, x], image[y - 1, x - 1] = True, values[y, x]
        ys, xs = ys[~rim], xs[~rim]
