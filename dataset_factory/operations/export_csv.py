"""`export csv`: a config's labels as one table, which imports again unchanged."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..exports.label_table import label_cells
from ..folder import Folder, FolderLike
from ..folder.answer_table import as_cell, file_names, kept_columns
from ..folder.export_marks import AS_EXPORTED, LABELS, Columns, marks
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

_HEADINGS = {"id", "image", "split", "locations", AS_EXPORTED}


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
    path: FolderLike, out: str | Path, *, config: str = DEFAULT, overwrite: bool = False
) -> CsvExport:
    """Write the labels as a CSV file with a column for each attribute.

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
    others = {*_HEADINGS, "class"} if folder.manifest.source.classified else _HEADINGS
    if taken := [name for name in labels.names if tidy(name) in others]:
        raise DatasetFactoryError(
            f"The attribute {listing(taken)} is named like another column. `rename` it first."
        )
    columns = _columns(folder, config, labels)
    table = to_csv_bytes(list(columns), zip(*columns.values(), strict=True))
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, table)
    write_atomically(beside, vocabulary)
    return CsvExport(target, beside, len(labels), len(labels.names))


def _obeyed_groups(vocabulary: Vocabulary, labels: np.ndarray) -> Vocabulary:
    """Noisy labels may break a `one_of` group, and would then be refused."""
    broken = zip(vocabulary.questions, conflicts(labels, vocabulary).any(axis=0), strict=True)
    groups = {question.attributes for question, wrong in broken if wrong}
    return vocabulary.replace(one_of=[group for group in vocabulary.one_of if group not in groups])


def _columns(folder: Folder, config: str, labels: Labels) -> Columns:
    """`image` is the name of the file, and `id` is there only where it is something else."""
    files, cells = file_names(folder, config), label_cells(labels, folder.manifest)
    columns = {"image": labels.ids}
    if files is not None and (files != labels.ids).any():
        columns = {"id": labels.ids, "image": files}
    shown = {"class": cells["class"]} if folder.manifest.source.classified else {}
    shown |= {"split": labels.split, **cells}
    if not any(shown["locations"]):
        del shown["locations"]
    given = None
    if config != DEFAULT:
        given = label_cells(folder.labels(DEFAULT).align(labels.ids), folder.manifest)
    kept = {
        name: np.array(list(map(as_cell, column.to_pylist())), object)
        for name, column in kept_columns(folder, config).items()
    }
    return {**columns, **shown, **kept, AS_EXPORTED: marks(LABELS, labels.ids, shown, given)}
