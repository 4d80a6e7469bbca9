"""The whole-image half of `factored` by itself, which refits in a moment as labels come in."""

from typing import NamedTuple

import numpy as np

from ...parallel.blas import one_blas_thread
from ...schemas.model_answers import decide, for_training
from ...schemas.vocabulary import Vocabulary
from ..audit import wrong_labels
from ..bases import Bases
from ..features.cells import Features
from ..prompts import TextEmbeddings
from .folds import CrossValidationPlan
from .guard import Scores
from .linear_terms import Examples, first_scores
from .model import ImageReader, as_pairs
from .selection import Selection
from .stacked_fit import StackedFit
from .thresholds import guard_and_thresholds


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
        _, self._inputs, self._typical = ImageReader.fit(vocabulary, features, None, text, seed)

    @one_blas_thread()
    def fit(self, attributes: np.ndarray, photos: np.ndarray | None = None) -> QuickFit:
        """Learn from labels (N, A) of 1, 0, or -1 for unknown. All may be unknown.

        Objects with the same of `photos` (N,) share a fold.
        """
        vocabulary, inputs = self._vocabulary, self._inputs
        given, groups = for_training(attributes, vocabulary), vocabulary.one_of_columns
        rows, unlabelled = np.arange(len(given)), (given < 0).all(axis=1)
        plan = CrossValidationPlan.draw(
            Bases.of(as_pairs(vocabulary)), rows, unlabelled, self._seed, photos
        )
        selection = Selection.of(vocabulary, inputs, given, self._typical)
        columns = np.arange(given.shape[1])
        scores = StackedFit.of(vocabulary, inputs, given, plan, columns, selection).held_out()
        examples, learned = Examples(inputs, given), scores[self._typical.rows]
        guard, thresholds = guard_and_thresholds(
            vocabulary, selection, examples, scores, self._typical, learned
        )
        if guard:
            scores = guard.scores(vocabulary, Scores(scores, first_scores(vocabulary, inputs)))
        wrong = wrong_labels(scores, given, np.zeros_like(rows), groups)[0] * (attributes >= 0)
        return QuickFit(scores, decide(scores, vocabulary, thresholds), wrong)
