"""The plain vision-language model: one prompt an attribute, and no labels.

The zero-shot classifier of Radford et al., "Learning Transferable Visual Models From Natural
Language Supervision", ICML 2021, by default with SigLIP 2.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import softmax

from ...schemas.vocabulary import Vocabulary
from ..contract import Annotator, Progress, Response, Training, silent
from ..features.cells import Features
from ..one_of import outside
from ..prompts import attribute_prompts, part_presence, rivals

#: The smallest gap that costs no AUROC on training photos of birds, which have all their parts.
PRESENCE_GAP = 6.0


class ZeroShot(Annotator):
    """Scores an attribute by a softmax over its prompt and those that compete with it.

    They are the question's other options, or else the other adjectives of its part, or else a
    neutral prompt. Unless exactly one option is right, the score is multiplied by the probability
    that the part is in the photo.
    """

    backbone = None
    text_model = "required"
    pairs_only = False
    supervised = False

    @classmethod
    def prompts(cls, vocabulary: Vocabulary) -> Sequence[str]:
        return attribute_prompts(vocabulary)

    def fit(self, training: Training, progress: Progress = silent) -> None:
        assert training.text is not None
        self._directions = training.text.scale * training.text.of(self.prompts(self.vocabulary))
        self.thresholds = np.full(len(self.vocabulary.names), 0.5, np.float32)
        self.no_estimate = "This method uses no labels, so it has none to check itself by."

    def respond(self, features: Features) -> Response:
        logits = features.embeddings @ self._directions.T
        scores = np.empty_like(logits)
        for columns in rivals(self.vocabulary):
            scores[:, columns] = softmax(logits[:, columns], axis=1)
        free = outside(self.vocabulary.one_of_columns, len(self.thresholds))
        presence = np.exp(part_presence(self.vocabulary, logits[:, :-1], PRESENCE_GAP))
        return Response(scores[:, :-1] * np.where(free, presence, 1))

    def state(self) -> dict[str, np.ndarray]:
        return {"directions": self._directions}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._directions = state["directions"]
