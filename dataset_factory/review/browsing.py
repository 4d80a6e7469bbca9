"""Filtering and sorting the photos."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow.compute as pc
from pydantic import Field

from ..schemas.answers import not_applicable, per_question
from ..schemas.errors import check_choice
from ..schemas.questions import Question
from ..schemas.record import Record
from .view import View

Origin = Literal["any", "unchecked", "model", "given", "reviewed", "none", "cannot_tell", "skipped"]


class Filter(Record):
    """Which photos to list.

    Args:
        question: With it, `answer` and `origin` are about this question. Without, a photo passes
            if any of its answers has the `origin`.
        answer: The given answer or, where there is none, the model's.
        name: Words that are all in the id or the file name.
        phrase, like: Sort by how well a photo fits these words, or is like the photo of this id.
        duplicates: Only photos that have copies, side by side.
        grouped: Sort by answer, and leave out the photos that `question` doesn't apply to.
    """

    question: str | None = None
    answer: str | None = None
    origin: Origin = "any"
    label: int | None = None
    split: str | None = None
    name: str = Field(default="", max_length=1000)
    phrase: str | None = Field(default=None, max_length=1000)
    like: str | None = None
    duplicates: bool = False
    grouped: bool = False


def matching_rows(view: View, asked: Filter, order: Sequence[str] | None) -> np.ndarray:
    """The rows that pass. With `order`, only those among these ids, and in their order."""
    now, labels = view.now, view.now.labels
    keep = _named(view, asked.name)
    if asked.label is not None:
        keep &= labels.label == asked.label
    if asked.split is not None:
        keep &= labels.split == asked.split
    rows = np.arange(len(labels)) if order is None else view.rows_of(order)
    if asked.question is None:
        keep &= _has_origin(view, asked.origin, slice(None))
        return rows[keep[rows]]
    question = now.vocabulary.question(asked.question)
    number = now.questions.index(question)
    keep &= _has_origin(view, asked.origin, slice(number, number + 1))
    is_open, chosen = view.open[:, number], _chosen(view, question, view.open[:, number])
    if asked.answer is not None:
        check_choice(asked.answer, question.options, "answer")
        keep &= chosen[:, question.options.index(asked.answer)]
    if asked.grouped and question.only_for:
        keep &= ~not_applicable(labels.attributes, now.vocabulary)[:, number]
    rows = rows[keep[rows]]
    if asked.grouped and order is None:
        # Guesses come first, then by option, and the doubtful ones of a group lie together.
        first = np.where(chosen.any(axis=1), chosen.argmax(axis=1), chosen.shape[1])[rows]
        rows = rows[np.lexsort((-_sureness(view, question)[rows], first, ~is_open[rows]))]
    return rows


def _chosen(view: View, question: Question, is_open: np.ndarray) -> np.ndarray:
    """(N, K) the options that a photo shows: the given ones, and guessed ones where it is open."""
    given, guessed = (
        labels.take(question.columns, axis=1)
        for labels in (view.now.labels.attributes, view.guesses.labels)
    )
    gaps = (given < 0) & is_open[:, None]
    values = (1, 0) if question.kind == "yes_no" else (1,)
    return np.hstack([(given == value) | (gaps & (guessed == value)) for value in values])


def _named(view: View, words: str) -> np.ndarray:
    keep = np.ones(len(view.now.labels), bool)
    for word in words.split():
        found = (pc.match_substring(names, word, ignore_case=True) for names in view.now.names)
        keep &= np.any([column.fill_null(False).to_numpy() for column in found], axis=0)
    return keep


def _has_origin(view: View, origin: Origin, questions: slice) -> np.ndarray:
    match origin:
        case "any":
            return np.ones_like(view.skipped)
        case "skipped":
            return view.skipped
        case "none":
            return view.open[:, questions].all(axis=1)
        case "model":
            found = view.open & per_question(view.guesses.labels >= 0, view.now.vocabulary)
        case "given":
            found = view.answered & ~view.reviewed
        case "unchecked":
            found = ~view.reviewed & ~view.cannot_tell
        case "reviewed":
            found = view.reviewed
        case "cannot_tell":
            found = view.cannot_tell
    return found[:, questions].any(axis=1)


def _sureness(view: View, question: Question) -> np.ndarray:
    scores = view.guesses.scores.take(question.columns, axis=1)
    sure = scores.max(axis=1) if question.kind == "one" else np.abs(scores - 0.5).min(axis=1)
    return np.nan_to_num(sure)
