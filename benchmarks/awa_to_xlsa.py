"""Turn Animals with Attributes into the two xlsa17 files, for `import xlsa`.

    python benchmarks/awa_to_xlsa.py AWA OUT

AWA holds the dataset's text files, and features.npz with `features` (N, D) and `labels` (from 1,
in the order of classes.txt). The unseen classes are the original ten of testclasses.txt. A fifth
of each other class becomes test_seen.
"""

import argparse
from pathlib import Path

import numpy as np

from dataset_factory.evaluation.arrays import unit_signatures
from dataset_factory.sources.splitting import split_rows
from dataset_factory.sources.text_files import read_names
from dataset_factory.sources.xlsa.files import Xlsa, xlsa_files


def read_awa(folder: Path, seed: int) -> Xlsa:
    with np.load(folder / "features.npz") as file:
        features, label = file["features"].astype(np.float32), file["labels"].astype(int) - 1
    classes = read_names(folder / "classes.txt")
    unseen = np.flatnonzero(np.isin(classes, read_names(folder / "testclasses.txt")))
    matrix = np.loadtxt(folder / "predicate-matrix-continuous.txt")
    return Xlsa(
        ids=np.arange(1, len(label) + 1).astype(str),
        files=None,
        features=features,
        label=label,
        split=split_rows(label, unseen, np.random.default_rng(seed)),
        validation=np.zeros(len(label), bool),
        attributes=None,
        matrix=np.where(matrix < 0, np.nan, matrix),
        class_names=tuple(classes),
        attribute_names=tuple(read_names(folder / "predicates.txt")),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("awa", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    data = read_awa(args.awa, args.seed)
    signatures = unit_signatures(data.matrix, np.unique(data.label[data.split == "train"]))
    args.out.mkdir(parents=True, exist_ok=True)
    for name, content in xlsa_files(data, signatures).items():
        (args.out / name).write_bytes(content)


if __name__ == "__main__":
    main()
