"""What `zsla`'s default schedule saves, and what it gives up.

    python benchmarks/zsla_schedule.py DIR [--backbone NAME] [--longer 10]

It times the whole command, times each stage's steps to work out the length of the paper's
schedule, and then trains both stages `--longer` times as long. The command writes a config
called zsla.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from measuring import measure

from dataset_factory import Folder
from dataset_factory.annotators.zsla.method import PAPER_STEPS
from dataset_factory.annotators.zsla.training import PAPER_EPOCHS
from dataset_factory.evaluation.attributes import score_attributes
from dataset_factory.labelling.job import Annotation, as_labels


def fit(folder: Folder, backbone: str | None, **lengths: int) -> tuple[list[int], list[float]]:
    """Print one fit's scores. Returns the epochs and steps that ran, and each stage's seconds."""
    seconds: list[float] = []

    @contextmanager
    def clock(description: str, total: int) -> Iterator[Callable[[int], None]]:
        began = time.perf_counter()
        yield lambda steps: None
        seconds.append(time.perf_counter() - began)

    job = Annotation.prepare(folder.manifest, "zsla", backbone=backbone, **lengths)
    labels, features = folder.labels(), job.features(folder)
    labeller, vocabulary = job.fit(labels, features, clock), job.spec.vocabulary
    test = labels.take(np.isin(labels.split, folder.manifest.source.scored_splits))
    predicted = as_labels(labeller.predict(features.of(test.ids)), vocabulary.names, test)
    novel = score_attributes(predicted, test, vocabulary.seen).novel
    print(
        f"{labeller.annotator.chosen}: {sum(seconds):.1f} s of training; novel {novel}", flush=True
    )
    return [
        int(str(labeller.annotator.chosen[key])) for key in ("epochs_run", "steps_run")
    ], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", metavar="DIR")
    parser.add_argument("--backbone")
    parser.add_argument("--longer", type=int, default=10, help="0 skips the longer run")
    options = parser.parse_args()
    folder = Folder.open(options.path)
    (epochs, steps), (first, second) = fit(folder, options.backbone)
    paper = first / epochs * PAPER_EPOCHS + second / steps * PAPER_STEPS
    print(f"The paper's schedule: {paper / 3600:.1f} h, {paper / (first + second):.0f}× as long")
    backbone = ["--backbone", options.backbone] if options.backbone else []
    cost = measure("annotate", options.path, "--method", "zsla", *backbone)
    print(f"The command, with features cached: {cost.seconds:.1f} s", flush=True)
    if options.longer:
        longer = {"epochs": options.longer * epochs, "steps": options.longer * steps}
        fit(Folder.open(options.path), options.backbone, **longer)


if __name__ == "__main__":
    main()
