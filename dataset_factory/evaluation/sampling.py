"""Drawing a random sample that favours doubtful photos, and weighing its answers afterwards.

A sample grows by draws. Each draw orders the photos that still lacked an answer, by successive
sampling (Rosén, 1997), so that any start of that order is a random sample too. Each draw gives an
unbiased estimate of its own, and those are averaged (Farquhar, Gal and Rainforth, 2021). Answers
that somebody picked by hand count for their own photo, and stand for no other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

#: This share of the sample is spread evenly, in case the model is sure of its wrong answers.
EVEN_SHARE = 0.5
#: A start of a draw counts as answered if it has this many answers for each gap.
_ANSWERS_PER_GAP = 3


class Draw(NamedTuple):
    """One draw, for one question, over all N photos that the dataset has now.

    Args:
        size: How likely the photo was to be drawn, beside the others. 0 if it couldn't be.
        place: Its place in the order, from 0, or -1 if it wasn't drawn.
        open: Whether the question was unanswered on it at the time.
        pool: How many photos could be drawn, including any that were removed since.
    """

    size: np.ndarray
    place: np.ndarray
    open: np.ndarray
    pool: int


class Weights(NamedTuple):
    """For one question: `weight` (N,) is the number of unanswered photos that each stands for.

    `drawn` (N,) marks the photos that count as random. `lost` is the share of the sample that was
    removed from the dataset, beyond what chance explains.
    """

    weight: np.ndarray
    drawn: np.ndarray
    lost: float = 0.0


def photo_sizes(doubt: np.ndarray) -> np.ndarray:
    """(N,) How often to draw each photo, by Neyman's rule: as often as its answers vary.

    `doubt` (N, Q) is the model's probability that its answer is wrong, and NaN where the question
    needs no answer. A photo that needs none gets 0.
    """
    asked, wrong = ~np.isnan(doubt), np.nan_to_num(doubt).clip(0.005, 0.5)
    variance = asked * wrong * (1 - wrong)
    typical = variance.sum(axis=0) / asked.sum(axis=0).clip(1)
    spread = np.sqrt((variance / np.sqrt(typical).clip(1e-9)).sum(axis=1))
    pool = asked.any(axis=1)
    if not pool.any():
        return spread
    return pool * (EVEN_SHARE + (1 - EVEN_SHARE) * spread / spread[pool].mean())


def draw_places(size: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(N,) The places of `count` photos in a random order, and -1 for all others."""
    pool = np.flatnonzero(size > 0)
    first = pool[np.argsort(rng.exponential(size=len(pool)) / size[pool])[:count]]
    place = np.full(len(size), -1)
    place[first] = np.arange(len(first))
    return place


def chances(size: np.ndarray, count: int) -> np.ndarray:
    """(N,) Each photo's probability of being among the first `count` of such an order."""
    if count >= (size > 0).sum():
        return (size > 0) * 1.0
    rate = brentq(lambda t: -np.expm1(-t * size).sum() - count, 0, 50 / size[size > 0].min())
    return -np.expm1(-rate * size)


def weigh(draws: Sequence[Draw], unanswered: np.ndarray, seen: np.ndarray) -> Weights:
    """Weights such that a weighted sum over photos estimates the sum over the `unanswered` ones.

    `seen` (N,) marks the photos that have an answer, or of which somebody couldn't tell. A photo
    answered by hand has a negative weight, since the sample stood for it and no longer needs to.
    An unanswered photo that no draw could reach has the weight 1: only its own answer can tell.
    """
    weight, reached = unanswered * 1.0, np.zeros(len(seen), bool)
    started = [(draw, rows) for draw in draws if (rows := _answered_start(draw, seen)).any()]
    pools = [(draw.size > 0) & draw.open for draw, _ in started]
    odds = [1 / chances(draw.size, rows.sum()).clip(1e-12) - 1 for draw, rows in started]
    drawn = [rows & pool for (_, rows), pool in zip(started, pools, strict=True)]
    for first, pool in enumerate(pools):
        arrivals, later = pool & ~reached, range(first, len(pools))
        reached |= pool
        # Each draw that could reach these photos has a say, by the inverse of its variance.
        among = [arrivals & pools[k] for k in later]
        say = [a.any() / (odds[k][a].sum() + 1e-9) for k, a in zip(later, among, strict=True)]
        for k, rows, share in zip(later, among, np.divide(say, sum(say) or 1), strict=True):
            weight[rows] += share * (drawn[k] * (1 + odds[k]) - 1)[rows]
    counted = np.any([np.zeros_like(seen), *drawn], axis=0)
    removed = sum(_removed(draw, rows) for draw, rows in started)
    return Weights(weight, counted, removed / max(removed + counted.sum(), 1))


def _answered_start(draw: Draw, seen: np.ndarray) -> np.ndarray:
    """(N,) The start of the order that somebody has worked through, with any gaps in it."""
    order = np.flatnonzero(draw.place >= 0)
    order = order[np.argsort(draw.place[order])]
    progress = np.cumsum(np.where(seen[order], 1, -_ANSWERS_PER_GAP) * draw.open[order])
    length = len(order) - np.r_[0, progress][::-1].argmax()
    rows = np.zeros(len(seen), bool)
    rows[order[:length]] = progress.max(initial=0) > 0
    return rows


def _removed(draw: Draw, start: np.ndarray) -> float:
    """How many photos were removed from this start of the order because they were in it.

    Somebody who removes the hard photos as they come up would otherwise raise the figure.
    """
    length = draw.place[start].max() + 1
    inside = length - start.sum()
    outside = max(draw.pool - (draw.size > 0).sum() - inside, 0)
    by_chance = length * outside / max(draw.pool - length, 1)
    return max(inside - by_chance - 2 * np.sqrt(by_chance), 0.0)
