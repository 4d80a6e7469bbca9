"""Finding a few images among a dataset's shards, and making them small."""

import base64
import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..schemas.errors import DatasetFactoryError


class Thumbnail(NamedTuple):
    """A small RGB image, and the (width, height) of the whole one."""

    image: Image.Image
    size: tuple[int, int]


def thumbnail(content: bytes, edge: int, name: str) -> Thumbnail:
    """An image file scaled down until its longer side is at most `edge`."""
    try:
        with Image.open(io.BytesIO(content)) as image:
            size = image.size
            image.thumbnail((edge, edge), reducing_gap=1.5)
            small = image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DatasetFactoryError(f"The image of row {name!r} can't be decoded.") from error
    small.info.clear()
    return Thumbnail(small, size)


def encode(image: Image.Image, quality: int) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=quality, optimize=True)
    return content.getvalue()


def data_uri(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def pixels_uri(pixels: np.ndarray) -> str:
    """uint8 (H, W) grey, or (H, W, 2) grey and opacity, as a PNG for a page."""
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG")
    return data_uri(content.getvalue())


def spread(total: int, most: int) -> np.ndarray:
    """Up to `most` indices, evenly spaced below `total`."""
    return np.linspace(0, total - 1, min(most, total)).round().astype(int)
