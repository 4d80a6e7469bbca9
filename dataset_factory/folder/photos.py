"""The form in which a photo is stored: upright, in RGB, with its colour profile and no more."""

import hashlib
import io
import struct
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps

from ..schemas.errors import DatasetFactoryError
from .photo_containers import stripped

pillow_heif.register_heif_opener()
# Pillow calls any image over half its limit an attack. Photos of that size are ordinary.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

#: Per EXIF orientation: whether x and y swap, and then whether each is mirrored.
_TURNS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
#: The white levels of the depths that cameras and scanners write into 16-bit files.
_WHITES = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
#: For each of Pillow's ways to read the high bytes of 16-bit colour, the way to read the low ones.
_LOW_BYTES = {
    "RGB;16B": "RGB;16L",
    "RGB;16L": "RGB;16B",
    "RGB;16N": "RGB;16B" if sys.byteorder == "little" else "RGB;16L",
}
_DECODE_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error)


class StoredImage(NamedTuple):
    """An upright RGB image file, its (width, height), and the EXIF orientation that it had."""

    content: bytes
    size: tuple[int, int]
    orientation: int

    def upright_points(self, xy: np.ndarray) -> np.ndarray:
        """Pixel positions (..., 2) in the file as it was, moved to where they are now."""
        swap, *mirror = _TURNS.get(self.orientation, (False, False, False))
        xy = xy[..., ::-1] if swap else xy
        return np.where(mirror, np.subtract(self.size, xy), xy)


def decode(content: bytes, name: object) -> Image.Image:
    """An image as people see it: turned by its EXIF orientation, in RGB. `name` is for errors."""
    with _opened(content, name) as image:
        if _has_deep_colour(image):
            return _to_8_bits(_deep_colour(content))
        return _to_rgb(ImageOps.exif_transpose(image))


def prepare(content: bytes, name: object) -> StoredImage:
    """Check that an image decodes whole, and give the bytes to store for it.

    An upright RGB JPEG, PNG or WebP keeps its compressed pixels. A colour JPEG that must be
    turned, and a HEIC photo, become a JPEG of quality 95. All others become a PNG.
    """
    with _opened(content, name) as image:
        plain = image.mode == "RGB" and not _has_deep_colour(image)
        orientation, size = image.getexif().get(ExifTags.Base.Orientation, 1), image.size
        if plain and orientation not in _TURNS and (kept := stripped(content)):
            image.draft("RGB", (1, 1))  # a JPEG is still read to its end, at an eighth the size
            image.load()
            return StoredImage(kept, size, 1)
        lossy = image.mode == "RGB" and image.format in ("JPEG", "MPO", "HEIF")
        profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    upright, encoded = decode(content, name), io.BytesIO()
    upright.info.clear()
    if lossy:
        upright.save(encoded, "JPEG", quality=95, subsampling=0, icc_profile=profile)
    else:
        upright.save(encoded, "PNG", compress_level=3, icc_profile=profile)
    return StoredImage(encoded.getvalue(), upright.size, orientation)


def without_metadata(content: bytes, name: object) -> bytes:
    """A stored, and so upright, image with only its pixels and colour profile.

    A still JPEG, PNG or WebP is not decoded. An image that is clean already keeps its bytes.
    """
    return stripped(content) or prepare(content, name).content


def photo_digest(content: bytes) -> str:
    """A hash that copies of a photo share, even if their metadata differs."""
    return hashlib.sha256(stripped(content) or content).hexdigest()


def upright_size(content: bytes, name: object) -> tuple[int, int]:
    """The (width, height) of `decode`'s image."""
    with _opened(content, name) as image:
        swap, *_ = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1), (False,))
        # Pillow gives the size of a TIFF as it is once turned.
        return (image.height, image.width) if swap and image.format != "TIFF" else image.size


@contextmanager
def _opened(content: bytes, name: object) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(content)) as image:
            yield image
    except Image.UnidentifiedImageError as error:
        raise DatasetFactoryError(f"{name} is not an image that Pillow can read.") from error
    except Image.DecompressionBombError as error:
        raise DatasetFactoryError(
            f"{name} is over the limit of {2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6} megapixels, "
            "which is the most that `datasets` opens. Scale it down."
        ) from error
    except _DECODE_ERRORS as error:
        raise DatasetFactoryError(f"{name} can't be decoded: {error}") from error


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        image = _to_8_bits(np.asarray(image, np.float32))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _to_8_bits(values: np.ndarray) -> Image.Image:
    """White is 1 for fractions, and else that of the smallest usual depth that holds the values."""
    values = np.nan_to_num(values, posinf=0)
    top = values.max()
    white = next((white for white in (1, *_WHITES) if top <= white), top)
    return Image.fromarray((values * (255 / white)).clip(0, 255).round().astype(np.uint8))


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
