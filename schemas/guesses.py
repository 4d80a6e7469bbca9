"""What a model says of each row, joined by id and name to a dataset that may have changed since."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .labels import Labels


@dataclass(frozen=True)
class Guesses:
    """(N, A) `scores`, NaN where the model has none, and `labels`, there -1."""

    scores: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, predicted: Labels | None, given: Labels) -> Self:
        """`predicted`, in the rows and columns of `given`."""
        shape = given.attributes.shape
        if predicted is None or predicted.scores is None:
            return cls(np.full(shape, np.nan, np.float32), np.full(shape, -1, np.int8))
        rows, columns = _places(given.ids, predicted.ids), _places(given.names, predicted.names)
        scores, labels = predicted.scores[rows][:, columns], predicted.attributes[rows][:, columns]
        for array, nothing in ((scores, np.nan), (labels, -1)):
            array[rows < 0] = array[:, columns < 0] = nothing
        return cls(scores, labels)


def _places(names: np.ndarray | tuple[str, ...], among: np.ndarray | tuple[str, ...]) -> np.ndarray:
    index = {name: place for place, name in enumerate(among)}
    return np.array([index.get(name, -1) for name in names], np.int64)
