"""Methods that make up examples of the unseen classes, and then train an ordinary softmax."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from ...annotators.features.devices import choose_device, enough_memory
from ..accuracy import harmonic_mean, seen_unseen
from .classifier import FEW_ROWS, Positive, Positives, Scorer, Settings, ZeroShotClassifier
from .networks import Adam, TorchRng, decay, gradient_step, in_chunks
from .scaling import Scale
from .task import Task, ValidationTask


class SoftmaxPreset(NamedTuple):
    """How the final softmax is trained: with Adam for `epochs`, or for `steps` if given.

    Each generated example gets the same weight. We try each of `unseen_weights`, and keep the one
    with the best H on held-out classes. This replaces the number of generated examples, which the
    authors tuned for each dataset.
    """

    rate: Positive
    batch: PositiveInt
    epochs: NonNegativeInt = 0
    steps: NonNegativeInt = 0
    unseen_weights: Positives = (1,)


class Examples(NamedTuple):
    """What the softmax learns from, and how it reads an image's features."""

    inputs: Tensor
    labels: np.ndarray
    scale: Scale
    embed: Callable[[Tensor], Tensor]
    preset: SoftmaxPreset


@dataclass
class GenerativeClassifier(ZeroShotClassifier):
    """The base of CADA-VAE and TF-VAEGAN. By default, few training rows get the `small` preset."""

    slow = True

    def fit(self, features: ArrayLike, labels: ArrayLike, signatures: ArrayLike) -> Self:
        with enough_memory(choose_device(self.device)):
            return super().fit(features, labels, signatures)

    def _choose(self, validation: ValidationTask) -> tuple[Settings, Scorer]:
        task, rng = validation.task, self._rng()
        few = len(task.labels) + len(validation.labels) <= FEW_ROWS
        self._usual = self.presets["small" if few and self.schedule == "default" else self.schedule]
        examples = self._examples(task, rng)
        scorers = {w: _softmax(examples, task.seen, w, rng) for w in examples.preset.unseen_weights}

        def harmonic(weight: float) -> float:
            scores = scorers[weight](validation.features)
            return float(harmonic_mean(*seen_unseen(scores, validation.labels, task.seen)))

        best = max(scorers, key=harmonic)
        return {"unseen_weight": best}, scorers[best]

    def _train(self, task: Task, settings: Settings) -> Scorer:
        rng = self._rng()
        return _softmax(self._examples(task, rng), task.seen, settings["unseen_weight"], rng)

    def _rng(self) -> TorchRng:
        return TorchRng(self.seed, choose_device(self.device))

    @abstractmethod
    def _examples(self, task: Task, rng: TorchRng) -> Examples:
        """Train the generative model, which is half of the work of `fit`."""


def _softmax(examples: Examples, seen: np.ndarray, unseen_weight: float, rng: TorchRng) -> Scorer:
    inputs, labels, preset = examples.inputs, rng.tensor(examples.labels), examples.preset
    weights = rng.tensor(np.where(seen, 1, unseen_weight).astype(np.float32))
    layer = rng.linear(inputs.shape[1], len(seen))
    optimiser = Adam(layer.parameters(), preset.rate, beta=0.5)
    steps = preset.steps or preset.epochs * max(len(inputs) // preset.batch, 1)
    for step, rows in enumerate(islice(rng.batches(len(inputs), preset.batch), steps)):
        loss = nn.functional.cross_entropy(layer(inputs[rows]), labels[rows], weights)
        gradient_step(loss, [optimiser], decay(step, preset.steps))
    scale, embed = examples.scale, examples.embed
    return lambda x: in_chunks(lambda x: layer(embed(x)), rng.tensor(scale(x))).cpu().numpy()


def rows_per_class(labels: np.ndarray, count: int) -> np.ndarray:
    """`count` rows of each class in `labels`, evenly spread, and repeated where it has fewer."""
    members = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return np.concatenate([rows[np.arange(count) * len(rows) // count] for rows in members])
