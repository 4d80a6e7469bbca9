"""The examples on arrays in the evaluators' pages."""

import numpy as np
import pytest
from sklearn import metrics

from dataset_factory.evaluation.gzsl import score_gzsl
from support.docs import run_python
from support.gzsl import SEEN, problem

DATA = problem()
TRAIN = DATA.split == "train"


def test_gzsl_and_a_method_of_ones_own():
    found = run_python(
        "docs/gzsl.md",
        features=DATA.features[TRAIN],
        labels=DATA.labels[TRAIN],
        new_features=DATA.features[~TRAIN],
        all_features=DATA.features,
        all_labels=DATA.labels,
        split_names=DATA.split,
        signatures=DATA.signatures,
    )
    assert found["results"]["ale"].zsl > 80
    assert (found["classes"] == DATA.labels[~TRAIN]).mean() > 0.6
    (own,) = score_gzsl(*DATA, methods=[found["Ridge"]], seeds=1).values()
    assert own.zsl > 80


def test_the_forest_learns_which_detectors_to_trust(tmp_path, monkeypatch):
    """Four detectors in ten are noise and all are biased, so taking them at their word fails."""
    monkeypatch.chdir(tmp_path)
    rng, signatures = np.random.default_rng(0), DATA.signatures[SEEN:]

    def detect(truth):
        scores = (truth + rng.normal(0, 0.15, truth.shape)).clip(0, 1)
        scores[:, :4] = rng.random((len(truth), 4))
        return 0.6 + 0.4 * scores

    truth, classes = DATA.signatures[DATA.labels[TRAIN]], np.arange(200) % 4
    scores = detect(signatures[classes])
    found = run_python(
        "docs/forest.md",
        signatures=signatures,
        validation_scores=detect(truth),
        validation_labels=truth,
        scores=scores,
    )
    assert (found["classes"] == classes).mean() > 0.95
    np.testing.assert_array_equal(found["classes"], found["forest"].predict(scores))
    trusting = found["ZeroShotForest"]("signature").fit(signatures, detect(truth), truth)
    assert (trusting.predict(scores) == classes).mean() < 0.5


def test_the_metrics():
    rng, seen = np.random.default_rng(0), np.arange(20) < SEEN
    truth = DATA.signatures[DATA.labels].astype(int)
    scores = 0.3 * truth + 0.7 * rng.random(truth.shape)
    class_scores = 2 * np.eye(20)[DATA.labels] + rng.normal(size=(300, 20))
    given = {"class_scores": class_scores, "classes": DATA.labels, "seen": seen}
    found = run_python("docs/own-results.md", scores=scores, truth=truth, **given)
    assert found["areas"].mean() == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert found["precisions"].mean() == pytest.approx(
        metrics.average_precision_score(truth, scores)
    )
    recalls = metrics.recall_score(DATA.labels, class_scores.argmax(axis=1), average=None)
    assert found["h"] == pytest.approx(2 / (1 / recalls[seen].mean() + 1 / recalls[~seen].mean()))
