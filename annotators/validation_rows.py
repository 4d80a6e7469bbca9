"""Drawing rows that are set aside from training, evenly from each class."""

import numpy as np

#: The share of the labelled photos that validates, where no class is set aside for it.
HELD_OUT = 0.2


def share_of_each(labels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of `share` of each class's rows: at least one, but never a class's last."""
    sizes = np.bincount(labels)
    wanted = np.minimum(np.maximum(np.round(share * sizes), 1), sizes - 1)
    return place_in_class(labels, rng.random(len(labels))) < wanted[labels]


def place_in_class(labels: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each row's place, from 0, among the rows of its class when these are sorted by `keys`."""
    order = np.lexsort((keys, labels))
    places = np.empty(len(labels), np.int64)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return places
