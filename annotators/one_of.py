"""Groups of attributes of which an image has exactly one: in labels and scores.

`groups` are lists of columns, as in `Vocabulary.one_of_columns`. Those in `at_most_one` lack some
of their attributes, so an image may have none of the rest.
"""

import numpy as np

from ..schemas.model_answers import Groups as Groups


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
