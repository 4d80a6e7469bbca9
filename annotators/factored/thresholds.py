"""Where to cut scores into labels, and which attributes get no labels for want of evidence."""

import numpy as np

from ...schemas.vocabulary import Vocabulary
from ..bases import has_evidence
from ..one_of import outside
from .guard import Guard, Scores
from .linear_terms import Examples, first_scores
from .phrases import yes_or_no
from .prior import PAIR, kinds, text_skill
from .selection import Selection, Typical

#: An attribute's expected F1 is drawn to the common one as if by this many positives.
PRIOR_POSITIVES = 15
#: Names are no evidence if the text model's mean AUROC on the labels is surely below this.
USEFUL_AUROC = 0.65
#: An attribute would be 1 everywhere by default if it is 1 on this share of the images while
#: its mean score is below the second number.
EVERYWHERE, UNSURE = 0.95, 0.75
#: The fewest images from which that is concluded, or that a group's value is rare or usual.
MIN_IMAGES = 20


def guard_and_thresholds(
    vocabulary: Vocabulary,
    selection: Selection,
    examples: Examples,
    held_out: np.ndarray,
    typical: Typical,
    learned: np.ndarray,
) -> tuple[Guard | None, np.ndarray]:
    """The guard, if there is a text model whose answers it can keep, and the thresholds (A,).

    `held_out` (N, A) and `learned` (M, A) are the learned model's scores of the `examples` and of
    the `typical` photos.
    """
    inputs, given = examples
    if len(inputs.cues) == 1:
        return None, choose_thresholds(vocabulary, learned, given)
    own = Scores(held_out, first_scores(vocabulary, inputs))
    usual = Scores(learned, first_scores(vocabulary, typical.inputs))
    guard = Guard.fit(vocabulary, selection, given, own, usual)
    by_name = kinds(vocabulary) != PAIR
    by_name |= sum(text_skill(inputs.cues[0], selection.fair(given))) > USEFUL_AUROC
    scores = guard.scores(vocabulary, usual)
    return guard.with_thresholds(vocabulary, choose_thresholds(vocabulary, scores, given, by_name))


def choose_thresholds(
    vocabulary: Vocabulary,
    scores: np.ndarray,
    given: np.ndarray,
    by_name: np.ndarray | bool = False,
) -> np.ndarray:
    """(A,), with NaN where there is no evidence on an attribute.

    Args:
        vocabulary: All A attributes.
        scores: (M, A), of typical photos.
        given: (N, A), the labels that were learned from.
        by_name: (A,), the attributes whose name is evidence enough.
    """
    labelled = (given == 1).any(axis=0)
    thresholds = f1_thresholds(scores, labelled | ~labelled.any(), yes_or_no(vocabulary))
    evident = has_evidence(vocabulary.with_seen(vocabulary.names), given) | by_name
    free = outside(vocabulary.one_of_columns, len(evident))
    evident |= ~free & ((given >= 0).sum(axis=0) >= MIN_IMAGES)
    if len(scores) >= MIN_IMAGES:
        blind = ((scores >= thresholds).mean(axis=0) > EVERYWHERE) & (scores.mean(axis=0) < UNSURE)
        evident &= ~(blind & free)
    return np.where(evident, thresholds, np.float32("nan"))


def f1_thresholds(
    scores: np.ndarray, seen: np.ndarray, both: np.ndarray | bool = False
) -> np.ndarray:
    """(A,): the cuts that give the best expected F1, if `scores` (N, A) are true probabilities.

    The best cut is half the F1 that it gives, so a few rounds of that rule find it. An attribute
    that hardly occurs in these photos gets the cut of the `seen` ones (a mask or indices) together.
    Where `both` (A,) is true, "no" is an answer too, and the mean F1 of yes and no counts.
    """
    common = _best_cuts(scores[:, seen].reshape(-1, 1), 1.0, 1e-3, False)
    return _best_cuts(scores, 2 * common[0], PRIOR_POSITIVES, both).astype(np.float32)


def _best_cuts(
    scores: np.ndarray, prior: float, positives: float, both: np.ndarray | bool
) -> np.ndarray:
    cut, expected = np.full(scores.shape[1], prior / 2), scores.sum(axis=0, dtype=np.float64)
    for _ in range(12):
        chosen = scores >= cut
        hits = (scores * chosen).sum(axis=0, dtype=np.float64)
        yeses = chosen.sum(axis=0) + expected
        cut = (hits + prior * positives) / (yeses + 2 * positives)
        # The best cut for "no" lies as far below 1, and each counts by how rare its answer is.
        noes = 2 * len(scores) - yeses + 1e-6
        for_no = 1 - (len(scores) - yeses + hits) / noes
        cut += both * (for_no - cut) * yeses / (yeses + noes)
    return cut.clip(0.02, 0.5)
