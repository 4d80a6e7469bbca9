"""Between linear light, sRGB and PNG files."""

import io

import numpy as np
from PIL import Image


def to_srgb(linear: np.ndarray) -> np.ndarray:
    """Blender's Standard view transform, without dither."""
    linear = np.nan_to_num(linear).clip(0, 1)
    encoded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return (encoded * 255 + 0.5).astype(np.uint8)


def to_linear(srgb: np.ndarray) -> np.ndarray:
    """The inverse of `to_srgb`, for an array of bytes."""
    level = np.arange(256, dtype=np.float32) / 255
    return np.where(level < 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4).take(srgb)


def to_png(pixels: np.ndarray) -> bytes:
    """A PNG file of RGB bytes, or of grey values of 8 or 16 bits."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()
