"""The time of every command on one rendered dataset: cold, warm, and as a Python function.

    python benchmarks/commands.py DATASET WORK [COMMAND ...] [--once]

DATASET is fresh from `generate` or repeat.py, and is left as it is. Cold is the command's first run
on a copy, in a new process. Warm is its second, with caches filled. Python is the function's, in a
process that has imported it already. `--once` leaves those two out. Later commands find the
features that earlier ones cached. Nothing reaches the Hub, so the default backbone must have been
downloaded before.
"""

import argparse
import csv
import os
import shutil
import time
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
from measuring import measure
from PIL import Image

import dataset_factory as df

#: A function's name, arguments and options.
Call = tuple[str, list[Any], dict[str, Any]]
_OPTIONS = {"methods": "method"}


def calls(data: Path, work: Path, turn: int) -> list[Call]:
    """Outputs and seeds differ by turn, so that no turn finds its work done."""
    photos, scored = work / "export_coco-0/images", {"config": "factored", "seeds": 1}
    one_run = {"walr": [(turn + 1) / 10], "methods": ["factored"], "seeds": 1, "gzsl": ["eszsl"]}
    exports = ("export_coco", "export_clevr", "export_xlsa", "export_label_studio")
    table, names = work / "table-0.csv", ["red cube", "one", "two", "three"]
    one_row, new = df.Folder.open(data).labels().ids[turn], new_photos(work / f"new-{turn}", turn)
    return [
        ("doctor", [], {}),
        ("info", [data], {}),
        ("noise", [data], {"walr": 0.3, "seed": turn}),
        ("validate", [data], {}),
        ("plan", [data], {}),
        ("annotate", [data], {}),
        ("evaluate_attributes", [data], {}),
        ("evaluate_gzsl", [data], scored),
        ("evaluate_forest", [data], scored),
        ("suggest", [data], {}),
        ("search", [data], {"like": one_row}),
        ("subset", [data, work / f"subset-{turn}"], {"count": 100}),
        ("vocabulary", [data], {}),
        ("audit", [data], {"config": "walr-0.3"}),
        ("sweep", [data], one_run),
        ("report", [data], {"out": work / f"report-{turn}.html"}),
        ("publish", [data, "user/repo"], {"dry_run": True}),
        *((name, [data, work / f"{name}-{turn}"], {}) for name in exports),
        ("import_xlsa", [work / "export_xlsa-0", work / f"xlsa-{turn}"], {}),
        ("export_csv", [data, work / f"table-{turn}.csv"], {}),
        ("export_table", [data, work / f"answers-{turn}.csv"], {"config": "factored"}),
        ("import_objects", [data, work / f"objects-{turn}"], {}),
        ("export_cvat", [work / "objects-0", work / f"cvat-{turn}"], {}),
        ("import_labels", [data, table], {"name": f"own-{turn}"}),
        ("import_scores", [data, work / "scores.csv"], {"name": f"scores-{turn}"}),
        ("results", [data], {}),
        ("fill", [data], {}),
        ("accuracy", [data], {}),
        ("label", [data, new], {"out": work / f"labels-{turn}.csv"}),
        ("diff", [data, data], {}),
        ("duplicates", [data], {}),
        ("relabel", [data, table], {}),
        ("rename", [data, *names[turn : turn + 2]], {}),
        ("undo", [data], {}),
        ("remove", [data, one_row], {}),
        ("refresh", [data], {"dry_run": True}),
        ("purge", [data], {}),
        ("import_folder", [photos, work / f"own-{turn}"], {"labels": photos.parent / "labels.csv"}),
        ("add", [work / "own-0", new], {"prefix": f"{turn}/"}),
    ]


def new_photos(folder: Path, seed: int) -> Path:
    """50 blurred random pictures, of the renders' size."""
    folder.mkdir(exist_ok=True)
    for number, pixels in enumerate(np.random.default_rng(seed).integers(0, 256, (50, 6, 8, 3))):
        Image.fromarray(pixels.astype(np.uint8)).resize((320, 240)).save(folder / f"{number}.jpg")
    return folder


def write_labels(path: Path) -> None:
    photos = path.parent / "images"
    with path.open("w", newline="") as file:
        rows = [
            [p.relative_to(photos), *f"{i % 256:08b}"] for i, p in enumerate(photos.glob("*/*"))
        ]
        csv.writer(file).writerows(
            [["image", *(f"colour{i} part{i % 3}" for i in range(8))], *rows]
        )


def write_scores(folder: df.Folder, path: Path) -> None:
    labels = folder.labels()
    scores = np.random.default_rng(0).random(labels.attributes.shape).round(4)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["id", *labels.names], *np.c_[labels.ids, scores]])


def typed(name: str) -> str:
    return name.replace("_", " ", 1).replace("_", "-")


def words(call: Call) -> list[object]:
    name, arguments, options = call
    found = [*typed(name).split(), *arguments]
    for key, value in options.items():
        flag = "--" + _OPTIONS.get(key, key).replace("_", "-")
        for item in value if isinstance(value, list) else [value]:
            found += [flag] if item is True else [flag, item]
    return found


def in_python(call: Call) -> float:
    name, arguments, options = call
    function, began = getattr(df, name), time.perf_counter()
    with redirect_stderr(StringIO()):
        function(*arguments, **options)
    return time.perf_counter() - began


def main(source: Path, work: Path, only: list[str], once: bool) -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"
    if not (data := work / "dataset").exists():
        shutil.copytree(source, data)
    write_scores(df.Folder.open(data), work / "scores.csv")
    print("| Command | Cold | Warm | Python | Peak MB |\n|---|---|---|---|---|")
    for first, second, third in zip(*(calls(data, work, turn) for turn in range(3)), strict=True):
        if only and first[0] not in only:
            continue
        if "labels" in first[2]:
            write_labels(first[2]["labels"])
        cold, later = measure(*words(first)), " | "
        if not once:
            later = f"{measure(*words(second)).seconds:.1f} | {in_python(third):.1f}"
        row = f"`{typed(first[0])}` | {cold.seconds:.1f} | {later} | {cold.peak_mb:,.0f}"
        print(f"| {row} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, metavar="DATASET")
    parser.add_argument("work", type=lambda path: Path(path).absolute(), metavar="WORK")
    parser.add_argument("only", nargs="*", metavar="COMMAND")
    parser.add_argument("--once", action="store_true")
    main(**vars(parser.parse_args()))
