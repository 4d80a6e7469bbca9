"""Fitting in rounds, each of which corrects the labels and locations that the next learns from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from ....schemas.labels import Labels
from ....schemas.vocabulary import Vocabulary
from ...bases import Bases
from ...contract import Progress, Training
from ...features.colour import SIDE, Palette, colour_codes
from ...grid import cell_of
from .candidates import COLOUR
from .fit import Fit, Fitter, OutOfFoldScores, plan_folds
from .guess import guess_peaks
from .heads import PriorScales
from .marks import Marks, located, merged, placed

#: The ways to read an adjective, among which validation chooses.
VIEWS: dict[str, PriorScales] = {
    "colour at the place": {"place_colour": 3},
    "colour and look at the place": {"place_colour": 1.5, "place_look": 1.5},
    "all, near and far": {
        "place_colour": 0.3,
        "place_look": 0.4,
        "part_colour": 0.3,
        "part_look": 0.85,
        "whole_colour": 0.3,
        "whole_look": 0.45,
    },
}
#: A part with fewer located labels than this, and more that aren't, has its locations guessed.
FEW_MARKS = 10
#: Above this estimated rate of wrong labels, they are corrected and the model is fitted again.
NOISY = 0.08


class Outcome(NamedTuple):
    """The last of `rounds` fits, and the labels (N, S) by which its `novel` scores are judged."""

    fit: Fit
    rounds: int
    held_out: np.ndarray


def fit_in_rounds(
    vocabulary: Vocabulary, training: Training, seed: int, progress: Progress, tied: bool = True
) -> Outcome:
    """One round is enough unless locations are missing or many labels are wrong."""
    generator, given = torch.Generator().manual_seed(seed), training.labels
    plan = plan_folds(Bases.of(vocabulary), given, training.validation, generator)
    palette = _palette(training, generator)
    fitter = Fitter(vocabulary, given.attributes, training.features, plan, palette, generator, tied)

    def one_round(title: str, labels: Labels) -> Fit:
        with progress(title, plan.folds + 1 + len(VIEWS)) as advance:
            return fitter.fit(labels, VIEWS, advance)

    guessed = _with_guesses(vocabulary, training, palette, generator)
    fit = one_round("Fitting", guessed or given)
    rounds = 1 + (guessed is not None) + (fit.seen.blend.rate > NOISY)
    for number in range(2, rounds + 1):
        fit = one_round(f"Fitting, round {number} of {rounds}", _revised(given, fit.seen))
    return Outcome(fit, rounds, fitter.held_out)


def _with_guesses(
    vocabulary: Vocabulary, training: Training, palette: Palette, generator: torch.Generator
) -> Labels | None:
    """The labels with guessed locations for the parts that have next to none, if there are any."""
    bases, labels = Bases.of(vocabulary), training.labels
    part = bases.pairs[bases.seen, 1] - bases.adjectives
    taught = np.where(training.validation[:, None], -1, labels.attributes)
    marks = Marks.of(labels, vocabulary).take(np.flatnonzero(~training.validation))
    marked = np.bincount(marks.points.attribute, minlength=len(marks.keyed))
    lacking = (taught == 1) & ~located(labels)
    lost = (marked < FEW_MARKS) & (np.bincount(part, lacking.sum(axis=0), len(marked)) > marked)
    if not lost.any():
        return None
    peaks = guess_peaks(training.features, taught, palette, generator)
    return replace(labels, locations=merged(labels.locations, placed(lacking & lost[part], peaks)))


def _palette(training: Training, generator: torch.Generator) -> Palette:
    """Bins for the colours at the training images' locations, or anywhere if those are few."""
    train = np.flatnonzero(~training.validation)
    rows = train[:: len(train) // 1000 + 1]
    codes = colour_codes(training.features[COLOUR].take(rows)).flatten(1)
    at = training.labels.locations.take(rows)
    if len(at.row) < 500:
        return Palette.fit(codes, generator)
    pixels = cell_of(at.xy, (SIDE, SIDE))[:, None] + [0, -1, 1, -SIDE, SIDE]
    return Palette.fit(codes[at.row[:, None], pixels.clip(0, SIDE**2 - 1)], generator)


def _revised(given: Labels, predicted: OutOfFoldScores) -> Labels:
    """The most probable labels. Those without a location of their own go to their peaks."""
    likely = predicted.blend.posterior(predicted.scores, given.attributes) > 0.5
    likely &= given.attributes >= 0
    kept = given.locations.where(likely[given.locations.row, given.locations.attribute])
    return replace(
        given,
        attributes=np.where(given.attributes >= 0, likely, -1).astype(np.int8),
        locations=merged(kept, placed(likely & ~located(given), predicted.peaks)),
    )
