"""The text model as a prior: cues from its logits, and what they weigh before any label."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, softmax

from ...schemas.vocabulary import Vocabulary
from ..one_of import outside
from ..prompts import TextEmbeddings, part_presence, rivals
from ..ranking import auroc
from . import yes_no
from .phrases import directions, yes_or_no
from .yes_no import MIN_IMAGES

GROUPED, PAIR, SINGLE = range(3)
#: By kind of attribute, the weights of `TextPrior.cues`. They were set on training rows.
DEFAULT_WEIGHTS = np.array(
    [[1.0, 1.0, 0.0, 0.0, 0.0], [1.0, 1.0, 0.0, 1.5, 0.0], [1.0, 1.0, 0.0, 0.0, 0.0]], np.float32
)
#: The cues that are the same for every image.
CONSTANT_CUES = np.array([False, True, False, False, True])
#: A part may have several of its adjectives, so outside groups the best rival counts for less.
#: How common each is shows at a lower temperature than on which images it is.
TEMPERATURE, COMMON_TEMPERATURE = 4.0, 1.5
#: Where the parts' mean log presence is less far below 0 than this, as on a bird, the image is
#: taken to show them all, and their small differences are ignored.
ALL_PRESENT = 2.5
#: In a group of this many options, half of how common each is taken to be comes from the shape of
#: its scores. The mean scores of a few prompts say more of their wording than of the photos.
FEW_OPTIONS = 6
#: An option is this many standard deviations rarer for each unit of its scores' skewness.
PER_SKEWNESS = 1.2
#: How much the `hints` count beside a summary.
HINT_WEIGHT = 2.5


def kinds(vocabulary: Vocabulary) -> np.ndarray:
    """(A,): `GROUPED` in a `one_of` group, `SINGLE` if it is yes or no by itself, or `PAIR`."""
    free = outside(vocabulary.one_of_columns, len(vocabulary.attributes))
    return np.select([yes_or_no(vocabulary), free], [SINGLE, PAIR], GROUPED)


def sharing(keys: list[str | None]) -> np.ndarray:
    """(distinct keys, A) float32: which attributes have each key. None is no key."""
    distinct = [key for key in dict.fromkeys(keys) if key is not None]
    return (np.array(distinct, object)[:, None] == np.array(keys, object)).astype(np.float32)


class TextPrior(NamedTuple):
    """The text model's view of each attribute, adjusted to the photos at hand.

    Args:
        directions: (A + 1, D), which give the attributes' logits. The last is the rival of an
            attribute that has no other.
        usual: (A,), each attribute's mean contrast with its rivals.
        believed: (A,), how common each attribute is taken to be, as a logit.
        temperature: At which contrasts are taken.
        alone: The columns of the yes-or-no attributes, whose logits are contrasts already.
        refinement: (summary's length, alone), what a photo's summary adds to their contrasts.
        shares: (alone,), their mean probability of a yes.
    """

    directions: np.ndarray
    usual: np.ndarray
    believed: np.ndarray
    temperature: np.ndarray = np.ones(1)
    alone: np.ndarray = np.zeros(0, np.int64)
    refinement: np.ndarray = np.zeros((0, 0), np.float32)
    shares: np.ndarray = np.zeros(0, np.float32)

    @classmethod
    def fit(
        cls,
        vocabulary: Vocabulary,
        text: TextEmbeddings,
        embeddings: np.ndarray,
        summaries: np.ndarray,
    ) -> Self:
        """From typical photos, labelled or not. It reads no label."""
        towards = np.pad(directions(vocabulary, text), [(0, 1), (0, 0)])
        logits, alone = embeddings @ towards.T, np.flatnonzero(yes_or_no(vocabulary))
        # Tempered odds are too high, which only the usual contrast of enough images takes back.
        soft, sharp = (TEMPERATURE, COMMON_TEMPERATURE) if len(logits) >= MIN_IMAGES else (1, 1)
        usual = _usual(_contrasts(vocabulary, logits, soft))
        believed = _believed(vocabulary, _contrasts(vocabulary, logits, sharp))
        two_sided = np.array([bool(vocabulary.attributes[a].description_of_no) for a in alone])
        found = yes_no.calibrate(logits[:, alone], summaries, two_sided)
        towards[alone] *= found.scale[:, None]
        usual[alone], believed[alone] = found.usual, found.believed
        temperature = np.full(1, soft, np.float32)
        return cls(towards, usual, believed, temperature, alone, found.refinement, found.shares)

    def hints(self, cues: np.ndarray) -> np.ndarray:
        """(N, alone): the answers to all yes-or-no questions, from which labels can learn each.

        A necktie, which the text model sees well, tells of a collar, which it hardly sees.
        """
        answers = expit(cues[:2, :, self.alone].sum(axis=0)) - self.shares
        return answers * np.float32(HINT_WEIGHT / np.sqrt(max(len(self.alone), 4)))

    def cues(
        self, vocabulary: Vocabulary, embeddings: np.ndarray, summaries: np.ndarray
    ) -> np.ndarray:
        """(5, N, A): an attribute's contrast with its rivals less the usual one, `believed`,
        the first cue's mean over the adjective's attributes, the part's presence, and 1."""
        logits = embeddings @ self.directions.T
        contrast = _contrasts(vocabulary, logits, self.temperature.item())
        refined = summaries[:, : len(self.refinement)] @ self.refinement
        contrast[:, self.alone] = logits[:, self.alone] + refined
        contrast -= self.usual
        adjectives = sharing([a.adjective for a in vocabulary.attributes])
        pooled = contrast @ adjectives.T / adjectives.sum(axis=1) @ adjectives
        presence = part_presence(vocabulary, logits[:, :-1])
        singled_out = expit(-2 * (presence.mean(axis=1, keepdims=True) + ALL_PRESENT))
        presence *= np.where(outside(vocabulary.one_of_columns, len(self.usual)), singled_out, 1)
        pooled[:, self.alone] = presence[:, self.alone] = 0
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
    """(A,): how common each attribute is taken to be, as a logit.

    Some prompts score high on every photo. We keep that lead only as far as the photos differ from
    one another, so that one option doesn't win everywhere when the text model can't see it.
    """
    usual = _usual(contrasts)
    believed = usual.copy()
    for columns in rivals(vocabulary):
        if -1 not in columns and len(contrasts) >= MIN_IMAGES:
            level, spread = usual[columns].mean(), usual[columns].std() + 1e-6
            share = min(contrasts[:, columns].var(axis=0).mean() ** 0.5 / spread, 1)
            believed[columns] = level + share * (usual[columns] - level)
    for columns in vocabulary.one_of_columns if len(contrasts) >= MIN_IMAGES else ():
        own, by_shape = contrasts[:, columns], FEW_OPTIONS / (FEW_OPTIONS + len(columns))
        shape = -PER_SKEWNESS * yes_no.skewness(own) * own.std(axis=0)
        believed[columns] += by_shape * (shape - believed[columns])
    return believed


def text_skill(contrasts: np.ndarray, given: np.ndarray) -> tuple[float, float]:
    """The text model's mean AUROC on labels (N, A), and the standard error that chance has."""
    areas = auroc(contrasts, given)
    if not (tested := ~np.isnan(areas)).any():
        return 0.5, 0.5
    positives, negatives = ((given[:, tested] == value).sum(axis=0) for value in (1, 0))
    precision = 12 * positives * negatives / (positives + negatives + 1)
    return float(np.average(areas[tested], weights=precision)), float(precision.sum() ** -0.5)
