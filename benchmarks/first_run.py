"""A first `annotate` on 100 photos, with the models downloaded and nothing cached.

    python benchmarks/first_run.py CUB_DIR [--beside PROGRAM]

The photos are CUB's, with the labels of nine pairs. PROGRAM is another release's `dataset-factory`.
"""

import argparse
import csv
import subprocess
import tempfile
import time
from itertools import islice, product
from pathlib import Path

from measuring import COMMAND

from dataset_factory import Folder
from dataset_factory.folder.features import dataset_images

PAIRS = list(product(["black", "white", "brown"], ["wing", "crown", "belly"]))


def write_photos(folder: Folder, work: Path) -> None:
    names = {(a.adjective, a.part): a.name for a in folder.manifest.vocabulary.attributes}
    labels = folder.labels().select([names[pair] for pair in PAIRS]).attributes
    rows = [["image", *map(" ".join, PAIRS)]]
    (work / "photos").mkdir()
    for row, image in islice(enumerate(dataset_images(folder)), 0, 1000, 10):
        (work / "photos" / f"{row}.jpg").write_bytes(image.content)
        rows.append([f"{row}.jpg", *labels[row]])
    with (work / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def seconds(work: Path, *command: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, cwd=work, check=True, capture_output=True)
    return time.perf_counter() - began


def main(path: str, beside: str | None) -> None:
    runs = {"The default": (COMMAND, []), "`--text-model none`": (COMMAND, ["--text-model=none"])}
    if beside:
        runs["The other release"] = ([str(Path(beside).absolute())], [])
    print("| | First, s | Again, s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        write_photos(Folder.open(path), work := Path(temporary))
        for number, (name, (program, options)) in enumerate(runs.items()):
            seconds(
                work, *program, "import", "folder", "photos", f"{number}", "--labels=labels.csv"
            )
            first, again = (
                seconds(work, *program, "annotate", f"{number}", *options) for _ in "12"
            )
            print(f"| {name} | {first:.1f} | {again:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", metavar="CUB_DIR")
    parser.add_argument("--beside", metavar="PROGRAM")
    main(**vars(parser.parse_args()))
