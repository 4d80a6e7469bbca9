"""ZSLA-Base: train detectors for adjectives and parts directly, and take their unions.

A baseline in the supplement of the ZSLA paper (Li et al., NeurIPS 2022).
"""

import numpy as np
from torch.nn import functional

from ..bases import Bases
from ..contract import Training
from .detectors import Detectors
from .direct import Direct
from .intersection import union
from .training import Trainer


class ZslaBase(Direct):
    """An image has "red" if it has any seen red attribute, and likewise for each part."""

    def learn(self, trainer: Trainer, training: Training) -> Detectors:
        bases = Bases.of(self.vocabulary)
        found = self.train_directly(trainer, bases.labels(training.labels))
        return Detectors.cosine(union(functional.normalize(found.weights), bases.pairs))

    def threshold(self, scores: np.ndarray, truth: np.ndarray) -> float:
        """As in the paper, where the method has no labels of compound attributes to choose by."""
        return 0.5
