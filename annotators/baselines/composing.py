"""Baselines that build each attribute's detector from its adjective and its part."""

from abc import abstractmethod

import numpy as np
import torch

from ..bases import Bases
from ..contract import Training
from ..zsla.cellwise import Cellwise
from ..zsla.detectors import Detectors
from ..zsla.training import Model, Trainer

#: In standard deviations of the logits. A useless detector's order is still kept.
MIN_SLOPE = 0.1


class Composer(Model):
    """A model that turns an adjective and a part, the two "bases", into a detector."""

    learning_rate = 3e-4
    validated_by_loss = False

    def __init__(self, bases: Bases) -> None:
        super().__init__()
        self.pairs = torch.from_numpy(bases.pairs)

    def look_up(self, table: torch.Tensor, columns: np.ndarray | slice) -> torch.Tensor:
        """From a row per base, (B, D), those of each attribute's two bases, (K, 2, D)."""
        return torch.nn.functional.embedding(self.pairs[columns], table)


class Composing(Cellwise):
    """The annotator around a `Composer`. A subclass returns its model from `composer`."""

    @abstractmethod
    def composer(self, bases: Bases, trainer: Trainer, training: Training) -> Composer: ...

    def learn(self, trainer: Trainer, training: Training) -> Detectors:
        bases = Bases.of(self.vocabulary)
        model = self.composer(bases, trainer, training)
        return self.record(trainer, trainer.train(model, training.labels, bases.seen))

    def calibrate(self, logits: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
        """Platt scaling, which keeps the order of the scores.

        These models train on a mean over cells and predict by the maximum. Unscaled, most of
        their probabilities would round to 1 and tie.
        """
        from sklearn.linear_model import LogisticRegression

        values, known = logits[truth >= 0].astype(float), truth[truth >= 0]
        centre, spread = values.mean(), values.std() or 1.0
        slope, offset = MIN_SLOPE, 0.0
        if known.min() < known.max():
            fitted = LogisticRegression().fit((values[:, None] - centre) / spread, known)
            slope, offset = max(fitted.coef_.item(), MIN_SLOPE), fitted.intercept_.item()
        return slope / spread, offset - slope * centre / spread


def word_vectors(bases: Bases, training: Training) -> torch.Tensor:
    """(B, D), scaled so that their entries have a mean square of 1."""
    assert training.vectors is not None
    vectors = torch.from_numpy(np.stack([training.vectors[word] for word in bases.words]))
    return vectors / vectors.square().mean().sqrt()
