"""How many of a model's unchecked answers are wrong, from a weighted sample and its confidence.

The model's confidence predicts where it errs, and the sample corrects that prediction (Särndal,
Swensson and Wretman, 1992; prediction-powered inference is the same idea). A poor prediction
costs width, and not coverage. An interval holds each error rate that a test doesn't reject. The
test takes the variance that this rate implies, as Wilson's interval does, so a sample without a
wrong answer still gets a wide enough interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc, expit, logit, ndtri

#: What a check found. Nobody could answer the question, or nobody has tried yet.
RIGHT, WRONG, CANNOT_TELL, UNCHECKED = range(4)
#: The chance that an interval misses. It is under 5%, since the test is approximate.
MISS = 0.04
#: The chance that kept answers fall short, and the stricter one that the first threshold meets.
SHORTFALL, _FIRST_SHORTFALL = 0.05, 0.02
#: Answers are grouped by confidence into at most this many bins.
_BINS = 50
#: The usual slope of the logit of being wrong against that of the model's doubt, and its spread.
_SLOPE, _SLOPE_SPREAD = 0.7, 0.45
#: How far a model's own idea of its error rate tends to be off, as a logit.
_SELF_KNOWLEDGE = 0.5
#: The part of an answer by which a count of 0 is moved.
_CAUTION = 0.3
#: Fits differ from one another, which adds as much variance as a sample of this size has. It
#: was set by simulation, in which intervals at 300 photos held only 91% of the time without it.
_REFIT_SIZE = 600
#: The intercepts that are tried, each of which stands for one error rate.
_INTERCEPTS = np.linspace(-10, 8, 121)[:, None]


class Rate(NamedTuple):
    """An estimate from 0 to 1, and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Tally:
    """Sums over the answers in each of B bins, from the surest to the most doubtful.

    Args:
        edge: The greatest doubt in the bin.
        doubt: The mean doubt of its answers.
        answers: The unchecked answers that somebody could check. The error rate is of these.
        checked, wrong: The sample's answers, and the wrong ones among them.
        weight, wrong_weight: Their weights, with those of the answers picked by hand.
        square, wrong_square: The squares of those weights.
        expected_weight: What `weight` would be if "can't tell" were as common in every bin.
        untold_variance: The variance that comes from not knowing where nobody can tell.
        gaps, gaps_by_hand: The weight of answers that should be known, and aren't.
        widening: A factor on the variance.
    """

    edge: np.ndarray
    doubt: np.ndarray
    answers: np.ndarray
    checked: np.ndarray
    wrong: np.ndarray
    weight: np.ndarray
    wrong_weight: np.ndarray
    square: np.ndarray
    wrong_square: np.ndarray
    expected_weight: np.ndarray
    untold_variance: np.ndarray
    gaps: np.ndarray
    gaps_by_hand: np.ndarray
    widening: np.ndarray

    @classmethod
    def of(
        cls,
        doubt: np.ndarray,
        unanswered: np.ndarray,
        found: np.ndarray,
        weight: np.ndarray,
        drawn: np.ndarray,
        refitted: bool = False,
    ) -> Self:
        """From (N,) arrays, of which at least one photo is `unanswered`.

        `found` is `RIGHT`, `WRONG` and so on. `weight` and `drawn` come from `sampling.weigh`.
        With `refitted`, other fits than the final one answered the sample.
        """
        steps = np.linspace(0, 1, _BINS + 1)[1:]
        edges = np.unique(np.quantile(doubt[unanswered], steps, method="lower"))
        if (doubt[weight < 0] > edges[-1]).sum() <= (doubt[drawn] > edges[-1]).sum():
            doubt = np.minimum(doubt, edges[-1])
        # Otherwise the most doubtful answers were all checked by hand, and need no estimate.
        bins = np.searchsorted(edges, doubt)

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(bins, values, len(edges) + 1)[:-1]

        wrong, told, gap = found == WRONG, found <= WRONG, found == UNCHECKED
        looked = weight * drawn * ~gap
        share = (looked @ told + 1e-9) / (looked.sum() + 1e-9)
        noise = np.square(weight * (told - share) * ~gap) + unanswered * share * (1 - share)
        return cls(
            edge=edges,
            doubt=total(doubt) / total(np.ones(len(doubt))),
            answers=total(unanswered) * share,
            checked=total(drawn & told),
            wrong=total(drawn & wrong),
            weight=total(weight * told),
            wrong_weight=total(weight * wrong),
            square=total(weight**2 * told),
            wrong_square=total(weight**2 * wrong),
            expected_weight=total(weight * ~gap) * share,
            untold_variance=total(noise),
            gaps=total(weight.clip(0) * gap),
            gaps_by_hand=total(-weight.clip(None, 0) * gap),
            widening=np.full(len(edges), 1 + refitted * min(drawn.sum() / _REFIT_SIZE, 1.0)),
        )

    @classmethod
    def joined(cls, tallies: Sequence[Self]) -> Self:
        """The answers to several questions together."""
        return cls(*(np.concatenate([getattr(t, f.name) for t in tallies]) for f in fields(cls)))

    def surest(self, bins: int) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[:bins] for f in fields(self)})

    @property
    def gap_share(self) -> float:
        """How far the missing answers could move the error rate."""
        return float((self.gaps + self.gaps_by_hand).sum() / self.answers.sum())

    @property
    def logits(self) -> np.ndarray:
        return logit(self.doubt.clip(0.005, 0.8))


