"""The text model as a prior: cues from its logits, and what they weigh before any label."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, softmax

from ...schemas.vocabulary import Vocabulary
from ..features.colour import named_colour
from ..prompts import TextEmbeddings, attribute_prompts, part_presence, plain_words, rivals
from ..ranking import auroc

GROUPED, PAIR, SINGLE = range(3)
#: By kind of attribute, the weights of `TextPrior.cues`. They were set on training rows.
DEFAULT_WEIGHTS = np.array(
    [[1.0, 1.0, 0.0, 0.0, 0.0], [1.0, 1.0, 0.0, 1.5, 0.0], [1.0, 0.0, 0.0, 0.0, -1.0]], np.float32
)
#: The cues that are the same for every image.
CONSTANT_CUES = np.array([False, True, False, False, True])
#: The weights, in a pair's prompt, of its phrase, its adjective and its part: where adjectives are
#: colours, which the text model sees well by themselves, and elsewhere.
COLOUR_WEIGHTS, OTHER_WEIGHTS = np.array([[0.6, 0.45, 0.4], [0.7, 0.3, 0.3]], np.float32)
#: From this share of colour names among them, all adjectives are taken for colours.
MOSTLY_COLOURS = 0.75
#: A part may have several of its adjectives, so outside groups the best rival counts for less.
#: How common each is shows at a lower temperature than on which images it is.
TEMPERATURE, COMMON_TEMPERATURE = 4.0, 1.5
#: Where the parts' mean log presence is less far below 0 than this, as on a bird, the image is
#: taken to show them all, and their small differences are ignored.
ALL_PRESENT = 2.5
#: The fewest images that show how much a contrast varies.
MIN_IMAGES = 20


def phrases(vocabulary: Vocabulary) -> list[str]:
    """All that `TextPrior` needs embedded."""
    words = *_adjective_prompts(vocabulary).values(), *map(plain_words, vocabulary.parts)
    return list(dict.fromkeys([*attribute_prompts(vocabulary), *words]))


def _are_colours(vocabulary: Vocabulary) -> bool:
    colours = [named_colour(adjective) is not None for adjective in vocabulary.adjectives]
    return sum(colours) >= MOSTLY_COLOURS * len(colours)


def _adjective_prompts(vocabulary: Vocabulary) -> dict[str, str]:
    """By itself, "orange" or "olive" is as likely the fruit."""
    noun = " color" if _are_colours(vocabulary) else ""
    return {adjective: plain_words(adjective) + noun for adjective in vocabulary.adjectives}


def kinds(vocabulary: Vocabulary) -> np.ndarray:
    """(A,): `GROUPED` in a `one_of` group, `PAIR` if its part has other adjectives, or `SINGLE`."""
    kind = np.empty(len(vocabulary.names) + 1, np.int64)
    for number, columns in enumerate(rivals(vocabulary)):
        kind[columns] = (
            GROUPED if number < len(vocabulary.one_of) else SINGLE if -1 in columns else PAIR
        )
    return kind[:-1]


def sharing(keys: list[str | None]) -> np.ndarray:
    """(distinct keys, A) float32: which attributes have each key. None is no key."""
    distinct = [key for key in dict.fromkeys(keys) if key is not None]
    return (np.array(distinct, object)[:, None] == np.array(keys, object)).astype(np.float32)


class TextPrior(NamedTuple):
    """`directions` (A + 1, D) give the logits of the attributes' prompts and of the neutral one.
    `usual` (A,) is each attribute's mean contrast, and `believed` how much of that is taken for its
    being common, and not for its prompt's own bias. Contrasts are taken at the `temperature`."""

    directions: np.ndarray
    usual: np.ndarray
    believed: np.ndarray
    temperature: np.ndarray = np.ones(1)

    @classmethod
    def fit(cls, vocabulary: Vocabulary, text: TextEmbeddings, embeddings: np.ndarray) -> Self:
        directions = text.of(attribute_prompts(vocabulary))
        adjectives = _adjective_prompts(vocabulary)
        weights = COLOUR_WEIGHTS if _are_colours(vocabulary) else OTHER_WEIGHTS
        for direction, a in zip(directions, vocabulary.attributes, strict=False):
            if a.adjective and a.part:
                words = text.of([adjectives[a.adjective], plain_words(a.part)])
                direction[:] = weights @ [direction, *words]
        directions *= text.scale
        logits = embeddings @ directions.T
        # Tempered odds are too high, which only the usual contrast of enough images takes back.
        soft, sharp = (TEMPERATURE, COMMON_TEMPERATURE) if len(logits) >= MIN_IMAGES else (1, 1)
        usual = _usual(_contrasts(vocabulary, logits, soft))
        believed = _believed(vocabulary, _contrasts(vocabulary, logits, sharp))
        return cls(directions, usual, believed, np.full(1, soft, np.float32))

    def cues(self, vocabulary: Vocabulary, embeddings: np.ndarray) -> np.ndarray:
        """(5, N, A): an attribute's contrast with its rivals less the usual one, `believed`,
        the first cue's mean over the adjective's attributes, the part's presence, and 1."""
        logits = embeddings @ self.directions.T
        contrast = _contrasts(vocabulary, logits, self.temperature.item()) - self.usual
        adjectives = sharing([a.adjective for a in vocabulary.attributes])
        pooled = contrast @ adjectives.T / adjectives.sum(axis=1) @ adjectives
        presence = part_presence(vocabulary, logits[:, :-1])
        singled_out = expit(-2 * (presence.mean(axis=1, keepdims=True) + ALL_PRESENT))
        presence *= np.where(kinds(vocabulary) == GROUPED, 1, singled_out)
        cues = np.broadcast_arrays(contrast, self.believed, pooled, presence, 1)
        return np.stack(cues).astype(np.float32)


