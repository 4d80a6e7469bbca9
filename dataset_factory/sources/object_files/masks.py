"""Masks as arrays, from the run lengths of CVAT and of Label Studio's brush."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from ...schemas.objects import Box, Size


def mask_box(mask: np.ndarray) -> Box:
    """The box around a boolean (H, W) mask. That of an empty mask has no area."""
    left, top, right, bottom = Image.fromarray(mask).getbbox() or (0, 0, 0, 0)
    return left, top, right - left, bottom - top


def cvat_mask(at: Mapping[str, str], size: Size) -> np.ndarray:
    """`rle` has the lengths of runs outside and inside the mask, row by row within its box."""
    left, top, width, height = (int(float(at[key])) for key in ("left", "top", "width", "height"))
    runs = list(map(int, at["rle"].split(",")))
    check_size((width, height))
    if sum(runs) != width * height:
        raise ValueError("the runs of the mask don't fill its box")
    whole = Image.new("1", check_size(size))
    own = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    whole.paste(Image.fromarray(own), (left, top))
    return np.asarray(whole)


def brush_mask(rle: Sequence[int], size: Size) -> np.ndarray:
    """Label Studio packs runs of RGBA values into bits. The mask is where alpha is high."""
    bits, at = (np.unpackbits(np.array(rle, np.uint8)) + ord("0")).tobytes(), 0

    def read(count: int) -> int:
        nonlocal at
        if (at := at + count) > len(bits):
            raise ValueError("the brush mask is cut short")
        return int(bits[at - count : at], 2)

    width, height = check_size(size)
    if (total := read(32)) != 4 * width * height:
        raise ValueError(f"the brush mask is not of the photo's size, {width} × {height}")
    word, widths = read(5) + 1, [read(4) + 1 for _ in range(4)]
    values, start = np.zeros(total, np.uint8), 0
    while start < total:
        repeats, length = read(1), read(widths[read(2)]) + 1
        values[start : start + length] = [read(word) for _ in range(1 if repeats else length)]
        start += length
    return values[3::4].reshape(height, width) > values[3::4].max() // 2


def check_size(size: Size) -> Size:
    if not 0 < size[0] * size[1] <= 2 * (Image.MAX_IMAGE_PIXELS or 0):
        raise ValueError(f"a mask needs the size of its photo, which can't be {size}")
    return size
