"""`factored`: learn where each part is and what each adjective looks like, then combine them.

Every label teaches both of its factors, so a wrong one is outvoted, and a novel attribute is just
another pairing.
"""

from collections.abc import Mapping

import numpy as np

from ..bases import Bases
from ..contract import Annotator, Progress, Response, Training, silent
from ..features.cells import Features
from ..features.colour import THUMBNAIL
from ..registry import DEFAULT_BACKBONE
from .local.candidates import COLOUR
from .local.model import Model
from .local.rounds import fit_in_rounds
from .quality import estimate_quality, f1_thresholds

#: The most training images on which thresholds are set.
THRESHOLD_IMAGES = 1500


class Factored(Annotator):
    """Every choice is made out of fold, so the final model learns from the validation rows too."""

    backbone = DEFAULT_BACKBONE
    descriptors = {COLOUR: THUMBNAIL}

    def fit(self, training: Training, progress: Progress = silent) -> None:
        seed, features = self.settings.seed, training.features
        fit, rounds, held_out = fit_in_rounds(self.vocabulary, training, seed, progress)
        self._model, self._twin = fit.model, fit.twin
        self.chosen = {"view": fit.view, "rounds": rounds}
        some = features.take(slice(0, None, len(features) // THRESHOLD_IMAGES + 1))
        self.thresholds = f1_thresholds(self.scores(some), Bases.of(self.vocabulary).seen)
        if fit.novel is not None:
            self.estimate = estimate_quality(fit.novel.scores, held_out, fit.novel.blend)

    def respond(self, features: Features) -> Response:
        return self._model.respond(features, Bases.of(self.vocabulary))

    def validation_scores(self, features: Features) -> np.ndarray:
        twin = Factored(self.vocabulary, self.settings)
        twin._model = self._twin
        return twin.scores(features)

    def state(self) -> dict[str, np.ndarray]:
        return self._model.state()

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._model = Model.restore(state)
