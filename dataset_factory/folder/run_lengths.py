"""COCO's run-length encoding of a mask."""

from typing import Any

import numpy as np


def encode_mask(mask: np.ndarray) -> dict[str, Any]:
    """A boolean (H, W) mask as the compressed RLE that pycocotools reads."""
    pixels = mask.ravel(order="F")
    edges = np.flatnonzero(np.diff(pixels, prepend=False))
    runs = np.diff(edges, prepend=0, append=len(pixels))
    # From the fourth run on, each is stored as its difference from the last run of its colour.
    stored = runs.copy()
    stored[3:] -= runs[1:-2]
    return {"size": list(mask.shape), "counts": "".join(map(_characters, stored.tolist()))}


def _characters(number: int) -> str:
    """A signed number, five bits a character from the lowest. A sixth bit says that more follow."""
    text = ""
    while not -16 <= number < 16:
        text += chr(48 + 32 + (number & 31))
        number >>= 5
    return text + chr(48 + (number & 31))
