"""Which labelled rows a model learns from, where there are too many to hold in memory."""

import numpy as np

#: The most rows that `annotate` and the review page's model learn from.
MOST_ROWS = 25_000
#: A rare answer keeps about this many of its examples, or all if it has fewer.
RARE_EXAMPLES = 20


def learning_rows(
    given: np.ndarray, most: int, seed: int, photos: np.ndarray | None = None
) -> np.ndarray:
    """A mask of at most `most` rows that have a label in `given` (N, A), where -1 is unknown.

    Each attribute gets an equally large random sample of its labels, or all of them. So a question
    that was answered for 100 photos keeps those, beside one that was answered for a million.
    Objects with the same of `photos` (N,) are drawn together.
    """
    labelled = (given >= 0).any(axis=1)
    if labelled.sum() <= most:
        return labelled
    units = np.arange(len(given)) if photos is None else np.unique(photos, return_inverse=True)[1]
    places = np.random.default_rng(seed).permutation(units.max() + 1)[units]
    order = np.argsort(places, kind="stable")
    turns = np.full(len(given), np.inf)
    for column in given[order].T:
        for rows, step in ((column >= 0, 1), (column == 1, most / RARE_EXAMPLES)):
            own = order[rows]
            turns[own] = np.minimum(turns[own], step * np.arange(len(own)))
    first = np.full(units.max() + 1, np.inf)
    np.minimum.at(first, units, turns)
    ranked = np.lexsort((places, first[units]))
    drawn = np.zeros(len(given), bool)
    drawn[ranked[labelled[ranked]][:most]] = True
    return drawn
