"""The quality of `factored`'s labels, and what each of its ingredients adds.

python benchmarks/factored.py FASHION_DIR --variant default no-text zero-shot
python benchmarks/factored.py CELLS_DIR --labelled 0 100
python benchmarks/factored.py ALPHA_DIR --walr 0.3 --kind uniform similar missing spurious
"""

import argparse
import time
from dataclasses import replace
from itertools import product

import numpy as np

from dataset_factory import Folder
from dataset_factory.annotators.noise import KINDS, corrupt
from dataset_factory.evaluation.attributes import score_attributes
from dataset_factory.labelling.job import Annotation, as_labels
from dataset_factory.schemas.labels import Labels
from dataset_factory.schemas.result import text_table

RESNET = "resnet50.tv_in1k"
VARIANTS: dict[str, dict] = {
    "default": {},
    "float32": {"precision": "float32"},
    "zero-shot": {"method": "zero-shot"},
    "probe": {"method": "probe"},
    "no-text": {"text_model": "none"},
    "no-keypoints": {"text_model": "none", "keypoints": False},
    "no-locations": {"text_model": "none", "locations": False},
    "resnet": {"text_model": "none", "backbone": RESNET},
    "resnet-no-keypoints": {"text_model": "none", "backbone": RESNET, "keypoints": False},
    "zsla": {"method": "zsla", "backbone": RESNET},
}
MEASURES = ["mAUROC", "mAP", "mAP@50", "mLA", "F1", "ECE", "per group", "exact"]


def calibration_error(scores: np.ndarray, truth: np.ndarray) -> float:
    """The mean gap between score and share of positives, over ten equal bins of the score."""
    scores, truth = scores[truth >= 0], truth[truth >= 0]
    gaps = np.bincount(np.minimum(scores * 10, 9).astype(int), scores - truth)
    return float(np.abs(gaps).sum() / len(scores))


def keeping(labels: Labels, count: int | None, seed: int) -> Labels:
    """With the labels of only so many train rows, drawn at random."""
    if count is None:
        return labels
    train = np.flatnonzero(labels.split == "train")
    kept = np.isin(np.arange(len(labels)), np.random.default_rng(seed).permutation(train)[:count])
    return replace(
        labels,
        attributes=np.where(kept[:, None], labels.attributes, np.int8(-1)),
        locations=labels.locations.where(kept[labels.locations.row]),
    )


def one_run(
    folder: Folder, variant: str, labelled: int | None, walr: float, kind: str, seed: int
) -> list[float]:
    """Of the novel attributes, if there are any. `seed` draws the noise and the model's start."""
    job, labels = (
        Annotation.prepare(folder.manifest, seed=seed, **VARIANTS[variant]),
        folder.labels(),
    )
    features, vocabulary = job.features(folder), job.spec.vocabulary
    test = labels.take(np.isin(labels.split, folder.manifest.source.scored_splits))
    test = test.select(vocabulary.names)
    noisy = corrupt(labels, walr, seed, kind, folder.manifest.vocabulary).labels
    began = time.process_time()
    labeller = job.fit(keeping(noisy, labelled, seed), features)
    seconds = time.process_time() - began
    predicted = as_labels(labeller.predict(features.of(test.ids)), vocabulary.names, test)
    found = score_attributes(predicted, test, vocabulary.seen, one_of=vocabulary.one_of)
    means = found.novel if vocabulary.novel else found.seen
    judged = [not (a.seen and vocabulary.novel) for a in vocabulary.attributes]
    assert predicted.scores is not None
    error = calibration_error(predicted.scores[:, judged], test.attributes[:, judged])
    measures = [means.mauroc, means.map, means.map50, means.mla, means.f1, error]
    row = [*measures, found.group_accuracy, found.exact_match, seconds]
    return np.array(row, float).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--variant", nargs="+", default=["default"], choices=VARIANTS)
    parser.add_argument("--labelled", nargs="+", type=int, default=[None], help="train images")
    parser.add_argument("--walr", nargs="+", type=float, default=[0.0])
    parser.add_argument("--kind", nargs="+", default=["uniform"], choices=KINDS)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    folder, rows = Folder.open(options.dataset), []
    for case in product(options.variant, options.labelled, options.walr, options.kind):
        runs = [one_run(folder, *case, seed) for seed in range(options.seeds)]
        rows.append([*case, *np.mean(runs, axis=0)])
    print(text_table(["variant", "labelled", "WALR", "kind", *MEASURES, "CPU s"], rows))


if __name__ == "__main__":
    main()
