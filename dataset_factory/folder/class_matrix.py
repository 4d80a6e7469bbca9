"""The class-attribute matrix: its computation from labels, and its CSV file."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .spreadsheet import to_csv_bytes


class ClassMeans:
    """The mean of each class's known labels, gathered a batch at a time."""

    def __init__(self, classes: int, attributes: int) -> None:
        self._positive = np.zeros((classes, attributes))
        self._known = np.zeros((classes, attributes))

    def add(self, label: np.ndarray, attributes: np.ndarray) -> None:
        for index in np.unique(label[label >= 0]):
            rows = attributes[label == index]
            self._positive[index] += (rows == 1).sum(axis=0)
            self._known[index] += (rows >= 0).sum(axis=0)

    @property
    def matrix(self) -> np.ndarray:
        """(classes, attributes), NaN where a class has no known label."""
        with np.errstate(invalid="ignore"):
            return self._positive / self._known


def to_csv(matrix: np.ndarray, classes: Sequence[str], attributes: Sequence[str]) -> bytes:
    rows = (
        [name, *(None if np.isnan(value) else value for value in values.tolist())]
        for name, values in zip(classes, np.array(matrix, float), strict=True)
    )
    return to_csv_bytes(["class", *attributes], rows)


def from_csv(path: Path) -> np.ndarray:
    with path.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return np.array([[float(cell or "nan") for cell in row[1:]] for row in rows])
