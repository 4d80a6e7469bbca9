import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from dataset_factory.evaluation import accuracy
from dataset_factory.evaluation.arrays import binary_signatures, unit_signatures
from dataset_factory.evaluation.gzsl.task import Task, validation_task
from support.gzsl import problem

SEEN = np.array([True, False, True, True, False])
seeds = st.integers(0, 10**6)


def scored_rows(seed, ties):
    rng = np.random.default_rng(seed)
    labels = np.r_[np.arange(5), rng.integers(5, size=25)]
    scores = rng.normal(size=(30, 5)) + np.eye(5)[labels]
    return (scores.round() if ties else scores), labels


def counted_by_hand(scores, labels, gamma):
    credits = {label: [] for label in range(5)}
    for row, label in zip(scores - gamma * SEEN, labels, strict=True):
        winners = [c for c in range(5) if row[c] == max(row)]
        credits[label].append((label in winners) / len(winners))
    per_class = np.array([np.mean(credits[label]) for label in range(5)])
    return per_class[SEEN].mean(), per_class[~SEEN].mean()


@given(seeds)
def test_accuracy_is_the_mean_over_classes(seed):
    scores, labels = scored_rows(seed, ties=False)
    expected = balanced_accuracy_score(labels, scores.argmax(axis=1))
    assert accuracy.class_accuracy(scores, labels) == pytest.approx(expected)


@given(seeds, st.booleans())
def test_each_point_of_the_curve_is_what_its_gamma_gives(seed, ties):
    scores, labels = scored_rows(seed, ties)
    curve = accuracy.seen_unseen_curve(scores, labels, SEEN)
    expected = [counted_by_hand(scores, labels, gamma) for gamma in curve.gamma]
    np.testing.assert_allclose(np.c_[curve.seen, curve.unseen], expected, atol=1e-12)
    assert accuracy.seen_unseen(scores, labels, SEEN) == pytest.approx(
        counted_by_hand(scores, labels, 0)
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_brute_force_sweep_finds_the_same_curve_area_and_best_gamma(seed):
    scores, labels = scored_rows(seed, ties=False)
    scores = scores.round(2)
    sweep = np.array([counted_by_hand(scores, labels, g) for g in np.arange(-6.005, 6, 0.01)])
    curve = accuracy.seen_unseen_curve((scores * 100).round(), labels, SEEN)
    points = {tuple(p) for p in np.c_[curve.seen, curve.unseen].round(9)}
    assert points == {tuple(p) for p in sweep.round(9)}
    area = np.sum(np.diff(sweep[:, 1]) * (sweep[1:, 0] + sweep[:-1, 0]) / 2)
    assert curve.area == pytest.approx(area)
    at_best = counted_by_hand(scores, labels, curve.best_gamma / 100)
    assert stats.hmean(at_best) == pytest.approx(stats.hmean(sweep, axis=1).max())
    assert curve.unseen[-1] == pytest.approx(accuracy.zero_shot_accuracy(scores, labels, SEEN))


def test_the_interval_is_students():
    values = [31.0, 35.5, 33.2, 30.1]
    low, high = stats.t.interval(0.95, 3, np.mean(values), stats.sem(values))
    assert accuracy.half_width(values) == pytest.approx((high - low) / 2)


def test_an_unknown_entry_takes_the_seen_classes_mean():
    matrix = np.array([[1, 0], [3, 4], [np.nan, 0], [100, 0]])
    found = unit_signatures(matrix + np.array([0, 2]), np.array([0, 1]))
    np.testing.assert_allclose(found[2], [0.5**0.5, 0.5**0.5])
    assert binary_signatures(np.array([[0.1, np.nan], [0.9, 0.2]])).tolist() == [[0, -1], [1, 0]]


def test_the_binary_rule_gives_awas_published_bits(real_data):
    soft = np.loadtxt(real_data / "awa/predicate-matrix-continuous.txt")
    published = np.loadtxt(real_data / "awa/predicate-matrix-binary.txt")
    found = binary_signatures(np.where(soft < 0, np.nan, soft))
    # AwA's own mean counts its four missing values as -1, which moves two bits of 4,250.
    assert (found != published)[soft >= 0].sum() == 2


@given(seeds)
def test_a_validation_task_divides_the_training_rows_by_class_and_by_image(seed):
    data = problem()
    train = data.split == "train"
    numbers = np.arange(train.sum())[:, None]
    validation = validation_task(
        Task(numbers, data.labels[train], data.signatures), np.random.default_rng(seed)
    )
    assert sorted(np.r_[validation.task.features, validation.features].ravel()) == list(
        numbers.ravel()
    )
    assert validation.task.seen.sum() == 12
    assert np.bincount(validation.unseen.labels).tolist() == [12] * 4
    assert len(set(validation.labels)) == len(validation.task.signatures) == 16
