"""Finding the crop, and the changes to a photo that keep its answers, before any training.

Each view is tried with the frozen backbone: a ridge regression on its features predicts each
photo's answers from those of the other photos.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .network import UPRIGHT, Pose
from .targets import Targets
from .view import View

#: The crops to try, as shares of the photo's side, until two in a row are no better.
SIZES = (0.8, 0.64, 0.5, 0.4, 0.32)
#: A crop is moved sideways by this share of the photo, if that is surely better.
STEP = 0.15
#: The most views that are tried, for the progress bar.
TRIALS = 1 + len(SIZES) + 4 + 2
#: The ridge penalty, for features whose mean squared length is 1.
PENALTY = 0.3
#: A change to the photos is allowed if it costs less than this share of what the features explain.
TOLERATED = 0.15

#: The frozen features (N, C) of the same photos in any view and pose.
Read = Callable[[View, Pose], np.ndarray]


class Trial(NamedTuple):
    """A `view`, the photos' `features` in it, and the squared `errors` (N, Q) that they leave."""

    view: View
    features: np.ndarray
    errors: np.ndarray


def find_view(read: Read, targets: Targets, labels: np.ndarray) -> View:
    """The view in which the photos' `labels` (N, T) are easiest to predict."""

    def trial(view: View) -> Trial:
        features = read(view, UPRIGHT)
        return Trial(view, features, targets.by_question(held_out_errors(features, labels)))

    best, misses = trial(View()), 0
    for size in SIZES:
        if _is_better(closer := trial(View(size=size)), best, 0.5):
            best, misses = closer, 0
        elif (misses := misses + 1) == 2:
            break
    size = min(best.view.size, 1 - 2 * STEP)
    for x, y in (0, -STEP), (0, STEP), (-STEP, 0), (STEP, 0):
        if _is_better(moved := trial(View(size=size, x=0.5 + x, y=0.5 + y)), best, 2.5):
            best = moved
    blind = targets.by_question(held_out_errors(np.zeros((len(labels), 1)), labels))

    def keeps_answers(pose: Pose) -> bool:
        errors = held_out_errors(best.features, labels, read(best.view, pose))
        harm, explained = targets.by_question(errors) - best.errors, blind - best.errors
        spoiled = (_surely_positive(harm, 3) & (harm.sum(axis=0) > explained.sum(axis=0) / 2)).any()
        return bool(harm.sum() < TOLERATED * explained.sum() and not spoiled)

    return best.view.replace(
        mirrored=keeps_answers(Pose(mirror=-1.0)), turned=keeps_answers(Pose(math.tau * 0.35))
    )


def held_out_errors(
    features: np.ndarray, labels: np.ndarray, changed: np.ndarray | None = None
) -> np.ndarray:
    """(N, T): each label's squared error under a ridge regression that left its photo out.

    The regression learns from `features` (N, C). It is asked about the photo's `changed` features,
    by default the same. An unknown label has no error.
    """
    centre = features.mean(axis=0, dtype=np.float64)
    scale = np.sqrt(np.square(features - centre).sum(axis=1).mean()) or 1.0
    x, z = (
        (some - centre) / scale for some in (features, features if changed is None else changed)
    )
    errors = np.zeros(labels.shape)
    patterns, pattern_of = np.unique(labels >= 0, axis=1, return_inverse=True)
    for number, known in enumerate(patterns.T):
        cells = np.ix_(known, pattern_of.ravel() == number)
        # The 1 that is added to each product stands for the intercept.
        inverse = np.linalg.inv(x[known] @ x[known].T + 1 + PENALTY * np.eye(known.sum()))
        weights = (z[known] @ x[known].T + 1) @ inverse
        weights -= (weights.diagonal() / inverse.diagonal())[:, None] * inverse
        errors[cells] = np.square((weights @ labels[cells]).clip(0, 1) - labels[cells])
    return errors


def _is_better(new: Trial, old: Trial, margin: float) -> bool:
    return bool(_surely_positive((old.errors - new.errors).sum(axis=1), margin))


def _surely_positive(values: np.ndarray, margin: float) -> np.ndarray:
    """Whether the mean over the photos is more than `margin` standard errors above 0."""
    return values.mean(axis=0) > margin * values.std(axis=0) / math.sqrt(len(values))
