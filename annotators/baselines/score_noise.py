"""Simulated detector scores: the noise model of the zero-shot forest's paper.

Jayaraman and Grauman, "Zero-shot recognition with unreliable attributes", NIPS 2014.
"""

from typing import Any

import numpy as np
from pydantic import Field

from ..contract import Simulator

#: Far past the point at which the scores are uniform.
MOST_ETA = 1000


class ScoreNoise(Simulator):
    """Each score is its true label, moved by exponential noise."""

    class Settings(Simulator.Settings):
        """The noise has mean `eta`. With `per_attribute`, each attribute draws its own."""

        eta: float = Field(ge=0, le=MOST_ETA)
        per_attribute: bool = False

    @classmethod
    def simulate(cls, labels: np.ndarray, settings: Any) -> tuple[np.ndarray, str]:
        rng = np.random.default_rng(settings.seed)
        levels = noise_levels(labels.shape[1], settings.eta, settings.per_attribute, rng)
        reach = (
            "on average over the attributes" if settings.per_attribute else "for every attribute"
        )
        return noisy_scores(labels, levels, rng), (
            f"Each score is its label moved by exponential noise of mean {settings.eta:g} {reach}, "
            "modulo 1."
        )


def noise_levels(
    attributes: int, eta: float, per_attribute: bool, rng: np.random.Generator
) -> np.ndarray:
    """Each attribute's mean noise: `eta`, or a draw from an exponential with mean `eta`."""
    return eta * (rng.standard_exponential(attributes) if per_attribute else np.ones(attributes))


def noisy_scores(labels: np.ndarray, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A + (-1)^A (n mod 1) for labels A (N, attributes), n exponential with mean `levels`.

    An unknown label (-1) scores 0.5.
    """
    noise = rng.standard_exponential(labels.shape) * levels % 1
    return np.select([labels == 1, labels == 0], [1 - noise, noise], 0.5).astype(np.float32)
