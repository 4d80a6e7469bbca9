"""How sure and how common a "yes" is, judged from photos that have no labels.

The text model ranks photos well, but its logits say little about where "no" ends and "yes" begins.
The shape of the scores does: a rare "yes" makes a long tail of high scores, and an even question
makes none.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

#: The fewest photos whose scores have a shape.
MIN_IMAGES = 20
#: The logit gained by a photo that scores one standard deviation higher.
SLOPE = 2.0
#: "Yes" begins this many standard deviations above the mean for each unit of skewness, and
#: `ONE_SIDED` further if its "no" has no description, since most things are absent from most
#: photos. It never begins more than `FURTHEST` from the mean.
PER_SKEWNESS, ONE_SIDED, FURTHEST = 1.4, 0.4, 2.5
#: The ridge penalty with which the photos' summaries are fitted to the text model's answers.
PENALTY = 0.02


class Calibration(NamedTuple):
    """A photo's logit is `scale` × contrast + summary @ `refinement` − `usual` + `believed`."""

    scale: np.ndarray
    refinement: np.ndarray
    usual: np.ndarray
    believed: np.ndarray


def calibrate(contrasts: np.ndarray, summaries: np.ndarray, two_sided: np.ndarray) -> Calibration:
    """From typical photos' `contrasts` (N, A) of yes against no, and their `summaries` (N, D).

    Photos that look alike should get the same answer. So a regression of the text model's answers
    on the summaries counts as much as the text model itself.
    """
    count = contrasts.shape[1]
    if len(contrasts) < MIN_IMAGES or not count:
        ones = np.ones(count, np.float32)
        return Calibration(ones, np.zeros((0, count), np.float32), 0 * ones, two_sided - ones)
    spread = contrasts.std(axis=0) + 1e-6
    standard = (contrasts - contrasts.mean(axis=0)) / spread
    cut = PER_SKEWNESS * skewness(contrasts) + np.where(two_sided, 0, ONE_SIDED)
    cut = cut.clip(-FURTHEST, FURTHEST)
    centred = summaries - summaries.mean(axis=0)
    covariance = centred.T @ centred / len(centred) + PENALTY * np.eye(centred.shape[1])
    slopes = np.linalg.solve(covariance, centred.T @ expit(3 * (standard - 0.8 * cut)))
    slopes /= (centred @ slopes).std(axis=0) + 1e-6
    unit = SLOPE / ((standard + centred @ slopes).std(axis=0) + 1e-6)
    usual = unit * (contrasts / spread + summaries @ slopes).mean(axis=0)
    return Calibration(
        *(np.float32(x) for x in (unit / spread, unit * slopes, usual, -SLOPE * cut))
    )


def skewness(scores: np.ndarray) -> np.ndarray:
    """(A,): of each column of `scores` (N, A), drawn towards 0 where the photos are few."""
    standard = (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-6)
    return np.sum(standard**3, axis=0) / (len(scores) + MIN_IMAGES)
