"""Groups of attributes of which an image has exactly one: in labels, scores and decisions.

`groups` are lists of columns, as in `Vocabulary.one_of_columns`. Those in `at_most_one` lack some
of their attributes, so an image may have none of the rest.
"""

from collections.abc import Sequence

import numpy as np

from ..schemas.vocabulary import Vocabulary

Groups = Sequence[Sequence[int]]


def complete(attributes: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """The seen attributes' labels (N, S), with the unknown ones that their groups imply.

    A 1 makes the rest of its group 0. If all of a group are 0 but one, that one is 1.
    """
    column, completed = {name: i for i, name in enumerate(vocabulary.seen)}, attributes.copy()
    for group in vocabulary.one_of:
        seen = [column[name] for name in group if name in column]
        given = attributes[:, seen]
        taken = (given == 1).any(axis=1, keepdims=True)
        last_left = (given == 0).sum(axis=1, keepdims=True) == len(group) - 1
        completed[:, seen] = np.select([given >= 0, taken, last_left], [given, 0, 1], -1)
    return completed


def outside(groups: Groups, width: int) -> np.ndarray:
    """(A,): whether a column is in no group."""
    return ~np.isin(np.arange(width), [column for group in groups for column in group])


def possible_values(given: np.ndarray) -> np.ndarray:
    """(N, K): the values that a group's labels allow: its 1s, or without any, all but its 0s.

    So a photo that has none of the seen attributes has one of the others.
    """
    allowed = np.where((given == 1).any(axis=1, keepdims=True), given == 1, given != 0)
    return allowed | ~allowed.any(axis=1, keepdims=True)


def normalize(scores: np.ndarray, groups: Groups, at_most_one: Groups = ()) -> np.ndarray:
    """Scores (N, A) that sum to 1 in each group. Those that do already stay as they are."""
    shares = scores.copy()
    for group in groups:
        values = np.maximum(scores[:, group], np.finfo(np.float32).tiny, dtype=np.float64)
        shares[:, group] = values / values.sum(axis=1, keepdims=True)
    for group in at_most_one:
        shares[:, group] /= np.maximum(scores[:, group].sum(axis=1, keepdims=True), 1)
    return shares


def decide(
    scores: np.ndarray, thresholds: np.ndarray, groups: Groups, at_most_one: Groups = ()
) -> np.ndarray:
    """Labels (N, A) int8: the best of each group, and otherwise each score by its threshold.

    An attribute whose threshold is NaN is -1, and the rest of its group choose among themselves.
    """
    labels = (scores >= thresholds).astype(np.int8)
    for group in with_evidence(groups, thresholds):
        labels[:, group] = _best(scores[:, group])
    for group in with_evidence(at_most_one, thresholds):
        labels[:, group] &= _best(scores[:, group])
    labels[:, np.isnan(thresholds)] = -1
    return labels


def _best(scores: np.ndarray) -> np.ndarray:
    return scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])


def with_evidence(groups: Groups, thresholds: np.ndarray) -> Groups:
    """Each group's attributes that have a threshold. One left alone would always win."""
    kept = ([column for column in group if not np.isnan(thresholds[column])] for group in groups)
    return [group for group in kept if len(group) > 1]