def _contrasts(vocabulary: Vocabulary, logits: np.ndarray, temperature: float) -> np.ndarray:
    """(N, A): centred logits in a group, and elsewhere the log odds against the rivals.

    At any `temperature`, an attribute that is level with n rivals has the log odds of 1 to n.
    """
    contrasts, grouped = np.empty_like(logits), len(vocabulary.one_of)
    for number, columns in enumerate(rivals(vocabulary)):
        own = logits[:, columns]
        if number < grouped:
            contrasts[:, columns] = own - own.mean(axis=1, keepdims=True)
        else:
            shares = softmax(own.astype(np.float64) / temperature, axis=1).clip(1e-12, 1 - 1e-12)
            level = np.log(len(columns) - 1)
            contrasts[:, columns] = temperature * (logit(shares) + level) - level
    return contrasts[:, :-1]


def _usual(contrasts: np.ndarray) -> np.ndarray:
    """One more image, of no contrast, keeps a handful of images from being centred away."""
    return contrasts.sum(axis=0) / np.float32(len(contrasts) + 1)


def _believed(vocabulary: Vocabulary, contrasts: np.ndarray) -> np.ndarray:
    """Rivals may differ by no more than the images make them differ.

    Where the text model can't see them, one prompt would otherwise win surely on every image.
    """
    usual = _usual(contrasts)
    believed = usual.copy()
    for columns in rivals(vocabulary):
        if -1 not in columns and len(contrasts) >= MIN_IMAGES:
            level, spread = usual[columns].mean(), usual[columns].std() + 1e-6
            share = min(contrasts[:, columns].var(axis=0).mean() ** 0.5 / spread, 1)
            believed[columns] = level + share * (usual[columns] - level)
    return believed


def text_skill(contrasts: np.ndarray, given: np.ndarray) -> tuple[float, float]:
    """The text model's mean AUROC on labels (N, A), and the standard error that chance has."""
    areas = auroc(contrasts, given)
    if not (tested := ~np.isnan(areas)).any():
        return 0.5, 0.5
    positives, negatives = ((given[:, tested] == value).sum(axis=0) for value in (1, 0))
    precision = 12 * positives * negatives / (positives + negatives + 1)
    return float(np.average(areas[tested], weights=precision)), float(precision.sum() ** -0.5)
