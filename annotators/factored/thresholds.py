"""Where to cut scores into labels, and which attributes get no labels for want of evidence."""

import numpy as np

from ...schemas.vocabulary import Vocabulary
from ..bases import has_evidence
from ..one_of import outside
from .prior import text_skill

#: An attribute's expected F1 is drawn to the common one as if by this many positives.
PRIOR_POSITIVES = 15
#: Names are no evidence if the text model's mean AUROC on the labels is surely below this.
USEFUL_AUROC = 0.65
#: An attribute would be 1 everywhere by default if it is 1 on this share of the images while
#: its mean score is below the second number.
EVERYWHERE, UNSURE = 0.95, 0.75
#: The fewest images from which that is concluded, or that a group's value is rare or usual.
MIN_IMAGES = 20


def choose_thresholds(
    vocabulary: Vocabulary, scores: np.ndarray, given: np.ndarray, cues: np.ndarray | None
) -> np.ndarray:
    """(A,), with NaN where there is no evidence on an attribute.

    Args:
        vocabulary: All A attributes.
        scores: (M, A), of typical images.
        given: (N, A), the labels that were learned from.
        cues: (C, N, A), the whole-image model's for the labelled images, if it was fitted.
    """
    labelled = (given == 1).any(axis=0)
    thresholds = f1_thresholds(scores, labelled | ~labelled.any())
    evident = has_evidence(vocabulary.with_seen(vocabulary.names), given)
    if cues is not None and len(cues) > 1 and sum(text_skill(cues[0], given)) > USEFUL_AUROC:
        evident[:] = True
    free = outside(vocabulary.one_of_columns, len(evident))
    evident |= ~free & ((given >= 0).sum(axis=0) >= MIN_IMAGES)
    if len(scores) >= MIN_IMAGES:
        blind = ((scores >= thresholds).mean(axis=0) > EVERYWHERE) & (scores.mean(axis=0) < UNSURE)
        evident &= ~(blind & free)
    return np.where(evident, thresholds, np.float32("nan"))


def f1_thresholds(scores: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(A,): the cuts that give the best expected F1, if `scores` (N, A) are true probabilities.

    The best cut is half the F1 that it gives, so a few rounds of that rule find it. An attribute
    that hardly occurs in these images gets the cut of the `seen` ones (a mask or indices) together.
    """
    common = _half_f1(scores[:, seen].reshape(-1, 1), 1.0, 1e-3)
    return _half_f1(scores, 2 * common[0], PRIOR_POSITIVES).astype(np.float32)


def _half_f1(scores: np.ndarray, prior: float, positives: float) -> np.ndarray:
    cut, expected = np.full(scores.shape[1], prior / 2), scores.sum(axis=0, dtype=np.float64)
    for _ in range(12):
        chosen = scores >= cut
        hits = (scores * chosen).sum(axis=0, dtype=np.float64)
        cut = (hits + prior * positives) / (chosen.sum(axis=0) + expected + 2 * positives)
    return cut.clip(0.02, 0.5)
