"""Bringing features into 0..1 for the generative methods, from the training rows alone."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from .task import Task

#: The deviation of projected features about 0.5.
DEVIATION = 0.15

Scale = Callable[[np.ndarray], np.ndarray]


def fit_scaler(task: Task, components: int | None) -> Scale:
    """Min-max scaling of each feature, or a projection on `components` axes with one range."""
    if components is None:
        low, span = task.features.min(axis=0), np.ptp(task.features, axis=0)
        return lambda x: (x - low) / np.where(span > 0, span, 1)
    mean = task.features.mean(axis=0)
    centred = task.features - mean
    axes = _axes(centred, task.seen_labels, components)
    axes *= DEVIATION / ((centred @ axes).std() or 1)
    return lambda x: np.clip((x - mean) @ axes + 0.5, 0, 1)


def _axes(centred: np.ndarray, labels: np.ndarray, components: int) -> np.ndarray:
    """The leading principal axes, once the variation within classes is damped.

    Undamped, a short schedule is spent on pose and background. The axes are then turned at random,
    which keeps distances and gives each about the same variance.
    """
    width, count = centred.shape[1], min(components, centred.shape[1])
    means = np.array([centred[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    residuals = centred - means[labels]
    within = (residuals.T @ residuals).astype(np.float64)
    total = within + (means.T * np.bincount(labels)) @ means
    damping = within + np.eye(width) * (within.diagonal().mean() or 1)
    axes = linalg.eigh(total, damping, subset_by_index=(width - count, width - 1))[1]
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((count, count)))[0]
    return (axes @ turn).astype(np.float32)
