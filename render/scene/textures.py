"""Pictures that tile the floor: the built-in ones, and the user's own."""

import io
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image

from .files import content_of
from .png import to_srgb

PLAIN = "plain"
_SIDE = 512
_Y, _X = (np.mgrid[:_SIDE, :_SIDE] + 0.5) / _SIDE


@lru_cache(maxsize=8)
def texture(name: str) -> np.ndarray:
    """(height, width, 3) sRGB bytes of a built-in floor or a stored file."""
    if name in BUILT_IN:
        return to_srgb(BUILT_IN[name]())
    return np.asarray(Image.open(io.BytesIO(content_of(name))).convert("RGB"))


def _noise(seed: int, down: float, across: float) -> np.ndarray:
    """Smooth noise of deviation 1, with about this many waves along each side."""
    white = np.random.RandomState(seed).standard_normal((_SIDE, _SIDE))  # its stream is frozen
    waves = np.fft.fftfreq(_SIDE, 1 / _SIDE)
    kept = np.exp(-((waves[:, None] / down) ** 2) - (waves / across) ** 2)
    smooth = np.fft.ifft2(np.fft.fft2(white) * kept).real
    return (smooth - smooth.mean()) / smooth.std()


def _tinted(shade: np.ndarray, red: float, green: float, blue: float) -> np.ndarray:
    return (shade[..., None] * (red, green, blue)).clip(0.02, 0.9)


def _near_whole(values: np.ndarray, reach: float) -> np.ndarray:
    return np.abs(values - values.round()) < reach


def _wood() -> np.ndarray:
    plank = (_Y * 6).astype(int)
    tone = np.array([1, 0.8, 1.1, 0.9, 1.15, 0.75])[plank]
    grain = 0.1 * _noise(1, 50, 3) + 0.05 * _noise(2, 8, 2)
    joint = _near_whole(_Y * 6, 0.03) | _near_whole(_X + 0.37 * plank, 0.004)
    return _tinted(np.where(joint, 0.35, tone + grain), 0.62, 0.42, 0.25)


def _tiles() -> np.ndarray:
    dark = ((_X * 4).astype(int) + (_Y * 4).astype(int)) % 2 == 1
    joint = _near_whole(_X * 4, 0.025) | _near_whole(_Y * 4, 0.025)
    shade = np.where(joint, 0.25, np.where(dark, 0.5, 0.85)) + 0.02 * _noise(3, 12, 12)
    return _tinted(shade, 0.9, 0.97, 1)


def _marble() -> np.ndarray:
    wave = np.sin(2 * np.pi * (2 * _X + _Y) + 1.2 * _noise(4, 3, 3) + 0.25 * _noise(5, 14, 14))
    return _tinted(0.35 + 0.5 * np.abs(wave) ** 0.35, 1, 0.97, 0.92)


def _terrazzo() -> np.ndarray:
    picture = _tinted(0.68 + 0.02 * _noise(6, 40, 40), 1, 0.97, 0.9)
    for seed, chip in enumerate([(0.5, 0.25, 0.18), (0.2, 0.32, 0.3), (0.16, 0.16, 0.2)], 7):
        picture[_noise(seed, 20, 20) > 1.6] = chip
    return picture


def _carpet() -> np.ndarray:
    weave = np.sin(2 * np.pi * 24 * _X) * np.sin(2 * np.pi * 24 * _Y)
    shade = 1 + 0.15 * weave + 0.1 * _noise(10, 40, 40) + 0.06 * _noise(11, 3, 3)
    return _tinted(shade, 0.36, 0.44, 0.4)


#: Each gives (512, 512, 3) linear colour. Stored scenes name these, so none may change.
BUILT_IN: dict[str, Callable[[], np.ndarray]] = {
    "wood": _wood,
    "tiles": _tiles,
    "marble": _marble,
    "terrazzo": _terrazzo,
    "carpet": _carpet,
}
