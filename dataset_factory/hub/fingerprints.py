"""What goes up in place of each photo, so that `join` can tell it from another of the same name.

A hash would not do: a photo that must be encoded anew gets other bytes from another release of
this package or of a codec. A fingerprint is the photo's size and its colours at 4 × 4 pixels.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from ..folder import Folder
from ..folder.copies import image_files
from ..pages.pictures import thumbnail
from ..parallel.threads import thread_map
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import Manifest

#: The role of the file among a manifest's assets.
FINGERPRINTS = "photo_fingerprints"
_SIDE = 4
#: How far the colours may move, of 255. docs/benchmarks/publishing.md has the distances of real
#: photos from their recompressed copies, and from each other.
TOLERANCE = 3
_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "width": pa.int32(),
        "height": pa.int32(),
        "colours": pa.binary(3 * _SIDE**2),
    }
)


class Fingerprint(NamedTuple):
    width: int
    height: int
    colours: bytes

    @classmethod
    def of(cls, content: bytes, name: str) -> Self:
        """The fingerprint of a stored image. `name` is for errors."""
        image, size = thumbnail(content, 64, name)
        return cls(*size, image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR).tobytes())

    def distance(self, other: Self) -> float:
        """The root-mean-square difference between their colours."""
        ours, theirs = (np.frombuffer(f.colours, np.uint8).astype(int) for f in (self, other))
        return float(np.sqrt(np.mean((ours - theirs) ** 2)))

    def matches(self, other: Self, any_scale: bool) -> bool:
        """Whether both are of one photo. Scaling rounds each side, by up to a pixel."""
        skew = abs(self.width * other.height - other.width * self.height)
        fits = skew <= max(*self[:2], *other[:2]) if any_scale else self[:2] == other[:2]
        return fits and self.distance(other) <= TOLERANCE


def stored_fingerprints(folder: Folder) -> dict[str, Fingerprint]:
    """By row id, the fingerprints that a dataset was published with."""
    if (file := folder.manifest.assets.get(FINGERPRINTS)) is None:
        return {}
    try:
        table = pq.read_table(pa.BufferReader(folder.path(file).read_bytes())).cast(_SCHEMA)
    except (pa.ArrowException, ValueError) as error:
        raise DatasetFactoryError(f"{file.path} can't be read: {error}") from error
    return {row.pop("id"): Fingerprint(**row) for row in table.to_pylist()}


def fingerprints_of(folder: Folder) -> dict[str, Fingerprint]:
    """By id, those of the dataset's present rows: from their photos, or else as stored."""
    found: dict[str, Fingerprint] = {}
    stored = stored_fingerprints(folder)
    for name, config in folder.manifest.configs.items():
        ids = {row for _, table in folder.batches(name, ["id"]) for row in table["id"].to_pylist()}
        if "image" not in config.columns:
            found |= {row: stored[row] for row in ids & stored.keys()}
        elif not ids <= found.keys():
            for _, table in folder.batches(name, ["id", "image"]):
                rows = table["id"].to_pylist()
                photos = zip(image_files(table), rows, strict=True)
                found.update(
                    zip(rows, thread_map(lambda p: Fingerprint.of(*p), photos), strict=True)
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