def error_rate(tally: Tally, clustering: float = 1.0) -> Rate:
    """The share of wrong answers. `clustering` multiplies the variance.

    The chance of a miss is split unevenly between the two sides, which shortens the interval where
    the model's own idea of its error rate is about right (Yu and Hoff, 2018).
    """
    test = _Test(tally, _slope(tally), clustering)
    expected = logit(np.average(tally.doubt, weights=tally.answers).clip(0.005, 0.9))
    spread = 1 / np.sqrt(test.size * test.rates * (1 - test.rates))
    above = 0.5 + 0.45 * np.tanh(spread * (logit(test.rates) - expected) / _SELF_KNOWLEDGE**2)
    low = _crossing(test.rates, test.z(test.best, -1) + ndtri(MISS * (1 - above)))
    high = _crossing(test.rates, test.z(test.worst, 1) - ndtri(MISS * above), last=True)
    # Wrong answers are whole, so a bound between two counts belongs to the lower one.
    low = np.floor(low * tally.answers.sum()) / tally.answers.sum()
    value = test.estimate * bool(tally.wrong.any())
    if (tally.wrong == tally.checked).all():
        value = 1.0
    return Rate(value, min(float(low), value), max(high, value))


def chances_of_error(tally: Tally, doubt: np.ndarray) -> np.ndarray:
    """The probability that an answer with each `doubt` is wrong, as corrected by the sample."""
    slope = max(_slope(tally), 0.0)
    return expit(_Test(tally, slope).intercept + slope * logit(doubt.clip(0.005, 0.8)))


def most_doubt_allowed(tally: Tally, allowed: float) -> float | None:
    """The greatest doubt up to which at most `allowed` of the answers are wrong, with 95%
    confidence. None if the sample can't show that of any answers.

    Of many thresholds, one may pass by luck. So a threshold must pass a stricter test, unless the
    one before it has passed (fixed-sequence testing, as in Angelopoulos et al., 2021).
    """
    slope, candidate = _slope(tally), None
    first = SHORTFALL if len(tally.edge) == 1 else _FIRST_SHORTFALL
    for bins in range(len(tally.edge), 0, -1):
        if (surest := tally.surest(bins)).checked.sum() * allowed < 1:
            break
        z = 0.0
        if surest.wrong_weight.sum() <= allowed * surest.weight.sum() or candidate is not None:
            test = _Test(surest, slope)
            z = float(np.interp(allowed, test.rates, test.z(test.worst, 0)))
        if z > ndtri(SHORTFALL):
            candidate = None
            continue
        candidate = float(surest.edge[-1]) if candidate is None else candidate
        if z <= ndtri(first):
            return candidate
    return None


