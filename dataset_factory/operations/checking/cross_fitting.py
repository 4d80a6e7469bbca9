"""Letting the sample's answers teach a model, without ever judging it on them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...evaluation.error_rates import UNCHECKED
from ...folder import Folder
from ...folder.sample import SAMPLE, learned_extra
from ...parallel.progress import bar
from ...schemas.answers import per_attribute
from ...schemas.errors import DatasetFactoryError
from ...schemas.guesses import Guesses
from ...schemas.labels import Labels
from ...schemas.manifest import DEFAULT
from .comparison import Comparison

FOLDS = 5

#: Fits a model to the labels, and gives its guesses for the rows that are marked.
Refit = Callable[[Labels, np.ndarray], Labels]


def learned_from_sample(folder: Folder, refit: Refit | None = None) -> dict[str, bytes]:
    """The extra file for a model that is made now, and so may know the answers given so far.

    A model that can be `refit` learns from train rows only. Without that, as for imported scores,
    those answers can't judge it.
    """
    if SAMPLE not in folder.manifest.assets or DEFAULT not in folder.manifest.configs:
        return {}
    compared = Comparison.of(folder, None)
    return learned_extra(compared.given, *cross_fit(compared, refit))


def cross_fit(compared: Comparison, refit: Refit | None) -> tuple[np.ndarray, Guesses]:
    """The labels (N, A) that came since a draw, and guesses for them by fits that lacked them.

    Each fit lacks a fifth of those photos, so it is slightly worse than the final model. Answers
    picked by hand are among them, since the sample stood for those photos too.
    """
    given, guesses = compared.given, Guesses.of(None, compared.given)
    since = np.any([draw.open for draw in compared.draws], axis=0) & compared.has_answer
    learned = per_attribute(since, compared.vocabulary)
    if refit is None:
        return learned, guesses
    learned &= (given.split == "train")[:, None]
    rows = np.flatnonzero(learned.any(axis=1))
    if not len(rows) or not (compared.asked & (compared.found != UNCHECKED)).any():
        return learned, guesses
    photos = given.take(rows).photo_numbers(FOLDS)  # the objects of a photo share a fold
    order = np.random.default_rng(0).permutation(photos.max() + 1)
    with bar("Refitting without the sample", min(FOLDS, len(order))) as advance:
        for some in np.array_split(order, min(FOLDS, len(order))):
            fold = rows[np.isin(photos, some)]
            held_out = np.isin(np.arange(len(given)), fold)
            with suppress(DatasetFactoryError):  # too few labels are left to learn from
                found = Guesses.of(refit(_without(given, learned, held_out), held_out), given)
                guesses.scores[fold], guesses.labels[fold] = found.scores[fold], found.labels[fold]
            advance(1)
    return learned, guesses


def _without(given: Labels, learned: np.ndarray, rows: np.ndarray) -> Labels:
    hidden, at = learned & rows[:, None], given.locations
    return replace(
        given,
        attributes=np.where(hidden, np.int8(-1), given.attributes),
        locations=at.where(~hidden[at.row, at.attribute]),
    )
