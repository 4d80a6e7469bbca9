"""The size of a dataset that links to its photos, and what one edit of a label writes.

python benchmarks/linking.py PHOTOS LABELS WORK [--vocabulary FILE] [--features FOLDER]

It gives the size with two noise configs, and then with `factored` and `filled` in their place.
Bytes written are counted by the system.
"""

import argparse
import shutil
from pathlib import Path

import pandas as pd
import psutil

import dataset_factory as df


def size_of(folder: Path) -> int:
    files = (path for path in folder.rglob("*") if ".dataset-factory" not in path.parts)
    return sum(path.stat().st_size for path in files if path.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photos", "labels", "work", "--vocabulary"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--features", type=Path, help="Another dataset's cache of these photos.")
    given = parser.parse_args()
    shutil.rmtree(root := given.work / "linked", ignore_errors=True)
    df.import_folder(
        given.photos, root, labels=given.labels, vocabulary=given.vocabulary, link=True
    )
    if given.features:
        (root / ".dataset-factory" / "features").symlink_to(given.features.absolute())
    photos = size_of(given.photos)

    def print_size() -> None:
        size, configs = size_of(root), ", ".join(df.info(root).configs)
        print(f"{configs}: {size / 1e6:.2f} MB, {size / photos:.1%} of {photos / 1e6:.1f} MB")

    noisy = [df.noise(root, rate, kind="missing").config for rate in (0.1, 0.3)]
    print_size()
    df.remove(root, config=noisy)
    df.annotate(root)
    df.fill(root)
    print_size()
    row = df.Folder.open(root).to_pandas().iloc[:1]
    question = row.iloc[0].first_valid_index()
    erasing = pd.DataFrame({"id": row.index, question: "?"})
    for _ in range(2):  # Python may write bytecode the first time
        before = psutil.Process().io_counters().write_chars
        edit = df.relabel(root, erasing)
        written = psutil.Process().io_counters().write_chars - before
        df.undo(root)
    print(f"{edit.summary}: {written / 1e6:.2f} MB written")


if __name__ == "__main__":
    main()
