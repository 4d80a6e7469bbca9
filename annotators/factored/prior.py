"""The text model as a prior: cues from its logits, and what they weigh before any label."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_expit, logsumexp, softmax

from ...schemas.vocabulary import Vocabulary
from ..one_of import outside
from ..prompts import TextEmbeddings, attribute_prompts, rivals

GROUPED, PAIR, SINGLE = range(3)
#: By kind of attribute, the weights of `TextPrior.cues`. They were set on training rows.
DEFAULT_WEIGHTS = np.array(
    [[1.0, 1.0, 0.0, 0.0, 0.0], [1.0, 1.0, 0.0, 1.0, 0.0], [1.0, 0.0, 0.0, 0.0, -1.0]], np.float32
)
#: A part is as likely there as not when its logit is this far below that of the likeliest part.
PRESENCE_GAP = 4.0


def kinds(vocabulary: Vocabulary) -> np.ndarray:
    """(A,): `GROUPED` in a `one_of` group, and else `PAIR` or `SINGLE`."""
    free = outside(vocabulary.one_of_columns, len(vocabulary.names))
    return np.where(free, [PAIR if a.compound else SINGLE for a in vocabulary.attributes], GROUPED)


def sharing(keys: list[str | None]) -> np.ndarray:
    """(distinct keys, A) float32: which attributes have each key. None is no key."""
    distinct = [key for key in dict.fromkeys(keys) if key is not None]
    return np.float32(np.array(distinct, object)[:, None] == np.array(keys, object))


class TextPrior(NamedTuple):
    """`directions` (A + 1, D) give the logits of the attributes' prompts and of the neutral one.
    `usual` (A,) is each attribute's mean contrast, which is partly its prompt's own bias."""

    directions: np.ndarray
    usual: np.ndarray

    @classmethod
    def fit(cls, vocabulary: Vocabulary, text: TextEmbeddings, embeddings: np.ndarray) -> Self:
        directions = np.float32(text.scale) * text.of(attribute_prompts(vocabulary))
        contrasts = _contrasts(vocabulary, embeddings @ directions.T)
        # One more image, of no contrast, keeps a handful of images from being centred away.
        return cls(directions, contrasts.sum(axis=0) / np.float32(len(contrasts) + 1))

    def cues(self, vocabulary: Vocabulary, embeddings: np.ndarray) -> np.ndarray:
        """(5, N, A): an attribute's contrast with its rivals less the usual one, that usual one,
        the first cue's mean over the adjective's attributes, the part's presence, and 1."""
        logits = embeddings @ self.directions.T
        contrast = _contrasts(vocabulary, logits) - self.usual
        adjectives = sharing([a.adjective for a in vocabulary.attributes])
        pooled = contrast @ adjectives.T / adjectives.sum(axis=1) @ adjectives
        presence = _presence(sharing([a.part for a in vocabulary.attributes]), logits[:, :-1])
        cues = np.broadcast_arrays(contrast, self.usual, pooled, presence, 1)
        return np.stack(cues).astype(np.float32)


def _contrasts(vocabulary: Vocabulary, logits: np.ndarray) -> np.ndarray:
    """(N, A): centred logits in a group, and elsewhere the log odds against the rivals."""
    contrasts, grouped = np.empty_like(logits), len(vocabulary.one_of)
    for number, columns in enumerate(rivals(vocabulary)):
        own = logits[:, columns]
        if number < grouped:
            contrasts[:, columns] = own - own.mean(axis=1, keepdims=True)
        else:
            shares = softmax(own.astype(np.float64), axis=1).clip(1e-12, 1 - 1e-12)
            contrasts[:, columns] = np.log(shares / (1 - shares))
    return contrasts[:, :-1]


def _presence(parts: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """(N, A): the log probability that the attribute's part is there at all."""
    if not len(parts):
        return np.zeros_like(logits)
    best = np.stack([logsumexp(logits[:, own > 0], axis=1) for own in parts], axis=1)
    return log_expit(best - best.max(axis=1, keepdims=True) + PRESENCE_GAP) @ parts
