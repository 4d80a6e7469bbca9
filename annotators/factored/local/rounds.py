"""Fitting in rounds, each of which corrects the labels and locations that the next learns from."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from ....schemas.labels import Labels
from ....schemas.vocabulary import Vocabulary
from ...audit import posterior, stray_rates
from ...bases import Bases
from ...confusions import exposure
from ...contract import Progress
from ...features.cells import Features
from ...features.colour import COLOUR, SIDE, Palette, colour_codes
from ...grid import cell_of
from ..folds import CrossValidationPlan
from .fit import Fitter, OutOfFoldScores, Round
from .guess import guess_peaks
from .heads import PriorScales
from .marks import Marks, located, merged, placed
from .model import LocalModel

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
#: Labellers are taken to confuse similar things if that explains this share of the labels' loss.
CONFUSED = 0.01


@dataclass(frozen=True)
class LocalFit:
    """The `last` of `rounds` rounds, none of which read a label of the plan's last fold."""

    fitter: Fitter
    last: Round
    rounds: int

    @property
    def twin(self) -> LocalModel:
        return self.last.model(self.last.plan.attribute_folds, self.last.plan.folds)

    def final(self, labels: Labels) -> LocalModel:
        """The model that learns from the last fold's labels too."""
        revised = _revised(labels, self.last.seen) if self.rounds > 1 else labels
        return self.fitter.refit(self.last, revised, VIEWS[self.last.view])


def fit_in_rounds(
    vocabulary: Vocabulary,
    given: Labels,
    features: Features,
    plan: CrossValidationPlan,
    confusions: np.ndarray,
    seed: int,
    progress: Progress,
) -> LocalFit:
    """One round is enough unless locations are missing or many labels are wrong.

    `given` has no label, location or keypoint in the plan's last fold. `confusions` (A, A) says
    which attributes a labeller might take for which.
    """
    generator, taught = torch.Generator().manual_seed(seed), plan.fold < plan.folds
    palette = _palette(given, features, np.flatnonzero(taught), generator)
    fitter = Fitter(vocabulary, given.attributes, features, plan, palette, generator)

    def one_round(title: str, labels: Labels, rough: bool = False) -> Round:
        with progress(title, plan.folds + 1 + len(VIEWS)) as advance:
            return (fitter.rough() if rough else fitter).fit(labels, VIEWS, advance)

    labels = given
    if (lacking := unlocated(vocabulary, given)).any():
        peaks = guess_peaks(features, given.attributes, palette, generator)
        labels = replace(given, locations=merged(given.locations, placed(lacking, peaks)))
    last = one_round("Fitting", labels, rough=bool(lacking.any()))
    if confusions.any():
        fitter, last = _allowing_for(confusions, fitter, last)
    rounds = 1 + int(lacking.any()) + int(last.seen.blend.wrong > NOISY)
    for number in range(2, rounds + 1):
        labels = _revised(given, last.seen)
        del last
        last = one_round(f"Fitting, round {number} of {rounds}", labels, rough=number < rounds)
    return LocalFit(fitter, last, rounds)


def _allowing_for(confusions: np.ndarray, fitter: Fitter, last: Round) -> tuple[Fitter, Round]:
    """The fitter and the round that allow for confused labels, if that fits the labels better."""
    scores = last.scores(last.plan.attribute_folds, np.arange(len(confusions)))
    wary = replace(fitter, exposure=exposure(scores, confusions[:, last.bases.seen]))
    again = replace(wary, plan=last.plan).rescored(last)
    before, after = last.seen.blend, again.seen.blend
    confused = after.wrong > NOISY and after.loss < (1 - CONFUSED) * before.loss
    return (wary, again) if confused else (fitter, last)


def unlocated(vocabulary: Vocabulary, labels: Labels) -> np.ndarray:
    """(N, S): the positive labels without a location, of parts that have next to none."""
    bases, marks = Bases.of(vocabulary), Marks.of(labels, vocabulary)
    part = bases.pairs[bases.seen, 1] - bases.adjectives
    marked = np.bincount(marks.points.attribute, minlength=len(marks.keyed))
    lacking = (labels.attributes == 1) & ~located(labels)
    lost = (marked < FEW_MARKS) & (np.bincount(part, lacking.sum(axis=0), len(marked)) > marked)
    return lacking & lost[part]


def _palette(
    labels: Labels, features: Features, rows: np.ndarray, generator: torch.Generator
) -> Palette:
    """Bins for the colours at the locations of these rows, or anywhere if those are few."""
    rows = rows[:: len(rows) // 1000 + 1]
    codes = colour_codes(features[COLOUR].take(rows)).flatten(1)
    at = labels.locations.take(rows)
    if len(at.row) < 500:
        return Palette.fit(codes, generator)
    pixels = cell_of(at.xy, (SIDE, SIDE))[:, None] + [0, -1, 1, -SIDE, SIDE]
    return Palette.fit(codes[at.row[:, None], pixels.clip(0, SIDE**2 - 1)], generator)


def _revised(given: Labels, predicted: OutOfFoldScores) -> Labels:
    """The most probable labels. Those without a location of their own go to their peaks."""
    blend = predicted.blend
    stray = stray_rates(blend.stray, blend.similar, predicted.exposure)
    likely = posterior(predicted.scores, given.attributes, blend.rate, stray) > 0.5
    likely &= given.attributes >= 0
    kept = given.locations.where(likely[given.locations.row, given.locations.attribute])
    return replace(
        given,
        attributes=np.where(given.attributes >= 0, likely, -1).astype(np.int8),
        locations=merged(kept, placed(likely & ~located(given), predicted.peaks)),
    )
