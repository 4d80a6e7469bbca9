"""The small pictures by which photos are compared, and looking at a window of them."""

import io
from collections.abc import Callable, Iterable
from threading import Lock
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from ..schemas.errors import DatasetFactoryError

LUMA, CHROMA = 48, 16


class Thumbnails(NamedTuple):
    """N photos stretched to squares: `luma` (N, 48, 48) and `chroma` (N, 2, 16, 16), both uint8."""

    luma: np.ndarray
    chroma: np.ndarray


#: Gives the thumbnails of some rows.
Take = Callable[[np.ndarray], Thumbnails]
_RECORD = np.dtype([("luma", np.uint8, (LUMA, LUMA)), ("chroma", np.uint8, (2, CHROMA, CHROMA))])


class ThumbnailFile:
    """Thumbnails that wait in an empty `file` until they are needed. A million take 2.8 GB."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, Lock()

    def add(self, some: Thumbnails) -> None:
        """Append these. Add all before you take any."""
        records = np.empty(len(some.luma), _RECORD)
        records["luma"], records["chroma"] = some
        self._file.write(records.tobytes())

    def take(self, rows: np.ndarray) -> Thumbnails:
        content = bytearray()
        with self._lock:
            for row in rows.tolist():
                self._file.seek(row * _RECORD.itemsize)
                content += self._file.read(_RECORD.itemsize)
        records = np.frombuffer(content, _RECORD)
        return Thumbnails(records["luma"], records["chroma"])


def shrink(files: Iterable[tuple[str, bytes]]) -> dict[str, np.ndarray]:
    """The fields of `Thumbnails` for (id, content) pairs, and each photo's number of `pixels`."""
    small, pixels = [], []
    for name, content in files:
        try:
            with Image.open(io.BytesIO(content)) as image:
                pixels.append(image.width * image.height)
                image.draft("RGB", (LUMA, LUMA))
                rgb = image if image.mode == "RGB" else image.convert("RGB")
                small.append(rgb.resize((LUMA, LUMA), Image.Resampling.BILINEAR, reducing_gap=2))
        except (OSError, ValueError, SyntaxError) as error:
            raise DatasetFactoryError(f"The image of {name} can't be decoded: {error}") from error
    strip = Image.frombytes("RGB", (LUMA, LUMA * len(small)), b"".join(s.tobytes() for s in small))
    luma, *colours = strip.convert("YCbCr").split()
    chroma = [np.asarray(c.reduce(LUMA // CHROMA)).reshape(-1, CHROMA, CHROMA) for c in colours]
    return {
        "luma": np.asarray(luma).reshape(-1, LUMA, LUMA),
        "chroma": np.stack(chroma, axis=1),
        "pixels": np.array(pixels),
    }


def steps(samples: int) -> np.ndarray:
    """The centres of so many equal cells from 0 to 1."""
    return (np.arange(samples, dtype=np.float32) + 0.5) / samples


def sampler(window: np.ndarray, samples: int, pixels: int) -> np.ndarray:
    """(..., samples, pixels) Gaussian weights that sample one axis from `window` (..., 2).

    A window is a start and an end from 0 to 1. The blur follows its length, so that a photo and a
    crop of it look the same through windows that show the same part.
    """
    start, length = window[..., :1], window[..., 1:] - window[..., :1]
    places = np.clip(start + length * steps(samples), 0, 1)
    weights = (steps(pixels) - places[..., None]) * (samples / length)[..., None]
    weights *= weights
    np.exp(np.maximum(weights * np.float32(-1 / (2 * _BLUR**2)), -30), out=weights)
    return weights / weights.sum(axis=-1, keepdims=True)


#: In cells. With less, a shift by part of a cell would change a sample unevenly.
_BLUR = 0.6
