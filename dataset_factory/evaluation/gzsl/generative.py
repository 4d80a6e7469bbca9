"""Methods that make up examples of the unseen classes, and then train an ordinary softmax."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from ...annotators.features.devices import choose_device
from ..accuracy import harmonic_mean, seen_unseen
from .classifier import Scorer, Settings, ZeroShotClassifier
from .networks import Chance, adam, cool, descend, in_chunks
from .scaling import Scale
from .task import Rehearsal, Task


class SoftmaxRecipe(NamedTuple):
    """Adam for `epochs`, or for `steps` if they are given.

    A made-up example counts as one of `unseen_weights`, chosen by H on the held-out classes. It
    does what the number of such examples does, which their authors set for each dataset.
    """

    rate: float
    batch: int
    epochs: int = 0
    steps: int = 0
    unseen_weights: tuple[float, ...] = (1,)


class Examples(NamedTuple):
    """What the softmax learns from, and how it reads an image's features."""

    inputs: Tensor
    labels: np.ndarray
    scale: Scale
    embed: Callable[[Tensor], Tensor]
    recipe: SoftmaxRecipe


@dataclass
class GenerativeClassifier(ZeroShotClassifier):
    def _choose(self, rehearsal: Rehearsal) -> tuple[Settings, Scorer]:
        task, chance = rehearsal.task, self._chance()
        examples = self._examples(task, chance)
        scorers = {
            w: _softmax(examples, task.seen, w, chance) for w in examples.recipe.unseen_weights
        }

        def harmonic(weight: float) -> float:
            scores = scorers[weight](rehearsal.features)
            return float(harmonic_mean(*seen_unseen(scores, rehearsal.labels, task.seen)))

        best = max(scorers, key=harmonic)
        return {"unseen_weight": best}, scorers[best]

    def _train(self, task: Task, settings: Settings) -> Scorer:
        chance = self._chance()
        return _softmax(self._examples(task, chance), task.seen, settings["unseen_weight"], chance)

    def _chance(self) -> Chance:
        return Chance(self.seed, choose_device(self.device))

    @abstractmethod
    def _examples(self, task: Task, chance: Chance) -> Examples:
        """Train the generative model, which is half of the work of `fit`."""


def _softmax(examples: Examples, seen: np.ndarray, unseen_weight: float, chance: Chance) -> Scorer:
    inputs, labels, recipe = examples.inputs, chance.tensor(examples.labels), examples.recipe
    weights = chance.tensor(np.where(seen, 1, unseen_weight).astype(np.float32))
    layer = chance.linear(inputs.shape[1], len(seen))
    optimiser = adam(layer.parameters(), recipe.rate, beta=0.5)
    steps = recipe.steps or recipe.epochs * max(len(inputs) // recipe.batch, 1)
    for step, rows in enumerate(islice(chance.batches(len(inputs), recipe.batch), steps)):
        if recipe.steps:
            cool(optimiser, step / steps)
        descend(optimiser, nn.functional.cross_entropy(layer(inputs[rows]), labels[rows], weights))
    scale, embed = examples.scale, examples.embed
    return lambda x: in_chunks(lambda x: layer(embed(x)), chance.tensor(scale(x))).cpu().numpy()


def rows_per_class(labels: np.ndarray, count: int) -> np.ndarray:
    """`count` rows of each class in `labels`, evenly spread, and repeated where it has fewer."""
    members = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return np.concatenate([rows[np.arange(count) * len(rows) // count] for rows in members])
