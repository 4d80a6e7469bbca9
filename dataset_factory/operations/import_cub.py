"""`import cub`: CUB-200-2011, whole or in part."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..folder.transaction import require_vacant
from ..schemas.errors import DatasetFactoryError, check_seed, listing
from ..schemas.manifest import Provenance, Source
from ..schemas.remake import remake_command
from ..schemas.versions import versions
from ..sources import splitting
from ..sources.cub.annotations import Cub, read_cub
from ..sources.cub.files import open_cub
from ..sources.text_files import loose_class_name, optional_path, read_class_list
from ..sources.writing import write_from_rows
from ..sources.xlsa.att_splits import read_att_splits
from .info import Info, info

CUB_CITATION = (
    "C. Wah, S. Branson, P. Welinder, P. Perona and S. Belongie. "
    "The Caltech-UCSD Birds-200-2011 Dataset. 2011."
)
SPLIT_CITATION = "Y. Xian, C. H. Lampert, B. Schiele and Z. Akata. The proposed splits. 2017."


class _Split(NamedTuple):
    rows: np.ndarray
    description: str
    validation_classes: tuple[int, ...] = ()


def import_cub(
    source: str | Path,
    path: str | Path,
    *,
    splits: str | Path | None = None,
    unseen_classes: str | Path | None = None,
    seen_groups: Sequence[int] = (1, 2),
    seed: int = 0,
) -> Info:
    """Import CUB-200-2011, whole or in part.

    Args:
        source: CUB's .tgz or .zip archive, or a folder in or below which it is unpacked.
        path: A new or empty folder for the dataset.
        splits: An `att_splits.mat` with the published split.
        unseen_classes: A file with a class name on each line, in place of `splits`.
        seen_groups: The groups that annotators may train on. Groups 1 to 15 each hold about 16
            colour attributes.
        seed: Decides whatever of the split is not given.

    Command (Make a dataset):
        dataset-factory import cub SOURCE DIR

    Example:
        >>> dataset_factory.import_cub("CUB_200_2011.tgz", "cub", splits="att_splits.mat")
    """
    if splits and unseen_classes:
        raise DatasetFactoryError("Give `splits` or `unseen_classes`, not both.")
    check_seed(seed)
    root, rng = Path(path).expanduser().absolute(), np.random.default_rng(seed)
    require_vacant(root)
    groups = tuple(sorted(set(seen_groups)))
    files_given = {"splits": optional_path(splits), "unseen_classes": optional_path(unseen_classes)}
    provenance = Provenance(
        kind="source",
        description=(
            "The answers of CUB's crowd workers. 'Not visible' is stored as absent, with "
            "certainty 1. Locations are the visible keypoints of each attribute's part."
        ),
        command=remake_command(
            import_cub, "CUB_200_2011.tgz", "DIR", **files_given, seen_groups=groups, seed=seed
        ),
        seed=seed,
        versions=versions("pillow"),
    )
    scratch = next(folder for folder in (root, *root.parents) if folder.is_dir())
    with open_cub(Path(source).expanduser(), scratch) as files:
        cub = read_cub(files)
        split = _published(cub, splits) if splits else _seeded(cub, unseen_classes, rng)
        write_from_rows(
            root,
            cub.tables(split.rows),
            vocabulary=cub.vocabulary.with_seen_groups(groups),
            classes=splitting.class_records(
                cub.class_names, cub.label, split.rows, rng, split.validation_classes
            ),
            source=_source(cub, split, bool(splits), groups, seed),
            provenance=provenance,
            class_matrix=cub.matrix,
        )
    return info(root)


def _source(cub: Cub, split: _Split, published: bool, groups: Sequence[int], seed: int) -> Source:
    return Source(
        kind="cub",
        title="CUB-200-2011",
        description=(
            f"{len(cub.ids):,} bird photos of {len(cub.class_names)} species from "
            f"Caltech-UCSD Birds-200-2011. {split.description} CUB is for research use, "
            "and the photos belong to their takers."
        ),
        citations=(CUB_CITATION, SPLIT_CITATION) if published else (CUB_CITATION,),
        settings={
            "published_split": published,
            "seen_groups": ",".join(map(str, groups)),
            "seed": seed,
        },
        scored_splits=("test_unseen",) if "test_unseen" in split.rows else ("test_seen",),
    )


def _published(cub: Cub, path: str | Path) -> _Split:
    """The file counts images as CUB's ids do."""
    file = read_att_splits(path)
    known = {loose_class_name(name) for name in file.class_names or ()}
    if lacking := [name for name in cub.class_names if loose_class_name(name) not in known]:
        raise DatasetFactoryError(f"{path} is not a split of CUB: it lacks {listing(lacking, 3)}.")
    split = np.full(len(cub.ids), "", object)
    for name, rows in file.rows.items():
        split[np.isin(cub.ids - 1, rows)] = name
    if "" in split:
        raise DatasetFactoryError(
            f"{path} gives no split for image {listing(cub.ids[split == ''])}. "
            "Use `unseen_classes` for a copy whose images were numbered anew."
        )
    validation = tuple(np.unique(cub.label[np.isin(cub.ids - 1, file.validation)]))
    description = "The split is the published one, from att_splits.mat."
    return _Split(split, description, validation)


def _seeded(cub: Cub, unseen_classes: str | Path | None, rng: np.random.Generator) -> _Split:
    if unseen_classes:
        names = read_class_list(unseen_classes, cub.listed_classes)
        unseen = np.flatnonzero(np.isin(cub.class_names, names))
        if not len(unseen):
            raise DatasetFactoryError(f"No class in {unseen_classes} has an image in this copy.")
        drawn = "the unseen classes were given, and the test_seen images drawn from a seed"
    else:
        unseen = splitting.draw_unseen(len(cub.class_names), rng)
        drawn = "it was drawn from a seed"
    return _Split(
        splitting.split_rows(cub.label, unseen, rng),
        f"The split is not the published one: {drawn}.",
    )
