"""The quality estimate is made on rows that had no say, and is withheld where it can't be made."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from dataset_factory.annotators.contract import Settings
from dataset_factory.annotators.factored.cross_validation import Predictions
from dataset_factory.annotators.factored.estimate import estimate_quality
from dataset_factory.annotators.factored.method import Factored
from dataset_factory.annotators.factored.thresholds import f1_thresholds
from dataset_factory.annotators.fitted import AnnotatorSpec
from dataset_factory.annotators.logistic import ErrorRates
from dataset_factory.labelling.job import Annotation
from dataset_factory.schemas.manifest import ClassRecord
from support.factored import make_world, without_locations


def estimated(scores, labels, rates=(0, 0), novel=(0.9,)):
    """The second half of the rows validates."""
    predicted = Predictions(scores, np.full(scores.shape, -1), np.ones(scores.shape[1], bool))
    validation = np.arange(len(scores)) >= len(scores) // 2
    return estimate_quality(
        predicted, np.int8(labels), validation, ErrorRates(*rates), np.array(novel)
    )


def coin_flips(world, seed):
    flips = np.random.default_rng(seed).integers(2, size=world.labels.attributes.shape)
    return replace(without_locations(world.labels), attributes=flips.astype(np.int8))


@pytest.fixture(scope="module")
def calibrated():
    rng = np.random.default_rng(0)
    scores = expit(rng.normal(-3, 4, (10_000, 3)))
    return scores, rng.random(scores.shape) < scores


def test_the_measures_are_scikit_learns(calibrated):
    scores, truth = calibrated[0].round(2), calibrated[1]
    found, reason = estimated(scores, truth)
    chosen = scores[5000:] >= f1_thresholds(scores[:5000], [0, 1, 2])
    assert found["mauroc"] == pytest.approx(roc_auc_score(truth[5000:], scores[5000:]))
    assert found["map"] == pytest.approx(average_precision_score(truth[5000:], scores[5000:]))
    assert found["f1"] == pytest.approx(f1_score(truth[5000:], chosen, average="macro"))
    assert (found["attributes"], found["images"], reason) == (3, 5000, None)


def test_the_estimate_sees_through_wrong_labels(calibrated):
    scores, truth = calibrated
    labels = np.random.default_rng(1).random(scores.shape) < np.where(truth, 0.6, 0.1)
    found, clean = estimated(scores, labels, (0.4, 0.1))[0], estimated(scores, truth)[0]
    assert found["mauroc_as_labelled"] == pytest.approx(roc_auc_score(labels[5000:], scores[5000:]))
    assert found["mauroc"] == pytest.approx(clean["mauroc"], abs=0.02)
    assert found["f1"] == pytest.approx(clean["f1"], abs=0.03)


@pytest.mark.parametrize("rates", [(0, 0), (0.3, 0.15)])
@pytest.mark.parametrize("novel", [(), (0.5,)])
def test_scores_that_know_nothing_are_within_two_errors_of_chance(rates, novel):
    rng = np.random.default_rng(0)
    runs = [
        estimated(rng.random((60, 6)), rng.random((60, 6)) < 0.5, rates, novel) for _ in range(40)
    ]
    assert np.mean([abs(e["mauroc"] - 0.5) < 2 * e["mauroc_error"] for e, _ in runs]) >= 0.9
    assert np.mean([e["mauroc"] for e, _ in runs]) == pytest.approx(0.5, abs=0.03)


def test_rarer_novel_attributes_get_the_precision_that_fewer_positives_give(calibrated):
    scores, truth = calibrated
    odds = truth.mean() / (1 - truth.mean()) / 4
    found = estimated(scores, truth, novel=[odds / (1 + odds)])[0]
    expected = [
        average_precision_score(t, s, sample_weight=np.where(t, 0.25, 1))
        for t, s in zip(truth[5000:].T, scores[5000:].T, strict=True)
    ]
    assert found["map"] == pytest.approx(np.mean(expected), abs=0.01)


def test_one_attribute_does_not_stand_for_the_novel_ones(calibrated):
    found, reason = estimated(*(x[:, :1] for x in calibrated))
    assert found is None
    assert "There are 1." in reason


def test_an_uncertain_f1_is_withheld(calibrated):
    found, reason = estimated(*(x[:50] for x in calibrated))
    assert found["mauroc"] > 0.8
    assert found["f1"] is found["recall"] is None
    assert "standard error" in reason


def test_few_images_give_no_estimate_and_the_reason():
    world = make_world(30)
    annotator = world.fit(coin_flips(world, 0))
    assert annotator.estimate is None
    assert "there are 6" in annotator.no_estimate


def test_the_validation_rows_labels_choose_nothing_in_the_model_that_scores_them():
    """Guessed locations, later rounds, the view, the blend and the stack are all in play."""
    world = make_world(120).with_text()
    labels, rows = coin_flips(world, 0), slice(0, None, 5)
    flipped = labels.attributes.copy()
    flipped[rows] ^= 1
    one, other = world.fit(labels), world.fit(replace(labels, attributes=flipped))
    features = world.features.take(rows)
    np.testing.assert_array_equal(
        one.validation_scores(features), other.validation_scores(features)
    )
    assert not np.allclose(one.scores(features), other.scores(features))
    assert one.estimate["mauroc"] + other.estimate["mauroc"] == pytest.approx(1, abs=0.01)
    assert not one.estimate["f1"], "no attribute gets labels, so none can be right"
    assert abs(one.estimate["mauroc"] - 0.5) < 2 * one.estimate["mauroc_error"]


def test_one_validation_class_does_not_stand_for_new_ones():
    world = make_world(100)
    annotator = world.fit(replace(world.labels, label=np.arange(100) % 5))
    assert annotator.estimate is None
    assert "validation classes, and there are 1" in annotator.no_estimate


def test_without_unseen_classes_images_of_every_class_validate():
    classes = [ClassRecord(name=role, seen=True, detector=role) for role in ("train", "validation")]
    world = make_world(100)
    spec = AnnotatorSpec(method="factored", vocabulary=world.vocabulary, settings=Settings())
    job = Annotation(Factored, spec, world.vocabulary, tuple(classes))
    labels, validation = job.visible(replace(world.labels, label=np.arange(100) % 2))
    assert set(labels.label[validation]) == {0, 1}
