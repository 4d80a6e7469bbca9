"""Time `import folder` on made-up photos, and the label readers on each layout.

python benchmarks/import_folder.py WORK [--photos 2000 20000] [--peer] [--layouts]

Each photo is a JPEG of 160 × 120 with 10 labels. `--peer` also times the `imagefolder` loader of
`datasets`, saved with its images embedded.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from measuring import measure
from PIL import Image

NAMES = [f"{a} {p}" for a in ("red", "blue", "green", "grey", "black") for p in ("wing", "tail")]
_PEER = """
import sys, datasets
datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
photos, out = sys.argv[1:]
datasets.load_dataset("imagefolder", data_dir=photos, cache_dir=f"{out}/cache").save_to_disk(out)
"""


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def build(work: Path, count: int) -> None:
    rng, photos = np.random.default_rng(0), work / "photos"
    photos.mkdir(parents=True)
    files = [f"{number:06}.jpg" for number in range(count)]
    for name in files:
        blobs = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8))
        blobs.resize((160, 120), Image.Resampling.BILINEAR).save(photos / name)
    rows = list(zip(files, rng.integers(0, 2, (count, len(NAMES))).tolist(), strict=True))
    long = [(f, n, v) for f, values in rows for n, v in zip(NAMES, values, strict=True)]
    write_csv(work / "long.csv", ["image", "attribute", "value"], long)
    write_csv(photos / "metadata.csv", ["file_name", *NAMES], ([f, *v] for f, v in rows))
    tags = ((f, "; ".join(np.compress(values, NAMES))) for f, values in rows)
    write_csv(work / "tags.csv", ["image", "tags"], tags)
    records = (dict(zip(("image", "attribute", "value"), row, strict=True)) for row in long)
    (work / "long.jsonl").write_text("\n".join(map(json.dumps, records)))


def time_layouts(work: Path) -> None:
    import dataset_factory
    from dataset_factory.sources.images.index import ImageIndex
    from dataset_factory.sources.labels.options import LabelOptions
    from dataset_factory.sources.labels.reading import read_labels

    dataset_factory.set_verbosity("ERROR")
    index = ImageIndex.of_folder(work / "photos")
    for name in ("long.csv", "long.jsonl", "photos/metadata.csv", "tags.csv"):
        began = time.perf_counter()
        read_labels(work / name, index, LabelOptions(unlisted="absent"))
        print(f"  reading {name}: {time.perf_counter() - began:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--photos", type=int, nargs="+", default=[2_000, 20_000])
    parser.add_argument("--peer", action="store_true")
    parser.add_argument("--layouts", action="store_true")
    options = parser.parse_args()
    for count in options.photos:
        work = options.work / str(count)
        if not (work / "long.jsonl").exists():
            build(work, count)
        photos, out = work / "photos", work / "dataset"
        cost = measure("import", "folder", photos, out, "--labels", work / "long.csv")
        print(f"{count:,} photos: {cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB")
        shutil.rmtree(out)
        if options.peer:
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", _PEER, photos, out], check=True, capture_output=True
            )
            print(f"  imagefolder: {time.perf_counter() - began:.1f} s")
            shutil.rmtree(out)
        if options.layouts:
            time_layouts(work)


if __name__ == "__main__":
    main()
