"""Filtering the rows."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from ..schemas.errors import DatasetFactoryError
from ..schemas.guesses import Guesses
from ..schemas.record import Record
from ..schemas.vocabulary import positions
from .dataset import Snapshot

PAGE = 48


class Filter(Record):
    """With an `attribute`, `value`, `origin` and the scores are about that label alone.

    Without one, a row matches if any of its labels has the `origin`, and its score is the model's
    highest. `value` is that of the given label or, where that is unknown, the model's.
    """

    label: int | None = None
    attribute: str | None = None
    value: Literal["present", "absent", "unknown", "any"] = "present"
    split: str | None = None
    origin: Literal["given", "reviewed", "model", "none"] | None = None
    low: float | None = None
    high: float | None = None
    duplicates: bool = False
    page: int = Field(default=0, ge=0)


def matching_rows(
    now: Snapshot, guesses: Guesses, asked: Filter, copies: Sequence[Sequence[str]]
) -> np.ndarray:
    """The rows that pass: copies side by side, else by the attribute's score, else as stored."""
    labels = now.labels
    columns = slice(None)
    if asked.attribute is not None:
        (column,) = positions([asked.attribute], labels.names)
        columns = slice(column, column + 1)
    given, guessed = labels.attributes[:, columns], guesses.labels[:, columns]
    score = np.fmax.reduce(guesses.scores[:, columns], axis=1)
    keep = np.ones(len(labels), bool)
    if asked.label is not None:
        keep &= labels.label == asked.label
    if asked.split is not None:
        keep &= labels.split == asked.split
    if asked.attribute is not None and asked.value != "any":
        shown = np.where(given >= 0, given, guessed)[:, 0]
        keep &= shown == {"present": 1, "absent": 0, "unknown": -1}[asked.value]
    if asked.origin is not None:
        keep &= _has_origin(asked.origin, given, guessed, now.reviewed[:, columns])
    if asked.low is not None or asked.high is not None:
        if np.isnan(score).all():
            raise DatasetFactoryError("There are no scores yet. They come with the first model.")
        keep &= (score >= (asked.low or 0)) & (score <= (1 if asked.high is None else asked.high))
    order = np.arange(len(labels))
    if asked.duplicates:
        order = np.array([now.rows[i] for ids in copies for i in ids if i in now.rows], np.int64)
    elif asked.attribute is not None:
        order = np.argsort(-score, kind="stable")
    return order[keep[order]]


def _has_origin(
    origin: str, given: np.ndarray, guessed: np.ndarray, reviewed: np.ndarray
) -> np.ndarray:
    if origin == "none":
        return (given < 0).all(axis=1)
    if origin == "model":
        return ((given < 0) & (guessed >= 0)).any(axis=1)
    return ((given >= 0) & (reviewed == (origin == "reviewed"))).any(axis=1)
