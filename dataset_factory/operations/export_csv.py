"""`export csv`: a config's labels as one table, which imports again unchanged."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..folder import Folder
from ..folder.spreadsheet import to_csv_bytes
from ..hub.access import open_dataset
from ..schemas.answers import conflicts
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.files import refuse_existing, write_atomically
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.result import Result, lines
from ..schemas.vocabulary import Vocabulary
from ..sources.labels.cells import tidy
from ..sources.vocabulary.writing import WRITTEN_BY_US, exact_yaml, vocabulary_beside

#: The cells for the labels 0, 1 and -1. pandas and R read NA as missing, and so does the import.
_CELLS = np.array([0, 1, "NA"], object)


@dataclass(frozen=True)
class CsvExport(Result):
    """`vocabulary` is the file beside `path` that holds the groups and the seen attributes."""

    path: Path
    vocabulary: Path
    rows: int
    attributes: int

    def describe(self) -> str:
        return lines(
            f"Wrote {self.rows:,} rows of {self.attributes:,} attributes to {self.path}",
            f"Wrote their vocabulary to {self.vocabulary}",
        )


def export_csv(
    path: str | Path, out: str | Path, *, config: str = DEFAULT, overwrite: bool = False
) -> CsvExport:
    """Write a config's labels with a row per image, for `import_folder`, `relabel` or pandas.

    Args:
        path: A dataset folder or a Hub id.
        out: The CSV file. The vocabulary goes beside it, as NAME.vocabulary.yaml.
        config: The config whose labels are written.
        overwrite: Replace `out` if it exists.

    Command (Share):
        dataset-factory export csv DIR OUT

    Example:
        >>> dataset_factory.export_csv("mine", "labels.csv", config="factored").rows
        300
    """
    target = Path(out).expanduser()
    if target.is_dir() or target.suffix.lower() not in (".csv", ".txt", ""):
        raise DatasetFactoryError(f"{out} must be a file that ends in .csv.")
    refuse_existing(target, overwrite)
    folder = open_dataset(path)
    folder.manifest.require_fresh([config], results=False)
    labels = folder.labels(config)
    words = _obeyed_groups(folder.manifest.vocabulary_of(config), labels.attributes)
    beside, vocabulary = vocabulary_beside(target), exact_yaml(words)
    if beside.exists() and (old := beside.read_bytes()) != vocabulary:
        if not old.startswith(WRITTEN_BY_US.encode()):
            raise DatasetFactoryError(f"{beside} exists and is no export. Choose another name.")
        refuse_existing(beside, overwrite)
    before, after = _image_columns(folder, config, labels), _location_column(labels, words)
    if taken := [name for name in labels.names if tidy(name) in {*before, *after}]:
        raise DatasetFactoryError(
            f"The attribute {listing(taken)} is named like another column. `rename` it first."
        )
    columns = [*before.values(), *_CELLS[labels.attributes].T, *after.values()]
    table = to_csv_bytes([*before, *labels.names, *after], zip(*columns, strict=True))
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, table)
    write_atomically(beside, vocabulary)
    return CsvExport(target, beside, len(labels), len(labels.names))


def _obeyed_groups(vocabulary: Vocabulary, labels: np.ndarray) -> Vocabulary:
    """Noisy labels may break a `one_of` group, and would then be refused."""
    broken = zip(vocabulary.questions, conflicts(labels, vocabulary).any(axis=0), strict=True)
    groups = {question.attributes for question, wrong in broken if wrong}
    return vocabulary.replace(one_of=[group for group in vocabulary.one_of if group not in groups])


def _image_columns(folder: Folder, config: str, labels: Labels) -> dict[str, Any]:
    """`image` is the name of the file, and `id` is there only where it is something else."""
    manifest, columns = folder.manifest, {"image": labels.ids}
    if "file_name" in manifest.config(config).columns:
        tables = folder.batches(config, ["file_name"])
        files = np.concatenate([table["file_name"].to_numpy() for _, table in tables])
        if (files != labels.ids).any():
            columns = {"id": labels.ids, "image": files}
    if manifest.source.classified:
        columns["class"] = np.array([*manifest.class_names, "NA"], object)[labels.label]
    return {**columns, "split": labels.split}


def _location_column(labels: Labels, vocabulary: Vocabulary) -> dict[str, list[str]]:
    places: list[list[dict[str, Any]]] = [[] for _ in range(len(labels))]
    for row, place in _places(labels, vocabulary):
        places[row].append(place)
    cells = [json.dumps(some, ensure_ascii=False) if some else "" for some in places]
    return {"locations": cells} if any(cells) else {}


def _places(labels: Labels, vocabulary: Vocabulary) -> Iterator[tuple[int, dict[str, Any]]]:
    at = labels.locations
    for row, column, (x, y) in zip(at.row, at.attribute, _short(at.xy), strict=True):
        yield row, {"attribute": labels.names[column], "x": x, "y": y}
    if labels.keypoints is not None:
        shown = np.nonzero(~np.isnan(labels.keypoints[..., 0]))
        for row, column, (x, y) in zip(*shown, _short(labels.keypoints[shown]), strict=True):
            yield row, {"part": vocabulary.keypoints[column], "x": x, "y": y, "visible": 1}


def _short(xy: np.ndarray) -> list[list[float]]:
    """float32 values with the fewest digits that give them back."""
    return list(xy.astype(np.float32).astype(str).astype(float).tolist())
