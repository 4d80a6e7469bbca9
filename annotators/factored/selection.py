"""How the labelled photos were chosen, as far as the photos and their labels show it.

People label the photos of one answer, or those that the model got wrong. A model that takes them
for a random sample learns that everything is blue, or that the text model is always wrong.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import bdtr, ndtri

from ...schemas.vocabulary import Vocabulary
from ..ranking import auroc
from .linear_terms import Examples, Inputs, first_scores
from .prior import PAIR, kinds, sharing

#: How often a test may take a random sample for a chosen one.
FALSE_ALARMS = 0.05
#: Labelled photos count as unlike the others only beyond this AUROC above or below 0.5, or beyond
#: this gap in standard deviations, however many they are.
UNLIKE_AUROC, UNLIKE_GAP = 0.08, 0.3
#: How many of a summary's main axes stand for how a photo looks.
AXES = 8
#: For each corrected answer, this many of the model's other answers are presumed to be right.
PRESUMED = 4
#: Beyond this `narrowness`, photos were chosen by more than the model's doubt.
BROAD = 0.2


class Typical(NamedTuple):
    """An even sample of all photos, labelled or not.

    `rows` (M,) says which of the labelled photos each one is, and is -1 for the others.
    """

    inputs: Inputs
    rows: np.ndarray

    def labels(self, given: np.ndarray) -> np.ndarray:
        """(M, A), from the labelled photos' labels (N, A)."""
        return np.pad(given, [(0, 1), (0, 0)], constant_values=-1)[self.rows]


class Selection(NamedTuple):
    """What is known of each attribute's labels.

    Args:
        chosen: (A,), whether the photos that have a label are unlike those that have none.
        corrections: (A,), whether the labels are mostly corrections of the text model's mistakes.
        by_doubt: (A,), whether they were chosen because the text model was unsure of them, as
            `suggest` chooses. That says nothing of their answers, so their labels can be trusted.
        presumed: Other photos, with the text model's answers to the corrected questions. They
            stand for the right answers, which nobody wrote down.
        narrowness: From 0 to 0.9, how far the labelled photos look like one kind among the others.
    """

    chosen: np.ndarray
    corrections: np.ndarray
    by_doubt: np.ndarray
    presumed: Examples | None = None
    narrowness: float = 0.0

    @classmethod
    def of(
        cls, vocabulary: Vocabulary, inputs: Inputs, given: np.ndarray, typical: Typical
    ) -> Self:
        """From the `inputs` and the labels (N, A) of the photos that may have labels."""
        chosen, corrections, by_doubt = np.zeros((3, given.shape[1]), bool)
        unknown = typical.labels(given) < 0
        if len(inputs.cues) == 1 or not (given >= 0).any():
            return cls(chosen, corrections, by_doubt)
        own, usual = (first_scores(vocabulary, x) for x in (inputs, typical.inputs))
        labelled, unlabelled = (given >= 0).any(axis=1), unknown.all(axis=1)
        narrowness = _separation(_looks(inputs)[labelled], _looks(typical.inputs)[unlabelled])
        by_scores = _separation(_with_doubt(own)[labelled], _with_doubt(usual)[unlabelled])
        chosen[:] = narrowness > 0 or by_scores > 0
        presumed = np.full(usual.shape, -1, np.int8)
        for columns in choices(vocabulary):
            asked, others = (given[:, columns] >= 0).any(axis=1), unknown[:, columns].all(axis=1)
            shares = as_options(own[:, columns])
            answers = as_options(given[:, columns]) == 1
            if _are_corrections(answers, shares.argmax(axis=1)) and others.any():
                chosen[columns] = corrections[columns] = True
                rows = np.random.default_rng(0).permutation(np.flatnonzero(others))
                cells = np.ix_(rows[: PRESUMED * asked.sum()], np.array(columns))
                presumed[cells] = best_option(as_options(usual[cells]))[:, -len(columns) :]
            else:
                words = np.hstack(facets(vocabulary, columns) or [np.eye(len(columns))])
                some, rest = own[asked][:, columns], usual[others][:, columns]
                chosen[columns] |= _means_differ(some @ words, rest @ words)
                chosen[columns] |= _skip_answers(answers[asked], as_options(some), as_options(rest))
                if chosen[columns[0]] and narrowness < BROAD:
                    by_doubt[columns] = _are_doubtful(answers, shares, as_options(rest))
        some = (presumed >= 0).any(axis=1)
        examples = Examples(typical.inputs.take(some), presumed[some]) if some.any() else None
        return cls(chosen, corrections, by_doubt, examples, min(narrowness, 0.9))

    def fair(self, given: np.ndarray) -> np.ndarray:
        """The labels (N, A) by which a model can be judged: all but the corrections."""
        return np.where(self.corrections, np.int8(-1), given)


def choices(vocabulary: Vocabulary) -> list[list[int]]:
    """The columns of each question that has one answer: `one_of` groups and yes-or-no ones."""
    grouped = {column for group in vocabulary.one_of_columns for column in group}
    single = np.flatnonzero(kinds(vocabulary) != PAIR).tolist()
    return [*vocabulary.one_of_columns, *([c] for c in single if c not in grouped)]


