"""Time `import cub` at the full size of 11,788 images, made by repeating a subset of CUB.

python benchmarks/import_cub.py SUBSET WORK

SUBSET holds CUB_200_2011/ and attributes.txt.
"""

import shutil
import sys
import tarfile
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path

from measuring import measure

IMAGES = 11_788
PER_IMAGE = (
    *("images.txt", "image_class_labels.txt", "bounding_boxes.txt", "parts/part_locs.txt"),
    "attributes/image_attribute_labels.txt",
)


def build(subset: Path, full: Path) -> None:
    shutil.copytree(subset, full, copy_function=shutil.copyfile)
    root = full / "CUB_200_2011"
    for folder in (full, *full.rglob("*/")):
        folder.chmod(0o755)
    for name in PER_IMAGE:
        lines = defaultdict(list)
        for line in (root / name).read_text().splitlines():
            number, rest = line.split(None, 1)
            lines[int(number)].append(rest)
        with (root / name).open("w") as file:
            for number, old in enumerate(islice(cycle(sorted(lines)), IMAGES), 1):
                for rest in lines[old]:
                    if name == "images.txt":
                        rest = rest.replace(".jpg", f"-{number}.jpg")
                        shutil.copyfile(root / "images" / lines[old][0], root / "images" / rest)
                    print(number, rest, file=file)
    with tarfile.open(full.with_suffix(".tgz"), "w:gz", compresslevel=1) as archive:
        archive.add(full, ".")


def main(subset: Path, work: Path) -> None:
    if not (work / "full.tgz").exists():
        build(subset, work / "full")
    for source in ("full", "full.tgz"):
        cost = measure("import", "cub", work / source, work / "dataset")
        print(f"{source}: {cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB")
        shutil.rmtree(work / "dataset")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
