"""Plant near-copies among real photos, and count what `duplicates` and a perceptual hash find.

    python benchmarks/duplicates.py PHOTOS WORK

The photos at even places in the sorted list served to choose thresholds, so only the others are
copied. WORK/others.png shows every group that wasn't planted.
"""

import io
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image, ImageDraw

import dataset_factory as df

#: Each kind's share cut from the four sides, its scale and its JPEG quality, as ranges.
KINDS = {
    "resized": ((0, 0), (0.3, 0.9), (90, 90)),
    "recompressed": ((0, 0), (1, 1), (20, 70)),
    "cropped": ((0, 0.1), (1, 1), (90, 90)),
    "all three": ((0, 0.1), (0.4, 0.9), (30, 75)),
    "cropped hard": ((0.1, 0.15), (1, 1), (90, 90)),
    "scratched": ((0, 0), (1, 1), (90, 90)),
}
EACH = 100
#: The bits of 64 in which two hashes may differ. It is the default of imagededup.
HASH_DISTANCE = 10


def jpeg(image: Image.Image, quality: float) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=round(quality))
    return file.getvalue()


def near_copy(content: bytes, kind: str, rng: np.random.Generator) -> bytes:
    cut, scale, quality = KINDS[kind]
    image = Image.open(io.BytesIO(content)).convert("RGB")
    if kind == "scratched":  # no copy: a thin line, 100 levels lighter or darker than its ground
        x, y = (rng.uniform(0.1, 0.9, 2) * image.size).astype(int).tolist()
        ground = np.array(image.getpixel((x, y)))
        colour = np.clip(ground + (100 if ground.mean() < 128 else -100), 0, 255)
        ImageDraw.Draw(image).line((x, y, x + 12, y + 5), tuple(colour.tolist()))
    box = (rng.uniform(*cut, 4) * [1, 1, -1, -1] + [0, 0, 1, 1]) * np.tile(image.size, 2)
    image = image.crop(tuple(box.round()))
    size = (np.array(image.size) * rng.uniform(*scale)).round().astype(int)
    return jpeg(image.resize(tuple(size), int(rng.integers(1, 4))), rng.uniform(*quality))


def hash_pairs(files: Sequence[bytes]) -> set[tuple[int, int]]:
    bits = np.array([imagehash.phash(Image.open(io.BytesIO(f))).hash.ravel() for f in files])
    signs = 2 * bits.astype(np.float32) - 1
    near = np.triu(signs @ signs.T >= 64 - 2 * HASH_DISTANCE, 1)
    return set(map(tuple, np.argwhere(near).tolist()))


def draw(groups: Sequence[Sequence[bytes]], path: Path) -> None:
    sheet = Image.new("RGB", (5 * 330, 160 * (len(groups) // 5 + 1)), "gray")
    for number, group in enumerate(groups):
        for place, content in enumerate(group[:2]):
            corner = number % 5 * 330 + place * 156, number // 5 * 160
            sheet.paste(Image.open(io.BytesIO(content)).resize((154, 154)), corner)
    sheet.save(path)


def main(photos: Path, work: Path) -> None:
    rng, paths = np.random.default_rng(1), sorted(photos.rglob("*.jpg"))
    files, real = [path.read_bytes() for path in paths], len(paths)
    sources = rng.permutation(np.arange(1, real, 2))[: EACH * len(KINDS)].tolist()
    files += [near_copy(files[s], list(KINDS)[n // EACH], rng) for n, s in enumerate(sources)]
    shutil.rmtree(root := work / "planted", ignore_errors=True)
    rows = ({"id": n, "image": file, "attributes": [-1]} for n, file in enumerate(files))
    df.write_dataset(root, rows, vocabulary=["any"])
    began = time.process_time()
    groups = [sorted(map(int, group)) for group in df.duplicates(root).groups]
    ours = {(a, b) for group in groups for a in group for b in group if a < b}
    middle = time.process_time()
    found = {"duplicates": ours, "pHash": hash_pairs(files)}
    seconds = middle - began, time.process_time() - middle
    print(f"| {real:,} photos | {' | '.join(KINDS)} | Other pairs | CPU s |")
    for (name, pairs), cost in zip(found.items(), seconds, strict=True):
        hits = np.array([(s, real + n) in pairs for n, s in enumerate(sources)]).reshape(-1, EACH)
        cells = [f"{share:.0%}" for share in hits.mean(axis=1)]
        others = sum(b < real for _, b in pairs)
        print(f"| {name} | {' | '.join(cells)} | {others:,} | {cost:.1f} |")
    origin = [*range(real), *sources]
    others = [some for group in groups if (some := sorted({origin[n] for n in group}))[1:]]
    print(len(others), "other groups:", [[paths[n].name for n in group] for group in others])
    draw([[files[n] for n in group] for group in others], work / "others.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
