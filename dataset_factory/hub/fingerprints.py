"""Fingerprints are published in place of photos, so that `join` can check the user's copies.

A hash of the pixels identifies the photo itself. A copy that was resized or saved again has other
pixels, so it is recognised by about a hundred sums of them. The picture can't be recovered from
those.
"""

import hashlib
import io
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from ..folder import Folder
from ..folder.objects import FINGERPRINTS, photo_list, whole_photos
from ..folder.pixels import pixel_digest
from ..folder.selection import has_images
from ..folder.stored_photos import image_files
from ..pages.pictures import thumbnail
from ..parallel.threads import thread_map
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import Manifest

_SIDE, _SKETCH_SIDE, _SUMS = 4, 32, 64
#: How far the colours and the brightness may move, of 255. docs/benchmarks/publishing.md has the
#: distances of real photos from their recompressed copies, and from each other.
TOLERANCE, SKETCH_TOLERANCE = 3, 2
#: In a photo with a shorter side than this, compression moves the sketch further, in proportion.
_SMALL = 80
#: Scaling may shift a photo by part of a pixel, which moves the sketch up to so many times as far.
_SCALED = 2.5
#: Random signs that never change, since they come from a hash.
_BITS = np.frombuffer(hashlib.shake_128(b"sketch").digest(_SUMS * _SKETCH_SIDE**2 // 8), np.uint8)
_SIGNS = np.unpackbits(_BITS).reshape(_SUMS, -1).astype(np.float32) * 2 - 1
_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "width": pa.int32(),
        "height": pa.int32(),
        "colours": pa.binary(3 * _SIDE**2),
        **dict.fromkeys(("pixels", "encoding", "sketch"), pa.binary()),
    }
)


class Fingerprint(NamedTuple):
    """A photo's size, its `colours` at 4 × 4 pixels, and hashes of its `pixels` and `encoding`.

    `sketch` has 64 sums, with random signs, of its brightness at 32 × 32 pixels. Two sketches
    differ by about as much as those pictures do. Format 2 had only the size and the colours.
    """

    width: int
    height: int
    colours: bytes
    pixels: bytes = b""
    encoding: bytes = b""
    sketch: bytes = b""

    @classmethod
    def of(cls, content: bytes, name: str) -> Self:
        """The fingerprint of a stored image. `name` is for errors."""
        small, size = thumbnail(content, 64, name)
        colours = small.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR).tobytes()
        with Image.open(io.BytesIO(content)) as image:
            settings = repr((image.format, size, getattr(image, "quantization", None)))
            grey = image.convert("L").resize((_SKETCH_SIDE,) * 2, Image.Resampling.BILINEAR)
        # `@` would start NumPy's own threads, which take the cores from those that decode.
        sums = np.einsum("sp,p->s", _SIGNS, np.asarray(grey, np.float32).ravel())
        sketch = np.round(sums / _SKETCH_SIDE)
        hashes = pixel_digest(content, name)[:16], hashlib.sha256(settings.encode()).digest()[:4]
        return cls(*size, colours, *hashes, sketch.astype("<i2").tobytes())

    def matches(self, other: Self, any_scale: bool) -> bool:
        """Whether both are of one photo. Scaling rounds each side, by up to a pixel.

        Two files of one size, format and quality are no copies if any pixel differs.
        """
        skew = abs(self.width * other.height - other.width * self.height)
        if not (skew <= max(*self[:2], *other[:2]) if any_scale else self[:2] == other[:2]):
            return False
        if self.pixels and other.pixels:
            if self.pixels == other.pixels or self.encoding == other.encoding:
                return self.pixels == other.pixels
            scaled = 1 if self[:2] == other[:2] else _SCALED
            slack = max(scaled, _SMALL / min(*self[:2], *other[:2]))
            if distance(self.sketch, other.sketch, "<i2") > SKETCH_TOLERANCE * slack:
                return False
        return distance(self.colours, other.colours, "u1") <= TOLERANCE


def distance(one: bytes, other: bytes, dtype: str) -> float:
    """The root-mean-square difference between two arrays."""
    first, second = (np.frombuffer(values, dtype).astype(float) for values in (one, other))
    return float(np.sqrt(np.mean((first - second) ** 2))) if len(one) == len(other) else np.inf


def stored_fingerprints(folder: Folder) -> dict[str, Fingerprint]:
    """By row id, the fingerprints that a dataset was published with."""
    if (file := folder.manifest.assets.get(FINGERPRINTS)) is None:
        return {}
    try:
        table = pq.read_table(pa.BufferReader(folder.path(file).read_bytes()))
        table = table.cast(pa.schema(list(_SCHEMA)[: max(table.num_columns, 4)]))
    except (pa.ArrowException, ValueError) as error:
        raise DatasetFactoryError(f"{file.path} can't be read: {error}") from error
    return {row.pop("id"): Fingerprint(**row) for row in table.to_pylist()}


def fingerprints_of(folder: Folder) -> dict[str, Fingerprint]:
    """By id, those of the dataset's present rows: from their photos, or else as stored.

    In a dataset of objects they are of the whole photos, by name.
    """
    found: dict[str, Fingerprint] = {}
    stored = stored_fingerprints(folder)
    if folder.manifest.of_objects:
        if not has_images(folder.manifest):
            return stored
        photos = whole_photos(folder, photo_list(folder)["id"].to_pylist())
        return dict(thread_map(lambda p: (p[0], Fingerprint.of(p[1], p[0])), photos))
    for name, config in folder.manifest.configs.items():
        ids = {row for _, table in folder.batches(name, ["id"]) for row in table["id"].to_pylist()}
        if "image" not in config.columns:
            found |= {row: stored[row] for row in ids & stored.keys()}
        elif not ids <= found.keys():
            for _, table in folder.batches(name, ["id", "image"]):
                rows = table["id"].to_pylist()
                files = zip(image_files(table), rows, strict=True)
                found.update(
                    zip(rows, thread_map(lambda p: Fingerprint.of(*p), files), strict=True)
                )
    return found


def to_parquet(fingerprints: Mapping[str, Fingerprint]) -> bytes:
    rows = [{"id": row, **found._asdict()} for row, found in sorted(fingerprints.items())]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, _SCHEMA), sink, compression="zstd")
    return sink.getvalue().to_pybytes()


def without_fingerprints(manifest: Manifest) -> Manifest:
    assets = {role: file for role, file in manifest.assets.items() if role != FINGERPRINTS}
    return manifest.replace(assets=assets)
