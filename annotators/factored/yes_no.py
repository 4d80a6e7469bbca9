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
#: Whatever the shape, "yes" begins between these logits of the text model's own, as it may be on
#: no photo or on all. Other questions are a weaker rival than a described "no".
TWO_SIDED_CUTS, ONE_SIDED_CUTS = (-1.0, 2.5), (0.5, 7.0)
#: The ridge penalty with which the photos' summaries are fitted to the text model's answers.
PENALTY = 0.02


class Calibration(NamedTuple):
    """A photo's logit is `scale` × contrast + summary @ `refinement` − `usual` + `believed`.

    `shares` are the mean probabilities that follow.
    """

    scale: np.ndarray
    refinement: np.ndarray
    usual: np.ndarray
    believed: np.ndarray
    shares: np.ndarray


def calibrate(contrasts: np.ndarray, summaries: np.ndarray, two_sided: np.ndarray) -> Calibration:
    """From typical photos' `contrasts` (N, A) of yes against no, and their `summaries` (N, D).

    Photos that look alike should get the same answer. So a regression of the text model's answers
    on the summaries counts as much as the text model itself.
    """
    count = contrasts.shape[1]
    if len(contrasts) < MIN_IMAGES or not count:
        ones = np.ones(count, np.float32)
        nothing = np.zeros((0, count), np.float32)
        return Calibration(ones, nothing, 0 * ones, two_sided - ones, ones / 2)
    spread = contrasts.std(axis=0) + 1e-6
    standard = (contrasts - contrasts.mean(axis=0)) / spread
    cut = PER_SKEWNESS * skewness(contrasts) + np.where(two_sided, 0, ONE_SIDED)
    lowest, highest = np.where(two_sided[:, None], TWO_SIDED_CUTS, ONE_SIDED_CUTS).T
    level = contrasts.mean(axis=0)
    cut = cut.clip(-FURTHEST, FURTHEST).clip((lowest - level) / spread, (highest - level) / spread)
    centred = summaries - summaries.mean(axis=0)
    covariance = centred.T @ centred / len(centred) + PENALTY * np.eye(centred.shape[1])
    likely = expit(3 * (standard - 0.8 * cut.clip(-FURTHEST, FURTHEST)))
    slopes = np.linalg.solve(covariance, centred.T @ likely)
    slopes /= (centred @ slopes).std(axis=0) + 1e-6
    unit = SLOPE / ((standard + centred @ slopes).std(axis=0) + 1e-6)
    logits = unit * (contrasts / spread + summaries @ slopes)
    usual, believed = logits.mean(axis=0), -SLOPE * cut
    shares = expit(logits - usual + believed).mean(axis=0)
    found = unit / spread, unit * slopes, usual, believed, shares
    return Calibration(*(x.astype(np.float32) for x in found))


def skewness(scores: np.ndarray) -> np.ndarray:
    """(A,): of each column of `scores` (N, A), drawn towards 0 where the photos are few."""
    standard = (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-6)
    return np.sum(standard**3, axis=0) / (len(scores) + MIN_IMAGES)
