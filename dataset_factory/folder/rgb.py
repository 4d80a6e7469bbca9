"""From any kind of pixels (CMYK, transparent, 16-bit) to upright 8-bit RGB."""

import io
import sys
from typing import Any

import numpy as np
from PIL import Image, ImageCms, ImageOps

#: The white levels of the depths that cameras and scanners write into 16-bit files.
_WHITES = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
#: For each of Pillow's ways to read the high bytes of 16-bit colour, the way to read the low ones.
_LOW_BYTES = {
    "RGB;16B": "RGB;16L",
    "RGB;16L": "RGB;16B",
    "RGB;16N": "RGB;16B" if sys.byteorder == "little" else "RGB;16L",
}


def upright_rgb(
    image: Image.Image, white: float | None = None, content: bytes = b""
) -> Image.Image:
    """A copy of an image as people see it.

    Args:
        image: An image in any mode.
        white: In an image of over 8 bits a channel, the value that becomes 255, unless the
            image has higher ones.
        content: The image's file, if it is at hand. 16-bit colour can only be read whole from it.
    """
    if is_deep(image) and (content or image.mode != "RGB"):
        values = _deep_values(image, content)
        own = _least_white(image, values)
        scaled = values * (255 / (max(own, white or 0) if own else 1))
        return Image.fromarray(scaled.clip(0, 255).round().astype(np.uint8)).convert("RGB")
    image = ImageOps.exif_transpose(image)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        return _printed_colours(image, profile)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def is_deep(image: Image.Image) -> bool:
    """Whether an image has more than 8 bits a channel."""
    return image.mode.startswith(("I", "F")) or _has_deep_colour(image)


def least_white(image: Image.Image, content: bytes) -> float | None:
    """The white of the smallest usual depth that holds an image, such as 4095 for 12 bits.

    It is None if the image's white is in no doubt: it has 8 bits, or fractions up to 1.
    """
    return _least_white(image, _deep_values(image, content)) if is_deep(image) else None


def _least_white(image: Image.Image, values: np.ndarray) -> float | None:
    if (top := float(values.max())) <= 1 and image.mode == "F":
        return None
    return next((white for white in (1, *_WHITES) if top <= white), top)


def _deep_values(image: Image.Image, content: bytes) -> np.ndarray:
    if _has_deep_colour(image):
        return _deep_colour(content)
    return np.nan_to_num(np.asarray(ImageOps.exif_transpose(image), np.float32), posinf=0)


def _printed_colours(image: Image.Image, profile: bytes) -> Image.Image:
    """CMYK values are amounts of ink. Only the profile says which colours they give."""
    try:
        found = ImageCms.profileToProfile(
            image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    except ImageCms.PyCMSError as error:
        raise ValueError(f"its CMYK colour profile is damaged ({error})") from error
    assert found is not None
    return found


def _has_deep_colour(image: Any) -> bool:
    tiles = image.tile if image.format in ("PNG", "TIFF") else []
    return any(_raw_mode(tile) in _LOW_BYTES for tile in tiles[:1])


def _deep_colour(content: bytes) -> np.ndarray:
    """(H, W, 3) values of 16 bits. Pillow keeps one byte of each, so the file is read twice."""
    high: Any = Image.open(io.BytesIO(content))
    low: Any = Image.open(io.BytesIO(content))
    mode = _LOW_BYTES[_raw_mode(low.tile[0])]
    low.tile = [
        tile._replace(args=mode if isinstance(tile.args, str) else (mode, *tile.args[1:]))
        for tile in low.tile
    ]
    upper, lower = (np.asarray(ImageOps.exif_transpose(i), np.float32) for i in (high, low))
    return 256 * upper + lower


def _raw_mode(tile: Any) -> str:
    return tile.args if isinstance(tile.args, str) else tile.args[0]
