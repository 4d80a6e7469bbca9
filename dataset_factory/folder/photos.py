"""The form in which a photo is stored: upright, in RGB, with its colour profile and no more."""

import hashlib
import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, TiffImagePlugin

from ..schemas.errors import DatasetFactoryError, counted
from .photo_containers import stripped
from .rgb import is_deep, least_white, upright_rgb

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
_TIFF_COLOURS = {0: "grey", 1: "grey", 2: "RGB", 5: "CMYK", 6: "YCbCr", 8: "Lab", 9: "Lab"}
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


def decode(content: bytes, name: object, white: float | None = None) -> Image.Image:
    """An image as people see it: turned by its EXIF orientation, in RGB.

    Args:
        content: The image file.
        name: What errors call it.
        white: The value that is white if the image has over 8 bits a channel, from `survey`. By
            default the image is judged alone.
    """
    with _opened(content, name) as image:
        return upright_rgb(image, white, content)


def prepare(
    content: bytes, name: object, white: float | None = None, check: bool = True
) -> StoredImage:
    """Check that an image decodes whole, and give the bytes to store for it.

    An upright RGB JPEG, PNG or WebP keeps its compressed pixels. A colour JPEG that must be
    turned, and a HEIC photo, become a JPEG of quality 95. All others become a PNG. A caller that
    decodes the result anyway can do without the `check`.
    """
    with _opened(content, name) as image:
        kept = stripped(content) if image.mode == "RGB" and not is_deep(image) else None
        # A file that lost nothing has no tags. To look for them, Pillow would decode a PNG.
        orientation = 1 if kept == content else image.getexif().get(ExifTags.Base.Orientation, 1)
        if kept and orientation not in _TURNS:
            size = image.size
            if check:
                image.draft("RGB", (1, 1))  # a JPEG is still read to its end, at an eighth the size
                image.load()
            return StoredImage(kept, size, 1)
        lossy = image.mode == "RGB" and image.format in ("JPEG", "MPO", "HEIF")
        profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    upright, encoded = decode(content, name, white), io.BytesIO()
    upright.info.clear()
    if lossy:
        upright.save(encoded, "JPEG", quality=95, subsampling=0, icc_profile=profile)
    else:
        upright.save(encoded, "PNG", compress_level=3, icc_profile=profile)
    return StoredImage(encoded.getvalue(), upright.size, orientation)


class Survey(NamedTuple):
    """What an import must know of a photo before it stores any.

    Args:
        white: The least white that holds its values, or None if its white is in no doubt.
        has_more_pages: Whether the file has further pages or frames, which are not stored.
    """

    white: float | None
    has_more_pages: bool


def survey(content: bytes, name: object) -> Survey:
    with _opened(content, name) as image:
        # A phone's JPEG or HEIC holds previews and depth maps, which nobody misses.
        paged = image.format not in ("MPO", "HEIF") and getattr(image, "is_animated", False)
        return Survey(least_white(image, content), paged)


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
        raise DatasetFactoryError(f"{name} {_why_unread(content)}") from error
    except Image.DecompressionBombError as error:
        raise DatasetFactoryError(
            f"{name} is over the limit of {2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6} megapixels, "
            "which is the most that `datasets` opens. Scale it down."
        ) from error
    except _DECODE_ERRORS as error:
        raise DatasetFactoryError(f"{name} can't be decoded: {error}") from error


def _why_unread(content: bytes) -> str:
    """Pillow can't identify a valid TIFF whose kind of pixels it lacks. Its tags say which."""
    with suppress(*_DECODE_ERRORS, KeyError):
        file = io.BytesIO(content)
        tags = TiffImagePlugin.ImageFileDirectory_v2(file.read(8))
        file.seek(tags.next)
        tags.load(file)
        found, bits = tags.named(), tags[TiffImagePlugin.BITSPERSAMPLE]
        colours = _TIFF_COLOURS.get(found["PhotometricInterpretation"], "other")
        return (
            f"is a TIFF of {bits[0]}-bit {colours} pixels with {counted(len(bits), 'channel')}, "
            "which Pillow can't read. Save a copy as 8-bit or 16-bit RGB."
        )
    return "is not an image that Pillow can read."
