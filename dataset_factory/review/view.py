"""The photos as the page gets them, from one commit, one record of actions and one model."""

import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..folder.review_record import ReviewRecord
from ..folder.sample import SAMPLE, Sample
from ..schemas.answers import answered, per_question, to_answers
from ..schemas.guesses import Guesses
from ..schemas.labels import Labels
from ..schemas.model_answers import confidence, fill_gaps
from ..schemas.questions import Question
from .dataset import Snapshot
from .working_copy import WorkingCopy

#: The grid offers so many options beside a guess, if they have at least this probability.
_OTHERS, _LEAST = 3, 0.03


class View:
    """Each part is worked out when it is first needed, or taken from the `last` view if it can be.

    Arrays of shape (N, Q) have a column for each question.
    """

    def __init__(
        self, now: Snapshot, record: ReviewRecord, predicted: Labels | None, last: "View | None"
    ) -> None:
        self.now, self.record, self.predicted = now, record, predicted
        #: A later view has a higher version, in microseconds, which JavaScript holds exactly.
        self.version: int = max(time.time_ns() // 1000, last.version + 1 if last else 0)
        if last and self._same_rows_as(last):
            self.sample = last.sample
            if last.predicted is predicted:
                self.guesses = last.guesses

    @cached_property
    def sample(self) -> np.ndarray:
        """The rows of the random sample, in the order to answer them."""
        return self.rows_of(Sample.read(self.now.folder).ids)

    @cached_property
    def guesses(self) -> Guesses:
        """The model's guesses for each photo, but for those in the random sample.

        The user must answer the sample without the model's help. Its guesses are blanked here, so
        that the page can neither show them nor sort by them.
        """
        guesses = Guesses.of(self.predicted, self.now.labels)
        guesses.labels[self.sample], guesses.scores[self.sample] = -1, np.nan
        return guesses

    @cached_property
    def answered(self) -> np.ndarray:
        """(N, Q) whether the photo has a given answer to the question."""
        return answered(self.now.labels.attributes, self.now.vocabulary)

    @cached_property
    def reviewed(self) -> np.ndarray:
        """(N, Q) whether the user gave or confirmed the answer."""
        return per_question(self.now.reviewed, self.now.vocabulary) & self.answered

    @cached_property
    def cannot_tell(self) -> np.ndarray:
        """(N, Q) whether the user chose "can't tell", and the question is still unanswered."""
        found, names = np.zeros_like(self.answered), [q.name for q in self.now.questions]
        for row_id, marked in self.record.cannot_tell.items():
            if row_id in self.now.rows:
                found[self.now.rows[row_id]] = [name in marked for name in names]
        return found & ~self.answered

    @cached_property
    def open(self) -> np.ndarray:
        """(N, Q) the questions that still await the user."""
        return ~self.answered & ~self.cannot_tell

    @cached_property
    def skipped(self) -> np.ndarray:
        """(N,) whether the user has skipped the photo."""
        found = np.zeros(len(self.now.labels), bool)
        found[self.rows_of(self.record.skipped)] = True
        return found

    def rows_of(self, ids: Iterable[str]) -> np.ndarray:
        """The rows of those of these ids that the dataset still has."""
        return np.array([self.now.rows[i] for i in ids if i in self.now.rows], np.int64)

    def photos(self, ids: Sequence[str]) -> list[dict[str, Any]]:
        """Describe each of these photos as a dict that is sent to the page.

        Lists such as `answers` and `guesses` have an entry for each question. Only a question that
        still awaits the user has a guess.
        """
        now, vocabulary = self.now, self.now.vocabulary
        if not (held := WorkingCopy(now, self.record, ids)).ids:
            return []
        rows = self.rows_of(held.ids)
        scores = np.nan_to_num(self.guesses.scores[rows])
        filled = fill_gaps(held.labels, self.guesses.labels[rows], scores, vocabulary)
        given = answered(held.labels, vocabulary)
        guessed = answered(filled, vocabulary) & ~given & ~held.cannot_tell
        guessed &= per_question(self.guesses.labels[rows] >= 0, vocabulary)
        points: list[dict[str, Any]] = [{} for _ in rows]
        for (row, column), located in held.points.items():
            points[row][now.labels.names[column]] = located
        columns = {
            "id": held.ids,
            "about": [self._about(row) for row in rows],
            "answers": held.answers().tolist(),
            "reviewed": (per_question(held.reviewed, vocabulary) & given).tolist(),
            "guesses": np.where(guessed, to_answers(filled, vocabulary), np.array(None)).tolist(),
            "confidence": confidence(scores, filled, vocabulary).astype(float).round(3).tolist(),
            "likely": list(zip(*(_likely(scores, q) for q in now.questions), strict=True)),
            "points": points,
            "skipped": held.skipped.tolist(),
            "blind": np.isin(rows, self.sample).tolist(),
            "version": [self.version] * len(rows),
        }
        return [dict(zip(columns, own, strict=True)) for own in zip(*columns.values(), strict=True)]

    def _about(self, row: int) -> str:
        labels, manifest = self.now.labels, self.now.folder.manifest
        has_class = manifest.source.classified and labels.label[row] >= 0
        named = [manifest.classes[labels.label[row]].name] if has_class else []
        return " · ".join([labels.ids[row], *named, labels.split[row]])

    def _same_rows_as(self, last: "View") -> bool:
        old, new = last.now, self.now
        samples = [snapshot.folder.manifest.assets.get(SAMPLE) for snapshot in (old, new)]
        same_names = old.labels.names == new.labels.names and samples[0] == samples[1]
        return same_names and np.array_equal(old.labels.ids, new.labels.ids)


def _likely(scores: np.ndarray, question: Question) -> list[list[str]]:
    """For each row of `scores`, the likeliest options of a question that takes only one."""
    own = scores[:, question.columns] * (question.kind != "any")
    if question.kind == "yes_no":
        own = np.c_[own, 1 - own]
    best = np.argsort(-own, axis=1, kind="stable")[:, : _OTHERS + 1]
    return [
        [question.options[at] for at in order if row[at] >= _LEAST]
        for row, order in zip(own.tolist(), best.tolist(), strict=True)
    ]
