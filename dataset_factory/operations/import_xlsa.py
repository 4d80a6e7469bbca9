"""`import xlsa`: a benchmark's features, signatures and splits, without images."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..evaluation.arrays import binary_signatures
from ..folder.transaction import require_vacant
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, check_seed, listing
from ..schemas.labels import Locations, from_matrix
from ..schemas.manifest import Provenance, Source
from ..schemas.remake import remake_command
from ..schemas.versions import versions
from ..schemas.vocabulary import Attribute, Vocabulary
from ..sources import splitting
from ..sources.text_files import loose_class_name, optional_path, read_class_list, read_names
from ..sources.writing import tables_by_split, write_from_rows
from ..sources.xlsa.files import (
    FEATURES_FILE,
    SPLITS_FILE,
    Xlsa,
    checked_names,
    read_xlsa,
)
from .info import Info, info

#: The test classes of Jayaraman and Grauman (2014), chosen with `unseen_classes="sun10"`.
SUN10 = (
    "inn/indoor",
    "flea market/indoor",
    "lab classroom",
    "outhouse/outdoor",
    "chemical plant",
    "mineshaft",
    "lake/natural",
    "shoe shop",
    "art school",
    "archive",
)


def import_xlsa(
    source: str | Path,
    path: str | Path,
    *,
    features: str | Path | None = None,
    splits: str | Path | None = None,
    attribute_names: str | Path | None = None,
    unseen_classes: str | Path | None = None,
    title: str = "Image features in the xlsa17 layout",
    seed: int = 0,
) -> Info:
    """Import a benchmark's features, signatures and splits.

    It reads res101.mat and att_splits.mat, as in the xlsa17 benchmark.

    Args:
        source: The folder with the two files.
        path: A new or empty folder for the dataset.
        features: Another file in place of res101.mat, inside `source` or elsewhere.
        splits: Another file in place of att_splits.mat.
        attribute_names: A file with a name on each line.
        unseen_classes: A file with a class on each line, or "sun10". The split is then drawn anew.
        title: The card's title.
        seed: Decides the drawn split and validation classes.

    Command (Make a dataset):
        dataset-factory import xlsa SOURCE DIR

    Example:
        >>> dataset_factory.import_xlsa("xlsa17/data/AWA2", "awa2")
    """
    source, root = Path(source).expanduser(), Path(path).expanduser()
    check_seed(seed)
    require_vacant(root)
    files = _find(source, features or FEATURES_FILE), _find(source, splits or SPLITS_FILE)
    data, rng = read_xlsa(*files), np.random.default_rng(seed)
    if attribute_names:
        data = _named(data, Path(attribute_names).expanduser())
    if unseen_classes:
        split = splitting.split_rows(data.label, _unseen(data, unseen_classes), rng)
        data = replace(data, split=split, validation=np.zeros(len(split), bool))
    data = _listed(data, files[1])
    command = remake_command(
        import_xlsa,
        "SOURCE",
        "DIR",
        features=optional_path(features),
        splits=optional_path(splits),
        attribute_names=optional_path(attribute_names),
        unseen_classes="sun10" if unseen_classes == "sun10" else optional_path(unseen_classes),
        title=title,
        seed=seed,
    )
    provenance = Provenance(
        kind="source",
        description=(
            "Each image has its class's signature, with 1 where that is above the mean of the "
            "class-attribute matrix. The images themselves were not labelled."
            if data.attributes is None
            else "Each image's labels are those that the feature file holds."
        ),
        command=command,
        seed=seed,
        versions=versions("scipy"),
    )
    rows = tables_by_split(data.split, partial(_table, data, binary_signatures(data.matrix)), 2000)
    write_from_rows(
        root,
        rows,
        vocabulary=Vocabulary(
            attributes=[Attribute(name=n, seen=True) for n in data.attribute_names]
        ),
        classes=splitting.class_records(
            data.class_names, data.label, data.split, rng, set(data.label[data.validation])
        ),
        source=_source(data, title, resplit=bool(unseen_classes)),
        provenance=provenance,
        class_matrix=data.matrix,
    )
    return info(root)


def _find(source: Path, name: str | Path) -> Path:
    if not source.is_dir():
        raise DatasetFactoryError(
            f"{source} is not a folder. Give the one that holds {FEATURES_FILE} and {SPLITS_FILE}."
        )
    given = Path(name).expanduser()
    usual = name in (FEATURES_FILE, SPLITS_FILE)
    for path in [source / given] if usual else [given, source / given]:
        if path.is_file():
            return path
    raise DatasetFactoryError(
        f"{source} has no {name}. Name the files with `features` and `splits`. MAT files there: "
        f"{listing(sorted(file.name for file in source.glob('*.mat'))) or 'none'}."
    )


def _named(data: Xlsa, path: Path) -> Xlsa:
    names = checked_names(read_names(path), str(path))
    if len(names) != len(data.attribute_names):
        raise DatasetFactoryError(
            f"{path} has {len(names)} names for {len(data.attribute_names)} attributes. "
            "It takes one name a line, without a header."
        )
    return replace(data, attribute_names=names)


def _unseen(data: Xlsa, choice: str | Path) -> np.ndarray:
    if choice != "sun10":
        names = read_class_list(choice, data.class_names)
        return np.flatnonzero(np.isin(data.class_names, names))
    # SUN's folders, and so some lists of its classes, start with the name's first letter.
    known = [loose_class_name(re.sub(r"^[/_]?([a-z])[/_](?=\1)", "", n)) for n in data.class_names]
    if lacking := [name for name in SUN10 if loose_class_name(name) not in known]:
        raise DatasetFactoryError(f"sun10 is for SUN, and these files lack {listing(lacking, 3)}.")
    return np.array([known.index(loose_class_name(name)) for name in SUN10])


def _listed(data: Xlsa, splits_file: Path) -> Xlsa:
    """Leave out the images of no split and the classes without images, as the field's code does."""
    if not (data.split == "train").any():
        raise DatasetFactoryError(f"{splits_file} lists no training image.")
    listed = data.take(data.split != "")
    if unlisted := len(data.ids) - len(listed.ids):
        note(f"{unlisted:,} images are in no split, and are left out.")
    if empty := sorted(set(data.class_names) - set(listed.class_names)):
        note(f"These classes have no images, and are left out: {listing(empty)}.")
    return listed


def _source(data: Xlsa, title: str, resplit: bool) -> Source:
    split = (
        "was drawn from a seed, with given unseen classes" if resplit else "is that of the files"
    )
    return Source(
        kind="xlsa",
        title=title,
        description=(
            f"Vectors of {data.features.shape[1]:,} features for {len(data.ids):,} images of "
            f"{len(data.class_names):,} classes, without the images. The split {split}."
        ),
        settings={"split_from_file": not resplit},
        scored_splits=("test_unseen",) if "test_unseen" in data.split else ("test_seen",),
    )


def _table(data: Xlsa, signatures: np.ndarray, rows: np.ndarray) -> pa.Table:
    labels = signatures[data.label[rows]] if data.attributes is None else data.attributes[rows]
    return pa.table(
        {
            "id": data.ids[rows],
            "label": data.label[rows],
            "attributes": from_matrix("attributes", labels),
            "locations": Locations.empty().to_column(len(rows)),
            "features": from_matrix("features", data.features[rows]),
            **({} if data.files is None else {"file_name": data.files[rows]}),
        }
    )
