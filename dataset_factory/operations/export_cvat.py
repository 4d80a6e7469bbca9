"""`export cvat`: objects with their answers, as CVAT's XML."""

from pathlib import Path

from ..exports.objects.cvat import LABELS, cvat_files
from ..exports.objects.writing import ObjectExport
from ..folder import FolderLike
from ..hub.access import open_dataset
from ..schemas.manifest import DEFAULT
from .curation.object_export import export_objects


def export_cvat(path: FolderLike, out: str | Path, config: str = DEFAULT) -> ObjectExport:
    """Write objects with their answers for CVAT.

    The new folder gets `images/`, `annotations.xml` in the format "CVAT 1.1", and `labels.json`
    to paste into the label editor of a new task.

    Args:
        path: A dataset of objects, as a folder or a Hub id.
        out: A new or empty folder, or a new `.xml` file to write no photos.
        config: The answers to export. A model's only fill the gaps, and are marked.

    Command (Share):
        dataset-factory export cvat DIR OUT

    Example:
        >>> dataset_factory.export_cvat("cars", "for-cvat", "filled").by_model
        4210
    """
    folder = open_dataset(path)
    folder.manifest.require_fresh([config], results=False)
    return export_objects(folder, config, out, cvat_files, LABELS)
