"""Does an annotator that learnt from `standard` images score the same on `high` ones?

python benchmarks/render_transfer.py WORK [--classes 80] [--images-per-class 5]

The test scenes are rendered again at `high`, and both versions are labelled.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import dataset_factory
from dataset_factory.render import Renderer

MIN_POSITIVES = 2


def write_test_images(root: Path, work: Path) -> dict[str, list[int]]:
    """Fill WORK/standard and WORK/high, and return each file's true labels."""
    batches = dataset_factory.Folder.open(root).batches(splits=["test_seen", "test_unseen"])
    rows = [row for _, table in batches for row in table.to_pylist()]
    for quality in ("standard", "high"):
        (work / quality).mkdir(exist_ok=True)
    with Renderer() as renderer:
        for row in rows:
            (work / "standard" / f"{row['id']}.png").write_bytes(row["image"]["bytes"])
            if not (high := work / "high" / f"{row['id']}.png").exists():
                renderer.render(row["scene"], "high").save(high)
    return {f"{row['id']}.png": row["attributes"] for row in rows}


def main(
    work: Path,
    classes: int,
    images_per_class: int,
    methods: list[str],
    backbone: str | None,
) -> None:
    root = work / "dataset"
    dataset_factory.generate(root, classes=classes, images_per_class=images_per_class, seed=2028)
    truth = write_test_images(root, work)
    seen = np.array(
        [a.seen for a in dataset_factory.Folder.open(root).manifest.vocabulary.attributes]
    )
    print(f"mAUROC on {len(truth)} test scenes")
    for method in methods:
        dataset_factory.annotate(
            root, method=method, backbone=None if method == "factored" else backbone
        )
        for quality in ("standard", "high"):
            found = dataset_factory.label(root, work / quality, config=method)
            labels = np.array([truth[file] for file in found.files])
            scored = labels.sum(axis=0) >= MIN_POSITIVES
            means = [
                roc_auc_score(labels[:, kind & scored], found.scores[:, kind & scored])
                for kind in (seen, ~seen)
            ]
            print(f"{method:10} {quality:9} seen {means[0]:.4f}  novel {means[1]:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--classes", type=int, default=80)
    parser.add_argument("--images-per-class", type=int, default=5)
    parser.add_argument("--methods", nargs="*", default=["factored", "zsla"])
    parser.add_argument("--backbone", help="of the paper's methods")
    main(**vars(parser.parse_args()))
