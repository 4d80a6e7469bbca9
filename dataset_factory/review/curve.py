"""The model's quality against the photos labelled, measured on photos that chance chose.

Suggested photos are the hard ones, so a score on them would be too low. The train rows are
therefore put in one random order, which the page works through between suggestions. The labelled
start of that order is a random sample, however the other labels came about. Each model's guesses
for it are kept, out of fold where the model knew the answer, and all models are scored on the
sample as it is now.
"""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from ..schemas.files import write_atomically
from ..schemas.labels import Labels
from ..schemas.record import Record

#: A sample of this size has a standard error of at most 0.023 on an accuracy.
SAMPLE_LIMIT = 500
SMALLEST_SAMPLE = 10
_MODELS_KEPT = 60


class Point(NamedTuple):
    """`error` is the standard error of `f1`."""

    labelled: int
    f1: float
    error: float


class _Model(Record):
    labelled: int
    positives: dict[str, list[int]]


class _Models(Record):
    names: tuple[str, ...] = ()
    models: tuple[_Model, ...] = ()


def random_order(labels: Labels, seed: int) -> list[str]:
    """The ids of the first train rows in an order that no label and no other row affects."""
    ids = labels.ids[labels.split == "train"].tolist()
    return sorted(ids, key=lambda i: hashlib.sha256(f"{seed}/{i}".encode()).digest())[:SAMPLE_LIMIT]


def labelled_rows(attributes: np.ndarray) -> np.ndarray:
    """(N,) Whether a row knows half as many labels as the fullest, not just a corrected one."""
    known = (attributes >= 0).sum(axis=1)
    return (known > 0) & (2 * known >= known.max(initial=0))


def random_sample(
    order: Sequence[int], labelled: np.ndarray, skipped: Collection[int]
) -> list[int]:
    """The rows of `order` before the first that is neither labelled nor skipped."""
    waiting = (at for at, row in enumerate(order) if not labelled[row] and row not in skipped)
    return [row for row in order[: next(waiting, len(order))] if labelled[row]]


def micro_f1(predicted: np.ndarray, given: np.ndarray) -> tuple[float, float]:
    """F1 over the known cells of (n, A) labels, and its standard error with rows as the units.

    Within `one_of` groups it equals the accuracy.
    """
    said, true = predicted & (given >= 0), given == 1
    hits, total = 2 * (said & true).sum(axis=1), said.sum(axis=1) + true.sum(axis=1)
    f1 = hits.sum() / max(total.sum(), 1)
    error = (hits - f1 * total).std(ddof=1) * len(given) ** 0.5 / max(total.sum(), 1)
    return float(f1), float(error)


class Curve:
    """The models' guesses, kept in `file` so that the curve outlasts the server."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._kept = _Models()
        with suppress(OSError, ValidationError):  # a lost curve begins again
            self._kept = _Models.model_validate_json(file.read_bytes())

    def add(self, labelled: int, predicted: Labels) -> None:
        """Keep a model's guesses for the rows of the random order."""
        earlier = self._kept.models if self._kept.names == predicted.names else ()
        models = [model for model in earlier if model.labelled < labelled]
        if len(models) >= _MODELS_KEPT:
            models = models[::2]
        rows = zip(predicted.ids, predicted.attributes, strict=True)
        positives = {row_id: np.flatnonzero(row == 1).tolist() for row_id, row in rows}
        models.append(_Model(labelled=labelled, positives=positives))
        self._kept = _Models(names=predicted.names, models=tuple(models))
        self._file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self._file, self._kept.model_dump_json().encode())

    def points(self, sample: Labels) -> list[Point]:
        kept, points = self._kept, []
        for model in kept.models if kept.names == sample.names else ():
            rows = [row for row, row_id in enumerate(sample.ids) if row_id in model.positives]
            if len(rows) >= SMALLEST_SAMPLE:
                predicted = np.zeros(sample.attributes.shape, bool)
                for row in rows:
                    predicted[row, model.positives[sample.ids[row]]] = True
                f1, error = micro_f1(predicted[rows], sample.attributes[rows])
                points.append(Point(model.labelled, f1, error))
        return points
