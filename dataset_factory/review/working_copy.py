"""A few photos' answers in memory. Actions change them here, and one commit stores the result."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from ..folder.edits.changes import LabelChanges
from ..folder.review_record import Held, PhotoChange, ReviewRecord
from ..schemas.answers import (
    KEEP,
    answered,
    complete,
    explain_conflicts,
    labels_for,
    to_answers,
    updated,
)
from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import Locations
from ..schemas.questions import Question
from ..schemas.vocabulary import positions
from .dataset import Snapshot
from .forms import CANNOT_TELL, PhotoAnswers

#: The letters of `Held.labels`: unknown, absent, present, and the last two once reviewed.
_LETTERS = "?01ny"
_VALUES = np.array([-1, 0, 1, 0, 1], np.int8)
#: By id, why a photo was left as it is.
Problems = dict[str, str]


class WorkingCopy:
    """The photos among `ids` that the dataset has.

    `labels` and `reviewed` are (N, A), `cannot_tell` is (N, Q) and `skipped` (N,). `points` has
    the (x, y) of each (row, column) that is located.
    """

    def __init__(self, now: Snapshot, record: ReviewRecord, ids: Sequence[str]) -> None:
        self.vocabulary, self._questions = now.vocabulary, now.questions
        self._numbers = {question.name: at for at, question in enumerate(now.questions)}
        self.ids = [i for i in dict.fromkeys(ids) if i in now.rows]
        self._rows = {row_id: row for row, row_id in enumerate(self.ids)}
        rows = np.array([now.rows[i] for i in self.ids], np.int64)
        self.labels = complete(now.labels.attributes[rows], self.vocabulary).astype(np.int8)
        self.reviewed = now.reviewed[rows]
        self.skipped = np.array([i in record.skipped for i in self.ids], bool)
        marks = [
            [name in record.cannot_tell.get(i, ()) for name in self._numbers] for i in self.ids
        ]
        self.cannot_tell = np.array(marks, bool).reshape(len(rows), len(self._questions))
        self.points: dict[tuple[int, int], list[tuple[float, float]]] = {}
        at = now.labels.locations.take(rows)
        for row, column, (x, y) in zip(
            at.row.tolist(), at.attribute.tolist(), at.xy.tolist(), strict=True
        ):
            self.points[row, column] = [*self.points.get((row, column), ()), (x, y)]

    def copy(self) -> Self:
        other = copy(self)
        for name in ("labels", "reviewed", "cannot_tell", "skipped", "points"):
            setattr(other, name, getattr(self, name).copy())
        return other

    def answers(self) -> np.ndarray:
        """(N, Q): each answer as text, `CANNOT_TELL`, or None."""
        texts = to_answers(self.labels, self.vocabulary)
        texts[self.cannot_tell & np.equal(texts, np.array(None))] = CANNOT_TELL
        return texts

    def answer(self, photos: Sequence[PhotoAnswers]) -> Problems:
        """Take new answers. A photo whose answers can't be taken stays as it is."""
        said, stored, problems = np.full_like(self.labels, KEEP), self.answers(), {}
        for photo in photos:
            try:
                said[self._rows[photo.id]] = self._labels_of(photo, stored)
            except KeyError as error:
                problems[photo.id] = f"the dataset no longer has {error}"
            except DatasetFactoryError as error:
                problems[photo.id] = str(error).removesuffix(".")
        problems |= self._set_labels(said)
        for photo in (photo for photo in photos if photo.id not in problems):
            row = self._rows[photo.id]
            self.skipped[row] = photo.skip
            self.reviewed[row] |= said[row] >= 0
            for name, text in photo.answers.items():
                self.cannot_tell[row, self._numbers[name]] = text == CANNOT_TELL
            for name, points in photo.points.items():
                self.points[row, self.vocabulary.names.index(name)] = points
        self._tidy()
        return problems

    def restore(self, photos: Mapping[str, PhotoChange], forward: bool) -> Problems:
        """Undo recorded changes, or with `forward` redo them. What has changed since stays."""
        said, problems = np.full_like(self.labels, KEEP), {}
        restored: list[tuple[int, Question, Held]] = []
        for row_id, change in photos.items():
            if (row := self._rows.get(row_id)) is None:
                problems[row_id] = "the dataset no longer has it"
                continue
            for name, states in change.questions.items():
                left, wanted = states if forward else states[::-1]
                question = self._questions[self._numbers[name]]
                if _same_answer(self._held(row, question), left):
                    said[row, question.columns] = _labels(wanted)
                    restored.append((row, question, wanted))
                else:
                    problems[row_id] = f"its {name} has been changed since"
            if change.skipped:
                self.skipped[row] = change.skipped[forward]
        refused = self._set_labels(said)
        for row, question, wanted in restored:
            if self.ids[row] not in refused:
                self._mark_as(row, question, wanted)
        self._tidy()
        return problems | refused

    def changes_since(self, old: Self) -> dict[str, PhotoChange]:
        """What `restore` needs to go back to `old`, by id."""
        cells, found = self._changed_cells(old), {}
        for row, row_id in enumerate(self.ids):
            questions = {
                question.name: (old._held(row, question), self._held(row, question))
                for at, question in enumerate(self._questions)
                if cells[row, question.columns].any()
                or self.cannot_tell[row, at] != old.cannot_tell[row, at]
            }
            was, now = bool(old.skipped[row]), bool(self.skipped[row])
            if questions or was != now:
                skipped = (was, now) if was != now else None
                found[row_id] = PhotoChange(questions=questions, skipped=skipped)
        return found

    def label_changes(self, old: Self) -> tuple[LabelChanges, np.ndarray]:
        """The edit that turns the rows of `old` into these, and their `reviewed` after it."""
        rows = np.flatnonzero(self._changed_cells(old).any(axis=1))
        changes = LabelChanges.none(np.array(self.ids, object)[rows], self.labels.shape[1])
        changes.values[:], changes.placed[:] = self.labels[rows], self._moved(old)[rows]
        points = [
            (at, column, *xy)
            for at, column in np.argwhere(changes.placed).tolist()
            for xy in self.points.get((rows[at], column), ())
        ]
        found = np.array(points, float).reshape(-1, 4)
        row, column = found[:, :2].astype(np.int64).T
        located = Locations(row, column, found[:, 2:].astype(np.float32))
        return replace(changes, locations=located), self.reviewed[rows]

    def marked(self, record: ReviewRecord) -> ReviewRecord:
        """`record`, with these photos' skips and "can't tell"."""
        names, ids = np.array(list(self._numbers), object), np.array(self.ids, object)
        own = {i: tuple(names[marks]) for i, marks in zip(ids, self.cannot_tell, strict=True)}
        return record.replace(
            skipped=record.skipped.difference(ids).union(ids[self.skipped]),
            cannot_tell={i: marks for i, marks in (record.cannot_tell | own).items() if marks},
        )

    def _labels_of(self, photo: PhotoAnswers, stored: np.ndarray) -> np.ndarray:
        """(A,) the labels that a photo's new answers name, and KEEP for the others."""
        said = np.full(self.labels.shape[1], KEEP, np.int8)
        positions(photo.points, self.vocabulary.names)
        for name, text in photo.answers.items():
            now = stored[self._rows[photo.id], self._numbers[name]]
            if now not in (photo.seen.get(name), text):
                was = "can't tell" if now == CANNOT_TELL else now or "unanswered"
                raise DatasetFactoryError(f"its {name} was changed to “{was}” meanwhile")
            question = self._questions[self._numbers[name]]
            said[question.columns] = labels_for(question, text or None)
        return said

    def _set_labels(self, said: np.ndarray) -> Problems:
        """Apply `said` and all that follows from it, but not to rows that would break a rule."""
        new = updated(self.labels, said, self.vocabulary)
        asked = np.flatnonzero((said != KEEP).any(axis=1))
        broken = {asked[at]: text for at, text in explain_conflicts(new[asked], self.vocabulary)}
        new[list(broken)] = self.labels[list(broken)]
        self.reviewed &= new == self.labels
        self.labels = new.astype(np.int8)
        return {self.ids[row]: text for row, text in broken.items()}

    def _tidy(self) -> None:
        """Only an unanswered question can be "can't tell", and only a present label has points."""
        self.cannot_tell &= ~answered(self.labels, self.vocabulary)
        self.points = {at: xy for at, xy in self.points.items() if xy and self.labels[at] == 1}

    def _held(self, row: int, question: Question) -> Held:
        columns = question.columns
        codes = self.labels[row, columns] + 1 + 2 * self.reviewed[row, columns]
        return Held(
            labels="".join(_LETTERS[code] for code in codes),
            cannot_tell=bool(self.cannot_tell[row, self._numbers[question.name]]),
            points=tuple(
                (at, *xy) for at, c in enumerate(columns) for xy in self.points.get((row, c), ())
            ),
        )

    def _mark_as(self, row: int, question: Question, held: Held) -> None:
        self.reviewed[row, question.columns] = [letter in "ny" for letter in held.labels]
        self.cannot_tell[row, self._numbers[question.name]] = held.cannot_tell
        for at, column in enumerate(question.columns):
            self.points[row, column] = [(x, y) for own, x, y in held.points if own == at]

    def _changed_cells(self, old: Self) -> np.ndarray:
        return (self.labels != old.labels) | (self.reviewed != old.reviewed) | self._moved(old)

    def _moved(self, old: Self) -> np.ndarray:
        moved = np.zeros(self.labels.shape, bool)
        for at in self.points.keys() | old.points.keys():
            moved[at] = self.points.get(at) != old.points.get(at)
        return moved


def _labels(held: Held) -> np.ndarray:
    return _VALUES[[_LETTERS.index(letter) for letter in held.labels]]


def _same_answer(one: Held, other: Held) -> bool:
    return np.array_equal(_labels(one), _labels(other)) and one.cannot_tell == other.cannot_tell
