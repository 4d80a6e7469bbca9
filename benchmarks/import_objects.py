"""Time `import objects` and the exports on made-up photos.

python benchmarks/import_objects.py WORK [--photos 10000] [--exports]

Each photo is a JPEG of 640 × 480. A COCO file gives it 10 boxes, of 20 to 160 pixels a side, each
with one of 80 categories, an outline of 12 points and two attributes.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
from measuring import show
from PIL import Image

SIZE, BOXES, CATEGORIES = (640, 480), 10, 80
COLOURS = ["black", "blue", "green", "red", "white"]


def annotation(number: int, rng: np.random.Generator) -> dict[str, object]:
    size = rng.uniform(20, 160, 2)
    corner = rng.uniform(0, SIZE - size)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    outline = corner + size * (1 + np.column_stack([np.cos(angles), np.sin(angles)])) / 2
    return {
        "id": number,
        "image_id": number // BOXES,
        "category_id": int(rng.integers(CATEGORIES)),
        "bbox": np.r_[corner, size].round(2).tolist(),
        "segmentation": [outline.ravel().round(2).tolist()],
        "area": round(size.prod(), 2),
        "iscrowd": 0,
        "attributes": {"colour": COLOURS[rng.integers(5)], "parked": bool(rng.integers(2))},
    }


def build(work: Path, count: int) -> None:
    rng, images = np.random.default_rng(0), []
    (work / "photos").mkdir(parents=True, exist_ok=True)
    texture = Image.fromarray(rng.integers(0, 256, (300, 400, 3), np.uint8)).resize((3200, 2400))
    for number in range(count):
        x, y = rng.integers(0, np.subtract(texture.size, SIZE))
        name = f"{number:06}.jpg"
        texture.crop((x, y, x + SIZE[0], y + SIZE[1])).save(work / "photos" / name)
        images.append({"id": number, "file_name": name, "width": SIZE[0], "height": SIZE[1]})
    content = {
        "images": images,
        "categories": [{"id": id, "name": f"thing {id}"} for id in range(CATEGORIES)],
        "annotations": [annotation(number, rng) for number in range(count * BOXES)],
    }
    (work / "instances.json").write_text(json.dumps(content))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--photos", type=int, default=10_000)
    parser.add_argument("--exports", action="store_true")
    options = parser.parse_args()
    work = options.work / str(options.photos)
    if not (work / "instances.json").exists():
        build(work, options.photos)
    out, what = work / "out", f"{options.photos * BOXES:,} boxes"
    shutil.rmtree(out, ignore_errors=True)
    for name, flags in (("copied", []), ("linked", ["--link"])):
        labels = "--labels", work / "instances.json"
        show(
            f"import {what}, {name}",
            "import",
            "objects",
            work / "photos",
            out / name,
            *labels,
            *flags,
        )
    exports = {"coco": "coco.json", "cvat": "cvat.xml", "label-studio": "tasks.json"}
    for tool, file in exports.items() if options.exports else ():
        show(f"export {tool}, {what}", "export", tool, out / "copied", out / file)
    shutil.rmtree(out)


if __name__ == "__main__":
    main()
