"""Guessing every row's labels from those so far, and choosing the rows to label next."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..annotators.factored.quick import QuickModel
from ..annotators.suggest import CANDIDATES, most_doubtful, uncertainty, varied_batch
from ..folder import Folder
from ..schemas.labels import Labels, Locations
from ..schemas.manifest import DEFAULT
from ..schemas.vocabulary import Vocabulary
from .job import Annotation


class Suggester:
    """Reads a dataset's features once, and is then refitted as often as its labels change.

    `models` are the options of `annotate` that choose the backbone and the text model.
    """

    def __init__(self, folder: Folder, seed: int = 0, **models: Any) -> None:
        names = folder.manifest.config(DEFAULT).attributes
        job = Annotation.prepare(folder.manifest, seen=names, seed=seed, **models)
        found = job.features(folder)
        self._vocabulary, self._ids = job.source, found.ids
        self._model = QuickModel(self._vocabulary, found.features, found.text, seed)
        self._features = found.features

    def serves(self, labels: Labels, vocabulary: Vocabulary) -> bool:
        """Whether the dataset still has the rows and attributes that this was made for."""
        same = vocabulary.with_seen(vocabulary.names) == self._vocabulary
        return same and np.array_equal(labels.ids, self._ids)

    def predict(self, labels: Labels) -> Labels:
        """Guesses from the train labels. A labelled row's come from a fit without it."""
        train = (labels.split == "train")[:, None]
        fit = self._model.fit(np.where(train, labels.attributes, -1).astype(np.int8), labels.photo)
        nowhere = Locations.empty()
        return replace(labels, attributes=fit.labels, scores=fit.scores, locations=nowhere)

    def choose(self, labels: Labels, predicted: Labels, count: int) -> list[str]:
        """Up to `count` train rows, the most useful first, and those with no label before all."""
        unknown, train = labels.attributes < 0, labels.split == "train"
        assert predicted.scores is not None
        value = uncertainty(predicted.scores, labels.attributes, self._vocabulary.one_of_columns)
        blank = unknown.all(axis=1)
        chosen: list[str] = []
        for pool in (blank, ~blank & unknown.any(axis=1) & (value > 0)):
            if len(rows := np.flatnonzero(pool & train)) and len(chosen) < count:
                rows = rows[most_doubtful(value[rows])] if len(rows) > CANDIDATES else rows
                looks = self._features.take(rows).pooled()
                batch = varied_batch(value[rows], looks, count - len(chosen))
                chosen += labels.ids[rows[batch]].tolist()
        return chosen
