"""`factored`: learn where each part is and what each adjective looks like, then combine them.

Every label teaches both of its factors, so a wrong one is outvoted, and a novel attribute is just
another pairing.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from ..schemas.labels import Labels
from .bases import Bases
from .colour import SIDE, THUMBNAIL, Palette, colour_codes
from .contract import Annotator, Progress, Response, Training, silent
from .factored_fit import FOLDS, Fit, Fitter, Verdict, plan_trials
from .factored_guess import guess_peaks
from .factored_heads import Freedom
from .factored_marks import Marks, located, merged, placed
from .factored_model import Model
from .factored_quality import estimate_quality, f1_thresholds
from .factored_sightings import COLOUR
from .features import Features
from .grid import cell_of

#: The ways to read an adjective, among which validation chooses.
VIEWS: dict[str, Freedom] = {
    "colour at the place": {"place_colour": 3},
    "colour and look at the place": {"place_colour": 1.5, "place_look": 1.5},
    "all, near and far": {
        "place_colour": 0.3,
        "place_look": 0.4,
        "part_colour": 0.3,
        "part_look": 0.5,
        "whole_colour": 0.3,
        "whole_look": 0.25,
    },
}
#: A part with fewer located labels than this, and more that aren't, has its locations guessed.
FEW_MARKS = 10
#: Above this estimated rate of wrong labels, they are corrected and the model is fitted again.
NOISY = 0.08
#: Rounds of fitting where locations had to be guessed.
GUESSING_ROUNDS = 3


class Factored(Annotator):
    backbone = "vit_small_patch14_dinov2.lvd142m"
    descriptors = {COLOUR: THUMBNAIL}

    def fit(self, training: Training, progress: Progress = silent) -> None:
        generator = torch.Generator().manual_seed(self.settings.seed)
        given, features = training.labels, training.features
        trials = plan_trials(Bases.of(self.vocabulary), given, training.validation, generator)
        palette = _palette(training, generator)
        labels = self._with_guesses(training, palette, generator)
        with progress("Fitting", FOLDS + 1 + len(VIEWS)) as advance:
            fitter = Fitter(
                self.vocabulary, given.attributes, features, trials, palette, generator, advance
            )
            fit = fitter.fit(labels, VIEWS)
        rounds = GUESSING_ROUNDS if labels is not given else 1 + (fit.seen.blend.rate > NOISY)
        for number in range(2, rounds + 1):
            with progress(f"Fitting again ({number}/{rounds})", FOLDS + 1 + len(VIEWS)) as advance:
                fit = replace(fitter, advance=advance).fit(_revised(given, fit.seen), VIEWS)
        self._model = fit.model
        self.chosen = {"view": fit.view, "rounds": rounds}
        self._conclude(fit, fitter)

    def respond(self, features: Features) -> Response:
        return self._model.respond(features, Bases.of(self.vocabulary))

    def state(self) -> dict[str, np.ndarray]:
        return self._model.state()

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._model = Model.restore(state)

    def _with_guesses(
        self, training: Training, palette: Palette, generator: torch.Generator
    ) -> Labels:
        """The labels, with guessed locations for the parts that have next to none."""
        bases, labels = Bases.of(self.vocabulary), training.labels
        part = bases.pairs[bases.seen, 1] - bases.adjectives
        taught = np.where(training.validation[:, None], -1, labels.attributes)
        marks = Marks.of(labels, self.vocabulary).take(np.flatnonzero(~training.validation))
        marked = np.bincount(marks.points.attribute, minlength=len(marks.keyed))
        lacking = (taught == 1) & ~located(labels)
        lost = (marked < FEW_MARKS) & (np.bincount(part, lacking.sum(axis=0), len(marked)) > marked)
        if not lost.any():
            return labels
        peaks = guess_peaks(training.features, taught, palette, generator)
        guessed = placed(lacking & lost[part], peaks)
        return replace(labels, locations=merged(labels.locations, guessed))

    def _conclude(self, fit: Fit, fitter: Fitter) -> None:
        """Set the thresholds and the estimate."""
        bases = Bases.of(self.vocabulary)
        some = fitter.features.take(slice(0, None, len(fitter.features) // 2000 + 1))
        scores = np.concatenate([self.respond(batch).scores for batch in some.batches()])
        self.thresholds = f1_thresholds(scores, bases.seen)
        if fit.novel is not None:
            held_out = np.where(fitter.testable(), fitter.given, -1)
            self.estimate = estimate_quality(fit.novel.scores, held_out, fit.novel.blend)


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


def _revised(given: Labels, verdict: Verdict) -> Labels:
    """The most probable labels. Those without a location of their own go to their peaks."""
    likely = verdict.blend.posterior(verdict.scores, given.attributes) > 0.5
    likely &= given.attributes >= 0
    kept = given.locations.where(likely[given.locations.row, given.locations.attribute])
    return replace(
        given,
        attributes=np.where(given.attributes >= 0, likely, -1).astype(np.int8),
        locations=merged(kept, placed(likely & ~located(given), verdict.peaks)),
    )
