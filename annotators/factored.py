"""`factored`: learn where each part is and what each adjective looks like, then combine them.

Every label teaches both of its factors, so a wrong one is outvoted, and a novel attribute is just
another pairing.
"""

from collections.abc import Mapping

import numpy as np

from .bases import Bases
from .colour import THUMBNAIL
from .contract import Annotator, Progress, Response, Training, silent
from .factored_model import Model
from .factored_quality import estimate_quality, f1_thresholds
from .factored_rounds import fit_in_rounds
from .factored_sightings import COLOUR
from .features import Features
from .methods import DEFAULT_BACKBONE

#: The most training images on which thresholds are set.
THRESHOLD_IMAGES = 1500


class Factored(Annotator):
    """Validation images choose the view and calibrate the scores, but train no finder or head."""

    backbone = DEFAULT_BACKBONE
    descriptors = {COLOUR: THUMBNAIL}
    trained_on_validation = False

    def fit(self, training: Training, progress: Progress = silent) -> None:
        seed, features = self.settings.seed, training.features
        fit, rounds, held_out = fit_in_rounds(self.vocabulary, training, seed, progress)
        self._model = fit.model
        self.chosen = {"view": fit.view, "rounds": rounds}
        some = features.take(slice(0, None, len(features) // THRESHOLD_IMAGES + 1))
        scores = np.concatenate([self.respond(batch).scores for batch in some.batches()])
        self.thresholds = f1_thresholds(scores, Bases.of(self.vocabulary).seen)
        if fit.novel is not None:
            self.estimate = estimate_quality(fit.novel.scores, held_out, fit.novel.blend)

    def respond(self, features: Features) -> Response:
        return self._model.respond(features, Bases.of(self.vocabulary))

    def state(self) -> dict[str, np.ndarray]:
        return self._model.state()

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._model = Model.restore(state)
