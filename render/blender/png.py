"""From linear light to PNG files."""

import io

import numpy as np
from PIL import Image


def to_srgb(linear: np.ndarray) -> np.ndarray:
    """Blender's Standard view transform, without dither."""
    linear = np.nan_to_num(linear).clip(0, 1)
    encoded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return (encoded * 255 + 0.5).astype(np.uint8)


def to_png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()
