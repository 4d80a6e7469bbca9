"""The work that takes a model. Each `Learner` lives in a process of its own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..schemas.accuracy import Accuracy
from ..schemas.labels import Labels
from .dataset import LiveDataset, Snapshot

if TYPE_CHECKING:
    from ..labelling.searching import PhotoSearch
    from ..labelling.suggesting import Suggester

#: Enough photos for a queue to last until the next model, even if that takes minutes.
_QUEUED = 100


class Model(NamedTuple):
    """A model's guesses for every row, and the ids that it would most like to have labelled."""

    predicted: Labels | None = None
    suggested: Sequence[str] = ()


class Standing(NamedTuple):
    """How right the model is, and its most `doubtful` photos, each with the questions in doubt."""

    accuracy: Accuracy
    doubtful: dict[str, list[str]]


class Learner:
    """`models` holds the options of `annotate` that choose the backbone and the text model."""

    def __init__(self, root: Path, models: Mapping[str, Any], seed: int) -> None:
        self._dataset, self._models, self._seed = LiveDataset(root), models, seed
        self._suggester: Suggester | None = None
        self._search: PhotoSearch | None = None
        self._model = Model()

    def fit(self) -> Model:
        self._model = self._dataset.consistent(self._fit)
        return self._model

    def measure(self, target: float) -> Standing:
        from ..operations.checking.comparison import Comparison
        from ..operations.checking.doubts import ranked
        from ..operations.checking.standing import measure

        predicted = self._model.predicted
        compared = self._dataset.consistent(lambda now: Comparison.of(now.folder, predicted))
        return Standing(measure(compared, target), ranked(compared, _QUEUED))

    def audit(self) -> None:
        from ..operations.audit import audit

        self._dataset.consistent(lambda now: audit(now.folder, **self._models, seed=self._seed))

    def copies(self) -> Sequence[Sequence[str]]:
        from ..operations.duplicates import duplicates

        return self._dataset.consistent(lambda now: duplicates(now.folder).groups)

    def search(self, phrase: str | None, like: str | None) -> list[str]:
        """The ids of all photos, the best match first."""
        from ..labelling.searching import PhotoSearch

        def ranked(now: Snapshot) -> list[str]:
            if self._search is None or not np.array_equal(self._search.ids, now.labels.ids):
                self._search = PhotoSearch(now.folder, **self._models)
            search = self._search
            fit = search.by_text(phrase) if phrase else search.by_photo(str(like))
            return search.ids[np.argsort(-fit, kind="stable")].tolist()

        return self._dataset.consistent(ranked)

    def _fit(self, now: Snapshot) -> Model:
        from ..labelling.suggesting import Suggester

        if self._suggester is None or not self._suggester.serves(now.labels, now.vocabulary):
            self._suggester = Suggester(now.folder, self._seed, **self._models)
            if self._suggester.serves((later := self._dataset.now()).labels, later.vocabulary):
                now = later  # features can take minutes, in which labelling went on
        predicted = self._suggester.predict(now.labels)
        return Model(predicted, self._suggester.choose(now.labels, predicted, _QUEUED))
