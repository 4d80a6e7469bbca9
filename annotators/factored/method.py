"""`factored`: learn what each adjective and each part looks like, on top of a text model.

Every label teaches both of its factors, so a wrong one is outvoted, and a novel attribute is just
another pairing. The task is that of Li et al., "Make an Omelette with Breaking Eggs: Zero-Shot
Learning for Novel Attribute Synthesis", NeurIPS 2022.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from ...parallel.blas import one_blas_thread
from ...parallel.streams import side_by_side
from ...schemas.vocabulary import Vocabulary
from ..contract import Annotator, Progress, Response, Training, silent
from ..features.cells import Features, joined_fields
from ..features.colour import COLOUR, THUMBNAIL
from ..registry import DEFAULT_BACKBONE
from .cross_validation import CrossValidation
from .model import Model
from .phrases import phrases

#: A thread takes so many images at a time. With fewer, it spends much of its time in Python.
_EACH_THREAD = 256


class Factored(Annotator):
    """A text model, linear terms on the whole image and a model that finds parts, each weighed by
    its predictions for held-out images. It works with any number of labels, from none up.

    Args:
        vocabulary: The attributes to label: pairs or not, in `one_of` groups or not.
        settings: The seed, and whether to read locations and keypoints.

    Example:
        >>> annotator = Factored(vocabulary, Factored.Settings(seed=1))
        >>> annotator.fit(training)
        >>> annotator.scores(features)
    """

    backbone = DEFAULT_BACKBONE
    descriptors = {COLOUR: THUMBNAIL}
    text_model = "optional"
    pairs_only = False
    at_once = 4096

    @classmethod
    def prompts(cls, vocabulary: Vocabulary) -> Sequence[str]:
        return phrases(vocabulary)

    @one_blas_thread()
    def fit(self, training: Training, progress: Progress = silent) -> None:
        fitted = CrossValidation.run(self.vocabulary, training, self.settings.seed, progress)
        self._twin, (self._model, self.thresholds) = fitted.twin(), fitted.final(training)
        self.chosen, self.uses_text = fitted.chosen, training.text is not None
        if fitted.whole:
            selection = fitted.whole.stacked.selection
            self.hand_picked, self.corrected = selection.chosen, selection.corrections

    @one_blas_thread()
    def respond(self, features: Features) -> Response:
        return self._model.respond(features)

    @one_blas_thread()
    def respond_without_maps(self, features: Features) -> Response:
        respond = partial(self._model.respond, with_maps=False)
        return Response(*joined_fields(side_by_side(respond, list(features.batches(_EACH_THREAD)))))

    def validation_scores(self, features: Features) -> np.ndarray:
        twin = Factored(self.vocabulary, self.settings)
        twin._model = self._twin
        return twin.scores(features)

    def state(self) -> dict[str, np.ndarray]:
        return self._model.state()

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._model = Model.restore(self.vocabulary, state)
