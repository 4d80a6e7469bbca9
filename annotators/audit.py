"""Which labels are likely to be wrong, judged by predictions that were made without them.

Labels are (N, A): 1, 0, or -1 for unknown, which is never judged.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import Labels
from ..schemas.vocabulary import Attribute, Vocabulary
from .contract import Progress, Training, silent
from .factored.local.blend import posterior
from .factored.local.fit import OutOfFoldScores
from .factored.local.rounds import fit_in_rounds
from .features.cells import Features

#: The fewest labelled images that leave something to learn from in every fold.
MIN_IMAGES = 12
#: A group's rates are drawn to those of all labels as if by this many labels of each kind.
PRIOR_LABELS = 10
#: How close to a label's location, as a share of the image, another attribute must peak.
NEAR = 0.08


class Noise(NamedTuple):
    """The errors among a group's `labels` known labels.

    `rate` is the WALR that explains them: the share of true positives that were labelled as
    something else. `missing` and `spurious` are the expected numbers of wrong 0s and wrong 1s.
    """

    rate: float
    missing: float
    spurious: float
    labels: int


def check_auditable(labels: Labels) -> None:
    images = int((labels.attributes >= 0).any(axis=1).sum())
    positives, negatives = (int((labels.attributes == value).sum()) for value in (1, 0))
    if images < MIN_IMAGES or not positives or not negatives:
        raise DatasetFactoryError(
            f"There is too little to audit: {images} labelled images, with {positives} positive "
            f"and {negatives} negative labels. It takes {MIN_IMAGES} images and both kinds."
        )


def out_of_fold(
    vocabulary: Vocabulary,
    labels: Labels,
    features: Features,
    seed: int = 0,
    progress: Progress = silent,
) -> OutOfFoldScores:
    """Every label's score by a `factored` model that learned from other images."""
    check_auditable(labels)
    # Folds are of images, not classes: other images of its class are fair evidence about one.
    classless = replace(labels, label=np.zeros_like(labels.label))
    training = Training(classless, features, np.zeros(len(labels), bool))
    return fit_in_rounds(_all_seen(vocabulary), training, seed, progress, tied=False).fit.seen


def wrong_labels(
    scores: np.ndarray, given: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, dict[str, Noise]]:
    """The probability (N, A) that each label is wrong, and the noise of each group of rows.

    `scores` are out-of-fold probabilities that the attributes are truly there. Each of `groups`
    (N,), such as splits, has its own rates of error.
    """
    known = given >= 0
    overall = _error_rates(scores[known], given[known], (0.05, 0.01), 1)
    wrong, noise = np.zeros(given.shape, np.float32), {}
    for group in dict.fromkeys(groups[known.any(axis=1)]):
        own = known & (groups == group)[:, None]
        values, labels = scores[own], given[own]
        lost, stray = _error_rates(values, labels, overall, PRIOR_LABELS)
        present = posterior(values.astype(np.float64), labels, lost, stray)
        wrong[own] = np.where(labels == 1, 1 - present, present)
        noise[group] = _noise(present, labels)
    return wrong, noise


def seen_instead(
    predicted: OutOfFoldScores, labels: Labels, parts: np.ndarray, row: int, attribute: int
) -> int | None:
    """The attribute that is probably at a label's location, unless it is labelled already.

    Where several are, one with the label's own part wins. `parts` (A,) names each one's part.
    """
    at = labels.locations.take(np.array([row]))
    gaps = np.linalg.norm(predicted.peaks[row, :, None] - at.xy[at.attribute == attribute], axis=2)
    there = (gaps < NEAR).any(axis=1) & (predicted.scores[row] > 0.5)
    best = int(np.argmax(there * (predicted.scores[row] + (parts == parts[attribute]))))
    return best if there[best] and labels.attributes[row, best] != 1 else None


def _error_rates(
    scores: np.ndarray, given: np.ndarray, prior: tuple[float, float], count: int
) -> tuple[float, float]:
    """The shares of true positives labelled 0 and of true negatives labelled 1, by EM."""
    # Scores are binned by their logit, so that the steps cost the same for any number of labels.
    level = np.rint(20 * (np.log(scores + 1e-7) - np.log(1 - scores + 1e-7))).astype(np.int64)
    cell = 2 * (level - level.min()) + given
    sizes = np.bincount(cell)
    values = np.bincount(cell, scores) / np.maximum(sizes, 1)
    labels, (lost, stray) = np.arange(len(sizes)) % 2, prior
    for _ in range(300):
        present = sizes * posterior(values, labels, lost, stray)
        absent = sizes - present
        lost = (present @ (1 - labels) + count * prior[0]) / (present.sum() + count)
        stray = (absent @ labels + count * prior[1]) / (absent.sum() + count)
    return float(lost), float(stray)


def _noise(present: np.ndarray, given: np.ndarray) -> Noise:
    """A moved label leaves no trace where it lands on a true positive, so the rate exceeds the
    shares of missing and of spurious labels. It is the larger of the two that they imply."""
    missing, spurious = present[given == 0].sum(), (1 - present[given == 1]).sum()
    true = max(present.sum(), 1e-9)
    stray = spurious / max(len(given) - true, 1e-9)
    by_missing = missing / true / max(1 - stray, 1e-9)
    by_spurious = spurious / max((given == 1).sum(), 1)
    return Noise(
        float(min(max(by_missing, by_spurious), 1)), float(missing), float(spurious), len(given)
    )


def _all_seen(vocabulary: Vocabulary) -> Vocabulary:
    """An attribute that is no compound becomes an adjective of its own, of one unnamed part."""

    def compound(a: Attribute) -> Attribute:
        return a if a.compound else a.replace(adjective=f"\0{a.name}", part="\0")

    return vocabulary.replace(
        attributes=[compound(a).replace(seen=True) for a in vocabulary.attributes]
    )
