"""One logistic regression for each attribute, on a feature vector for each image."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..contract import Annotator, Progress, Response, Training, silent
from ..features.cells import Features
from ..logistic import CrossEntropy, minimum
from ..one_of import Groups
from ..registry import DEFAULT_BACKBONE
from ..validation_rows import HELD_OUT, share_of_each

#: L2 penalties on the mean loss, strongest first, for features of mean variance 1.
PENALTIES = (1.0, 0.1, 0.01, 0.001, 0.0001)
ITERATIONS = 40


class Linear(Annotator):
    """The attribute classifiers of Lampert, Nickisch and Harmeling (CVPR 2009).

    They never learn from the validation rows, on which `evaluate forest` measures their errors.
    """

    backbone = DEFAULT_BACKBONE
    pooled = True
    pairs_only = False
    synthesizes = False

    @classmethod
    def validation_rows(
        cls, classes: np.ndarray, set_aside: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """A share of each class, even where whole classes are set aside."""
        return share_of_each(np.unique(classes, return_inverse=True)[1], HELD_OUT, rng)

    def fit(self, training: Training, progress: Progress = silent) -> None:
        rows, rng = ~training.validation, np.random.default_rng(self.settings.seed)
        features, labels = training.features.take(rows).pooled(), training.labels.attributes[rows]
        with progress("Training attribute classifiers", len(PENALTIES) + 1) as advance:
            photos = training.labels.take(rows).photo_numbers(2)
            found = fit_classifiers(features, labels, rng, advance, photos)
        self._weights, self._bias, penalty = found
        self.chosen = {"penalty": penalty}
        self.thresholds = np.full(labels.shape[1], 0.5, np.float32)

    def respond(self, features: Features) -> Response:
        return Response(expit(features.pooled() @ self._weights + self._bias))

    def state(self) -> dict[str, np.ndarray]:
        return {"weights": self._weights, "bias": self._bias}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._weights, self._bias = state["weights"], state["bias"]


class AttributeClassifiers(NamedTuple):
    """`weights` is (D, A) and `bias` (A,)."""

    weights: np.ndarray
    bias: np.ndarray
    penalty: float


def fit_classifiers(
    features: np.ndarray,
    attributes: np.ndarray,
    rng: np.random.Generator,
    advance: Callable[[int], None] = lambda steps: None,
    photos: np.ndarray | None = None,
) -> AttributeClassifiers:
    """Fit to `features` (N, D) and labels (N, A), of which -1 is unknown and teaches nothing.

    The penalty is weakened until the log loss on held-out rows rises. `advance` is told of
    `len(PENALTIES) + 1` steps at most. Objects with the same of `photos` (N,) stay together.
    """
    centre = features.mean(axis=0)
    scale = float((features - centre).std()) or 1.0
    x = np.c_[(features - centre) / scale, np.ones(len(features), np.float32)]
    photos = np.arange(len(x)) if photos is None else photos
    held = rng.permutation(count := photos.max() + 1)[photos] < max(1, HELD_OUT * count)
    best = (np.inf, PENALTIES[0], np.zeros((x.shape[1], attributes.shape[1]), np.float32))
    for penalty, weights in _path(x[~held], attributes[~held]):
        loss = CrossEntropy(attributes[held])(x[held] @ weights)[0]
        advance(1)
        if loss >= best[0]:
            break
        best = (loss, penalty, weights)
    weights = logistic(x, attributes, *best[1:])
    slopes = weights[:-1] / scale
    return AttributeClassifiers(slopes, weights[-1] - centre @ slopes, best[1])


def logistic(
    x: np.ndarray, labels: np.ndarray, penalty: float, start: np.ndarray, groups: Groups = ()
) -> np.ndarray:
    """Minimise mean log loss + penalty ‖w‖² / 2. The last column of `x` is the free bias's 1."""
    penalties = np.r_[np.full(x.shape[1] - 1, penalty), 0].astype(np.float32)[:, None]
    # L-BFGS needs far fewer steps in units in which each weight has about the same curvature.
    unit = 1 / np.sqrt(0.2 * np.square(x).mean(axis=0)[:, None] + penalties)

    cross_entropy = CrossEntropy(labels, groups)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(start.shape) * unit
        loss, slope, _ = cross_entropy(x @ weights)
        gradient = (x.T @ slope / len(x) + penalties * weights) * unit
        return loss / len(x) + float((penalties * weights**2).sum()) / 2, gradient.ravel()

    found = minimum(objective, (start / unit).ravel(), tolerance=1e-6, steps=ITERATIONS)
    return found.reshape(start.shape) * unit


def _path(x: np.ndarray, labels: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    weights = np.zeros((x.shape[1], labels.shape[1]), np.float32)
    for penalty in PENALTIES:
        weights = logistic(x, labels, penalty, weights)
        yield penalty, weights
