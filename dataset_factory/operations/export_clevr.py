"""`export clevr`: images and the scene files that CLEVR's question generator reads."""

from pathlib import Path

from ..exports.clevr import write_clevr
from ..exports.output_folder import Export
from ..folder import FolderLike
from ..hub.access import open_dataset
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import DEFAULT


def export_clevr(path: FolderLike, out: str | Path, config: str = DEFAULT) -> Export:
    """Write images and CLEVR's scene files.

    The new folder gets `images/SPLIT/` and `scenes/CLEVR_SPLIT_scenes.json`. The objects are the
    true ones. Each scene also has the config's `attributes`.

    Args:
        path: A rendered dataset's folder or Hub id.
        out: A new or empty folder.
        config: The labels to export.

    Command (Share):
        dataset-factory export clevr DIR OUT

    Example:
        >>> export_clevr("alpha", "clevr").splits["train"].file
        'scenes/CLEVR_train_scenes.json'
    """
    folder = open_dataset(path)
    folder.manifest.require_fresh([config], results=False)
    if "scene" not in folder.manifest.config(config).columns:
        raise DatasetFactoryError(f"{path} has no scenes. Only `generate` makes those.")
    return write_clevr(folder, config, out)
