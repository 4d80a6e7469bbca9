"""Whether two photos that look alike in small differ in a detail, such as a scratch.

They are aligned again at the smaller one's resolution. Compression and scaling then leave faint
differences all over, while a detail leaves a strong one in one place.
"""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, maximum_filter

from .alignment import improved

#: The longest side at which photos are compared, and the samples of each round of alignment.
_LARGEST, _ROUNDS = 1024, (48, 48, 96, 96)
#: For brightness and the two colour planes: the blur in pixels, and the difference that is always
#: allowed, of 255. docs/benchmarks/curating.md says how the limits were chosen.
_BLUR, _FLOOR = (1.2, 3, 3), 4
#: Also allowed: so many times the typical difference, and the effect of a shift by so many pixels.
_TYPICAL, _SHIFT = 7, 0.5


def differ_in_detail(whole: Image.Image, crop: Image.Image, window: np.ndarray) -> bool:
    """`crop` looks like the `window` (2, 2) of `whole`: down, and then across, from 0 to 1."""
    return excess(whole, crop, window) > 1


def excess(whole: Image.Image, crop: Image.Image, window: np.ndarray) -> float:
    """The largest difference between the two, as a share of what a copy may have there."""
    whole, crop = (_reduced(image).convert("YCbCr") for image in (whole, crop))
    bright = whole.getchannel(0), crop.getchannel(0)
    for samples in _ROUNDS:
        shared, own = _overlap(window)
        seen, target = (
            gaussian_filter(_part(image, part, (samples, samples)), 1)[None]
            for image, part in zip(bright, (shared, own), strict=True)
        )
        better = improved(shared[None], seen, target)[0]
        window = better[:, :1] + ([0, 1] - own[:, :1]) * np.diff(better) / np.diff(own)
    shared, own = _overlap(window)
    sides = np.minimum(np.diff(shared)[::-1, 0] * whole.size, np.diff(own)[::-1, 0] * crop.size)
    width, height = np.maximum(sides, 8).round().astype(int).tolist()
    first, second = _part(whole, shared, (width, height)), _part(crop, own, (width, height))
    worst = 0.0
    for plane, blur in enumerate(_BLUR):
        one, other = (gaussian_filter(image[..., plane], blur) for image in (first, second))
        apart = np.abs(one - other)
        slope = np.minimum(*(maximum_filter(np.hypot(*np.gradient(i)), 5) for i in (one, other)))
        allowed = _FLOOR + _TYPICAL * np.quantile(apart, 0.9) / 2 + _SHIFT * slope
        worst = max(worst, float((apart / allowed)[2:-2, 2:-2].max()))
    return worst


def _reduced(image: Image.Image) -> Image.Image:
    image.thumbnail((_LARGEST, _LARGEST), Image.Resampling.BICUBIC)
    return image.convert("RGB")


def _overlap(window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What both photos show: as a window of the whole one, and as a window of the crop."""
    shared = np.clip(window, 0, 1)
    return shared, np.clip((shared - window[:, :1]) / np.diff(window), 0, 1)


def _part(image: Image.Image, window: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    (top, bottom), (left, right) = (window * np.array(image.size)[::-1, None]).tolist()
    box = left, top, min(right, image.width), min(bottom, image.height)
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC, box), np.float32)
