"""Learning from whole images: the text model's cues, plus linear terms on an image's summary.

An attribute's logit has a term for its adjective, one for its part and, if it has labels, one of
its own. Options such as "black rook" and "white rook" share a term for their word. All start at 0
and the cues at their default weights, and a Gaussian prior holds them there as far as the labels
allow. So without labels the model is the text model.
"""

from typing import NamedTuple, Self

import numpy as np

from ...schemas.vocabulary import Vocabulary
from ..logistic import CrossEntropy, minimum, probabilities
from ..one_of import outside
from ..prompts import rivals
from .phrases import shared_words
from .prior import CONSTANT_CUES, DEFAULT_WEIGHTS, kinds, sharing

#: The prior's standard deviations, all set on training rows. First, of the logits of an
#: adjective's or a part's term, and of an attribute's own.
BASE_SPREAD, OWN_SPREAD = 2.2, 1.8
#: Of the term of a word that some of a question's options share.
WORD_SPREAD = 4.5
#: Of an own term beside rivals that have no labels, whose images it would learn to take.
MODEST_SPREAD = 0.7
#: Of a cue's weight for a kind of attribute, and for a group or a part.
KIND_SPREAD, FAMILY_SPREAD = 0.4, 0.15
#: The last cue is 1, and its weights spread this much further.
BIAS_FACTOR = 5.0


class Inputs(NamedTuple):
    """`cues` (C, N, A) and `summaries` (N, D) of N images. With no text model the only cue is 1."""

    cues: np.ndarray
    summaries: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.cues[:, rows], self.summaries[rows])


class Examples(NamedTuple):
    """Photos, and their labels (N, A) with -1 for unknown."""

    inputs: Inputs
    given: np.ndarray


class LinearTerms(NamedTuple):
    """Each attribute's `cue_weights` (C, A) and `slopes` (D, A)."""

    cue_weights: np.ndarray
    slopes: np.ndarray

    def logits(self, inputs: Inputs) -> np.ndarray:
        """(2, N, A): the cues' share of the logits, and the learned terms'."""
        prior = np.einsum("cna,ca->na", inputs.cues, self.cue_weights)
        return np.stack([prior, inputs.summaries @ self.slopes])


def first_scores(vocabulary: Vocabulary, inputs: Inputs) -> np.ndarray:
    """(N, A): the probabilities of the first model, which has seen no label."""
    logits = np.einsum("cna,ca->na", inputs.cues, _default_weights(vocabulary, inputs))
    return probabilities(logits, vocabulary.one_of_columns)


def fit_terms(
    vocabulary: Vocabulary,
    inputs: Inputs,
    given: np.ndarray,
    scale: float = 1.0,
    more: Examples | None = None,
) -> LinearTerms:
    """The most probable terms for labels (N, A) of all attributes, and for any `more` examples.

    `scale` multiplies the spreads of the adjectives', the parts' and the own terms.
    """
    if more is not None:
        cues = np.concatenate([inputs.cues, more.inputs.cues], axis=1)
        inputs = Inputs(cues, np.r_[inputs.summaries, more.inputs.summaries])
        given = np.r_[given, more.given]
    kind, count, default = kinds(vocabulary), len(inputs.cues), _default_weights(vocabulary, inputs)
    known = given >= 0
    if not known.any():
        return LinearTerms(default, np.zeros((inputs.summaries.shape[1], len(kind)), np.float32))
    groups, rows, labelled = vocabulary.one_of_columns, known.any(axis=1), known.any(axis=0)
    used = labelled | ~outside(groups, len(kind))
    cues, summaries = inputs.cues[:, rows].compress(used, axis=2), inputs.summaries[rows]
    renumbered = np.cumsum(used) - 1
    loss = CrossEntropy(given[rows][:, used], [renumbered[group].tolist() for group in groups])
    by_cue = _axes(_families(vocabulary, kind), used)
    by_slope = _axes(scale * _terms(vocabulary, labelled), used)
    spreads = np.r_[np.ones(count - 1), BIAS_FACTOR].astype(np.float32)[:, None]
    # L-BFGS needs far fewer steps in units in which each weight has about the same curvature.
    bend = 0.3 * ((given == 1).sum() + 1) / used.sum()
    cue_unit = _units(
        bend * np.square(cues).mean(axis=(1, 2))[:, None] * spreads**2, by_cue[:, used]
    )
    slope_unit = _units(bend * np.square(summaries).mean(axis=0)[:, None], by_slope[:, used])
    unit = np.r_[cue_unit.ravel(), slope_unit.ravel()]

    def terms(point: np.ndarray, columns: np.ndarray) -> LinearTerms:
        shifts, slopes = np.split(point * unit, [cue_unit.size])
        return LinearTerms(
            default[:, columns] + spreads * shifts.reshape(cue_unit.shape) @ by_cue[:, columns],
            slopes.reshape(slope_unit.shape) @ by_slope[:, columns],
        )

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope, _ = loss(terms(point, used).logits(Inputs(cues, summaries)).sum(axis=0))
        of_cues = spreads * np.einsum("cna,na->ca", cues, slope) @ by_cue[:, used].T
        of_slopes = summaries.T @ (slope @ by_slope[:, used].T)
        weights = point * unit
        gradient = np.r_[of_cues.ravel(), of_slopes.ravel()] + weights
        return value + float(weights @ weights) / 2, gradient * unit

    found = terms(minimum(objective, np.zeros(len(unit))), np.ones_like(used))
    return _base_rates_apart(found, inputs, outside(groups, len(kind)))


