"""`factored`'s predictions for labelled images, each made without that image's labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...parallel.blas import one_blas_thread
from ...schemas.errors import DatasetFactoryError
from ...schemas.labels import Labels
from ...schemas.model_answers import for_training
from ...schemas.vocabulary import Vocabulary
from ..contract import Progress, Training, silent
from ..features.cells import Features
from ..learning_rows import learning_rows
from ..prompts import TextEmbeddings
from .cross_validation import CrossValidation

#: The fewest labelled images that leave something to learn from in every fold.
MIN_IMAGES = 12
#: The most images to learn from, which bounds the memory. One model scores all the others.
MAX_IMAGES = 8000
#: How close to a label's location, as a share of the image, another attribute must peak.
NEAR = 0.08


class OutOfFold(NamedTuple):
    """`scores` (N, A), and `peaks` (N, A, 2) that are NaN if no model says where."""

    scores: np.ndarray
    peaks: np.ndarray


def check_auditable(labels: Labels) -> None:
    photos = int((labels.attributes >= 0).any(axis=1).sum())
    if photos < MIN_IMAGES:
        raise DatasetFactoryError(
            f"There is too little to audit. It takes {MIN_IMAGES} labelled photos, and this "
            f"dataset has {photos}."
        )
    if not (np.any(labels.attributes == 1) and np.any(labels.attributes == 0)):
        raise DatasetFactoryError(
            "There is too little to audit: the answers are all yes, or all no."
        )


@one_blas_thread()
def out_of_fold(
    vocabulary: Vocabulary,
    labels: Labels,
    features: Features,
    seed: int = 0,
    progress: Progress = silent,
    text: TextEmbeddings | None = None,
) -> OutOfFold:
    """Every label's score by a `factored` model that learned from other images."""
    check_auditable(labels)
    vocabulary = vocabulary.with_seen(vocabulary.names)
    drawn = learning_rows(labels.attributes, MAX_IMAGES, seed, labels.photo)
    some = labels.take(drawn)
    # Folds are of images, not classes: other images of its class are fair evidence about one.
    some = replace(some, label=0 * some.label, attributes=for_training(some.attributes, vocabulary))
    training = Training(some, features.take(drawn), np.zeros(len(some), bool), text=text)
    fitted = CrossValidation.run(vocabulary, training, seed, progress)
    shape = labels.attributes.shape
    scores, peaks = np.empty(shape, np.float32), np.full((*shape, 2), np.nan, np.float32)
    scores[drawn] = fitted.held_out()
    if fitted.local:
        peaks[drawn] = fitted.local.last.seen.peaks
    if len(rest := np.flatnonzero(~drawn)):
        model = fitted.twin()
        with progress("Scoring the other images", len(rest)) as advance:
            for rows in np.array_split(rest, len(rest) // 64 + 1):
                scores[rows], peaks[rows], _ = model.respond(features.take(rows))
                advance(len(rows))
    return OutOfFold(scores, peaks)


def seen_instead(
    predicted: OutOfFold, labels: Labels, parts: np.ndarray, row: int, attribute: int
) -> int | None:
    """The attribute that is probably at a label's location, unless it is labelled already.

    Where several are, one with the label's own part wins. `parts` (A,) names each one's part.
    """
    at = labels.locations.take(np.array([row]))
    gaps = np.linalg.norm(predicted.peaks[row, :, None] - at.xy[at.attribute == attribute], axis=2)
    there = (gaps < NEAR).any(axis=1) & (predicted.scores[row] > 0.5)
    best = int(np.argmax(there * (predicted.scores[row] + (parts == parts[attribute]))))
    return best if there[best] and labels.attributes[row, best] != 1 else None
