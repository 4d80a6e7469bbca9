from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from dataset_factory.annotators.grid import cell_of, centre_of
from dataset_factory.annotators.ranking import auroc, youden_threshold
from dataset_factory.evaluation.attributes import (
    average_precision,
    binary_measures,
    localisation_accuracy,
    score_attributes,
    whole_average_precision,
)
from dataset_factory.schemas.labels import Labels, Locations

seeds = st.integers(0, 10_000)


def draw(seed, rows=80, levels=None):
    """Scores, with ties if `levels` is given, and truth with unknowns."""
    rng = np.random.default_rng(seed)
    truth = rng.choice([-1, 0, 1], (rows, 3), p=[0.2, 0.5, 0.3]).astype(np.int8)
    scores = (rng.random(truth.shape) + 0.3 * (truth == 1)) / 1.3
    return (scores if levels is None else (scores * levels).round() / levels).astype("f4"), truth


def labels(attributes, scores=None):
    ids = np.array([str(i) for i in range(len(attributes))], object)
    blank = np.zeros(len(ids), int)
    return Labels(("a", "b", "c"), ids, blank, blank, attributes, Locations.empty(), scores)


@given(seeds)
def test_auroc_and_binary_measures_agree_with_scikit_learn(seed):
    scores, truth = draw(seed, levels=6)
    found = binary_measures(scores > 0.5, truth)
    for i, known in enumerate(truth.T >= 0):
        y, s = truth[known, i], scores[known, i]
        assert auroc(scores, truth)[i] == pytest.approx(metrics.roc_auc_score(y, s))
        precision = metrics.average_precision_score(y, s)
        assert whole_average_precision(scores, truth)[i] == pytest.approx(precision)
        expected = metrics.precision_recall_fscore_support(y, s > 0.5, average="binary")[:3]
        assert [found[k][i] for k in ("precision", "recall", "f1")] == pytest.approx(expected)


@given(seeds)
def test_average_precision_is_that_of_the_top_fifty_known_rows(seed):
    scores, truth = draw(seed, rows=120)
    for i, known in enumerate(truth.T >= 0):
        top = np.argsort(-scores[known, i])[:50]
        expected = metrics.average_precision_score(truth[known, i][top], scores[known, i][top])
        assert average_precision(scores, truth)[i] == pytest.approx(expected)


def test_average_precision_gains_nothing_from_the_order_of_tied_rows():
    truth = (np.arange(1000) < 50).astype(np.int8)[:, None]
    assert average_precision(np.ones(truth.shape), truth) < 0.3
    assert average_precision(-truth.astype(float), truth) == 0


@given(seeds)
def test_the_threshold_reaches_the_best_point_of_the_roc_curve(seed):
    scores, truth = draw(seed, levels=20)
    false, true, _ = metrics.roc_curve(truth[truth >= 0], scores[truth >= 0])
    fired = scores >= np.float32(youden_threshold(scores, truth))
    assert fired[truth == 1].mean() - fired[truth == 0].mean() == pytest.approx(max(true - false))


@pytest.mark.parametrize(
    ("peak", "located", "right"),
    [
        (10, [10], 1),
        (10, [3], 1),
        (10, [11], 1),
        (10, [18], 0),  # diagonal
        (13, [14], 0),  # the end of one row and the start of the next
        (10, [40, 17], 1),
    ],
)
def test_a_peak_is_right_in_a_located_cell_or_beside_one(peak, located, right):
    zeros = np.zeros(len(located), int)
    at = Locations(zeros, zeros, centre_of(np.array(located), (7, 7)))
    found = localisation_accuracy(centre_of(np.array([[peak, 0]]), (7, 7)), at)
    assert found[0] == right
    assert np.isnan(found[1])


@given(st.integers(1, 20), st.integers(1, 20))
def test_cells_and_points_convert_both_ways(rows, columns):
    cells = np.arange(rows * columns)
    assert (cell_of(centre_of(cells, (rows, columns)), (rows, columns)) == cells).all()
    assert cell_of(np.ones(2), (rows, columns)) == cells[-1]


def test_attributes_that_cannot_be_scored_are_counted_and_not_averaged():
    scores, truth = draw(0)
    truth[:, 1] = 0
    truth[:, 2] = np.arange(len(truth)) < 4
    found = score_attributes(labels(truth, scores), labels(truth), seen=[])
    assert (found.novel.attributes, found.novel.unscored) == (1, 2)
    assert found.novel.mauroc == pytest.approx(auroc(scores, truth)[0])
    assert (found.seen.mauroc, found.seen.attributes, found.novel.mla) == (None, 0, None)
    assert score_attributes(labels(truth, scores), labels(truth), [], 1).novel.attributes == 2


@given(seeds)
def test_predictions_are_joined_by_id_and_by_name(seed):
    scores, truth = draw(seed)
    predicted = labels((scores > 0.5).astype(np.int8), scores)
    shuffled = predicted.take(np.random.default_rng(seed).permutation(len(truth)))
    turned = replace(labels(truth[:, ::-1]), names=("c", "b", "a"))
    expected = score_attributes(predicted, labels(truth), ["a"])
    assert score_attributes(shuffled, turned, ["a"]) == expected


def test_a_group_is_right_only_with_its_one_true_value():
    truth = np.array([[1, 0, 0], [0, 1, 1], [0, 1, 0], [1, -1, 1], [-1, -1, 1], [-1, -1, -1]])
    guess = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [-1, -1, 1], [1, 0, 1], [1, 0, 0]])
    found = score_attributes(labels(guess), labels(truth), [], one_of=[("a", "b")])
    assert (found.groups[0].rows, found.groups[0].accuracy, found.group_accuracy) == (4, 0.5, 0.5)
    assert (found.exact_match, found.whole_images.checked) == (1 / 4, 4)


def test_an_unknown_model_label_misses_a_positive_and_is_never_a_false_one():
    truth = np.array([[1, 1, 0], [0, 1, 1], [0, 0, -1], [1, 0, 0]])
    guess = np.array([[1, -1, 1], [-1, -1, 1], [-1, -1, 1], [-1, -1, 0]])
    found = score_attributes(labels(guess), labels(truth), [], min_positives=1)
    assert [(row.precision, row.recall) for row in found.per_attribute] == [
        (1, 0.5),
        (0, 0),
        (0.5, 1),
    ]
    shares = found.wrong_positives, found.missed_positives, found.unknown
    assert shares == pytest.approx((1 / 3, 3 / 5, 7 / 11))
