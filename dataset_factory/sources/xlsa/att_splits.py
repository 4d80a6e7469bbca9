"""Reading the MATLAB files of the xlsa17 benchmark."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...schemas.errors import DatasetFactoryError

_LOCATIONS = {
    "train": "trainval_loc",
    "test_seen": "test_seen_loc",
    "test_unseen": "test_unseen_loc",
}


@dataclass(frozen=True)
class AttSplits:
    """An `att_splits.mat`. Rows count from 0.

    `signatures` and `original` are (classes, attributes). `rows` maps each split to its rows.
    `validation` holds the `train` rows of the validation classes, and is empty in editions
    without them. `fields` is the whole file.
    """

    signatures: np.ndarray
    original: np.ndarray | None
    class_names: tuple[str, ...] | None
    rows: dict[str, np.ndarray]
    validation: np.ndarray
    fields: dict[str, Any]


def read_mat(path: Path, *required: str) -> dict[str, Any]:
    from scipy.io import loadmat

    if not path.is_file():
        raise DatasetFactoryError(f"{path} does not exist.")
    try:
        fields = loadmat(path, appendmat=False)
    except NotImplementedError as error:
        raise DatasetFactoryError(
            f"{path} is a v7.3 MAT file. In MATLAB, save it again with `save(..., '-v7')`."
        ) from error
    except Exception as error:  # SciPy raises many kinds on a damaged file
        raise DatasetFactoryError(f"{path} can't be read as a MAT file: {error}") from error
    if missing := [name for name in required if name not in fields]:
        raise DatasetFactoryError(f"{path} has no variable {missing[0]!r}.")
    return fields


def read_att_splits(path: str | Path) -> AttSplits:
    path = Path(path).expanduser()
    fields = read_mat(path, "att", *_LOCATIONS.values())
    rows = {split: _rows(fields, name, path) for split, name in _LOCATIONS.items()}
    listed = np.concatenate(list(rows.values()))
    if len(np.unique(listed)) < len(listed):
        raise DatasetFactoryError(f"{path} lists an image twice in its training and test splits.")
    # Some editions list the test_seen images of the validation classes in val_loc as well.
    validation = _rows(fields, "val_loc", path) if "val_loc" in fields else listed[:0]
    return AttSplits(
        signatures=np.asarray(fields["att"], float).T,
        original=np.asarray(fields["original_att"], float).T if "original_att" in fields else None,
        class_names=strings(fields["allclasses_names"]) if "allclasses_names" in fields else None,
        rows=rows,
        validation=np.intersect1d(validation, rows["train"]),
        fields=fields,
    )


def strings(cells: np.ndarray) -> tuple[str, ...]:
    """The texts of a MATLAB cell array or character matrix."""
    return tuple("".join(map(str, np.ravel(cell))).strip() for cell in cells.ravel())


def _rows(fields: dict[str, Any], name: str, path: Path) -> np.ndarray:
    numbers = np.ravel(fields[name]).astype(np.int64)
    if (numbers < 1).any():
        raise DatasetFactoryError(f"{name} in {path} must count images from 1.")
    return numbers - 1
