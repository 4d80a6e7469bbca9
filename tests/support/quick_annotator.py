"""Somebody else's annotator, which is fitted in no time."""

import numpy as np
from scipy.special import expit

from dataset_factory.annotators.contract import Annotator, Response


class Quick(Annotator):
    """Ridge regression for the seen pairs. Any pair averages those that share a word with it."""

    class Settings(Annotator.Settings):
        penalty: float = 100

    def fit(self, training, progress=None):
        x = training.features.pooled()[~training.validation]
        y = training.labels.attributes[~training.validation]
        x, pairs = x - x.mean(axis=0), self.vocabulary.attributes
        shared = np.array(
            [
                [a.adjective == b.adjective or a.part == b.part for b in pairs]
                for a in pairs
                if a.seen
            ]
        )
        gram = x @ x.T + self.settings.penalty * np.eye(len(x))
        self.weights = x.T @ np.linalg.solve(gram, y) @ shared
        self.thresholds = np.full(len(pairs), 0.5, np.float32)

    def respond(self, features):
        return Response(expit(features.pooled() @ self.weights).astype(np.float32))

    def state(self):
        return {"weights": self.weights}

    def restore(self, state):
        self.weights = state["weights"]
