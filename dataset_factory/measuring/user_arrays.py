"""A user's own scores, features and signatures, joined to a dataset's rows and classes."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from ..folder import Folder
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.vocabulary import Vocabulary
from ..sources.images.index import ImageIndex
from ..sources.labels.image_column import match_images
from ..sources.labels.names import NameIndex
from ..sources.labels.table import Table, first, repeated
from ..sources.number_files import NumberFile, read_numbers
from ..sources.text_files import loose_class_name

#: The column of class names is looked for among so many.
_NAME_COLUMNS = 20


def read_features(folder: Folder, path: Path, ids: Sequence[str] | np.ndarray) -> np.ndarray:
    """(ids, D) float32."""
    file = read_numbers(path)
    key, found = _image_ids(folder, file, None, skip_missing=True)
    require_rows(file.text, set(ids) - set(found.values()), ids)
    row_of = {name: row for row, name in found.items()}
    with np.errstate(over="ignore"):
        features = file.matrix(file.value_columns(key))[[row_of[name] for name in ids]]
        features = features.astype(np.float32, copy=False)
    if (bad := ~np.isfinite(features).all(axis=1)).any():
        raise DatasetFactoryError(
            f"{path} has an empty, NaN or infinite value for {listing(np.array(ids)[bad])}."
        )
    return features


def read_signatures(folder: Folder, path: Path, classes: np.ndarray) -> np.ndarray:
    """(all classes, D), with NaN for unknown. Each of `classes` must have a row."""
    if not path.expanduser().exists():
        raise DatasetFactoryError(f'`signatures` is "scores", "labels" or a file, not {path}.')
    file, names = read_numbers(path), folder.manifest.class_names
    key, label = _class_of_each_row(file.text, names)
    if twice := repeated(names[index] for index in label if index >= 0):
        raise DatasetFactoryError(f"{path} has several rows for {listing(twice)}.")
    if len(lacking := np.setdiff1d(classes, label)):
        stray = [file.text.columns[key][row] for row in np.flatnonzero(label < 0) if key]
        raise DatasetFactoryError(
            f"{path} has no row for these classes: {listing(names[i] for i in lacking)}."
            + (f" It has {listing(stray)}, which the dataset doesn't." if stray else "")
        )
    values = file.matrix(file.value_columns(key))
    if np.isinf(values).any():
        raise file.text.error(first(np.isinf(values).any(axis=1)), "a value is infinite.")
    matrix = np.full((len(names), values.shape[1]), np.nan)
    matrix[label[label >= 0]] = values[label >= 0]
    return matrix


def read_scores(
    folder: Folder, path: Path, image_column: str | None, skip_missing: bool
) -> tuple[list[str], list[str], np.ndarray]:
    """The file's ids, its attributes in the dataset's order, and their (N, A) probabilities."""
    file, vocabulary = read_numbers(path), folder.manifest.vocabulary
    key, found = _image_ids(folder, file, image_column, skip_missing)
    rows, ids = list(found), list(found.values())
    columns = _attribute_columns(file, key, vocabulary)
    scores = file.matrix(list(columns.values()))[rows]
    if scores.shape[1] != len(columns):
        raise DatasetFactoryError(f"{path} must have one number in each cell, and has lists.")
    if len(bad := np.argwhere(~((scores >= 0) & (scores <= 1)))):
        names, text = list(columns), file.text
        cells = [
            f"{'nothing' if np.isnan(scores[r, c]) else f'{scores[r, c]:.9g}'} for {names[c]!r} "
            f"of {ids[r]} ({text.unit} {text.lines[rows[r]]})"
            for r, c in bad[:4]
        ]
        raise DatasetFactoryError(
            f"Scores must be probabilities from 0 to 1, and {path} has {len(bad):,} that aren't, "
            f"such as {listing(cells)}. Pass logits through a sigmoid, and divide percentages by "
            "100."
        )
    return ids, list(columns), scores.astype(np.float32)


def require_rows(where: object, missing: set[str], among: Sequence[str] | np.ndarray) -> None:
    """Name the ids that a file should have had, in the order of `among`."""
    if missing:
        raise DatasetFactoryError(
            f"{where} has no row for {len(missing):,} of the {len(among):,} ids that it needs: "
            f"{listing(key for key in among if key in missing)}."
        )


def _image_ids(
    folder: Folder, file: NumberFile, column: str | None, skip_missing: bool
) -> tuple[str, dict[int, str]]:
    """The column that names the images, and by row the id of each that the dataset has."""
    if not file.text.columns:
        raise DatasetFactoryError(
            f"{file.text} doesn't say which image each row is about. Add the dataset's ids, as a "
            "column `id` or an array `ids`."
        )
    index = ImageIndex.of_dataset(folder)
    key, rows = match_images(file.text, index, column, skip_missing)
    ids = {row: index.ids[image] for row, image in enumerate(rows) if image >= 0}
    if twice := repeated(ids.values()):
        raise DatasetFactoryError(f"{file.text} has several rows for {listing(twice)}.")
    return key, ids


def _attribute_columns(file: NumberFile, key: str, vocabulary: Vocabulary) -> dict[str, str]:
    """Each attribute's column, in the vocabulary's order."""
    known, values = NameIndex(vocabulary), file.value_columns(key)
    columns = [c for c in (*file.parsed, *file.text.columns) if c != key and known.get(c)]
    columns = list(dict.fromkeys([*columns, *values]))
    remedy = f"Each column needs an attribute's name, such as {listing(vocabulary.names, 3)}."
    found = dict(zip(columns, known.match(columns, file.text, remedy), strict=True))
    if twice := repeated(found.values()):
        raise DatasetFactoryError(f"{file.text} has several columns for {listing(twice)}.")
    column_of = {name: column for column, name in found.items()}
    return {name: column_of[name] for name in vocabulary.names if name in column_of}


def _class_of_each_row(table: Table, names: Sequence[str]) -> tuple[str | None, np.ndarray]:
    """The column that names the classes, and each row's index, or -1 for another class."""
    if not table.columns and len(table) == len(names):  # A bare matrix is indexed by `label`.
        return None, np.arange(len(names))
    loose = [loose_class_name(name) for name in names]
    alike = set(repeated(loose))
    index = {text: i for i, text in enumerate(loose) if text not in alike}
    exact = {name: i for i, name in enumerate(names)}
    found = {
        column: np.array(
            [exact.get(c, index.get(loose_class_name(c), -1)) for c in map(str, cells)]
        )
        for column, cells in islice(table.columns.items(), _NAME_COLUMNS)
    }
    key = max(found, key=lambda column: len(set(found[column]) - {-1}), default=None)
    if key is None or (found[key] < 0).all():
        raise DatasetFactoryError(
            f"{table} names no class of the dataset. It needs a column `class`, or an array "
            f"`classes`, with names such as {listing(names, 3)}."
        )
    return key, found[key]
