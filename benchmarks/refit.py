"""How long the model of `review` and `suggest` takes to read cached features, and to refit.

python benchmarks/refit.py DIR LABELLED...
"""

import sys
import time

import numpy as np

from dataset_factory import Folder
from dataset_factory.annotators.factored.quick import QuickModel
from dataset_factory.labelling.job import Annotation


def main(path: str, *counts: str) -> None:
    folder = Folder.open(path)
    job, given = Annotation.prepare(folder.manifest), folder.labels().attributes
    found, began = job.features(folder), time.perf_counter()
    model = QuickModel(job.source, found.features, found.text)
    print(f"Reading {len(given):,} images: {time.perf_counter() - began:.1f} s")
    place = np.random.default_rng(0).permutation(len(given))[:, None]
    for count in map(int, counts):
        began = time.perf_counter()
        model.fit(np.where(place < count, given, np.int8(-1)))
        print(f"A fit to {count:,} labelled ones: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
