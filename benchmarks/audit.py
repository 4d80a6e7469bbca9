"""How well `audit` finds wrong labels, beside cleanlab's ranking of the same predictions.

python benchmarks/audit.py ALPHA_DIR --walr 0.3 --seeds 3
"""

import argparse
import time

import numpy as np
from cleanlab.multilabel_classification import filter as cleanlab_filter
from cleanlab.multilabel_classification import rank as cleanlab_rank
from sklearn.metrics import average_precision_score

from dataset_factory import Folder
from dataset_factory.annotators.audit import out_of_fold, wrong_labels
from dataset_factory.annotators.noise import corrupt
from dataset_factory.cli.output import print_table
from dataset_factory.operations.annotation.extraction import dataset_features
from dataset_factory.operations.annotation.job import Annotation
from dataset_factory.schemas.labels import Labels

COLUMNS = ["AP, labels", "AP, train labels", "AP, images", "rate", "realised WALR", "CPU s"]


def ours(scores: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray, float]:
    """Suspicion of each label and of each image, and the train split's wrong-label rate."""
    wrong, noise = wrong_labels(scores, labels.attributes, labels.split)
    return wrong, wrong.max(axis=1), noise["train"].rate


def cleanlab(scores: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray, float]:
    """The same by cleanlab. Its rate is the share of positive train labels that it flags."""
    listed = [np.flatnonzero(row == 1).tolist() for row in labels.attributes]
    per_label = cleanlab_rank.get_label_quality_scores_per_class(listed, scores)
    per_image = cleanlab_rank.get_label_quality_scores(listed, scores)
    train = np.flatnonzero(labels.split == "train")
    flagged = cleanlab_filter.find_multilabel_issues_per_class(
        [listed[row] for row in train], scores[train], n_jobs=1
    )
    return -np.asarray(per_label), -per_image, flagged[labels.attributes[train] == 1].mean()


def one_run(folder: Folder, walr: float, seed: int) -> list[list[float]]:
    clean = folder.labels()
    noisy, positives, moved = corrupt(clean, walr, seed)
    features = dataset_features(folder, Annotation.prepare(folder.manifest).extractors)
    scores = out_of_fold(folder.manifest.vocabulary, noisy, features.of(noisy.ids), seed).scores
    wrong, train, rows = noisy.attributes != clean.attributes, clean.split == "train", []
    for ranker in (ours, cleanlab):
        began = time.process_time()
        per_label, per_image, rate = ranker(scores, noisy)
        seconds = time.process_time() - began
        pairs = (wrong, per_label), (wrong[train], per_label[train]), (wrong.any(axis=1), per_image)
        precisions = [average_precision_score(t.ravel(), s.ravel()) for t, s in pairs]
        rows.append([*precisions, rate, moved / positives, seconds])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--walr", nargs="+", type=float, default=[0.3])
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    folder, rows = Folder.open(options.dataset), []
    for walr in options.walr:
        means = np.mean([one_run(folder, walr, seed) for seed in range(options.seeds)], axis=0)
        rows += [
            [f"{walr:g}", who, *row] for who, row in zip(("audit", "cleanlab"), means, strict=True)
        ]
    print_table(["WALR", "ranking", *COLUMNS], rows)


if __name__ == "__main__":
    main()
