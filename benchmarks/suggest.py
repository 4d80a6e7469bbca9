"""Suggested photos against random ones, with a labeller who copies a dataset's own labels.

    python benchmarks/suggest.py DATASET [--seeds 5] [--validate]

DATASET is fully labelled, in `one_of` groups. Each seed hides all labels, and draws nine tenths
of the train rows as the pool. Quality is the share of groups that the model gets right on the
test rows, or with --validate on a quarter of the train rows, which then stay out of the pool.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dataset_factory import Folder
from dataset_factory.labelling.suggesting import Suggester
from dataset_factory.schemas.labels import Labels

BATCH, SUGGESTED = 20, 200
COUNTS = (0, 20, 40, 80, 120, 160, 200, 400)


def accuracy(predicted: Labels, truth: Labels, rows: np.ndarray) -> float:
    return float((predicted.attributes[rows][truth.attributes[rows] == 1] == 1).mean())


def revealed(truth: Labels, pool: np.ndarray, rows: np.ndarray) -> Labels:
    attributes = np.full_like(truth.attributes, -1)
    attributes[rows] = truth.attributes[rows]
    split = np.where(np.isin(np.arange(len(truth)), pool), "train", "test_seen")
    return replace(truth, attributes=attributes, split=split)


def suggested(model: Suggester, truth: Labels, pool: np.ndarray) -> Iterator[tuple[int, Labels]]:
    rows = np.zeros(0, np.int64)
    while len(rows) <= SUGGESTED:
        predicted = model.predict(known := revealed(truth, pool, rows))
        yield len(rows), predicted
        rows = np.r_[
            rows, np.flatnonzero(np.isin(truth.ids, model.choose(known, predicted, BATCH)))
        ]


def at_random(model: Suggester, truth: Labels, pool: np.ndarray) -> Iterator[tuple[int, Labels]]:
    for count in COUNTS:
        yield count, model.predict(revealed(truth, pool, pool[:count]))


def main(path: str, seeds: int, validate: bool) -> None:
    folder = Folder.open(path)
    truth = folder.labels()
    found: dict[str, dict[int, list[float]]] = {"at_random": {}, "suggested": {}}
    for seed in range(seeds):
        model = Suggester(folder, seed)
        train = np.random.default_rng(seed).permutation(np.flatnonzero(truth.split == "train"))
        pool, rest = np.split(train, [round(len(train) * (0.75 if validate else 0.9))])
        scored = rest if validate else np.flatnonzero(truth.split != "train")
        for choice in (at_random, suggested):
            for count, predicted in choice(model, truth, pool):
                quality = 100 * accuracy(predicted, truth, scored)
                found[choice.__name__].setdefault(count, []).append(quality)
    print("| Photos labelled |", " | ".join(map(str, COUNTS)), "|")
    print("|---" * (len(COUNTS) + 1) + "|")
    for name, curve in found.items():
        cells = (
            f"{np.mean(curve[n]):.1f} ± {np.std(curve[n]):.1f}" if n in curve else ""
            for n in COUNTS
        )
        print(f"| {name.replace('_', ' ').capitalize()} |", " | ".join(cells), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--validate", action="store_true")
    main(**vars(parser.parse_args()))
