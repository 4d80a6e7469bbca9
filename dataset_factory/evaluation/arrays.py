"""Checks of the arrays that evaluators are given, and the preparation of class signatures."""

import numpy as np
from numpy.typing import ArrayLike

from ..schemas.errors import DatasetFactoryError, listing


def finite_matrix(values: ArrayLike, what: str, width: int | None = None) -> np.ndarray:
    """`values` as a (rows, columns) float32 array without NaN or infinity."""
    with np.errstate(over="ignore"):
        matrix = np.asarray(values, np.float32)
    if matrix.ndim != 2 or not matrix.size or width not in (None, matrix.shape[1]):
        raise DatasetFactoryError(
            f"The {what} must have shape (rows, {width or 'columns'}), not {matrix.shape}."
        )
    if len(bad := np.flatnonzero(~np.isfinite(matrix).all(axis=1))):
        raise DatasetFactoryError(
            f"The {what} hold NaN or infinity in rows {listing(bad)}, counted from 0. "
            "Compute those rows again or leave them out."
        )
    return matrix


def class_labels(values: ArrayLike, rows: int, classes: int) -> np.ndarray:
    """`values` as (rows,) indices of classes."""
    labels = np.asarray(values)
    if labels.shape != (rows,) or not np.isin(labels, np.arange(classes)).all():
        raise DatasetFactoryError(
            f"There must be {rows} labels, one for each row, and each must be the index of a "
            f"signature: 0 to {classes - 1}."
        )
    return labels.astype(np.int64)


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row at length 1. A row of zeros stays as it is."""
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / np.where(lengths > 0, lengths, 1)


def unit_signatures(matrix: ArrayLike, seen: np.ndarray) -> np.ndarray:
    """Rows of unit length. An unknown (NaN) entry takes its attribute's mean over `seen` rows."""
    matrix = np.asarray(matrix, np.float64)
    known = ~np.isnan(matrix)
    means = np.nansum(matrix[seen], axis=0) / np.maximum(known[seen].sum(axis=0), 1)
    return unit_rows(np.where(known, matrix, means))


def binary_signatures(matrix: np.ndarray, threshold: float | None = None) -> np.ndarray:
    """1 above `threshold`, else 0, and -1 for unknown (NaN).

    The default threshold is the mean of all known entries, the rule of Animals with Attributes.
    """
    known = ~np.isnan(matrix)
    if threshold is None:
        threshold = matrix[known].mean() if known.any() else 0.0
    return np.where(known, matrix > threshold, -1).astype(np.int8)


def twin_rows(signatures: np.ndarray) -> list[np.ndarray]:
    """The groups of classes whose signatures are identical, so that they can't be told apart."""
    _, group, sizes = np.unique(signatures, axis=0, return_inverse=True, return_counts=True)
    return [np.flatnonzero(group.ravel() == index) for index in np.flatnonzero(sizes > 1)]
