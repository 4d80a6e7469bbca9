"""Cross-validating the whole-image model, and stacking it with the local model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ...schemas.vocabulary import Vocabulary
from ..bases import Bases, has_evidence
from ..logistic import CLEAN, CrossEntropy, ErrorRates
from ..one_of import Groups
from .folds import CrossValidationPlan
from .linear_terms import Examples, Inputs, LinearTerms, fit_terms
from .local.fit import Round
from .model import ImageReader, WholeImageModel, as_pairs
from .selection import Selection
from .stack import Stack, StackWeights, StandIn, fit_stack

#: The stack's weights before any evidence: without the local model, with it and a text model, and
#: with it alone. With few labels it is weaker than a text model.
ALONE, WITH_TEXT, WITHOUT_TEXT = np.array(
    [[1, 1, 0, 0], [0.8, 0.8, 0.2, 0], [0.5, 0.5, 0.5, 0]], np.float32
)
#: The scales of the linear terms' prior to choose from, each with a factor on its held-out loss.
#: Noisy labels need the smaller. It loses rare answers, so it must win by more than chance.
SCALES = {1.0: 1.0, 0.25: 1.03}


@dataclass(frozen=True)
class StackedFit:
    """What cross-validation found for C `columns`, which hold the seen attributes and all groups.

    `sources` (4, N, C) are logits by fits that left out the photo. `terms` learned from every label
    that the plan doesn't hide, at the best `scale`.
    """

    vocabulary: Vocabulary
    given: np.ndarray
    columns: np.ndarray
    sources: np.ndarray
    scale: float
    terms: LinearTerms
    weights: StackWeights
    stand_in: StandIn
    selection: Selection

    @classmethod
    def of(
        cls,
        vocabulary: Vocabulary,
        inputs: Inputs,
        given: np.ndarray,
        plan: CrossValidationPlan,
        columns: np.ndarray,
        selection: Selection,
        local: Round | None = None,
        advance: Callable[[int], None] = lambda steps: None,
    ) -> Self:
        """From the seen attributes' labels (N, S), which are unknown in the plan's last fold."""
        runs = np.empty((plan.attribute_folds + 1, 4, len(given), len(columns)), np.float32)
        stand_in, paired = StandIn(), as_pairs(vocabulary)
        wide = widened(vocabulary, given)
        out_of_fold = partial(_out_of_fold, vocabulary, inputs, plan, selection.presumed)
        tries = {scale: out_of_fold(wide, scale) for scale in SCALES}
        loss = CrossEntropy(selection.fair(wide), vocabulary.one_of_columns)
        scale = min(tries, key=lambda s: SCALES[s] * loss(tries[s][0].sum(axis=0))[0])
        whole, terms = tries[scale]
        for run in reversed(range(len(runs))):
            taught = plan.without(given, run)
            if run < plan.attribute_folds:
                whole = out_of_fold(widened(vocabulary, taught), scale)[0]
            whole, known = whole[..., columns], has_evidence(paired, taught)[columns]
            parts = local.scores(run, columns) if local else None
            if run == plan.attribute_folds and parts is not None:
                stand_in = StandIn.fit(whole, parts, known)
            runs[run] = stand_in.sources(whole, parts, known)
            advance(1)
        folds = np.where(plan.attribute_folds > 0, plan.attribute_fold, -1)
        start, rates = ALONE, CLEAN
        if local is not None:
            start = WITH_TEXT if len(inputs.cues) > 1 else WITHOUT_TEXT
            rates = ErrorRates(local.seen.blend.rate, local.seen.blend.stray)
        labels, left_out = selection.fair(wide)[:, columns], widened(vocabulary, folds[None])[0]
        groups = _among(vocabulary, columns)
        weights = fit_stack(runs, labels, groups, left_out[columns], start, rates)
        return cls(vocabulary, given, columns, runs[-1], scale, terms, weights, stand_in, selection)

    def held_out(self) -> np.ndarray:
        """(N, A): the scores by fits that left out the photo. They are 0 outside `columns`."""
        scores = np.zeros((len(self.given), len(self.vocabulary.names)), np.float32)
        stack = Stack(self._stack(self.given).weights[:, self.columns])
        scores[:, self.columns] = stack.scores(self.sources, _among(self.vocabulary, self.columns))
        return scores

    def model(self, reader: ImageReader, terms: LinearTerms, given: np.ndarray) -> WholeImageModel:
        """With `terms` that were fitted to the seen labels `given`."""
        taught = has_evidence(as_pairs(self.vocabulary), given)
        return WholeImageModel(reader, terms, self._stack(given), self.stand_in, taught)

    def _stack(self, given: np.ndarray) -> Stack:
        labelled = (widened(self.vocabulary, given) >= 0).any(axis=0)
        weights = self.weights.of(self.vocabulary.one_of_columns, labelled).weights
        return Stack(np.where(self.selection.corrections, ALONE[:, None], weights))


def widened(vocabulary: Vocabulary, seen: np.ndarray) -> np.ndarray:
    """(N, A) from the seen attributes' (N, S), with -1 for the others."""
    wide = np.full((len(seen), len(vocabulary.names)), -1, np.int8)
    wide[:, Bases.of(as_pairs(vocabulary)).seen] = seen
    return wide


def _out_of_fold(
    vocabulary: Vocabulary,
    inputs: Inputs,
    plan: CrossValidationPlan,
    more: Examples | None,
    given: np.ndarray,
    scale: float,
) -> tuple[np.ndarray, LinearTerms]:
    """The logits (2, N, A), and the terms that scored the last fold."""
    logits = np.empty((2, *given.shape), np.float32)
    for fold in range(plan.folds + 1):
        own = plan.fold == fold
        taught = np.where(own[:, None], np.int8(-1), given)
        terms = fit_terms(vocabulary, inputs, taught, scale, more)
        logits[:, own] = terms.logits(inputs.take(own))
    return logits, terms


def _among(vocabulary: Vocabulary, columns: np.ndarray) -> Groups:
    return [np.searchsorted(columns, group).tolist() for group in vocabulary.one_of_columns]
