"""The xlsa17 benchmark's pair of files: features in one, signatures and splits in the other."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.manifest import SPLITS
from ...schemas.record import require_unique
from .att_splits import AttSplits, read_att_splits, read_mat, strings

FEATURES_FILE = "res101.mat"
SPLITS_FILE = "att_splits.mat"
#: MAT files before v7.3 count a variable's bytes in 32 bits, and MATLAB reads half of that.
MOST_BYTES = 2**31 - 2**12


@dataclass(frozen=True)
class Xlsa:
    """N images of C classes with A attributes.

    `features` is (N, D). `ids`, `files`, `label` and `split` are (N,), and `validation` marks the
    train rows of validation classes. `matrix` is (C, A) with NaN for unknown. `attributes` (N, A)
    are each image's own labels, which only our exports have.
    """

    ids: np.ndarray
    files: np.ndarray | None
    features: np.ndarray
    label: np.ndarray
    split: np.ndarray
    validation: np.ndarray
    attributes: np.ndarray | None
    matrix: np.ndarray
    class_names: tuple[str, ...]
    attribute_names: tuple[str, ...]

    def take(self, rows: np.ndarray) -> Self:
        """The rows of a mask, and only the classes that they have."""
        arrays: dict[str, Any] = {
            name: value if rows.all() else value[rows]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray) and name != "matrix"
        }
        classes, arrays["label"] = np.unique(arrays["label"], return_inverse=True)
        names = tuple(self.class_names[index] for index in classes)
        return replace(self, **arrays, matrix=self.matrix[classes], class_names=names)


def read_xlsa(features_file: Path, splits_file: Path) -> Xlsa:
    """Read the pair. An image that no split lists has the split ""."""
    splits = read_att_splits(splits_file)
    fields = read_mat(features_file, "features", "labels")
    matrix = _matrix(splits, splits_file)
    label = _labels(fields["labels"], len(matrix), features_file)
    split = np.full(len(label), "", object)
    for name, rows in splits.rows.items():
        if rows.max(initial=0) >= len(label):
            raise DatasetFactoryError(
                f"{splits_file} lists image {rows.max() + 1:,}, but {features_file} has "
                f"{len(label):,}. Are they of one dataset?"
            )
        split[rows] = name
    numbers = [str(row + 1) for row in range(len(label))]
    files = _texts(fields, "image_files", len(label), features_file)
    return Xlsa(
        ids=np.array(_names(fields, "image_ids", numbers, features_file), object),
        files=np.array([_file_name(file) for file in files], object) if files else None,
        features=_features(fields["features"], len(label), features_file),
        label=label,
        split=split,
        validation=np.isin(np.arange(len(label)), splits.validation),
        attributes=_image_attributes(fields, (len(label), matrix.shape[1]), features_file),
        matrix=matrix,
        class_names=_names(
            splits.fields, "allclasses_names", _numbered("class", len(matrix)), splits_file
        ),
        attribute_names=_names(
            splits.fields, "attribute_names", _numbered("attribute", matrix.shape[1]), splits_file
        ),
    )


def xlsa_files(data: Xlsa, signatures: np.ndarray) -> dict[str, bytes]:
    """The two files by name. `signatures` is the matrix at unit length, without unknowns."""
    if data.features.nbytes > MOST_BYTES:
        raise DatasetFactoryError(
            f"The features take {data.features.nbytes / 2**30:.1f} GB, and a MAT file's variable "
            "holds 2 GB. Use a backbone with fewer channels."
        )
    train, seen, unseen = (data.split == name for name in SPLITS)
    masks = {
        "trainval_loc": train,
        "train_loc": train & ~data.validation,
        "val_loc": data.validation,
        "test_seen_loc": seen,
        "test_unseen_loc": unseen,
    }
    images = {
        "features": data.features.T,
        "labels": _from_one(data.label),
        "image_files": _cells(data.ids if data.files is None else data.files),
        "image_ids": _cells(data.ids),
        **({} if data.attributes is None else {"image_attributes": data.attributes.T}),
    }
    classes = {
        "att": signatures.T,
        "original_att": np.nan_to_num(data.matrix.T, nan=-1),
        "allclasses_names": _cells(data.class_names),
        "attribute_names": _cells(data.attribute_names),
        **{name: _from_one(np.flatnonzero(mask)) for name, mask in masks.items()},
    }
    return {FEATURES_FILE: _mat_bytes(images), SPLITS_FILE: _mat_bytes(classes)}


def _matrix(splits: AttSplits, path: Path) -> np.ndarray:
    """The class matrix. `original_att` is preferred, because it shows which entries are unknown.

    It is used only if `att` is the same matrix with rows of unit length.
    """
    att, original = splits.signatures, splits.original
    if att.ndim != 2 or not att.size or np.isinf(att).any():
        raise DatasetFactoryError(f"att in {path} must be attributes × classes, and finite.")
    if original is None or original.shape != att.shape or np.isinf(original).any():
        return att
    unknown = np.isnan(original) | ((original == -1) & (original[original != -1] >= 0).all())
    known, normalised = np.where(unknown, 0, original), np.where(unknown, 0, att)
    lengths = [np.linalg.norm(m, axis=1, keepdims=True) for m in (known, normalised)]
    if not np.allclose(known * lengths[1], normalised * lengths[0], atol=1e-4 * lengths[0].max()):
        return att
    if set(np.unique(original)) == {-1, 1} and (att[unknown] < 0).all():
        return att  # -1 means absent here
    percent = known.min() >= 0 and 1 < known.max() <= 100
    return np.where(unknown, np.nan, known / (100 if percent else 1))


def _labels(values: np.ndarray, classes: int, path: Path) -> np.ndarray:
    numbers = np.ravel(values)
    if numbers.dtype.kind not in "iuf" or not np.isin(numbers, np.arange(classes) + 1).all():
        raise DatasetFactoryError(
            f"labels in {path} must be numbers from 1 to {classes}, one for each column of att."
        )
    return numbers.astype(np.int64) - 1


def _features(values: Any, rows: int, path: Path) -> np.ndarray:
    """Features are stored D × N, but N × D is taken where only that fits the labels."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf" or values.ndim != 2:
        raise DatasetFactoryError(f"features in {path} must be a full matrix of real numbers.")
    if rows not in values.shape or not values.size:
        raise DatasetFactoryError(f"{path} has {rows:,} labels, but features of {values.shape}.")
    with np.errstate(over="ignore"):
        features = np.ascontiguousarray(values.T if values.shape[1] == rows else values, np.float32)
    if len(bad := np.flatnonzero(~np.isfinite(features).all(axis=1))):
        raise DatasetFactoryError(
            f"{path} has NaN or infinite features for image {listing(bad + 1)}, counted from 1. "
            "Compute them again."
        )
    return features


