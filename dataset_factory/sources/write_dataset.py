"""`write_dataset`: a dataset from data that a program holds."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..folder import Folder
from ..folder.transaction import require_vacant
from ..parallel.progress import note
from ..schemas.columns import COLUMNS
from ..schemas.errors import DatasetFactoryError, check_seed
from ..schemas.keywords import takes
from ..schemas.manifest import ClassRecord, Provenance, Source
from ..schemas.versions import versions
from .labels.options import LabelOptions
from .new_dataset import write_photos
from .table_photos import PhotoTables
from .vocabulary.reading import as_vocabulary
from .writing import write_from_rows


@takes(LabelOptions, without=["all_images", "labels_from_folders", "encoding"])
def write_dataset(
    path: str | Path,
    data: Any = None,
    *,
    vocabulary: Any = None,
    classes: Sequence[str] | Sequence[ClassRecord] = (),
    unseen_classes: Collection[str] = (),
    source: str | Source = "Labelled photos",
    provenance: Provenance | None = None,
    class_matrix: np.ndarray | None = None,
    seed: int = 0,
    rows: Any = None,
    **reading: Any,
) -> Folder:
    """Make a dataset folder from a table or from rows. It appears whole or not at all.

    Args:
        path: A new or empty folder.
        data: A pandas DataFrame, a `datasets.Dataset` or a `DatasetDict`. One column has the
            photos, as PIL images, paths or bytes, and the others are read like a label file's.
            Or a dict for each photo, which is read only as it is needed. It has an `id`, and
            `attributes`: a label of 1, 0 or -1 for each, or a dict of the known ones by name.
            It may have an `image`, a `class` name, a `split`, `locations` (dicts of `attribute`,
            `x` and `y`), and other columns of docs/format.md, such as `features`. A source that
            has arrays gives (split, `pyarrow.Table`) pairs in the stored form instead.
        vocabulary: The questions: a vocabulary file, the same as a dict, a `Vocabulary`, another
            dataset's `Folder`, or attribute names. Without it, a table's columns are the questions.
        classes: For dicts: the class names, or records that also give their roles.
        unseen_classes: Those of the class names that are kept for testing.
        source: The card's title, or a `Source` with a description and citations too.
        provenance: How the labels arose, for the card.
        class_matrix: For dicts: (classes, attributes) signatures. By default the labels' means.
        seed: Decides the validation classes, and the splits of rows that have none.
        rows: The former name of `data`.
        **reading: How to read a table's columns, such as `ignore`. Dicts take only `keep`.

    Example:
        >>> frame = pandas.DataFrame({"image": ["a.jpg", "b.jpg"], "colour": ["red", "blue"]})
        >>> dataset_factory.write_dataset("shoes", frame)
    """
    check_seed(seed)
    require_vacant(root := Path(path).expanduser().absolute())
    data, options = rows if data is None else data, LabelOptions(**reading)
    if isinstance(vocabulary, Folder):
        vocabulary = vocabulary.manifest.vocabulary
    words = None if vocabulary is None else as_vocabulary(vocabulary)
    if isinstance(source, str):
        source = Source(kind="python", title=source, classified=bool(classes))
    provenance = provenance or Provenance(
        kind="source",
        description="The labels as their source gave them.",
        command=(),
        seed=seed,
        versions=versions("pillow"),
    )
    may_be_dicts = words is not None and reading.keys() <= {"keep"}
    if _is_table(data) and not (may_be_dicts and _has_rows_as_dicts(data, options.keep)):
        if classes or class_matrix is not None:
            raise DatasetFactoryError(
                "A table's classes are those of its column `class`, so `classes` and "
                "`class_matrix` can't apply. Name another column with `class_column`."
            )
        with PhotoTables.beside(root, options) as photos:
            photos.add(data)
            index, given = photos.read(words)
            note(str(given.summary))
            return write_photos(
                root, index, given, source, provenance, unseen_classes=unseen_classes, seed=seed
            )
    if data is None or isinstance(data, str | Path | Mapping) or not (words and may_be_dicts):
        raise DatasetFactoryError(
            "`data` must be a DataFrame, a Dataset, or a dict for each photo. Dicts need a "
            "`vocabulary`, and take no reading option but `keep`. `import_folder` reads files."
        )
    return write_from_rows(
        root,
        data,
        vocabulary=words,
        classes=classes,
        source=source,
        provenance=provenance,
        unseen_classes=unseen_classes,
        class_matrix=class_matrix,
        keep=options.keep,
        seed=seed,
    )


def _is_table(data: Any) -> bool:
    if isinstance(data, Mapping):
        return bool(data) and all(map(_is_table, data.values()))
    return hasattr(data, "with_format") or hasattr(data, "iloc")


def _has_rows_as_dicts(data: Any, keep: Sequence[str]) -> bool:
    """Whether it is a Dataset whose rows are just the dicts that `write_dataset` takes."""
    names = None if isinstance(data, Mapping) else getattr(data, "column_names", None)
    keys = {*COLUMNS, "class", "split", *keep} - {"label"}
    return {"id", "attributes"} <= set(names or ()) <= keys
