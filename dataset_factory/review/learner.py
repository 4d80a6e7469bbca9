"""Refitting the model on the labels so far."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..annotators.registry import DEFAULT_METHOD
from ..schemas.labels import Labels
from . import curve
from .dataset import LiveDataset, Snapshot

if TYPE_CHECKING:
    from ..labelling.suggesting import Suggester

#: Enough to last until the next model, even if that takes minutes.
_SUGGESTED = 100


class Model(NamedTuple):
    """A model's guesses for every row, and the ids that it would most like to have labelled."""

    predicted: Labels | None = None
    suggested: Sequence[str] = ()


class Learner:
    """`fit` runs on one thread, while others read `model` and `curve`."""

    def __init__(self, dataset: LiveDataset, models: Mapping[str, Any], seed: int) -> None:
        self._dataset, self._models, self._seed = dataset, models, seed
        self._suggester: Suggester | None = None
        self._order: tuple[np.ndarray, list[str]] = (np.zeros(0, object), [])
        self.curve = curve.Curve(dataset.now().folder.cache / "review" / f"curve-{seed}.json")
        self.model = Model()

    def fit(self) -> None:
        self._dataset.consistent(self._fit)

    def _fit(self, now: Snapshot) -> None:
        if self.model.predicted is None:
            self.model = Model(_stored_guesses(now))
        from ..labelling.suggesting import Suggester

        if self._suggester is None or not self._suggester.serves(now.labels, now.vocabulary):
            self._suggester = Suggester(now.folder, self._seed, **self._models)
            if self._suggester.serves((later := self._dataset.now()).labels, later.vocabulary):
                now = later  # features can take minutes, in which labelling went on
        predicted = self._suggester.predict(now.labels)
        labelled = curve.labelled_rows(now.labels.attributes) & (now.labels.split == "train")
        self.curve.add(int(labelled.sum()), predicted.align(self.random_order(now.labels)))
        self.model = Model(predicted, self._suggester.choose(now.labels, predicted, _SUGGESTED))

    def random_order(self, labels: Labels) -> list[str]:
        ids, order = self._order
        if not np.array_equal(ids, labels.ids):
            order = curve.random_order(labels, self._seed)
            self._order = labels.ids, order
        return order


def _stored_guesses(now: Snapshot) -> Labels | None:
    """The default annotator's config, if there is one. It serves until the first fit is done."""
    config = now.folder.manifest.configs.get(DEFAULT_METHOD)
    return now.folder.labels(DEFAULT_METHOD) if config and "scores" in config.columns else None
