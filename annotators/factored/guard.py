"""Keeping correct labels from doing harm, whichever photos they are of.

The guard stands between the model that learned from labels and the first one, which had none. It
lets an answer change only as far as the labels support it however they were chosen.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from ...schemas.vocabulary import Vocabulary
from .selection import Selection, as_options, best_option, choices, facets

#: By how much, in log odds, the learned model must prefer another answer before the first model's
#: is given up: for chosen photos, and for a random sample. Like a standard error, it shrinks with
#: the square root of the number of labels that bear on the answer.
LOYALTY, RANDOM_LOYALTY = 2.75, 2.0
#: Fewer photos than this can look random and still lean one way. A question with two answers, or
#: with labels of only one, then takes them for chosen: there a lean moves many photos at once.
FAIR_SAMPLE = 50
_STEPS, _TINY = 20, 1e-7


class Scores(NamedTuple):
    """The same photos' scores (N, A) by the `learned` model and by the `first`."""

    learned: np.ndarray
    first: np.ndarray

    def of(self, columns: list[int], rows: np.ndarray | slice = slice(None)) -> "Scores":
        """The shares (n, K) of one question's options."""
        shares = (as_options(x[rows][:, columns].astype(np.float64)) for x in self)
        return Scores(*(x.clip(_TINY) for x in shares))


class Guard(NamedTuple):
    """Both arrays are (A, 2). The first column is for the "no" of a yes-or-no question.

    Args:
        shift: Added to each option's log odds, so that it is as common as it should be.
        loyalty: The most that an option gains in log odds where it is the first model's answer.
            It is infinite for a question that keeps the first model's scores, because it has no
            labels, or only those of one answer.
    """

    shift: np.ndarray
    loyalty: np.ndarray

    @classmethod
    def fit(
        cls,
        vocabulary: Vocabulary,
        selection: Selection,
        given: np.ndarray,
        held_out: Scores,
        typical: Scores,
    ) -> Self:
        """Work out what the labels may change.

        Args:
            vocabulary: All A attributes.
            selection: How the labelled photos were chosen.
            given: (N, A), the labels that were learned from.
            held_out: Of those photos. The learned scores come from fits that left the photo out.
            typical: Of an even sample of all photos.
        """
        shift, loyalty = np.zeros((2, given.shape[1], 2), np.float32)
        for columns in choices(vocabulary):
            asked, cells = (given[:, columns] >= 0).any(axis=1), _cells(columns)
            answers = as_options(given[asked][:, columns]) == 1
            counts = answers.sum(axis=0)
            variety, chosen = len(answers) - counts.max(), selection.chosen[columns[0]]
            chosen &= not (variety and selection.by_doubt[columns[0]])
            chosen |= len(answers) < FAIR_SAMPLE and (len(counts) == 2 or not variety)
            if selection.corrections[columns[0]]:
                loyalty[cells] = LOYALTY
            elif chosen and not variety:
                loyalty[cells] = np.inf
            elif not chosen:
                loyalty[cells] = RANDOM_LOYALTY / np.sqrt(max(variety, 1))
            else:
                sample = held_out.of(columns, asked)
                learned, first = ((best_option(x) & answers).sum() for x in sample)
                masks = facets(vocabulary, columns) or [np.eye(len(counts))]
                bearing = np.min([mask @ (counts @ mask) for mask in masks], axis=0)
                evidence = np.minimum(bearing, min(variety, 2 * max(learned - first, 0)))
                loyalty[cells] = LOYALTY / np.sqrt(1 + evidence) / (1 - selection.narrowness)
                usual, mean = typical.of(columns), sample.learned.mean(axis=0)
                for mask in masks:
                    shares = Scores(
                        _shifted(usual.learned, shift[cells]) @ mask, usual.first @ mask
                    )
                    rates = _supported_rates(shares, mean @ mask, counts @ mask > 0)
                    shift[cells] += mask @ _shift_to(shares.learned, rates)
        return cls(shift, loyalty)

    def with_thresholds(
        self, vocabulary: Vocabulary, thresholds: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """The guard and the thresholds (A,) that together demand the loyalty beyond `thresholds`.

        The first model says yes from 0.5, so a lower threshold changes its answers too. The
        loyalty to a "no" therefore raises the threshold first, as far as 0.5.
        """
        rise = np.minimum(self.loyalty[:, 0], -logit(thresholds))
        loyalty = self.loyalty + np.nan_to_num(rise)[:, None] * np.array([-1, 1], np.float32)
        return self._replace(loyalty=loyalty), expit(logit(thresholds) + rise)

    def scores(self, vocabulary: Vocabulary, scores: Scores) -> np.ndarray:
        """(N, A). Loyalty never gives the first answer more of a lead than it had."""
        guarded = scores.learned.copy()
        for columns in choices(vocabulary):
            shift, loyalty = (x[_cells(columns)] for x in self)
            if np.isinf(loyalty[0]):
                guarded[:, columns] = scores.first[:, columns]
                continue
            learned, first = scores.of(columns)
            learned, answer = _shifted(learned, shift), best_option(first)
            bonus = (_lead(first, answer) - _lead(learned, answer)).clip(0, loyalty)
            guarded[:, columns] = _shifted(learned, answer * bonus)[:, -len(columns) :]
        return guarded


def _lead(shares: np.ndarray, answer: np.ndarray) -> np.ndarray:
    """(N, 1): the log odds of each photo's `answer`, a mask (N, K), against its best rival."""
    return np.log(shares[answer] / np.where(answer, 0, shares).max(axis=1))[:, None]


def _cells(columns: list[int]) -> tuple[list[int], list[int]]:
    """Where a question's options stand in a guard's arrays."""
    return (columns * 2, [0, 1]) if len(columns) == 1 else (columns, [1] * len(columns))


def _supported_rates(typical: Scores, sample: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """(K,): how common each option is. The first model's rates move as far as two readings agree.

    If the photos were chosen by their looks, the learned shares (M, K) are right as they are. If
    they were chosen by their answers, the shares lean to the rates in the labelled `sample`, and
    the true rates follow as in Saerens, Latinne and Decaestecker, "Adjusting the Outputs of a
    Classifier to New a Priori Probabilities", 2002. An option that isn't `labelled` keeps its rate.
    """
    shares, first = typical.learned, typical.first.mean(axis=0)
    by_looks = by_answers = shares.mean(axis=0)
    for _ in range(_STEPS):
        by_answers = _shifted(shares, np.log(by_answers / sample)).mean(axis=0).clip(1e-4)
    rates = first.clip(np.minimum(by_looks, by_answers), np.maximum(by_looks, by_answers))
    return np.where(labelled, rates * (first @ labelled) / max(rates @ labelled, _TINY), first)


def _shift_to(shares: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """(K,): the log odds to add, so that the `shares` (M, K) have these means."""
    shift = np.zeros(len(rates))
    for _ in range(_STEPS):
        shift += np.log(rates / _shifted(shares, shift).mean(axis=0))
    return shift


def _shifted(shares: np.ndarray, shift: np.ndarray) -> np.ndarray:
    odds = shares * np.exp(shift)
    return odds / odds.sum(axis=1, keepdims=True)
