"""Telling whether two image files hold the same photo, pixel for pixel."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, Self

from PIL import Image

from ..schemas.errors import DatasetFactoryError
from .photos import decode, photo_digest, prepare

Size = tuple[int, int]
DECODE_ERRORS = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def pixel_digest(content: bytes, name: object) -> bytes:
    """A hash of a photo's upright RGB pixels, whatever the file's format. `name` is for errors."""
    image = decode(content, name)
    digest = hashlib.sha256(repr(image.size).encode())
    digest.update(image.tobytes())
    return digest.digest()


def is_stored_as(content: bytes, stored: bytes, name: object, white: float | None) -> bool:
    """Whether a user's file would be stored with the pixels that `stored` has."""
    if content == stored or (content := prepare(content, name, white).content) == stored:
        return True
    return pixel_digest(content, name) == pixel_digest(stored, name)


class Outline(NamedTuple):
    """What an image file tells without being decoded. `size` has the shorter side first."""

    digest: bytes
    size: Size
    jpeg: bool

    @classmethod
    def of(cls, content: bytes) -> Self:
        """The digest leaves out metadata. A file that is no image gets the size 0 × 0."""
        size = 0, 0
        with suppress(*DECODE_ERRORS), Image.open(io.BytesIO(content)) as image:
            size = min(image.size), max(image.size)
        return cls(bytes.fromhex(photo_digest(content)), size, content.startswith(b"\xff\xd8"))


def identity(content: bytes) -> bytes:
    """`pixel_digest`. A damaged file, which other checks name, gets a hash of its bytes."""
    try:
        return pixel_digest(content, "")
    except DatasetFactoryError:
        return hashlib.sha256(content).digest()


def sizes_to_decode(outlines: Iterable[Outline]) -> set[Size]:
    """The sizes at which different files may hold the same pixels, such as a JPEG and its PNG.

    Among JPEG files alone, the compressed pixels are compared, which is several times as fast.
    """
    digests, lossless = defaultdict(set), set()
    for digest, size, jpeg in outlines:
        digests[size].add(digest)
        if not jpeg:
            lossless.add(size)
    return {size for size in lossless if len(digests[size]) > 1}
