"""COCO's run-length encoding of a mask."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np


def encode_mask(mask: np.ndarray) -> dict[str, Any]:
    """A boolean (H, W) mask as the compressed RLE that pycocotools reads."""
    pixels = mask.ravel(order="F")
    # The first run is of False, and so is empty if the first pixel is True.
    starts = [0] * (1 + int(pixels[:1].any()))
    edges = np.concatenate([starts, np.flatnonzero(pixels[1:] != pixels[:-1]) + 1, [len(pixels)]])
    runs = edges[1:] - edges[:-1]
    # From the fourth run on, each is stored as its difference from the last run of its colour.
    stored = runs.copy()
    stored[3:] -= runs[1:-2]
    return {"size": list(mask.shape), "counts": "".join(map(_characters, stored.tolist()))}


def decode_mask(encoded: Mapping[str, Any]) -> np.ndarray:
    """The boolean (H, W) mask of an RLE."""
    runs, (height, width) = mask_runs(encoded), encoded["size"]
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def mask_runs(encoded: Mapping[str, Any]) -> list[int]:
    """The lengths of an RLE's runs, whose `counts` are text or a list.

    Raises `ValueError` if the runs don't fill its `size`.
    """
    runs, (height, width) = encoded["counts"], encoded["size"]
    if isinstance(runs, str):
        runs = list(_numbers(runs))
        for place in range(3, len(runs)):
            runs[place] += runs[place - 2]
    if sum(runs) != height * width or min(runs, default=0) < 0:
        raise ValueError(f"the mask's runs don't add up to {width} × {height} pixels")
    return runs


def _numbers(text: str) -> Iterator[int]:
    number = shift = 0
    for bits in (ord(character) - 48 for character in text):
        number, shift = number | (bits & 31) << shift, shift + 5
        if not bits & 32:
            yield number - (1 << shift) if bits & 16 else number
            number = shift = 0


@lru_cache(4096)
def _characters(number: int) -> str:
    """A signed number, five bits a character from the lowest. A sixth bit says that more follow."""
    text = ""
    while not -16 <= number < 16:
        text += chr(48 + 32 + (number & 31))
        number >>= 5
    return text + chr(48 + (number & 31))