def clustering_of(residuals: np.ndarray, weights: np.ndarray) -> float:
    """How much larger a total's variance is because one photo's answers go wrong together.

    Both are (n, Q), for the checked photos. One more wrong answer is assumed, of the worst kind,
    since a sample with few errors shows little of how they cluster.
    """
    weighted, one = residuals * weights, np.square(weights[weights != 0]).mean()
    together = np.square(weighted.sum(axis=1)).sum() + residuals.shape[1] * one
    return max(float(together / (np.square(weighted).sum() + one)), 1.0)


class _Test:
    """For each of the `rates`: what the sample would look like if that were the error rate."""

    def __init__(self, tally: Tally, slope: float, clustering: float = 1.0) -> None:
        chance = expit(_INTERCEPTS + slope * tally.logits)
        self.rates = rates = chance @ tally.answers / tally.answers.sum()
        offset = chance - rates[:, None]
        # The wrong answers beyond those predicted, weighted up to all the unchecked answers.
        excess = tally.wrong_weight.sum() - rates * tally.weight.sum()
        excess -= offset @ tally.expected_weight
        self.estimate = _crossing(rates, excess)
        variance = (chance * (1 - chance)) @ ((tally.square + tally.answers) * tally.widening)
        variance += np.square(offset) @ tally.untold_variance
        self.intercept = np.interp(self.estimate, rates, _INTERCEPTS[:, 0])
        fitted = expit(self.intercept + slope * tally.logits)
        # Where the sample varies more than its prediction allows, believe the sample.
        observed = tally.wrong_square @ (1 - 2 * fitted) + tally.square @ np.square(fitted)
        variance *= clustering * max(observed / (tally.square @ (fitted * (1 - fitted))), 1.0)
        scale = max(tally.weight.sum(), tally.answers.sum() / 4)
        #: The size of a plain sample that tells as much.
        self.size = rates * (1 - rates) * scale**2 / variance
        right, wrong = chance @ tally.gaps, (1 - chance) @ tally.gaps
        #: The error rate in that sample, if every missing answer turns out well, or badly.
        self.best = rates + (excess - right - (1 - chance) @ tally.gaps_by_hand) / scale
        self.worst = rates + (excess + wrong + chance @ tally.gaps_by_hand) / scale

    def z(self, observed: np.ndarray, side: int) -> np.ndarray:
        """The chance of a lower error rate than `observed`, by Jeffreys' rule, as a z-score.

        That rule is too bold with a count near 0, so such a count moves toward the `side`, 1 or
        -1, that is being tested (after Brown, Cai and DasGupta, 2001).
        """
        wrong = self.size * observed.clip(0, 1)
        wrong += side * _CAUTION * np.exp(-np.minimum(wrong, self.size - wrong) / 2)
        above = betainc(wrong + 0.5, self.size - wrong + 0.5, self.rates)
        return -ndtri(above.clip(1e-15, 1 - 1e-15))


def _slope(tally: Tally) -> float:
    """How steeply errors rise with doubt: a logistic regression, drawn toward the usual slope."""
    slopes = np.linspace(-0.5, 1.5, 21)
    logits = np.outer(slopes, tally.logits)
    wrong, checked = tally.wrong.sum() + 0.05, tally.checked * (1 + 0.1 / tally.checked.sum())
    intercept = logit(wrong / checked.sum()) - (logits @ checked / checked.sum())[:, None]
    for _ in range(12):
        chance = expit(intercept + logits)
        step = (wrong - chance @ checked) / ((chance * (1 - chance)) @ checked + 1e-9)
        intercept += step.clip(-1.5, 1.5)[:, None]
        if np.abs(step).max() < 0.01:
            break
    logits += intercept
    fit = logits @ tally.wrong - np.logaddexp(0, logits) @ tally.checked
    belief = np.exp(fit - fit.max() - np.square((slopes - _SLOPE) / _SLOPE_SPREAD) / 2)
    return float(np.average(slopes, weights=belief))


def _crossing(rates: np.ndarray, values: np.ndarray, last: bool = False) -> float:
    """The first rate, or the `last`, at which `values` fall through 0."""
    falling = np.maximum.accumulate(values[::-1])[::-1] if last else np.minimum.accumulate(values)
    after = int(np.searchsorted(-falling, 0))
    if after in (0, len(rates)):
        return float(after > 0)
    return float(np.interp(0, -falling[after - 1 : after + 1], rates[after - 1 : after + 1]))
