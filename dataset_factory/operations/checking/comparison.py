"""A model's answers beside the given ones, and what the sample makes of each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...evaluation.answers import wrong_answers
from ...evaluation.error_rates import CANNOT_TELL, RIGHT, UNCHECKED, WRONG, Tally
from ...evaluation.sampling import Draw, Weights, weigh
from ...folder import Folder
from ...folder.review_record import ReviewRecord
from ...folder.sample import RecordedDraw, Sample, read_learned
from ...schemas.answers import answered, per_attribute
from ...schemas.errors import counted
from ...schemas.guesses import Guesses
from ...schemas.labels import Labels
from ...schemas.manifest import DEFAULT
from ...schemas.model_answers import confidence
from ...schemas.vocabulary import Vocabulary

#: A question has no figure with fewer checked answers, or if gaps could move it by more.
FEWEST_CHECKED, MOST_GAPS = 10, 0.25
#: A blank in the sample reads as "can't tell" only if this share of the photo's questions is
#: answered, and that question on this share of the photos. Otherwise nobody has come to it yet.
_WORKED_THROUGH = 1 / 3
#: A photo that had so many answers before, and gains none though it was passed in a draw of which
#: this share is answered, had its blanks for a reason too.
_EARLIER_ANSWERS, _NEARLY_DONE = 4, 0.8


@dataclass(frozen=True)
class Comparison:
    """For N photos, A attributes and Q questions.

    Args:
        given: The labels of `default`.
        guesses: The model's. None of them comes from a fit that learned the sample's answer.
        draws: The recorded sample.
        cannot_tell, skipped: What the review page recorded, by id.
        refitted: Whether other fits than the final one made the guesses for the sample.
    """

    vocabulary: Vocabulary
    given: Labels
    guesses: Guesses
    draws: Sequence[RecordedDraw]
    cannot_tell: Mapping[str, Collection[str]]
    skipped: Collection[str]
    refitted: bool = False

    @classmethod
    def of(cls, folder: Folder, model: str | Labels | None) -> Self:
        """`model` is a config, or guesses in which each labelled photo was left out of its fit."""
        given, vocabulary = folder.labels(DEFAULT), folder.manifest.vocabulary_of(DEFAULT)
        predicted = folder.labels(model, places=False) if isinstance(model, str) else model
        guesses = Guesses.of(predicted, given)
        draws, record = Sample.read(folder).draws(given.ids, vocabulary), ReviewRecord.read(folder)
        found = cls(vocabulary, given, guesses, draws, record.cannot_tell, record.skipped)
        if isinstance(model, str):
            return found.held_out(*read_learned(folder, model, given))
        return replace(found, refitted=model is not None)

    def held_out(self, learned: np.ndarray, others: Guesses) -> Self:
        """With the guesses of `others` for the labels (N, A) that the model has `learned`.

        A photo for which they have none can't judge this model, and leaves the sample.
        """
        learned = learned & per_attribute(self.has_answer, self.vocabulary)
        guesses = Guesses(
            np.where(learned, others.scores, self.guesses.scores),
            np.where(learned, others.labels, self.guesses.labels),
        )
        spent = learned.any(axis=1) & ~(learned & (others.labels >= 0)).any(axis=1)
        draws, refitted = [d.without(spent) for d in self.draws], (others.labels >= 0).any()
        return replace(self, guesses=guesses, draws=draws, refitted=bool(refitted))

    @cached_property
    def has_answer(self) -> np.ndarray:
        """(N, Q) whether an answer is given."""
        return answered(self.given.attributes, self.vocabulary)

    @cached_property
    def guessed(self) -> np.ndarray:
        """(N, A) the model's labels. Options that it never speaks of are taken from the given."""
        labels, silent = self.guesses.labels, (self.guesses.labels < 0).all(axis=0)
        for question in self.vocabulary.questions:
            own = question.columns
            silent[own] &= question.kind == "any" and not silent[own].all()
        return np.where(silent, self.given.attributes.clip(0), labels)

    @cached_property
    def doubt(self) -> np.ndarray:
        """(N, Q) the model's probability that it is wrong, and NaN where it has no answer."""
        scores = np.where(self.guesses.labels < 0, self.guessed.clip(0), self.guesses.scores)
        return 1 - confidence(scores, self.guessed, self.vocabulary).astype(float).clip(0, 1)

    @cached_property
    def unchecked(self) -> np.ndarray:
        """(N, Q) the model's answers where none is given. The figures are of these."""
        return ~self.has_answer & ~np.isnan(self.doubt)

    @cached_property
    def asked(self) -> np.ndarray:
        """(N, Q) the questions that the sample asks."""
        nothing = np.zeros_like(self.has_answer)
        return np.any([nothing, *(d.open & (d.place >= 0)[:, None] for d in self.draws)], axis=0)

    @cached_property
    def found(self) -> np.ndarray:
        """(N, Q) whether the model is `RIGHT` or `WRONG`, or `CANNOT_TELL` or `UNCHECKED`."""
        wrong = wrong_answers(self.guessed, self.given.attributes, self.vocabulary)
        return np.select(
            [self.has_answer & wrong, self.has_answer, self._nobody_can_tell()],
            [WRONG, RIGHT, CANNOT_TELL],
            UNCHECKED,
        ).astype(np.int8)

    @cached_property
    def weights(self) -> list[Weights]:
        """For each question."""
        return [
            weigh(
                [Draw(d.size, d.place, d.open[:, number], d.pool) for d in self.draws],
                ~self.has_answer[:, number],
                self.found[:, number] != UNCHECKED,
            )
            for number in range(len(self.vocabulary.questions))
        ]

    @property
    def waiting(self) -> list[str]:
        """The sample's photos that lack an answer, in order. Skipped ones are among them."""
        modelled = ~np.isnan(self.doubt).all(axis=0)
        wanted = self.asked & (self.found == UNCHECKED) & (modelled | ~modelled.any())
        rows: dict[int, None] = {}
        for draw in self.draws:
            own = np.flatnonzero((draw.place >= 0) & wanted.any(axis=1))
            rows |= dict.fromkeys(own[np.argsort(draw.place[own])].tolist())
        return self.given.ids[list(rows)].tolist()

    def tally(self, number: int, among: np.ndarray | bool = True) -> Tally | None:
        """Of one question's answers `among` some photos (N,). None if all of those are given."""
        rows, weights = ~np.isnan(self.doubt[:, number]) & among, self.weights[number]
        if not (unchecked := self.unchecked[rows, number]).any():
            return None
        doubt, found = self.doubt[rows, number], self.found[rows, number]
        return Tally.of(
            doubt, unchecked, found, weights.weight[rows], weights.drawn[rows], self.refitted
        )

    def gaps(self, number: int) -> np.ndarray:
        """(N,) the photos whose answers the figure needs, and lacks."""
        needed = (np.abs(self.weights[number].weight) > 1e-6) & ~np.isnan(self.doubt[:, number])
        return needed & (self.found[:, number] == UNCHECKED)

    def why_no_figure(self, number: int, tally: Tally | None) -> str | None:
        """Why the sample tells nothing of this question, if it doesn't."""
        if tally is None:
            if self.has_answer[:, number].all():
                return "every photo has a given answer."
            return "the model doesn't answer it. Run `annotate`."
        if (checked := int(tally.checked.sum())) < FEWEST_CHECKED:
            return (
                f"it takes {FEWEST_CHECKED} answers from the start of the sample, which the model "
                f"has not learned. There {'is' if checked == 1 else 'are'} {checked}."
            )
        weights, gaps = self.weights[number], self.gaps(number)
        if tally.gap_share + weights.lost <= MOST_GAPS:
            return None
        if weights.lost > tally.gap_share:
            return "too many of the sample's photos were removed. Grow the sample."
        if unreached := int((gaps & ~self.asked[:, number]).sum()):
            return (
                f"the sample couldn't reach {counted(unreached, 'photo')}, which came or lost "
                "their answers after it was drawn. Grow the sample."
            )
        return "too many of the sample's photos were skipped. Answer them."

    def _nobody_can_tell(self) -> np.ndarray:
        asked, done = self.asked, self.asked & self.has_answer
        begun = done.any(axis=1) & ~np.isin(self.given.ids, list(self.skipped))
        questions = done[begun].sum(axis=0) >= (_WORKED_THROUGH * asked[begun].sum(axis=0)).clip(1)
        photos = done.sum(axis=1) >= _WORKED_THROUGH * (asked & questions).sum(axis=1)
        blank = asked & questions & ((begun & photos) | self._left_blank_again(begun))[:, None]
        names = [question.name for question in self.vocabulary.questions]
        for row in np.flatnonzero(np.isin(self.given.ids, list(self.cannot_tell))):
            blank[row] |= np.isin(names, list(self.cannot_tell[self.given.ids[row]]))
        return blank

    def _left_blank_again(self, begun: np.ndarray) -> np.ndarray:
        passed = np.zeros_like(begun)
        for draw in self.draws:
            drawn = draw.place >= 0
            if (begun & drawn).sum() >= max(_NEARLY_DONE * drawn.sum(), 1):
                passed |= drawn & (draw.place < draw.place[begun].max())
        passed &= ~begun & ~np.isin(self.given.ids, list(self.skipped))
        return passed & (self.has_answer.sum(axis=1) >= _EARLIER_ANSWERS)
