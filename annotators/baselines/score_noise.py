"""Simulated detector scores: the noise model of Jayaraman and Grauman (2014)."""

import numpy as np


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
