"""`import scores`: a config from the predictions of a user's own model."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..folder import FolderLike
from ..measuring.user_arrays import read_scores, require_rows
from ..schemas.errors import check_range
from ..schemas.labels import Locations
from ..schemas.model_answers import decide
from ..schemas.remake import remake_command
from .curation.imported_configs import ImportedConfig, add_imported, open_for


def import_scores(
    path: FolderLike,
    file: str | Path,
    name: str,
    *,
    threshold: float = 0.5,
    skip_missing: bool = False,
    image_column: str | None = None,
    overwrite: bool = False,
) -> ImportedConfig:
    """Add your own model's predictions, and score them.

    They become a config, which is scored against `default`. Rows and columns may be in any order.
    Attributes and whole splits may be left out.

    Args:
        path: The dataset folder.
        file: CSV, Parquet, a workbook or .npz, with `id` or an image column, and a column of
            probabilities for each attribute.
        name: The new config.
        threshold: A label is 1 from this score up. In a `one_of` group the best value is 1.
        skip_missing: Pass over rows whose image the dataset lacks.
        image_column: The column that names the images, where that is not clear.
        overwrite: Replace an imported config of that name.

    Command (Measure):
        dataset-factory import scores DIR FILE --name NAME

    Example:
        >>> import_scores("cub", "predictions.csv", "mine").quality.novel.map
    """
    arguments = dict(locals())
    check_range(threshold, 0, 1, "`threshold`")
    folder = open_for(path, name, overwrite)
    ids, names, scores = read_scores(folder, Path(file), image_column, skip_missing)
    everything = folder.labels().select(names)
    rows = everything.align(ids)
    needed = everything.ids[np.isin(everything.split, list(set(rows.split)))]
    require_rows(file, set(needed) - set(ids), needed)
    vocabulary = folder.manifest.vocabulary.select(names)
    labels, groups = decide(scores, vocabulary, threshold), vocabulary.one_of
    rows = replace(rows, attributes=labels, scores=scores, locations=Locations.empty())
    description = (
        f"Model-labelled: the scores of an outside model, imported from a file. A label is 1 from "
        f"a score of {threshold:g} up{', or for the best value of a group' if groups else ''}."
    )
    command = remake_command(import_scores, "DIR", "FILE", **arguments)
    return add_imported(folder, name, rows, description, command)
