"""Whether one photo is a crop of another: the two are aligned, and what differs is measured.

Alignment is Lucas and Kanade's (1981), from coarse to fine, with a scale and a shift on each axis.
"""

import numpy as np

from ..parallel.threads import thread_map
from .neighbours import Pairs
from .thumbnails import Take, Thumbnails, sampler, steps

#: The part of the crop that is compared. Its rim may lie outside the other photo.
_INNER = np.array([[0.06, 0.94]] * 2, np.float32)
#: Each round's samples along an axis, and the mismatch above which a pair is given up.
_ROUNDS = ((8, np.inf), (12, 0.7), (12, 0.3), (24, 0.3), (24, 0.2))
_FINEST, _COLOUR_CELLS = 24, 8
#: The most that copies differ by: on average and at worst, in units of `_detail`, and in levels of
#: chroma. Each lies between planted copies and look-alike products (docs/benchmarks/curating.md).
_MISMATCH, _WORST, _COLOUR = 0.125, 0.6, 6
_BLOCK = 256


def look_alike(take: Take, pairs: Pairs) -> Pairs:
    """The pairs whose thumbnails agree, each with the window at which they do."""

    def block(start: int) -> tuple[np.ndarray, np.ndarray]:
        whole, crop, window = (array[start : start + _BLOCK] for array in pairs)
        found, window = _compare(take(whole), take(crop), window)
        return start + found, window

    blocks = thread_map(block, range(0, len(pairs.whole) + 1, _BLOCK))
    found, inner = map(np.concatenate, zip(*blocks, strict=True))
    rim = (_INNER - [0, 1]) * np.diff(inner) / np.diff(_INNER)
    return Pairs(pairs.whole[found], pairs.crop[found], inner - rim)


def _compare(
    whole: Thumbnails, crop: Thumbnails, window: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the pairs that agree, and for each the window of the crop's inner part."""
    alive = np.arange(len(window))
    window = window[..., :1] + _INNER * (window[..., 1:] - window[..., :1])
    first, second = whole.luma.astype(np.float32), crop.luma.astype(np.float32)
    for samples, limit in _ROUNDS:
        seen, target = _view(first, window, samples), _view(second, _INNER, samples)
        if not (close := _mismatch(seen, target) < limit).all():
            arrays: list[np.ndarray] = [alive, first, second, window, seen, target]
            alive, first, second, window, seen, target = (array[close] for array in arrays)
        window = improved(window, seen, target)
    seen, target = _view(first, window, _FINEST), _view(second, _INNER, _FINEST)
    colours = _view(whole.chroma[alive], window[:, None], _COLOUR_CELLS)
    colours -= _view(crop.chroma[alive], _INNER, _COLOUR_CELLS)
    agree = (
        (_mismatch(seen, target) <= _MISMATCH)
        & (np.abs(seen - target).max(axis=(1, 2)) <= _WORST * _detail(target))
        & (np.abs(colours).max(axis=(1, 2, 3)) <= _COLOUR)
    )
    return alive[agree], window[agree]


def _view(planes: np.ndarray, window: np.ndarray, samples: int) -> np.ndarray:
    weights = sampler(window, samples, planes.shape[-1])
    return weights[..., 0, :, :] @ planes @ weights[..., 1, :, :].swapaxes(-1, -2)


def _detail(view: np.ndarray) -> np.ndarray:
    """(P,) how much neighbouring samples differ, with a floor for the noise of compression."""
    down, across = (np.square(np.diff(view, axis=axis)).mean(axis=(1, 2)) for axis in (1, 2))
    return np.sqrt((down + across) / 2 + 4)


def _mismatch(seen: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(seen - target).mean(axis=(1, 2))) / _detail(target)


def improved(window: np.ndarray, seen: np.ndarray, target: np.ndarray) -> np.ndarray:
    """One Gauss-Newton step on the four ends of each window."""
    samples, (down, across) = seen.shape[-1], np.gradient((seen + target) / 2, axis=(1, 2))
    along = steps(samples)
    slopes = [
        down * (1 - along)[:, None],
        down * along[:, None],
        across * (1 - along),
        across * along,
    ]
    jacobian = np.stack(slopes, axis=1).reshape(len(seen), 4, samples**2)
    normal = jacobian @ jacobian.swapaxes(1, 2) + np.eye(4, dtype=np.float32) * samples**2 / 10
    cells = np.linalg.solve(normal, jacobian @ (target - seen).reshape(len(seen), samples**2, 1))
    shift = np.clip(cells.reshape(-1, 2, 2), -1, 1) * (window[..., 1:] - window[..., :1]) / samples
    return np.clip(window + 0.85 * shift, (-0.05, 0.6), (0.4, 1.05)).astype(np.float32)
