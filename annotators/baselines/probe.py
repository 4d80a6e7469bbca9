"""A linear probe: logistic regression on the features that `factored` reads, tuned on its labels.

This is the usual way to label photos with a frozen model, as in Radford et al., "Learning
Transferable Visual Models From Natural Language Supervision", ICML 2021.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from ...parallel.blas import one_blas_thread
from ...schemas.errors import DatasetFactoryError
from ...schemas.model_answers import decide
from ...schemas.vocabulary import Vocabulary
from ..contract import Annotator, Progress, Response, Training, silent
from ..features.cells import BACKBONE, EMBEDDING, Features
from ..logistic import CrossEntropy, probabilities
from ..one_of import Groups, outside
from ..registry import DEFAULT_BACKBONE
from .linear import logistic

#: The inverse penalties to choose from, like scikit-learn's `C`, for features of total variance 1.
STRENGTHS = 1, 4, 16, 64, 256
#: How far rare answers may be favoured: 0 is not at all, and 1 is as if all were equally common.
#: Menon et al., "Long-Tail Learning via Logit Adjustment", ICLR 2021.
BALANCES = 0, 0.35, 0.7
FOLDS = 5
#: The most principal axes to keep, and the most photos from which anything is tuned.
AXES, TUNING_PHOTOS = 512, 2000


class Probe(Annotator):
    """It reads the backbone's mean cell, the text model's embedding of the photo, or both.

    Cross-validation chooses among these and the `STRENGTHS` by log loss, and then among the
    `BALANCES` by F1. A question with options gets a softmax. It never reads an attribute's name.
    """

    backbone = DEFAULT_BACKBONE
    text_model = "optional"
    pairs_only = False
    synthesizes = False

    @classmethod
    def attributes_to_label(cls, given: Vocabulary, with_text: bool) -> Vocabulary:
        return given.select(given.seen or given.names)

    @classmethod
    def prompts(cls, vocabulary: Vocabulary) -> Sequence[str]:
        return []

    @one_blas_thread()
    def fit(self, training: Training, progress: Progress = silent) -> None:
        given, groups = training.labels.attributes, self.vocabulary.one_of_columns
        if len(given) < 2 or not (given == 1).any():
            raise DatasetFactoryError(
                f"The method probe learns only from labels, and there are {len(given)} labelled "
                'train photos. Label more, or use `method="factored"`, which needs none.'
            )
        self.uses_text = EMBEDDING in training.features.cells
        views = [(BACKBONE, EMBEDDING), (EMBEDDING,), (BACKBONE,)][0 if self.uses_text else 2 :]
        vectors = {name: training.features[name].means() for name in views[0]}
        tuning = np.flatnonzero(~training.validation)[:: len(given) // TUNING_PHOTOS + 1]
        photos = training.labels.take(tuning).photo_numbers(FOLDS)
        fold = np.random.default_rng(0).permutation(photos.max(initial=0) + 1)[photos] % FOLDS
        axes = {view: _Axes(vectors, view) for view in views}
        held_out: dict[tuple[tuple[str, ...], float], np.ndarray] = {}
        with progress("Tuning the probe", len(views)) as advance:
            for view in views:
                found = _held_out_logits(axes[view].values[tuning], given[tuning], groups, fold)
                held_out |= zip(product([view], STRENGTHS), found, strict=True)
                advance(1)
        loss, usual = CrossEntropy(given[tuning], groups), _log_odds(given[tuning], groups)
        view, strength = best = min(held_out, key=lambda key: loss(held_out[key])[0])
        balance = max(BALANCES, key=lambda b: self._f1(held_out[best] - b * usual, given[tuning]))

        def fitted(rows: np.ndarray | slice) -> dict[str, np.ndarray]:
            (weights,) = _fits(axes[view].values[rows], given[rows], groups, [strength])
            weights[-1] -= balance * usual
            return axes[view].unfolded(weights)

        self._twin, self._weights = fitted(~training.validation), fitted(slice(None))
        self.chosen = {"features": list(view), "strength": strength, "balance": balance}
        self.thresholds = np.full(given.shape[1], 0.5, np.float32)

    def respond(self, features: Features) -> Response:
        return Response(self._scores(features, self._weights))

    def validation_scores(self, features: Features) -> np.ndarray:
        return self._scores(features, self._twin)

    def state(self) -> dict[str, np.ndarray]:
        return self._weights

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._weights = dict(state)

    def _f1(self, logits: np.ndarray, given: np.ndarray) -> float:
        """The mean F1 of the attributes."""
        scores = probabilities(logits, self.vocabulary.one_of_columns)
        said = (decide(scores, self.vocabulary) == 1) & (given >= 0)
        hits, both = (said & (given == 1)).sum(axis=0), said.sum(axis=0) + (given == 1).sum(axis=0)
        return float(np.mean(2 * hits / both.clip(1)))

    def _scores(self, features: Features, weights: Mapping[str, np.ndarray]) -> np.ndarray:
        terms = (
            features[name].means() @ weights[name] for name in sorted(weights.keys() - {"bias"})
        )
        return probabilities(sum(terms, weights["bias"]), self.vocabulary.one_of_columns)


class _Axes:
    """The photos' `values` along the principal axes of some kinds of vector, and then a 1."""

    def __init__(self, vectors: Mapping[str, np.ndarray], view: Sequence[str]) -> None:
        self._lengths = {name: vectors[name].shape[1] for name in view}
        spreads = [(len(view) * vectors[name].var(axis=0).sum() + 1e-9) ** 0.5 for name in view]
        scale = np.repeat(np.array(spreads, np.float32), list(self._lengths.values()))
        whole = np.hstack([vectors[name] for name in view])
        self._mean = whole.mean(axis=0)
        sample = (whole[:: len(whole) // TUNING_PHOTOS + 1] - self._mean) / scale
        self._axes = np.linalg.svd(sample, full_matrices=False)[2][:AXES].T / scale[:, None]
        self.values = np.pad((whole - self._mean) @ self._axes, [(0, 0), (0, 1)], constant_values=1)

    def unfolded(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """The weights of each kind of vector and the "bias", from the `weights` of `values`."""
        slopes = self._axes @ weights[:-1]
        split = np.split(slopes, np.cumsum(list(self._lengths.values()))[:-1])
        return dict(zip(self._lengths, split, strict=True), bias=weights[-1] - self._mean @ slopes)


def _log_odds(given: np.ndarray, groups: Groups) -> np.ndarray:
    """(A,): the logits that give each attribute its share of the labels."""
    present, absent = (np.log1p((given == value).sum(axis=0, dtype=np.float32)) for value in (1, 0))
    return present - absent * outside(groups, given.shape[1])


def _held_out_logits(
    x: np.ndarray, given: np.ndarray, groups: Groups, fold: np.ndarray
) -> np.ndarray:
    """(strengths, N, A), each photo's by a fit that left out its `fold`."""
    logits = np.zeros((len(STRENGTHS), *given.shape), np.float32)
    for held in (fold == number for number in np.unique(fold) if len(x) > 1):
        logits[:, held] = [x[held] @ w for w in _fits(x[~held], given[~held], groups, STRENGTHS)]
    return logits


def _fits(
    x: np.ndarray, given: np.ndarray, groups: Groups, strengths: Sequence[float]
) -> Iterator[np.ndarray]:
    """The weights for each strength. Each fit starts from the one before."""
    weights = np.zeros((x.shape[1], given.shape[1]), np.float32)
    for strength in strengths:
        weights = logistic(x, given, 1 / (strength * len(x)), weights, groups)
        yield weights
