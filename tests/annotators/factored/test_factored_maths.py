"""The pieces of `factored`, each against an independent calculation."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss

from dataset_factory.annotators.factored import linear_terms
from dataset_factory.annotators.factored.folds import CrossValidationPlan
from dataset_factory.annotators.factored.local import blend as factored_blend
from dataset_factory.annotators.factored.local.batched_fits import fit_logistic
from dataset_factory.annotators.factored.stack import fit_stack
from dataset_factory.annotators.factored.thresholds import f1_thresholds
from dataset_factory.annotators.features.cells import Cells
from dataset_factory.annotators.features.colour import Palette, colour_cells, colour_codes, to_lab
from dataset_factory.annotators.logistic import CrossEntropy, ErrorRates, probabilities
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary

seeds = st.integers(0, 10_000)


@given(seeds)
def test_logistic_fits_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    x = np.c_[rng.normal(size=(200, 6)), np.ones(200)]
    y = rng.random(200) < expit(x @ rng.normal(size=7))
    weights = rng.random((200, 2)) * (rng.random((200, 2)) < 0.7)
    found = fit_logistic(*(torch.tensor(a).float() for a in (x, y, weights, np.ones(7))))
    for column in range(2):
        model = LogisticRegression(fit_intercept=False, tol=1e-8).fit(x, y, weights[:, column])
        np.testing.assert_allclose(found[:, column], model.coef_[0], atol=0.02)


def test_no_fit_judges_an_image_or_an_attribute_that_it_learned_from():
    plan = CrossValidationPlan(np.array([0, 1, 2, 0]), 2, np.array([1, 0, 2]), 3)
    for fold in plan.attribute_fold:
        seen, novel = plan.fit(3, plan.fold), plan.fit(fold, plan.fold)
        admitted = plan.admits(np.arange(4), np.full(4, fold))
        for row in (0, 1, 3):
            assert not admitted[row, seen[row]]
            assert admitted[1 - plan.fold[row], seen[row]]
        assert not admitted[:, novel].any()


@given(seeds)
def test_the_cross_entropys_gradient(seed):
    rng = np.random.default_rng(seed)
    loss = CrossEntropy(rng.integers(-1, 2, (6, 7)), [[0, 3, 4], [5, 2]])
    point = np.r_[rng.normal(size=42), rng.uniform(0, 0.3)]

    def at(point):
        return loss(point[:-1].reshape(6, 7), ErrorRates(0.2, 0.05, point[-1]))

    _, by_logits, by_swapped = at(point)
    numeric = approx_fprime(point, lambda p: at(p)[0])
    np.testing.assert_allclose(np.r_[by_logits.ravel(), by_swapped], numeric, atol=1e-4)


def test_a_groups_labels_count_by_the_values_that_they_leave_possible():
    logits = np.log([[0.5, 0.3, 0.2]] * 4)
    labels = np.array([[1, -1, -1], [0, -1, -1], [-1, -1, -1], [0, 0, 1]])
    assert CrossEntropy(labels, [[0, 1, 2]])(logits)[0] == pytest.approx(-np.log(0.5 * 0.5 * 0.2))


def test_linear_terms_in_a_group_are_scikit_learns_multinomial_regression(monkeypatch):
    monkeypatch.setattr(linear_terms, "BIAS_FACTOR", 0)
    rng, names = np.random.default_rng(0), ["a", "b", "c"]
    x = rng.normal(0, 0.4, (300, 5)).astype(np.float32)
    y = (x @ rng.normal(0, 3, (5, 3)) + rng.gumbel(size=(300, 3))).argmax(axis=1)
    vocabulary = Vocabulary(attributes=[Attribute(name=n) for n in names], one_of=[names])
    inputs = linear_terms.Inputs(np.ones((1, 300, 3), np.float32), x)
    terms = linear_terms.fit_terms(vocabulary, inputs, np.eye(3, dtype=np.int8)[y])
    variance = linear_terms.OWN_SPREAD**2 + 2 * linear_terms.BASE_SPREAD**2
    expected = LogisticRegression(C=variance, fit_intercept=False).fit(x, y).predict_proba(x)
    found = probabilities(terms.logits(inputs).sum(axis=0), [[0, 1, 2]])
    np.testing.assert_allclose(found, expected, atol=0.02)
    assert log_loss(y, found) == pytest.approx(log_loss(y, expected), abs=0.003)


def test_the_stack_recovers_each_sources_weight_and_the_rate_of_swaps():
    rng = np.random.default_rng(0)
    runs = rng.normal(0, 3, (1, 4, 6000, 4)).astype(np.float32)
    true = (0.1 * runs[0, 0] + 1.2 * runs[0, 2] + rng.gumbel(size=(6000, 4))).argmax(axis=1)
    labels = np.eye(4, dtype=np.int8)[
        (true + (rng.random(6000) < 0.2) * rng.integers(1, 4, 6000)) % 4
    ]
    start = np.array([1, 1, 0, 0], np.float32)
    found = fit_stack(runs, labels, [[0, 1, 2, 3]], np.full(4, -1), start, ErrorRates())
    np.testing.assert_allclose(found.grouped, [0.1, 0, 1.2, 0], atol=0.1)
    assert found.rates.swapped == pytest.approx(0.2, abs=0.03)


@given(seeds)
def test_the_blends_gradient(seed):
    rng = np.random.default_rng(seed)
    data = rng.normal(size=(7, 50)), rng.random(50) < 0.3, 1 + rng.random(50), 0.3, rng.random(50)
    point = np.r_[rng.normal(size=7), rng.uniform(0.1, 0.6, 3)]
    numeric = approx_fprime(point, lambda p: factored_blend._objective(p, *data)[0])
    np.testing.assert_allclose(factored_blend._objective(point, *data)[1], numeric, atol=1e-3)


def test_the_blend_recovers_probabilities_from_noisy_labels():
    rng = np.random.default_rng(0)
    cues = np.zeros((7, 4000, 4, 1), np.float32)
    cues[0], cues[4], cues[[3, 6]] = *rng.normal(0, 3, (2, 4000, 4, 1)), 1
    true = (expit(2 * cues[0] - 1) * expit(cues[4] + 2))[..., 0]
    labels = rng.random(true.shape) < 0.7 * true + 0.3 * true.mean() * (1 - true)
    blend = factored_blend.fit_blend(torch.tensor(cues), labels.astype(np.int8))
    scores = factored_blend.best_candidates(torch.tensor(cues), blend.weights)[0].numpy()
    assert blend.rate == pytest.approx(0.3, abs=0.04)
    assert np.abs(scores - true).mean() < 0.02


def test_the_blend_tells_labels_given_to_look_alikes_from_doubt():
    """Half of the labels without the attribute have a look-alike, and all false ones are there."""
    rng = np.random.default_rng(0)
    present, alike = rng.random((2, 4000, 4)) < [[[0.2]], [[0.5]]]
    labels = rng.random(present.shape) < np.where(present, 0.7, 0.15 * alike)
    cues = np.zeros((7, 4000, 4, 1), np.float32)
    cues[0, ..., 0], cues[[3, 6]] = np.where(present, 1, -7 + 5 * alike), 1
    cues[0] += rng.normal(0, 0.5, cues[0].shape)
    cues, labels = torch.tensor(cues), labels.astype(np.int8)
    plain, wary = (factored_blend.fit_blend(cues, labels, x) for x in (None, 2.0 * alike))
    scores = [factored_blend.best_candidates(cues, b.weights)[0].numpy() for b in (plain, wary)]
    assert wary.similar > 0.9
    assert wary.rate == pytest.approx(0.3, abs=0.06)
    assert np.abs(scores[1] - present).mean() < 0.03 < 0.08 < np.abs(scores[0] - present).mean()


def test_a_yes_or_no_threshold_gives_nearly_the_best_mean_f1_of_both_answers():
    rng = np.random.default_rng(0)
    scores = expit(rng.normal(-1, 1.2, (20_000, 1)))
    truth = rng.random(scores.shape) < scores
    cuts = [f1_thresholds(scores, [0], True), *np.linspace(0.2, 0.6, 9)]
    ours, *others = (f1_score(truth, scores >= cut, average="macro") for cut in cuts)
    assert ours > max(others) - 0.003


@pytest.mark.parametrize("bias", [-4, -2, 1])
def test_thresholds_from_scores_alone_give_nearly_the_best_f1(bias):
    rng = np.random.default_rng(0)
    scores = expit(rng.normal(bias, 1.5, (20_000, 1)))
    truth = rng.random(scores.shape) < scores
    best = max(f1_score(truth, scores >= cut) for cut in np.linspace(0.02, 0.7, 15))
    assert f1_score(truth, scores >= f1_thresholds(scores, [0])) > best - 0.015


def test_an_attribute_that_no_training_image_has_gets_the_common_threshold():
    scores = np.c_[np.arange(1000) % 4 == 0, np.zeros(1000)].clip(0.002, 0.99)
    assert f1_thresholds(scores, [0])[1] > 0.4


def test_lab_of_the_primaries():
    known = [[53.24, 80.09, 67.20], [87.73, -86.18, 83.18], [32.30, 79.19, -107.86], [100, 0, 0]]
    found = to_lab(torch.cat([torch.eye(3), torch.ones(1, 3)]))
    np.testing.assert_allclose(found, known, atol=0.1)


@given(seeds)
def test_thumbnails_keep_every_pixel_in_its_place(seed):
    pixels = np.random.default_rng(seed).integers(256, size=(2, 64, 64, 3), dtype=np.uint8)
    codes = colour_codes(Cells.of(colour_cells(pixels)))
    np.testing.assert_array_equal(codes, (pixels // 8) @ [1024, 32, 1])


def test_a_colours_name_picks_its_bins_and_other_words_none():
    palette = Palette.fit(torch.arange(32**3), torch.Generator().manual_seed(0))
    pixels = np.array([(210, 20, 20), (20, 40, 220), (140, 140, 140)]) // 8 @ [1024, 32, 1]
    histograms = palette.histograms(torch.tensor(pixels)[:, None])
    fits = histograms @ palette.named(["red", "Blue", "gray", "striped"])
    np.testing.assert_allclose(histograms.sum(1), 1, atol=1e-3)
    assert fits.argmax(1).tolist() == [0, 1, 2]
    assert not fits[:, 3].any()
