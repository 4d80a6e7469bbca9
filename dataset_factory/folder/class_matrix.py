"""The class-attribute matrix: its computation from labels, and its CSV file."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .spreadsheet import to_csv_bytes


class ClassMeans:
    """The mean of each class's known labels, from counts of `positive` and `known` ones."""

    def __init__(self, classes: int, attributes: int) -> None:
        self.positive = np.zeros((classes, attributes))
        self.known = np.zeros((classes, attributes))

    def add(self, label: np.ndarray, attributes: np.ndarray) -> None:
        order = np.argsort(label)[np.count_nonzero(label < 0) :]
        classes, starts = np.unique(label[order], return_index=True)
        rows = attributes[order]
        for total, counted in ((self.positive, rows == 1), (self.known, rows >= 0)):
            total[classes] += np.add.reduceat(counted, starts, dtype=np.int32)

    @property
    def matrix(self) -> np.ndarray:
        """(classes, attributes), NaN where a class has no known label."""
        with np.errstate(invalid="ignore"):
            return self.positive / self.known


def to_csv(matrix: np.ndarray, classes: Sequence[str], attributes: Sequence[str]) -> bytes:
    rows = (
        [name, *(None if math.isnan(value) else value for value in values.tolist())]
        for name, values in zip(classes, np.array(matrix, float), strict=True)
    )
    return to_csv_bytes(["class", *attributes], rows)


def from_csv(path: Path) -> np.ndarray:
    with path.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return np.array([[float(cell or "nan") for cell in row[1:]] for row in rows])