def _image_attributes(
    fields: dict[str, Any], shape: tuple[int, int], path: Path
) -> np.ndarray | None:
    if "image_attributes" not in fields:
        return None
    labels = fields["image_attributes"].T
    if labels.shape != shape or not np.isin(labels, (-1, 0, 1)).all():
        raise DatasetFactoryError(
            f"image_attributes in {path} must be {shape[1]} × {shape[0]} labels of 1, 0 or -1."
        )
    return labels.astype(np.int8)


def _texts(fields: dict[str, Any], name: str, count: int, path: Path) -> tuple[str, ...]:
    texts = strings(fields[name]) if name in fields else ()
    if texts and len(texts) != count:
        raise DatasetFactoryError(f"{name} in {path} has {len(texts):,} entries, not {count:,}.")
    return texts


def _names(fields: dict[str, Any], name: str, usual: Sequence[str], path: Path) -> tuple[str, ...]:
    return checked_names(_texts(fields, name, len(usual), path) or usual, f"{name} in {path}")


def checked_names(names: Sequence[str], where: str) -> tuple[str, ...]:
    try:
        require_unique(names, "names")
    except ValueError as error:
        raise DatasetFactoryError(f"{where} has {error}. Each must be different.") from error
    if not all(names):
        raise DatasetFactoryError(f"{where} has an empty name.")
    return tuple(names)


def _numbered(word: str, count: int) -> list[str]:
    return [f"{word}-{number + 1}" for number in range(count)]


def _file_name(path: str) -> str:
    """Cut an absolute path to its last two parts. The published files name their authors' disks."""
    absolute = re.match(r"[/\\~]|[A-Za-z]:", path)
    return "/".join(re.split(r"[/\\]+", path)[1:][-2:]) if absolute else path


def _from_one(indices: np.ndarray) -> np.ndarray:
    return (indices + 1).astype(np.int32)[:, None]


def _cells(texts: Sequence[str] | np.ndarray) -> np.ndarray:
    return np.array(list(texts), object)[:, None]


def _mat_bytes(fields: dict[str, Any]) -> bytes:
    from scipy.io import savemat

    file = io.BytesIO()
    savemat(file, fields)
    return file.getvalue()
