"""A model's answers against the given ones, question by question."""

import numpy as np

from ..schemas.accuracy import Share
from ..schemas.answers import answered, complete, not_applicable, per_question
from ..schemas.vocabulary import Vocabulary
from .resampling import share_interval, wilson, without_each_group


def wrong_answers(guessed: np.ndarray, given: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(N, Q) whether the answers in labels (N, A) differ. It means nothing where none is given."""
    given = complete(given, vocabulary)
    wrong = per_question((given == 1) != (guessed == 1), vocabulary)
    return wrong | (not_applicable(given, vocabulary) != not_applicable(guessed, vocabulary))


def plain_share(right: np.ndarray) -> Share:
    """Of (n,) photos that each count once."""
    if not len(right):
        return Share()
    low, high = wilson(right.mean(), len(right))
    return Share(accuracy=right.mean(), low=low, high=high, checked=len(right))


def score_answers(
    guessed: np.ndarray, given: np.ndarray, vocabulary: Vocabulary, photos: np.ndarray | None = None
) -> tuple[Share, list[Share]]:
    """The share of right answers in all and for each question, where both sides have one.

    Where the rows are objects, `photos` (N,) names the photo of each.
    """
    judged = answered(given, vocabulary) & answered(guessed, vocabulary)
    right = judged & ~wrong_answers(guessed, given, vocabulary)
    each = [_share(own, rows, photos) for own, rows in zip(right.T, judged.T, strict=True)]
    return _share(right.sum(axis=1), judged.sum(axis=1), photos), each


def _share(hits: np.ndarray, counts: np.ndarray, photos: np.ndarray | None) -> Share:
    """Of rows that have `hits` (N,) right answers among `counts` (N,)."""
    if photos is not None and len(np.unique(photos[counts > 0])) > 1:
        numbers = np.unique(photos, return_inverse=True)[1]
        hits, counts = (np.bincount(numbers, x).astype(int) for x in (hits, counts))
    hits, counts = hits[counts > 0], counts[counts > 0]
    if counts.max(initial=0) < 2:
        return plain_share(hits)
    # One photo's answers go wrong together, so whole photos are resampled.
    kept, share = without_each_group(np.zeros(len(hits))), hits.sum() / counts.sum()
    low, high = share_interval(share, kept @ hits / (kept @ counts).clip(1), len(hits) * 2)
    return Share(accuracy=share, low=low, high=high, checked=counts.sum())
