"""What `annotate --fine-tune` adds to plain `annotate`, with some of the train photos labelled.

    python benchmarks/fine_tuning.py cells --labelled 100 600 --draws 0 1 2

The figures are of the test photos, and F1 is as in questions.py. The least gain is that of any one
question's accuracy over no labels. The seconds are those of fine-tuning and of labelling with it.
"""

import argparse
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from answer_tasks import Task, add_arguments

from dataset_factory.folder.features import dataset_photos
from dataset_factory.labelling.job import Annotation
from dataset_factory.labelling.tuning import features_for, fine_tune_backbone


def drawn(task: Task, count: int, draw: int, prefer: str | None) -> np.ndarray:
    """`count` train rows: first those with the attribute `prefer`."""
    rows = np.random.default_rng(draw).permutation(np.flatnonzero(task.train))
    if prefer:
        lacks = task.labels.select([prefer]).attributes[rows, 0] != 1
        rows = rows[np.argsort(lacks, kind="stable")]
    return rows[:count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--labelled", type=int, nargs="+", default=[100])
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--prefer", metavar="ATTRIBUTE", help="label photos that have this first")
    options = parser.parse_args()
    task = Task.of(options)
    features, test = task.features("factored"), task.labels.ids[~task.train]

    def measures(labels: np.ndarray) -> np.ndarray:
        every = task.labels.attributes.copy()
        every[~task.train] = labels
        return task.measures(task.answers(every), ~task.train)

    first = measures(task.predict("factored", task.keeping(np.arange(0)))[~task.train])
    print("Labelled, draw; plain and fine-tuned: accuracy, F1, least gain; CPU seconds; view")
    for count, draw in product(options.labelled, options.draws):
        job = Annotation.of(task.vocabulary, classes=task.folder.manifest.classes, seed=draw)
        given = task.keeping(drawn(task, count, draw, options.prefer))
        labels = replace(task.labels, attributes=given)
        fitted = job.fit(labels, features)
        guesses, began = [fitted.predict(features.of(test))], time.process_time()
        with TemporaryDirectory() as empty:  # so that no earlier run is taken up
            photos = replace(dataset_photos(task.folder), cache=Path(empty))
            fine_tune_backbone(job, fitted, labels, photos, features)
            guesses.append(fitted.predict(features_for(job, fitted, photos, features, test)))
        row = [f"{count}, {draw}"]
        for found in (measures(some.labels) for some in guesses):
            row.append(
                "{:.3f}, {:.3f}, {:.3f}".format(*found.mean(axis=1), min((found - first)[0]))
            )
        row += [f"{time.process_time() - began:.0f}", str(fitted.tuned and fitted.tuned.view)]
        print("; ".join(row), flush=True)


if __name__ == "__main__":
    main()
