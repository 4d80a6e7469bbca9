"""Time and peak memory of the edits, `duplicates`, `diff` and `validate`, at two sizes.

    python benchmarks/curating.py PHOTOS WORK [ROWS]...

Each row is a 224-pixel mosaic of four of the photos, with 312 random labels, 200 classes and a
location for each positive, as in CUB. One in a hundred is a near-copy. WORK keeps the datasets.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from duplicates import jpeg, near_copy
from measuring import measure
from PIL import Image

import dataset_factory as df
from dataset_factory.schemas.labels import Locations, from_matrix

NAMES = [f"colour{c} part{p}" for c in range(13) for p in range(24)]
CLASSES, BATCH = [f"class {n}" for n in range(200)], 100


def mosaic(tiles: Sequence[Image.Image], rng: np.random.Generator) -> bytes:
    image = Image.new("RGB", (224, 224))
    for place, tile in enumerate(rng.integers(len(tiles), size=4)):
        image.paste(tiles[tile], (place % 2 * 112, place // 2 * 112))
    return jpeg(image, 75)


def batches(tiles: Sequence[Image.Image], rows: int) -> Iterator[tuple[str, pa.Table]]:
    """The last row of each batch is a copy of its first."""
    rng = np.random.default_rng(0)
    for start in range(0, rows, BATCH):
        files = [mosaic(tiles, rng) for _ in range(BATCH - 1)]
        files.append(near_copy(files[0], "all three", rng))
        labels = (rng.random((BATCH, len(NAMES))) < 0.1).astype(np.int8)
        points = rng.random((labels.sum(), 2), np.float32)
        columns = {
            "id": [f"{start + n}.jpg" for n in range(BATCH)],
            "image": [{"bytes": file, "path": ""} for file in files],
            "label": rng.integers(len(CLASSES), size=BATCH),
            "attributes": from_matrix("attributes", labels),
            "locations": Locations(*np.nonzero(labels), points).to_column(BATCH),
        }
        yield "test_seen" if start % (5 * BATCH) == 0 else "train", pa.table(columns)


def run(root: Path, work: Path) -> dict[str, str]:
    """Each edit is undone, so that the dataset can be measured again."""
    cells = {}

    def step(name: str, *arguments: object) -> None:
        before = set(root.glob("data/*/*.parquet"))
        cost = measure(*arguments)
        after = set(root.glob("data/*/*.parquet"))
        shards = f", {len(after - before)} of {len(after)}" if after != before else ""
        cells[name] = f"{cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB{shards}"

    step("`relabel`, one label", "relabel", root, work / "one.csv")
    step("`undo` of that", "undo", root)
    step("`add`, 50 photos", "add", root, work / "more")
    df.undo(root)
    step("`remove`, one row", "remove", root, "1234.jpg")
    df.undo(root)
    step("`rename`, an attribute", "rename", root, NAMES[0], "renamed")
    df.undo(root)
    step("`diff`", "diff", root, root)
    for cache in root.glob(".dataset-factory/shards/*-thumbnails.npz"):
        cache.unlink()
    step("`duplicates`, first run", "duplicates", root)
    step("`duplicates`, cached", "duplicates", root, "--out", work / "copies.csv", "--overwrite")
    pairs = [line.split(",")[:2] for line in (work / "copies.csv").read_text().splitlines()[1:]]
    planted = sum(abs(int(a[:-4]) - int(b[:-4])) == BATCH - 1 for a, b in pairs)
    cells["Planted copies found, and other pairs"] = f"{planted}, {len(pairs) - planted}"
    return cells


def main(photos: Path, work: Path, sizes: Sequence[int]) -> None:
    paths = sorted(photos.rglob("*.jpg"))
    (work / "more").mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(paths[:50]):
        (work / "more" / f"new-{number}.jpg").write_bytes(path.read_bytes())
    (work / "one.csv").write_text(f"image,{NAMES[0]}\n1234.jpg,?\n")
    roots = {rows: work / f"rows-{rows}" for rows in sizes}
    if lacking := [rows for rows, root in roots.items() if not root.exists()]:
        tiles = [Image.open(path).convert("RGB").resize((112, 112)) for path in paths]
        for rows in lacking:
            df.write_dataset(roots[rows], batches(tiles, rows), vocabulary=NAMES, classes=CLASSES)
    columns = [run(root, work) for root in roots.values()]
    print("| |", " | ".join(f"{rows:,} rows" for rows in sizes), "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(column[name] for column in columns), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), [*map(int, sys.argv[3:])] or [4_800, 48_000])
