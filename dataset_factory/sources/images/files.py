"""Users' image files: finding them, decoding them, and the form in which they are stored."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from ...schemas.errors import DatasetFactoryError

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif"}
SUFFIXES |= {".ppm", ".pgm"}
_KEPT_FORMATS = {"JPEG", "PNG", "WEBP"}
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


def find_images(root: Path) -> list[Path]:
    """The image files below a folder, sorted, without hidden ones."""
    if not root.is_dir():
        raise DatasetFactoryError(f"{root} is not a folder.")
    return sorted(
        path
        for path in root.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(root).parts)
        and path.is_file()
    )


def decode(content: bytes, name: object) -> Image.Image:
    """An image as people see it: turned by its EXIF orientation, in RGB. `name` is for errors."""
    with _opened(content, name) as image:
        return _to_rgb(ImageOps.exif_transpose(image))


def prepare(content: bytes, name: object) -> StoredImage:
    """Check that an image decodes whole, and give the bytes to store for it.

    An upright RGB file keeps its bytes. Any other is encoded anew without its metadata, as is
    one that records where it was taken.
    """
    with _opened(content, name) as image:
        exif, size = image.getexif(), image.size
        orientation = exif.get(ExifTags.Base.Orientation, 1)
        located = ExifTags.IFD.GPSInfo in exif or b"GPSLatitude" in image.info.get("xmp", b"")
        plain = image.mode == "RGB" and image.format in _KEPT_FORMATS
        if plain and orientation not in _TURNS and not located:
            image.draft("RGB", (1, 1))  # a JPEG is still read to its end, at an eighth the size
            image.load()
            return StoredImage(content, size, 1)
        lossy = image.format in ("JPEG", "MPO") and image.mode != "L"
        profile = image.info.get("icc_profile") if image.mode == "RGB" else None
    upright, encoded = decode(content, name), io.BytesIO()
    upright.info.clear()
    if lossy:
        upright.save(encoded, "JPEG", quality=95, subsampling=0, icc_profile=profile)
    else:
        upright.save(encoded, "PNG", compress_level=3, icc_profile=profile)
    return StoredImage(encoded.getvalue(), upright.size, orientation)


@contextmanager
def _opened(content: bytes, name: object) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(content)) as image:
            yield image
    except Image.UnidentifiedImageError as error:
        raise DatasetFactoryError(f"{name} is not an image that Pillow can read.") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DatasetFactoryError(f"{name} can't be decoded: {error}") from error


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        values = np.nan_to_num(np.asarray(image, np.float32))
        top = values.max()
        white = 65535 if image.mode.startswith("I;") or top > 255 else 255 if top > 1 else 1
        image = Image.fromarray((values * (255 / white)).clip(0, 255).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
