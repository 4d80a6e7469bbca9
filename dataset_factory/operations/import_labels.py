"""`import labels`: a config from a second set of labels, such as a crowd's or a model's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.remake import remake_command
from ..sources.images.index import ImageIndex
from ..sources.labels.options import Coordinates, LabelOptions, Meaning
from ..sources.labels.reading import read_labels
from .evaluation.imported_configs import ImportedConfig, add_imported, open_for


def import_labels(
    path: str | Path,
    file: str | Path,
    name: str,
    *,
    skip_missing: bool = False,
    image_column: str | None = None,
    ignore: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    tag_separator: str | None = None,
    unlisted: Meaning | None = None,
    minus_one: Meaning | None = None,
    coordinates: Coordinates | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
) -> ImportedConfig:
    """Add other labels of the same images as a config, and score them against `default`.

    `annotate` can learn from the config, and `audit` check it. What the file lacks is unknown.

    Args:
        path: The dataset folder.
        file: Labels in any layout that `import_folder` reads, by id or by file name.
        name: The new config.
        skip_missing: Pass over rows whose image the dataset lacks.
        image_column: The column that names the images, where that is not clear.
        ignore: Columns to leave out.
        categorical: Columns whose values are categories, though they look like numbers.
        tag_separator: What stands between the tags in a cell.
        unlisted: What an empty or unlisted label of a listed image means.
        minus_one: What a label of -1 means.
        coordinates: The unit of x and y.
        encoding: The file's text encoding.
        overwrite: Replace an imported config of that name.

    Example:
        >>> import_labels("cub", "crowd.csv", "crowd").quality.wrong_positives
    """
    arguments = dict(locals())
    folder = open_for(path, name, overwrite)
    index, vocabulary = ImageIndex.of_dataset(folder), folder.manifest.vocabulary
    given = read_labels(file, index, LabelOptions.among(arguments), vocabulary)
    if not (given.attributes >= 0).any():
        raise DatasetFactoryError(f"{file} gives no label.")
    rows = folder.labels()
    listed = np.isin(np.arange(len(rows)), given.rows)
    if len(missing := rows.ids[~listed & np.isin(rows.split, list(set(rows.split[listed])))]):
        note(f"{file} has no row for these ids, whose labels are unknown: {listing(missing)}.")
    attributes = np.full((len(rows), len(vocabulary.names)), -1, np.int8)
    attributes[given.rows] = given.attributes
    locations = replace(given.locations, row=given.rows[given.locations.row])
    rows = replace(rows, names=vocabulary.names, attributes=attributes, locations=locations)
    description = f"Labels of {len(given.rows):,} images, imported from a file."
    command = remake_command(import_labels, "DIR", "FILE", **arguments)
    return add_imported(folder, name, rows, description, command)
