"""Whether stored images decode, found without making their pixels where that can be avoided."""

import io
import zlib
from collections.abc import Sequence

from PIL import Image

from ..parallel.threads import thread_map
from .photo_containers import png_pixel_data

_AT_ONCE = 16
_PNG_FILTERS = 5


def which_decode(files: Sequence[bytes]) -> list[bool]:
    chunks = (files[start : start + _AT_ONCE] for start in range(0, len(files), _AT_ONCE))
    return [ok for some in thread_map(lambda c: list(map(_decodes, c)), chunks) for ok in some]


def _decodes(content: bytes) -> bool:
    try:
        with Image.open(io.BytesIO(content)) as image:
            image.verify()  # a PNG's checksums, which `load` passes over
        if image.format == "PNG" and content[24] == 8 and not image.info.get("interlace"):
            return _has_its_lines(content, image.height, 1 + image.width * len(image.getbands()))
        with Image.open(io.BytesIO(content)) as image:
            image.draft("RGB", (1, 1))  # a JPEG is still read to its end, at an eighth the size
            image.load()
    except (OSError, ValueError, SyntaxError, IndexError, zlib.error, Image.DecompressionBombError):
        return False
    return True


def _has_its_lines(png: bytes, lines: int, length: int) -> bool:
    """Each line of an 8-bit PNG starts with its filter. Undoing that is slow, and can't fail."""
    data = zlib.decompressobj().decompress(png_pixel_data(png), lines * length)
    return len(data) == lines * length and max(data[::length]) < _PNG_FILTERS
