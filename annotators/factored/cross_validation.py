"""Fitting `factored`. Every choice is made with the validation rows' labels hidden."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from pydantic import JsonValue

from ...schemas.labels import Labels
from ...schemas.vocabulary import Vocabulary
from ..bases import Bases, has_evidence
from ..contract import Progress, Training
from ..logistic import ErrorRates
from ..one_of import outside
from .folds import CrossValidationPlan
from .linear_terms import Inputs, fit_terms
from .local.rounds import LocalFit, fit_in_rounds, unlocated
from .model import ImageReader, Model, as_pairs
from .prior import text_skill
from .stack import SOURCES
from .stacked_fit import StackedFit, widened

#: Beside a text model, the local model waits for this many labelled images.
LOCAL_IMAGES = 24
#: Where the text model alone reaches this AUROC, the attributes are plain to see in the whole
#: image. Guessing their locations would triple the time and add next to nothing.
PLAIN_AUROC = 0.98


class Predictions(NamedTuple):
    """Out-of-fold `scores` (N, S) of the seen attributes. `best` is 1 for the best of a `one_of`
    group, 0 for its others and -1 outside groups. Only those that are `testable` (S,) count."""

    scores: np.ndarray
    best: np.ndarray
    testable: np.ndarray


@dataclass(frozen=True)
class CrossValidation:
    """The local and the whole-image model, fitted by one plan. Either may be missing."""

    vocabulary: Vocabulary
    plan: CrossValidationPlan
    given: np.ndarray
    local: LocalFit | None
    whole: tuple[ImageReader, Inputs, StackedFit] | None

    @classmethod
    def run(
        cls,
        vocabulary: Vocabulary,
        training: Training,
        seed: int,
        progress: Progress,
    ) -> Self:
        """Fit the models that can help, with the validation rows as the plan's last fold."""
        paired, labels = as_pairs(vocabulary), _hiding(training.labels, training.validation)
        bases, given, text = Bases.of(paired), labels.attributes, training.text
        plan = CrossValidationPlan.draw(bases, labels.label, training.validation, seed)
        located = len(labels.locations.row) > 0 or labels.keypoints is not None

        def fit_local() -> LocalFit:
            return fit_in_rounds(paired, labels, training.features, plan, seed, progress)

        # With locations the local model needs no help, unless names or groups have more to add.
        if (given == 1).any() and not (
            text or vocabulary.one_of or unlocated(paired, labels).any()
        ):
            return cls(vocabulary, plan, given, fit_local(), None)
        reader, inputs = ImageReader.fit(
            vocabulary, training.features, training.unlabelled, text, seed
        )
        wanted = text is None or len(given) >= LOCAL_IMAGES
        if text and not located:
            wanted &= text_skill(inputs.cues[0], widened(vocabulary, given))[0] < PLAIN_AUROC
        local = fit_local() if wanted and (given == 1).any() else None
        grouped = ~outside(vocabulary.one_of_columns, len(vocabulary.names))
        columns = np.union1d(bases.seen, np.flatnonzero(grouped))
        with progress("Weighing the evidence", plan.attribute_folds + 1) as advance:
            stacked = StackedFit.of(
                vocabulary, inputs, given, plan, columns, local.last if local else None, advance
            )
        return cls(vocabulary, plan, given, local, (reader, inputs, stacked))

    def twin(self) -> Model:
        """The model that owes nothing to the validation rows' labels."""
        whole = None
        if self.whole:
            reader, _, stacked = self.whole
            whole = stacked.model(reader, stacked.terms, self.given)
        return Model(self.vocabulary, self.local.twin if self.local else None, whole)

    def final(self, labels: Labels) -> Model:
        """The model that makes the twin's choices, and learns from all `labels`."""
        whole = None
        if self.whole:
            reader, inputs, stacked = self.whole
            terms = fit_terms(
                self.vocabulary, inputs, widened(self.vocabulary, labels.attributes), stacked.scale
            )
            whole = stacked.model(reader, terms, labels.attributes)
        return Model(self.vocabulary, self.local.final(labels) if self.local else None, whole)

    @property
    def rates(self) -> ErrorRates:
        """The errors that the labels seem to have."""
        if self.whole:
            return self.whole[2].weights.rates
        assert self.local is not None
        return ErrorRates(self.local.last.seen.blend.rate, self.local.last.seen.blend.stray)

    @property
    def chosen(self) -> dict[str, JsonValue]:
        found: dict[str, JsonValue] = {}
        if self.local:
            found = {"view": self.local.last.view, "rounds": self.local.rounds}
        if self.whole:
            weights, groups = self.whole[2].weights, self.vocabulary.one_of_columns
            free = outside(groups, len(self.vocabulary.names)).any()
            used = weights.novel if free else weights.grouped
            found["scale"] = self.whole[2].scale
            found["weights"] = {s: round(float(w), 2) for s, w in zip(SOURCES, used, strict=True)}
        return found

    def seen(self) -> Predictions:
        """By fits that left out the image."""
        everything = np.ones(self.given.shape[1], bool)
        if self.whole:
            return Predictions(*self._of_run(self.plan.attribute_folds), everything)
        assert self.local is not None
        return Predictions(self.local.last.seen.scores, np.full_like(self.given, -1), everything)

    def novel(self) -> Predictions:
        """By fits that left out the attribute too. It is testable if it then stands as some novel
        attribute does: with labels of its bases, or with only its name."""
        paired = as_pairs(self.vocabulary)
        bases = Bases.of(paired)
        testable, found = self.plan.derivable(bases, self.given), self.seen()
        if self.whole is None:
            assert self.local is not None
            novel = self.local.last.novel
            return found._replace(scores=(novel or found).scores, testable=testable)
        if self.whole[0].prior is not None:
            testable = np.isin(testable, np.delete(has_evidence(paired, self.given), bases.seen))
        for run in range(self.plan.attribute_folds):
            own, (scores, best) = self.plan.attribute_fold == run, self._of_run(run)
            found.scores[:, own], found.best[:, own] = scores[:, own], best[:, own]
        return found._replace(testable=testable)

    def _of_run(self, run: int) -> tuple[np.ndarray, np.ndarray]:
        assert self.whole is not None
        stacked = self.whole[2]
        scores = stacked.scores(run)
        best = np.full(scores.shape, -1, np.int8)
        for group in stacked.groups:
            best[:, group] = scores[:, group].argmax(axis=1)[:, None] == np.arange(len(group))
        seen = [self.vocabulary.attributes[column].seen for column in stacked.columns]
        return scores[:, seen], best[:, seen]


def _hiding(labels: Labels, rows: np.ndarray) -> Labels:
    """The same, without a label, a location or a keypoint in the mask `rows`."""
    keypoints = labels.keypoints
    return replace(
        labels,
        attributes=np.where(rows[:, None], np.int8(-1), labels.attributes),
        locations=labels.locations.where(~rows[labels.locations.row]),
        keypoints=None if keypoints is None else np.where(rows[:, None, None], np.nan, keypoints),
    )
