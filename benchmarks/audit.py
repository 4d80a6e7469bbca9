"""How well `audit` finds wrong labels, beside cleanlab on a logistic regression.

Both read the same features. The regression's penalty is the best of three by its own held-out loss.
Every label of the dataset's train rows must be known.

python benchmarks/audit.py FASHION_DIR --pairs-as colour kind --walr 0.1
python benchmarks/audit.py ALPHA_DIR --walr 0.3 --kind uniform similar missing spurious
"""

import argparse
from collections.abc import Iterator
from itertools import product

import numpy as np
from answer_tasks import Task, add_arguments
from cleanlab.multilabel_classification.rank import get_label_quality_scores_per_class
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict

from dataset_factory.annotators.audit import wrong_labels
from dataset_factory.annotators.confusions import confusion_matrix
from dataset_factory.annotators.factored.auditing import out_of_fold
from dataset_factory.annotators.features.cells import Features
from dataset_factory.annotators.noise import KINDS, corrupt
from dataset_factory.labelling.choices import is_rendered
from dataset_factory.labelling.job import Annotation
from dataset_factory.schemas.labels import Labels
from dataset_factory.schemas.result import text_table

STRENGTHS = 1, 5, 25


def vectors(features: Features) -> np.ndarray:
    """The backbone's mean cell and any text model's embedding, each of unit variance in all."""
    kinds = [cells.means() for name, cells in features.cells.items() if name != "colour"]
    return np.hstack([(x - x.mean(axis=0)) / x.var(axis=0).sum() ** 0.5 for x in kinds])


def regressed(x: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(N, K): out-of-fold probabilities of `values` from 0 to K − 1."""
    folds = KFold(5, shuffle=True, random_state=0)
    tries = (
        cross_val_predict(LogisticRegression(C=c), x, values, cv=folds, method="predict_proba")
        for c in STRENGTHS
    )
    return max(tries, key=lambda p: np.log(p[np.arange(len(p)), values] + 1e-6).mean())


def cleanlab(x: np.ndarray, given: np.ndarray, groups: list[list[int]]) -> np.ndarray:
    """Suspicion (N, groups) of each group's value or, without groups, (N, A) of each label."""
    if not groups:
        scores = np.stack([regressed(x, column)[:, 1] for column in given.T], axis=1)
        listed = [np.flatnonzero(row).tolist() for row in given]
        return -np.asarray(get_label_quality_scores_per_class(listed, scores))
    values = [np.unique(given[:, g].argmax(axis=1), return_inverse=True)[1] for g in groups]
    return -np.stack([get_label_quality_scores(v, regressed(x, v)) for v in values], axis=1)


def by_value(cells: np.ndarray, given: np.ndarray, groups: list[list[int]]) -> np.ndarray:
    """(N, groups): `cells` (N, A) at each group's given value. Without groups, all of them."""
    return np.stack([(cells * given)[:, g].sum(axis=1) for g in groups], 1) if groups else cells


def one_run(task: Task, clean: Labels, walr: float, kind: str, seed: int) -> Iterator[float]:
    """Both average precisions, the precision and recall of audit's suggestions, and both rates.

    With `one_of` groups, an average precision is the mean of each question's own.
    """
    vocabulary = task.vocabulary
    job = Annotation.of(vocabulary, rendered=is_rendered(task.folder.manifest))
    found = job.features(task.folder)
    noisy, positives, moved = corrupt(clean, walr, seed, kind, vocabulary)
    features, given, groups = found.of(noisy.ids), noisy.attributes, vocabulary.one_of_columns
    scores = out_of_fold(vocabulary, noisy, features, seed, text=found.text).scores
    wrong, noise = wrong_labels(scores, given, noisy.split, groups, confusion_matrix(vocabulary))
    truth, ours = (
        by_value(given != clean.attributes, given, groups) > 0,
        by_value(wrong, given, groups),
    )
    for suspicion in (ours, cleanlab(vectors(features), given, groups)):
        yield average_precision_score(truth, suspicion, average="macro" if groups else "micro")
    yield from (truth[ours > 0.5].mean(), (ours > 0.5)[truth].mean())
    yield from (noise["train"].rate, moved / positives)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--walr", nargs="+", type=float, default=[0.3])
    parser.add_argument("--kind", nargs="+", default=["uniform"], choices=KINDS)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--test-rows", action="store_true", help="add the test rows, clean")
    options = parser.parse_args()
    task, rows = Task.of(options), []
    clean = task.labels.take(task.train | options.test_rows)
    for case in product(options.walr, options.kind):
        runs = [list(one_run(task, clean, *case, seed)) for seed in range(options.seeds)]
        rows.append([*case, *np.mean(runs, axis=0)])
    columns = ["AP, audit", "AP, cleanlab", "precision", "recall", "estimated rate", "true rate"]
    print(text_table(["WALR", "kind", *columns], rows))


if __name__ == "__main__":
    main()
