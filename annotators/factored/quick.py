"""The whole-image half of `factored` by itself, which refits in a moment as labels come in."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...parallel.blas import one_blas_thread
from ...parallel.streams import side_by_side
from ...schemas.model_answers import decide, for_training
from ...schemas.vocabulary import Vocabulary
from ..audit import wrong_labels
from ..bases import Bases
from ..features.cells import Features, joined
from ..learning_rows import MOST_ROWS, learning_rows
from ..prompts import TextEmbeddings
from .folds import CrossValidationPlan
from .guard import Scores
from .linear_terms import Examples, Inputs, first_scores
from .model import ImageReader, WholeImageModel, as_pairs
from .selection import Selection, Typical
from .stacked_fit import StackedFit
from .thresholds import guard_and_thresholds

#: The most photos that are in memory whole. Of the others, only the summaries are.
AT_ONCE = 8192


class QuickFit(NamedTuple):
    """For N images and A attributes. A labelled image is judged by a fit that left it out.

    Args:
        scores: (N, A) float32 probabilities, which sum to 1 in each `one_of` group.
        labels: (N, A) int8, with -1 for an attribute on which there is no evidence.
        wrong: (N, A) float32, the probability that a given label is wrong, and 0 where none is.
    """

    scores: np.ndarray
    labels: np.ndarray
    wrong: np.ndarray


class QuickModel:
    """Reads the images' features once, and can then be fitted again and again.

    Args:
        vocabulary: Any attribute that has a label counts as seen.
        features: Of all N images, as `factored` reads them.
        text: The embeddings of `Factored.prompts(vocabulary)`, or None for no text model.
        seed: Draws the folds.

    Example:
        >>> found = job.features(folder)
        >>> model = QuickModel(job.spec.vocabulary, found.of(labels.ids), found.text)
        >>> scores, predicted, wrong = model.fit(labels.attributes)
    """

    @one_blas_thread()
    def __init__(
        self,
        vocabulary: Vocabulary,
        features: Features,
        text: TextEmbeddings | None = None,
        seed: int = 0,
    ) -> None:
        self._vocabulary, self._seed = vocabulary.with_seen(vocabulary.names), seed
        self._features, step = features, len(features) // AT_ONCE + 1
        some = features.take(slice(0, None, step))
        self._reader, inputs, typical = ImageReader.fit(vocabulary, some, None, text, seed)
        self._typical_rows = typical.rows * step
        if step > 1:
            self._summaries = joined(len(features), self._summaries_in_turn())
        else:
            hints = len(self._reader.prior.alone) if self._reader.prior else 0
            self._summaries = inputs.summaries[:, hints:]

    @one_blas_thread()
    def fit(self, attributes: np.ndarray, photos: np.ndarray | None = None) -> QuickFit:
        """Learn from labels (N, A) of 1, 0, or -1 for unknown. All may be unknown.

        Objects with the same of `photos` (N,) share a fold.
        """
        vocabulary = self._vocabulary
        used = learning_rows(attributes, MOST_ROWS, self._seed, photos)
        used[self._typical_rows] = True
        rows, others = np.flatnonzero(used), np.flatnonzero(~used)
        scores, wrong = (np.zeros(attributes.shape, np.float32) for _ in range(2))
        labels = np.empty(attributes.shape, np.int8)
        given = for_training(attributes[rows], vocabulary)
        model, scores[rows], thresholds = self._learn(rows, given, photos)
        for some in np.split(others, range(AT_ONCE, len(others), AT_ONCE)) if len(others) else ():
            scores[some] = model.scores(vocabulary, self._inputs(some), None)
        for start in range(0, len(scores), AT_ONCE):
            batch = slice(start, start + AT_ONCE)
            labels[batch] = decide(scores[batch], vocabulary, thresholds)
        rows = np.flatnonzero((attributes >= 0).any(axis=1))
        given = for_training(attributes[rows], vocabulary)
        doubts = wrong_labels(scores[rows], given, 0 * rows, vocabulary.one_of_columns)[0]
        wrong[rows] = doubts * (attributes[rows] >= 0)
        return QuickFit(scores, labels, wrong)

    def _summaries_in_turn(self) -> Iterator[np.ndarray]:
        for some in self._features.batches(AT_ONCE):
            yield from side_by_side(self._reader.summaries, list(some.batches(256)))

    def _inputs(self, rows: np.ndarray) -> Inputs:
        return self._reader(self._vocabulary, self._features.take(rows), self._summaries[rows])

    def _learn(
        self, rows: np.ndarray, given: np.ndarray, photos: np.ndarray | None
    ) -> tuple[WholeImageModel, np.ndarray, np.ndarray]:
        """From the labelled and the typical photos: a model, their scores and the thresholds."""
        vocabulary, inputs = self._vocabulary, self._inputs(rows)
        places = np.searchsorted(rows, self._typical_rows)
        typical, unlabelled = Typical(inputs.take(places), places), (given < 0).all(axis=1)
        bases, units = Bases.of(as_pairs(vocabulary)), None if photos is None else photos[rows]
        plan = CrossValidationPlan.draw(bases, rows, unlabelled, self._seed, units)
        selection = Selection.of(vocabulary, inputs, given, typical)
        columns = np.arange(given.shape[1])
        stacked = StackedFit.of(vocabulary, inputs, given, plan, columns, selection)
        scores = stacked.held_out()
        guard, thresholds = guard_and_thresholds(
            vocabulary, selection, Examples(inputs, given), scores, typical, scores[places]
        )
        if guard:
            scores = guard.scores(vocabulary, Scores(scores, first_scores(vocabulary, inputs)))
        model = stacked.model(self._reader, stacked.terms, given)._replace(guard=guard)
        return model, scores, thresholds
