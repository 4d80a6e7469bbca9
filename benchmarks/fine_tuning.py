"""What `annotate --fine-tune` adds to plain `annotate`, with some of the train photos labelled.

    python benchmarks/fine_tuning.py cells --labelled 100 600 --draws 0 1 2

F1 is WBCAtt's measure: for each question the mean over its answers, and then the mean over the
questions. The seconds are those of fine-tuning and of running the network on the test photos.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import f1_score

from dataset_factory import Folder
from dataset_factory.folder.features import dataset_photos
from dataset_factory.labelling.job import Annotation
from dataset_factory.schemas.answers import to_answers
from dataset_factory.schemas.labels import Labels
from dataset_factory.schemas.vocabulary import Vocabulary


def quality(guesses: np.ndarray, truth: np.ndarray, vocabulary: Vocabulary) -> str:
    """The accuracy and the F1, as two cells."""
    found = []
    for ours, right in zip(*(to_answers(x, vocabulary).T for x in (guesses, truth)), strict=True):
        ours, right = (x[np.not_equal(right, None)].astype(str) for x in (ours, right))
        f1 = f1_score(right, ours, labels=np.unique(right), average="macro")
        found.append(((ours == right).mean(), f1))
    return " | ".join(f"{mean:.3f}" for mean in np.mean(found, axis=0))


def drawn(truth: Labels, count: int, draw: int, prefer: str | None) -> Labels:
    """Only `count` train photos keep their labels: first those with the attribute `prefer`."""
    rows = np.random.default_rng(draw).permutation(np.flatnonzero(truth.split == "train"))
    if prefer:
        lacks = truth.select([prefer]).attributes[rows, 0] != 1
        rows = rows[np.argsort(lacks, kind="stable")]
    kept = np.isin(np.arange(len(truth)), rows[:count])[:, None]
    return replace(truth, attributes=np.where(kept, truth.attributes, -1).astype(np.int8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", metavar="DIR")
    parser.add_argument("--labelled", type=int, nargs="+", default=[100])
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--prefer", metavar="ATTRIBUTE", help="label photos that have this first")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--plain", action="store_true", help="don't fine-tune")
    options = parser.parse_args()
    folder = Folder.open(options.path)
    truth, photos = folder.labels(), dataset_photos(folder)
    test = truth.take(truth.split != "train")
    print(
        "| Labelled | Draw | Accuracy | F1 | Fine-tuned: accuracy | F1 | Seconds | View, shares |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for count in options.labelled:
        for draw in options.draws:
            job = Annotation.prepare(folder.manifest, seed=draw)
            labels, vocabulary = drawn(truth, count, draw, options.prefer), job.spec.vocabulary
            features = job.features(folder)
            fitted = job.fit(labels, features)
            guesses, began = [fitted.predict(features.of(test.ids))], time.perf_counter()
            if not options.plain:
                from dataset_factory.labelling.tuning import features_for, fine_tune_backbone

                with TemporaryDirectory() as empty:  # so that no earlier run is taken up
                    fresh = replace(photos, cache=Path(empty))
                    job = replace(job, fine_tune_steps=options.steps)
                    fine_tune_backbone(job, fitted, labels, fresh, features)
                    read = features_for(job, fitted, fresh, features, test.ids)
                    guesses.append(fitted.predict(read))
            cells = [quality(found.labels, test.attributes, vocabulary) for found in guesses]
            cells.append(f"{time.perf_counter() - began:.0f}")
            if tuned := getattr(fitted, "tuned", None):
                cells.append(f"{tuned.view}: {sorted(tuned.shares(vocabulary).values())}")
            print(f"| {count} | {draw} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
