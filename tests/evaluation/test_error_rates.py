"""The sample's weights, the intervals and the thresholds, against textbooks and by simulation."""

import numpy as np
import pytest
from scipy.stats import beta, binom

from dataset_factory.evaluation import error_rates
from dataset_factory.evaluation.error_rates import UNCHECKED, Tally, error_rate, most_doubt_allowed
from dataset_factory.evaluation.sampling import Draw, chances, draw_places, photo_sizes, weigh

N = 1000
DOUBT = np.random.default_rng(0).beta(0.3, 2.5, N)
WRONG = {
    "calibrated": np.random.default_rng(1).random(N) < DOUBT,
    "overconfident": np.random.default_rng(1).random(N) < 0.25 + DOUBT / 2,
    "no idea": np.random.default_rng(1).random(N) < 0.12,
    "nearly always right": np.random.default_rng(1).random(N) < DOUBT / 10,
}


def sampled(rng, steps, by_hand=None):
    """The photos that are left, and the weights. After each draw, somebody answers `by_hand`."""
    left, draws = np.ones(N, bool), []
    for count in steps:
        size = photo_sizes(np.where(left, DOUBT, np.nan)[:, None])
        draws.append(Draw(size, draw_places(size, count, rng), left, left.sum()))
        left = left & (draws[-1].place < 0) & (True if by_hand is None else ~by_hand)
    return left, weigh(draws, left, ~left)


def tally_of(wrong, left, weights):
    return Tally.of(DOUBT, left, np.where(left, UNCHECKED, wrong), weights.weight, weights.drawn)


def plain(checked, wrong, left, doubt=0.1):
    """The tally of an even sample, for a model that is as sure of every answer."""
    drawn = np.arange(checked + left) < checked
    found = np.where(drawn, np.arange(len(drawn)) < wrong, UNCHECKED)
    return Tally.of(np.full(len(drawn), doubt), ~drawn, found, drawn * left / checked, drawn)


def test_photos_are_drawn_as_often_as_their_chances_say():
    size, rng = photo_sizes(DOUBT[:60, None]), np.random.default_rng(0)
    drawn = np.mean([draw_places(size, 20, rng) >= 0 for _ in range(4000)], axis=0)
    assert drawn == pytest.approx(chances(size, 20), abs=0.03)
    assert np.corrcoef(drawn, DOUBT[:60])[0, 1] > 0.8


def test_weights_are_unbiased_after_growth_and_after_mistakes_were_mended_by_hand():
    rng, wrong = np.random.default_rng(0), WRONG["calibrated"]
    runs = [sampled(rng, [30, 70], wrong & (np.arange(N) % 2 == 0)) for _ in range(400)]
    misses = [weights.weight @ wrong - wrong[left].sum() for left, weights in runs]
    assert abs(np.mean(misses)) < 3 * np.std(misses) / 20 < 4


@pytest.mark.parametrize("wrong", [0, 3, 20, 50])
def test_an_even_sample_gets_jeffreys_interval(wrong, monkeypatch):
    monkeypatch.setattr(error_rates, "_SELF_KNOWLEDGE", 1e6)  # both sides get the same chance
    monkeypatch.setattr(error_rates, "_CAUTION", 0)
    low, high = beta.ppf([0.02, 0.98], wrong + 0.5, 100 - wrong + 0.5)
    found = error_rate(plain(100, wrong, 100_000))
    assert found == pytest.approx((wrong / 100, low * bool(wrong), high), abs=0.002)


@pytest.mark.parametrize("checked", [30, 100])
def test_a_model_that_is_too_sure_gets_no_bolder_interval_from_a_lucky_sample(checked):
    counts, rates = np.arange(checked + 1), np.linspace(0.005, 0.4, 200)
    _, low, high = np.transpose([error_rate(plain(checked, k, 5000, 0.01)) for k in counts])
    holds = (low <= rates[:, None]) & (rates[:, None] <= high)
    assert (binom.pmf(counts, checked, rates[:, None]) * holds).sum(axis=1).min() >= 0.93


def test_an_even_sample_keeps_answers_where_the_binomial_test_does():
    for wrong in range(20):
        chance = binom.cdf(wrong - 1, 300, 0.05) + binom.pmf(wrong, 300, 0.05) / 2
        kept = most_doubt_allowed(plain(300, wrong, 100_000), 0.05) is not None
        assert kept == (chance <= error_rates.SHORTFALL)


@pytest.mark.parametrize("model", WRONG)
def test_intervals_hold_the_truth_whatever_the_model_thinks_of_itself(model):
    rng, wrong, held = np.random.default_rng(0), WRONG[model], []
    for steps in [[30], [100], [40, 60, 200]] * 70:
        left, weights = sampled(rng, steps)
        found = error_rate(tally_of(wrong, left, weights))
        held.append(found.low <= wrong[left].mean() <= found.high)
    assert np.mean(held) >= 0.93


def test_kept_answers_are_as_right_as_promised_also_where_every_threshold_just_fails():
    rng, order = np.random.default_rng(0), np.argsort(np.argsort(DOUBT))
    for wrong, least_kept in ((WRONG["calibrated"], 0.7), (order % 9 == 0, 0)):
        broken, shares = [], []
        for _ in range(60):
            left, weights = sampled(rng, [300])
            kept = left & ((most_doubt_allowed(tally_of(wrong, left, weights), 0.1) or -1) >= DOUBT)
            broken.append(wrong[kept].sum() > 0.1 * kept.sum())
            shares.append(kept.sum() / left.sum())
        assert np.mean(broken) <= 0.07 and np.mean(shares) >= least_kept
