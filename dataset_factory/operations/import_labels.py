"""`import labels`: a config from a second set of labels, such as a crowd's or a model's."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..folder import FolderLike
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.keywords import takes
from ..schemas.remake import remake_command
from ..sources.images.index import ImageIndex
from ..sources.labels.options import LabelOptions
from ..sources.labels.reading import read_labels
from ..sources.labels.tables import LabelFile
from .curation.imported_configs import ImportedConfig, add_imported, open_for


@takes(LabelOptions, without=["all_images", "labels_from_folders", "class_column", "keep"])
def import_labels(
    path: FolderLike,
    file: LabelFile,
    name: str,
    *,
    overwrite: bool = False,
    **reading: Any,
) -> ImportedConfig:
    """Add other labels of the same photos, and score them.

    They become a config, which is scored against `default`. `annotate` can learn from it, and
    `audit` can check it. Labels that the file lacks are unknown.

    Args:
        path: The dataset folder.
        file: Labels in any layout that `import_folder` reads, by id or by file name.
        name: The new config.
        overwrite: Replace an imported config of that name.
        **reading: How to read the label files, such as `ignore` or `encoding`.

    Command (Measure):
        dataset-factory import labels DIR FILE --name NAME

    Example:
        >>> import_labels("cub", "crowd.csv", "crowd").quality.wrong_positives
    """
    options = LabelOptions(**reading)
    folder = open_for(path, name, overwrite)
    index, vocabulary = ImageIndex.of_dataset(folder), folder.manifest.vocabulary
    given = read_labels(file, index, options, vocabulary)
    if not (given.attributes >= 0).any():
        raise DatasetFactoryError(f"{given.summary.files[0].file} gives no label.")
    rows = folder.labels()
    listed = np.isin(np.arange(len(rows)), given.rows)
    if len(missing := rows.ids[~listed & np.isin(rows.split, list(set(rows.split[listed])))]):
        note(f"These ids have no row, so their labels are unknown: {listing(missing)}.")
    attributes = np.full((len(rows), len(vocabulary.names)), -1, np.int8)
    attributes[given.rows] = given.attributes
    locations = replace(given.locations, row=given.rows[given.locations.row])
    rows = replace(rows, names=vocabulary.names, attributes=attributes, locations=locations)
    description = f"Labels of {len(given.rows):,} images, imported from a file."
    command = remake_command(import_labels, "DIR", "FILE", name=name, **asdict(options))
    return add_imported(folder, name, rows, description, command)