def _default_weights(vocabulary: Vocabulary, inputs: Inputs) -> np.ndarray:
    """(C, A). Without a text model they are 0."""
    weights = DEFAULT_WEIGHTS[kinds(vocabulary)].T
    return weights if len(inputs.cues) > 1 else 0 * weights[:1]


def _base_rates_apart(terms: LinearTerms, inputs: Inputs, free: np.ndarray) -> LinearTerms:
    """The same logits, with the `free` attributes' constant cues moved into their terms' bias.

    The stack then weighs what the text model sees in an image apart from its guess at base rates.
    """
    moved = terms.cue_weights * free * CONSTANT_CUES[-len(inputs.cues) :, None]
    slopes = terms.slopes.copy()
    slopes[-1] += (moved * inputs.cues[:, 0]).sum(axis=0) / inputs.summaries[0, -1]
    return LinearTerms(terms.cue_weights - moved, slopes)


def _families(vocabulary: Vocabulary, kind: np.ndarray) -> np.ndarray:
    """(F, A): attributes whose cues are weighed alike: those of a kind, a group or a part."""
    group = {name: names[0] for names in vocabulary.one_of for name in names}
    family = [group.get(a.name, a.part or a.name) for a in vocabulary.attributes]
    return np.r_[
        KIND_SPREAD * sharing(list(map(str, kind))),
        FAMILY_SPREAD * sharing([*family]),
    ]


def _terms(vocabulary: Vocabulary, labelled: np.ndarray) -> np.ndarray:
    """(T, A): how much of each term an attribute has. One that is no pair has a larger own term."""
    attributes = vocabulary.attributes
    bases = [sharing([getattr(a, base) for a in attributes]) for base in ("adjective", "part")]
    lacking = 2 - sum(base.sum(axis=0) for base in bases)
    spread = np.full(len(attributes), OWN_SPREAD)
    for columns in rivals(vocabulary):
        if -1 not in columns and not labelled[columns].all():
            spread[columns] = MODEST_SPREAD
    own = np.diag(np.sqrt(spread**2 + lacking * BASE_SPREAD**2))[labelled]
    return np.concatenate(
        [*(BASE_SPREAD * base for base in bases), own, WORD_SPREAD * shared_words(vocabulary)]
    )


def _axes(loadings: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The same prior in the fewest rows, which are orthogonal over the `used` columns."""
    turn, lengths, _ = np.linalg.svd(loadings[:, used], full_matrices=False)
    return (turn[:, lengths > 1e-3].T @ loadings).astype(np.float32)


def _units(curvature: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return (1 + curvature * np.square(axes).sum(axis=1)).astype(np.float32) ** -0.5