def facets(vocabulary: Vocabulary, columns: list[int]) -> list[np.ndarray]:
    """For a choice among pairs, such as "red shoe" and "blue bag", two masks (K, F): of each
    option's adjective, and of its part. Any other question has none.

    Such options are too many to be counted one by one, and each learns from all that share a word.
    """
    options = [vocabulary.attributes[column] for column in columns]
    masks = [sharing([getattr(a, base) for a in options]).T for base in ("adjective", "part")]
    grid = all(a.compound for a in options) and all(mask.shape[1] > 1 for mask in masks)
    return masks if grid else []


def as_options(values: np.ndarray) -> np.ndarray:
    """A question's scores or labels (N, K). A yes-or-no question's gain a first column, for no."""
    return np.c_[1 - values, values] if values.shape[1] == 1 else values


def best_option(shares: np.ndarray) -> np.ndarray:
    """(N, K): a mask of each row's highest share."""
    return shares.argmax(axis=1)[:, None] == np.arange(shares.shape[1])


def _looks(inputs: Inputs) -> np.ndarray:
    return inputs.summaries[:, -AXES - 1 : -1]


def _with_doubt(scores: np.ndarray) -> np.ndarray:
    return np.c_[scores, np.minimum(scores, 1 - scores).sum(axis=1)]


def _separation(some: np.ndarray, others: np.ndarray) -> float:
    """How well any one column tells two sets of photos apart, by the Mann-Whitney test.

    It is 0 where chance explains it, and 1 where the sets don't overlap.
    """
    if not (some.size and others.size):
        return 0.0
    values = np.r_[some, others]
    member = np.broadcast_to((np.arange(len(values)) < len(some))[:, None], values.shape)
    error = np.sqrt((len(values) + 1) / (12 * len(some) * len(others)))
    limit = max(_standard_errors(values.shape[1]) * error, UNLIKE_AUROC)
    excess = np.abs(auroc(values, member) - 0.5).max() - limit
    return float(excess / (0.5 - limit)) if excess > 0 else 0.0


def _means_differ(some: np.ndarray, others: np.ndarray) -> bool:
    """Whether two sets of photos differ in any column's mean. Ranks would miss a rare answer."""
    if not (some.size and others.size):
        return False
    error = np.sqrt(1 / len(some) + 1 / len(others))
    limit = max(_standard_errors(some.shape[1]) * error, UNLIKE_GAP)
    gaps = np.abs(some.mean(axis=0) - others.mean(axis=0))
    return bool((gaps > limit * np.r_[some, others].std(axis=0)).any())


def _skip_answers(answers: np.ndarray, some: np.ndarray, others: np.ndarray) -> bool:
    """Whether the options that have no label are commoner in the `others` than chance explains.

    `answers` (N, K) is a mask, and `some` (N, K) and `others` (M, K) are the model's shares. A
    random sample misses options too: about as often as it has an option just once (Good, 1953).
    """
    counts = answers.sum(axis=0)
    if not counts.any():
        return False
    some, others = (x[:, counts == 0].sum(axis=1, keepdims=True) for x in (some, others))
    some = some + (counts == 1).sum() / len(some)
    return _means_differ(some, others) and bool(some.mean() < others.mean())


def _standard_errors(tests: int) -> float:
    """How many it takes for a difference to count, where so many tests share `FALSE_ALARMS`."""
    return float(-ndtri(FALSE_ALARMS / (2 * tests)))


def _are_doubtful(answers: np.ndarray, shares: np.ndarray, others: np.ndarray) -> bool:
    """Whether the model was unsure even of the labelled photos that it got right.

    Mistakes and photos of a rare answer are doubtful too. So only right guesses count, each ranked
    among the `others` (M, K) with the same guess. `answers` (N, K) is a mask, `shares` the model's.
    """
    right = shares[(answers & best_option(shares)).any(axis=1)]
    # One sorted array holds each guess in turn, from its most doubtful photo to its surest.
    places, usual = (2 * x.argmax(axis=1) + x.max(axis=1) for x in (right, others))
    guess = 2 * right.argmax(axis=1)
    start, own, end = np.searchsorted(np.sort(usual), [guess, places, guess + 2], "right")
    surer = (end - own)[end > start] / (end - start)[end > start]
    if not len(surer):
        return False
    error = np.sqrt((1 / len(surer) + 1 / len(others)) / 12)
    return bool(surer.mean() - 0.5 > max(_standard_errors(1) * error, UNLIKE_AUROC))


def _are_corrections(answers: np.ndarray, guesses: np.ndarray) -> bool:
    """Whether `answers` (N, K), a mask, agree with `guesses` (N,) far less than by chance."""
    answered = answers.any(axis=1)
    answers, guesses, count = answers[answered], guesses[answered], answered.sum()
    if not count:
        return False
    agreeing, chance = (
        answers[np.arange(count), guesses].sum(),
        answers.mean(axis=0)[guesses].mean(),
    )
    return agreeing == 0 or (agreeing < chance * count / 2 and bdtr(agreeing, count, chance) < 0.01)
