"""Time, memory and bytes sent of publishing an imported dataset, and how well `join` tells photos.

    python benchmarks/publishing.py DIR PHOTOS [--only speed|scaling|second-config|fingerprints]

DIR was imported from the folder PHOTOS, and is only read. Every request goes to the tests' Hub
stand-in on loopback.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from measuring import show
from PIL import Image
from scipy.spatial.distance import pdist

from dataset_factory import Folder, noise, publish
from dataset_factory.editing import create
from dataset_factory.folder.stored_photos import image_files
from dataset_factory.hub.fingerprints import SKETCH_TOLERANCE, Fingerprint, distance
from dataset_factory.schemas.columns import IMAGE

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.hub import Hub, pointed_at, serving

PEER = """
import sys, datasets
datasets.config.USE_PARQUET_EXPORT = False  # it would ask a host that the stand-in doesn't have
folder, *configs = sys.argv[1:]
for config in configs:
    datasets.load_dataset(folder, config).push_to_hub("bench/peer", config, private=True)
"""


def repeated(source: Folder, path: Path, times: int) -> Path:
    """The `default` rows `times` over, under new ids."""

    def rows() -> Iterator[tuple[str, pa.Table]]:
        for copy in range(times):
            for split, table in source.batches():
                ids = [f"{name}-{copy}" for name in table["id"].to_pylist()]
                images = [{"bytes": distinct(content, copy)} for content in image_files(table)]
                table = table.drop_columns(["id", "image"]).append_column("id", pa.array(ids))
                yield split, table.append_column("image", pa.array(images, IMAGE))

    with create(path, source.manifest.replace(configs={}, assets={})) as editor:
        editor.add_config("default", rows(), source.manifest.config("default").provenance)
    return path


def distinct(content: bytes, copy: int) -> bytes:
    """A JPEG with another pixel density, since identical files would be checked only once."""
    if copy and content[6:11] == b"JFIF\0":
        return content[:14] + (1000 + copy).to_bytes(2) + content[16:]
    return content


def speed(folder: Folder, photos: Path, scratch: Path) -> None:
    noise(path := repeated(folder, scratch / "speed", 1), 0.3)
    show("publish --with-images", "publish", path, "bench/whole", "--with-images")
    began = time.perf_counter()
    command = [sys.executable, "-c", PEER, str(path), "default", "walr-0.3"]
    subprocess.run(command, check=True, capture_output=True)
    print(f"{'load_dataset and push_to_hub':<52}{time.perf_counter() - began:7.1f} s")
    show("publish --with-images, unchanged", "publish", path, "bench/whole", "--with-images")
    show("pull", "pull", "bench/whole", scratch / "pulled")
    show("publish, labels only", "publish", path, "bench/labels")
    show("join", "join", "bench/labels", photos, scratch / "joined")


def scaling(folder: Folder, scratch: Path) -> None:
    for times in (1, 10):
        noise(path := repeated(folder, scratch / f"times-{times}", times), 0.3)
        rows = sum(Folder.open(path).manifest.config("default").rows.values())
        dry_run = "publish", path, "bench/dry", "--with-images", "--dry-run"
        show(f"publish --with-images --dry-run, {rows:,} rows", *dry_run)


def second_config(folder: Folder, scratch: Path, hub: Hub) -> None:
    """The new config has `train` files of its own, and shares the test splits' files."""
    path = repeated(folder, scratch / "second", 1)
    publish(path, "bench/second", with_images=True)
    noise(path, 0.3)
    hub.calls.clear()
    publish(path, "bench/second", with_images=True)
    tables = (table for _, table in folder.batches(columns=["image"], splits=["train"]))
    sizes = [len(content) for table in tables for content in image_files(table)]
    print(
        f"{len(sizes):,} train photos of {np.mean(sizes) / 1e3:.0f} kB: a second config sends "
        f"{hub.uploaded() / sum(sizes):.1%} of their bytes"
    )


def fingerprints(folder: Folder) -> None:
    tables = (table for _, table in folder.batches(columns=["image"]))
    photos = list(dict.fromkeys(content for table in tables for content in image_files(table)))
    found = [Fingerprint.of(content, "photo") for content in photos]
    sketches = np.array([np.frombuffer(fingerprint.sketch, "<i2") for fingerprint in found])
    apart = pdist(sketches) / np.sqrt(sketches.shape[1])
    print(f"{(apart <= SKETCH_TOLERANCE).sum():,} of {len(apart):,} pairs of photos are alike")
    for scale in (1, 2):
        distances, refused = [], 0
        for content, fingerprint in zip(photos, found, strict=True):
            Image.open(io.BytesIO(content)).reduce(scale).save(file := io.BytesIO(), "JPEG")
            copy = Fingerprint.of(file.getvalue(), "copy")
            distances.append(distance(fingerprint.sketch, copy.sketch, "<i2"))
            refused += not fingerprint.matches(copy, any_scale=True)
        print(f"JPEG of quality 75 at 1/{scale}: {refused} refused, farthest {max(distances):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("photos", type=Path)
    parts = ["speed", "scaling", "second-config", "fingerprints"]
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    folder = Folder.open(options.dataset)
    for part in options.only or parts:
        # Each part has a Hub of its own, and a client that remembers no chunk.
        with (
            tempfile.TemporaryDirectory() as temporary,
            serving() as hub,
            pointed_at(hub, (scratch := Path(temporary).resolve()) / "hf-home"),
        ):
            if part == "speed":
                speed(folder, options.photos, scratch)
            elif part == "scaling":
                scaling(folder, scratch)
            elif part == "second-config":
                second_config(folder, scratch, hub)
            else:
                fingerprints(folder)


if __name__ == "__main__":
    main()
