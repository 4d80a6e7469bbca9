"""The linear probe, against scikit-learn's logistic regression."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from dataset_factory import DatasetFactoryError
from dataset_factory.annotators.baselines.probe import Probe
from dataset_factory.annotators.contract import Settings, Training
from dataset_factory.annotators.testing import check_annotator
from dataset_factory.schemas.model_answers import decide
from support.factored import asked_world


def fitted(world, rows):
    probe = Probe(world.vocabulary, Settings())
    labels = world.labels.take(np.arange(rows))
    probe.fit(Training(labels, world.features.take(slice(rows)), np.arange(rows) % 5 == 0))
    return probe


def test_it_keeps_the_contract():
    check_annotator(Probe)


def test_it_finds_the_features_that_tell_and_fits_them_as_scikit_learn_does(monkeypatch):
    monkeypatch.setattr("dataset_factory.annotators.baselines.probe.BALANCES", [0])
    world = asked_world(200)
    probe = fitted(world, 200)
    assert probe.chosen["features"] == ["embedding"]
    x = world.features.embeddings / world.features.embeddings.var(axis=0).sum() ** 0.5
    scores, truth = probe.scores(world.features), world.labels.attributes
    model = LogisticRegression(C=probe.chosen["strength"], tol=1e-7, max_iter=1000)
    colours = model.fit(x, truth[:, :4].argmax(axis=1)).predict_proba(x)
    np.testing.assert_allclose(scores[:, :4], colours, atol=0.02)
    np.testing.assert_allclose(
        scores[:, 8], model.fit(x, truth[:, 8]).predict_proba(x)[:, 1], atol=0.02
    )


def test_it_favours_a_rare_answer_where_that_raises_f1(monkeypatch):
    world, test = asked_world(60), asked_world(500, seed=1)
    monkeypatch.setattr("dataset_factory.annotators.baselines.probe.STRENGTHS", [1])
    balanced = fitted(world, 60)
    monkeypatch.setattr("dataset_factory.annotators.baselines.probe.BALANCES", [0])
    truth, scores = (
        test.labels.attributes,
        (p.scores(test.features) for p in (balanced, fitted(world, 60))),
    )
    with_it, without = (
        f1_score(truth, decide(x, world.vocabulary), average="macro") for x in scores
    )
    assert with_it > without + 0.02


def test_without_labels_it_names_the_method_that_needs_none():
    with pytest.raises(DatasetFactoryError, match=r"0 labelled train photos.*factored"):
        fitted(asked_world(20), 0)
