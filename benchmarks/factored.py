"""The quality of `factored`'s novel labels, and what each of its ingredients adds.

python benchmarks/factored.py CUB_DIR --variant all
python benchmarks/factored.py ALPHA_DIR --walr 0 0.3 0.5 --seeds 5
"""

import argparse
import time
from dataclasses import replace

import numpy as np

from dataset_factory import Folder
from dataset_factory.annotators.noise import corrupt
from dataset_factory.cli.output import print_table
from dataset_factory.evaluation.attributes import score_attributes
from dataset_factory.operations.annotation.extraction import dataset_features
from dataset_factory.operations.annotation.job import Annotation
from dataset_factory.schemas.labels import Labels

RESNET = "resnet50.tv_in1k"
VARIANTS: dict[str, dict] = {
    "default": {},
    "no-names": {},
    "no-keypoints": {"keypoints": False},
    "no-locations": {"locations": False},
    "resnet": {"backbone": RESNET},
    "resnet-no-keypoints": {"backbone": RESNET, "keypoints": False},
    "zsla": {"method": "zsla", "backbone": RESNET},
}
COLUMNS = ["mAUROC", "mAP@50", "mLA", "F1", "ECE", "est. mAUROC", "est. F1", "CPU s"]


def nameless(job: Annotation) -> Annotation:
    """The same job with adjectives that name no colour."""
    vocabulary = job.recipe.vocabulary
    renamed = [a.replace(adjective=f"{a.adjective}?") for a in vocabulary.attributes]
    return replace(
        job, recipe=job.recipe.replace(vocabulary=vocabulary.replace(attributes=renamed))
    )


def calibration_error(scores: np.ndarray, truth: np.ndarray) -> float:
    """The mean gap between score and share of positives, over ten equal bins of the score."""
    scores, truth = scores[truth >= 0], truth[truth >= 0]
    gaps = np.bincount(np.minimum(scores * 10, 9).astype(int), scores - truth)
    return float(np.abs(gaps).sum() / len(scores))


def one_run(folder: Folder, labels: Labels, variant: str, walr: float, seed: int) -> list[float]:
    """`seed` draws both the noise and the model's start."""
    job = Annotation.prepare(folder.manifest, seed=seed, **VARIANTS[variant])
    job = nameless(job) if variant == "no-names" else job
    features, vocabulary = dataset_features(folder, job.extractors), job.recipe.vocabulary
    test = labels.take(np.isin(labels.split, folder.manifest.source.scored_splits))
    test = test.select(vocabulary.names)
    began = time.process_time()
    labeller = job.fit(corrupt(labels, walr, seed).labels, features)
    seconds = time.process_time() - began
    scores, attributes, peaks = labeller.predict(features.of(test.ids))
    predicted = replace(test, attributes=attributes, scores=scores, peaks=peaks)
    found = score_attributes(predicted, test, vocabulary.seen).novel
    novel = [not a.seen for a in vocabulary.attributes]
    error = calibration_error(scores[:, novel], test.attributes[:, novel])
    estimated = [(labeller.estimate or {}).get(key) for key in ("mauroc", "f1")]
    measures = [found.mauroc, found.map50, found.mla, found.f1, error, *estimated, seconds]
    return np.array(measures, float).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--variant", nargs="+", default=["default"], choices=[*VARIANTS, "all"])
    parser.add_argument("--walr", nargs="+", type=float, default=[0.0])
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    folder = Folder.open(options.dataset)
    labels, rows = folder.labels(), []
    for variant in VARIANTS if "all" in options.variant else options.variant:
        for walr in options.walr:
            runs = [one_run(folder, labels, variant, walr, seed) for seed in range(options.seeds)]
            rows.append([variant, f"{walr:g}", *np.mean(runs, axis=0), np.ptp(runs, axis=0)[0]])
    print_table(["variant", "WALR", *COLUMNS, "mAUROC range"], rows, digits=4)


if __name__ == "__main__":
    main()
