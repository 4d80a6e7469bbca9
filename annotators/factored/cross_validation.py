"""Fitting `factored`. Every choice is made with the validation rows' labels hidden."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from pydantic import JsonValue

from ...schemas.labels import Labels
from ...schemas.vocabulary import Vocabulary
from ..bases import Bases
from ..confusions import confusion_matrix
from ..contract import Progress, Training
from ..one_of import outside
from .folds import CrossValidationPlan
from .linear_terms import Examples, Inputs, fit_terms
from .local.rounds import LocalFit, fit_in_rounds, unlocated
from .model import ImageReader, Model, as_pairs, typical_photos
from .prior import PAIR, kinds, text_skill
from .selection import Selection, Typical
from .stack import SOURCES
from .stacked_fit import StackedFit, widened
from .thresholds import choose_thresholds, guard_and_thresholds

#: Beside a text model, the local model waits for this many labelled images.
LOCAL_IMAGES = 24
#: Where the text model alone reaches this AUROC, the attributes are plain to see in the whole
#: image. Guessing their locations would triple the time and add next to nothing.
PLAIN_AUROC = 0.98


class WholeFit(NamedTuple):
    """The whole-image model's reader, what it read, and what cross-validation found."""

    reader: ImageReader
    inputs: Inputs
    typical: Typical
    stacked: StackedFit


@dataclass(frozen=True)
class CrossValidation:
    """The local and the whole-image model, fitted by one plan. Either may be missing."""

    vocabulary: Vocabulary
    plan: CrossValidationPlan
    given: np.ndarray
    local: LocalFit | None
    whole: WholeFit | None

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
        plan = CrossValidationPlan.draw(
            bases, labels.label, training.validation, seed, labels.photo
        )
        located = len(labels.locations.row) > 0 or labels.keypoints is not None

        def fit_local() -> LocalFit:
            confusions = confusion_matrix(vocabulary) * (kinds(vocabulary) == PAIR)
            features = training.features
            return fit_in_rounds(paired, labels, features, plan, confusions, seed, progress)

        # With locations the local model needs no help, unless names or groups have more to add.
        if (given == 1).any() and not (
            text or vocabulary.one_of or unlocated(paired, labels).any()
        ):
            return cls(vocabulary, plan, given, fit_local(), None)
        reader, inputs, typical = ImageReader.fit(
            vocabulary, training.features, training.unlabelled, text, seed
        )
        wide = widened(vocabulary, given)
        selection = Selection.of(vocabulary, inputs, wide, typical)
        wanted = text is None or len(given) >= LOCAL_IMAGES
        if text and not located:
            wanted &= text_skill(inputs.cues[0], wide)[0] < PLAIN_AUROC
        local = fit_local() if wanted and (given == 1).any() else None
        grouped = ~outside(vocabulary.one_of_columns, len(vocabulary.names))
        columns = np.union1d(bases.seen, np.flatnonzero(grouped))
        with progress("Weighing the evidence", plan.attribute_folds + 1) as advance:
            last = local.last if local else None
            stacked = StackedFit.of(
                vocabulary, inputs, given, plan, columns, selection, last, advance
            )
        return cls(vocabulary, plan, given, local, WholeFit(reader, inputs, typical, stacked))

    def twin(self) -> Model:
        """The model that owes nothing to the validation rows' labels."""
        whole = None
        if self.whole:
            reader, _, _, stacked = self.whole
            whole = stacked.model(reader, stacked.terms, self.given)
        return Model(self.vocabulary, self.local.twin if self.local else None, whole)

    def final(self, training: Training) -> tuple[Model, np.ndarray]:
        """The model that makes the twin's choices but learns from all labels, with thresholds."""
        vocabulary, labels = self.vocabulary, training.labels
        given = widened(vocabulary, labels.attributes)
        photos = typical_photos(training.features, training.unlabelled)
        local = self.local.final(labels) if self.local else None
        if self.whole is None:
            model = Model(vocabulary, local, None)
            return model, choose_thresholds(vocabulary, model.typical_scores(photos, None), given)
        reader, inputs, typical, stacked = self.whole
        selection = Selection.of(vocabulary, inputs, given, typical)
        terms = fit_terms(vocabulary, inputs, given, stacked.scale, selection.presumed)
        whole = replace(stacked, selection=selection).model(reader, terms, labels.attributes)
        learned = Model(vocabulary, local, whole).typical_scores(photos, typical.inputs)
        guard, thresholds = guard_and_thresholds(
            vocabulary, selection, Examples(inputs, given), stacked.held_out(), typical, learned
        )
        return Model(vocabulary, local, whole._replace(guard=guard)), thresholds

    @property
    def chosen(self) -> dict[str, JsonValue]:
        found: dict[str, JsonValue] = {}
        if self.local:
            found = {"view": self.local.last.view, "rounds": self.local.rounds}
        if self.whole:
            weights, groups = self.whole.stacked.weights, self.vocabulary.one_of_columns
            free = outside(groups, len(self.vocabulary.names)).any()
            used = weights.novel if free else weights.grouped
            found["scale"] = self.whole.stacked.scale
            found["weights"] = {s: round(float(w), 2) for s, w in zip(SOURCES, used, strict=True)}
        return found

    def held_out(self) -> np.ndarray:
        """(N, S): the seen attributes' scores, by fits that left out the photo."""
        if self.whole:
            seen = [attribute.seen for attribute in self.vocabulary.attributes]
            return self.whole.stacked.held_out()[:, seen]
        assert self.local is not None
        return self.local.last.seen.scores


def _hiding(labels: Labels, rows: np.ndarray) -> Labels:
    """The same, without a label, a location or a keypoint in the mask `rows`."""
    keypoints = labels.keypoints
    return replace(
        labels,
        attributes=np.where(rows[:, None], np.int8(-1), labels.attributes),
        locations=labels.locations.where(~rows[labels.locations.row]),
        keypoints=None if keypoints is None else np.where(rows[:, None, None], np.nan, keypoints),
    )
