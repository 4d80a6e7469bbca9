"""ALE: a bilinear score, trained with a weighted ranking loss.

Akata, Perronnin, Harchaoui and Schmid. Label-Embedding for Image Classification. TPAMI 2016.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from pydantic import PositiveInt

from ..accuracy import class_accuracy
from ..arrays import unit_rows
from .classifier import Positives, Scorer, Settings, ZeroShotClassifier, bilinear
from .task import Task, ValidationTask

BATCH = 128
MOMENTUM = 0.9
#: The weights are looked at, for early stopping, after each round of this many batches.
ROUND = 10


class AlePreset(NamedTuple):
    """Each rate runs for up to `rounds`, or until `patience` rounds have brought no gain."""

    rates: Positives
    rounds: PositiveInt
    patience: PositiveInt


#: Release 0.2 documented the name `RECIPES`.
PRESETS = RECIPES = {
    "default": AlePreset(rates=(0.3, 3.0, 30.0), rounds=100, patience=25),
    "paper": AlePreset(rates=(0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0), rounds=1000, patience=100),
}


def ranking_gradient(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The gradient in `scores` of each row's loss.

    With r wrong classes inside the margin of 1, the loss is (1 + ½ + … + 1/r) / r times the sum
    of their hinges.
    """
    rows, counts = np.arange(len(labels)), np.arange(1, scores.shape[1], dtype=np.float32)
    inside = scores > scores[rows, labels][:, None] - 1
    inside[rows, labels] = False
    wrong = np.count_nonzero(inside, axis=1)
    weight = np.r_[np.float32(0), np.cumsum(1 / counts) / counts][wrong]
    gradient = inside * weight[:, None]
    gradient[rows, labels] = -weight * wrong
    return gradient


def sgd_rounds(task: Task, rate: float, seed: int) -> Iterator[np.ndarray]:
    """The (D, A) weights after each round of minibatch SGD with momentum, without end."""
    rng = np.random.default_rng(seed)
    # The gradient lies in the span of the seen signatures, which is often narrower than A.
    left, singular, axes = np.linalg.svd(task.signatures[task.seen], full_matrices=False)
    signatures = left * singular
    weights = np.zeros((task.features.shape[1], len(axes)), np.float32)
    velocity = np.zeros_like(weights)
    while True:
        for rows in rng.integers(len(task.labels), size=(ROUND, BATCH)):
            x = task.features[rows]
            gradient = ranking_gradient(x @ weights @ signatures.T, task.seen_labels[rows])
            velocity *= MOMENTUM
            velocity += x.T @ (gradient @ signatures * (rate / BATCH))
            weights -= velocity
        yield weights @ axes


@dataclass
class Ale(ZeroShotClassifier):
    """ALE, with the rate and the number of rounds chosen on held-out training classes.

    Args:
        preset: Hyperparameters to use instead of the schedule's entry in `PRESETS`.

    Example:
        >>> Ale(seed=0).fit(features, labels, signatures).predict(new_features)
    """

    preset: AlePreset | None = None
    presets = PRESETS

    def _choose(self, validation: ValidationTask) -> tuple[Settings, Scorer]:
        preset = self.preset or PRESETS[self.schedule]
        task, test = _with_unit_features(validation.task), _with_unit_features(validation.unseen)
        runs = {}
        for rate in preset.rates:
            runs[rate] = _stopped_early(sgd_rounds(task, rate, self.seed), test, preset)
            self.progress(0.75 / len(preset.rates))
        rate = max(runs, key=lambda rate: runs[rate][0])
        _, rounds, weights = runs[rate]
        return {"rate": rate, "rounds": rounds}, _scorer(weights, task)

    def _train(self, task: Task, settings: Settings) -> Scorer:
        rounds = sgd_rounds(_with_unit_features(task), settings["rate"], self.seed)
        self.weights_ = next(islice(rounds, int(settings["rounds"]) - 1, None))
        self.progress(0.25)
        return _scorer(self.weights_, task)


def _stopped_early(
    rounds: Iterator[np.ndarray], test: Task, preset: AlePreset
) -> tuple[float, int, np.ndarray]:
    """The best accuracy on `test`, its round counted from 1, and its weights."""
    best = (-1.0, 0, np.zeros(0))
    for number, weights in enumerate(islice(rounds, preset.rounds), 1):
        accuracy = class_accuracy(test.features @ (weights @ test.signatures.T), test.labels)
        if accuracy >= best[0]:
            best = (accuracy, number, weights)
        elif number - best[1] >= preset.patience:
            break
    return best


def _with_unit_features(task: Task) -> Task:
    return replace(task, features=unit_rows(task.features))


def _scorer(weights: np.ndarray, task: Task) -> Scorer:
    score = bilinear(weights, task.signatures)
    return lambda features: score(unit_rows(features))
