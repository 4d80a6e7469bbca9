"""`export coco`: images, boxes, masks and keypoints as COCO's instance annotations."""

from pathlib import Path

from ..exports.coco import write_coco
from ..exports.objects.coco import coco_files
from ..exports.objects.writing import ObjectExport
from ..exports.output_folder import Export
from ..folder import FolderLike
from ..hub.access import open_dataset
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import DEFAULT
from .curation.object_export import export_objects


def export_coco(path: FolderLike, out: str | Path, config: str = DEFAULT) -> Export | ObjectExport:
    """Write images, boxes and masks in COCO's format.

    A dataset of objects gives back the file that came in, with each object's answers as its
    `attributes`. For other datasets the new folder gets `images/SPLIT/` and
    `annotations/instances_SPLIT.json`. A rendered object becomes an instance of its attribute,
    with a mask. A photo's one box becomes an instance of its class, with keypoints.

    Args:
        path: A dataset folder or a Hub id.
        out: A new or empty folder. For objects, a new `.json` file gets them without the photos.
        config: The labels to export.

    Command (Share):
        dataset-factory export coco DIR OUT

    Example:
        >>> export_coco("alpha", "coco", "walr-0.3").splits["train"].file
        'annotations/instances_train.json'
    """
    folder = open_dataset(path)
    folder.manifest.require_fresh([config], results=False)
    if folder.manifest.of_objects:
        return export_objects(folder, config, out, coco_files)
    has = folder.manifest.config(config).columns
    if "image" not in has or not {"objects", "bbox"} & set(has):
        raise DatasetFactoryError(
            f"COCO's format needs images with boxes, as `import objects`, `generate` and "
            f"`import cub` make them, and {path} has no "
            f"{'boxes' if 'image' in has else 'images. `join` adds photos'}."
        )
    return write_coco(folder, config, out)
