"""`export coco`: images, boxes, masks and keypoints as COCO's instance annotations."""

from pathlib import Path

from ..exports.coco import write_coco
from ..exports.output_folder import Export
from ..folder import FolderLike
from ..hub.access import open_dataset
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import DEFAULT


def export_coco(path: FolderLike, out: str | Path, config: str = DEFAULT) -> Export:
    """Write images, boxes and masks in COCO's format.

    The new folder gets `images/SPLIT/` and `annotations/instances_SPLIT.json`. A rendered object
    becomes an instance of its attribute, with a mask. A photo's one box becomes an instance of its
    class, with keypoints.

    Args:
        path: A dataset folder or a Hub id.
        out: A new or empty folder.
        config: The labels to export.

    Command (Share):
        dataset-factory export coco DIR OUT

    Example:
        >>> export_coco("alpha", "coco", "walr-0.3").splits["train"].file
        'annotations/instances_train.json'
    """
    folder = open_dataset(path)
    folder.manifest.require_fresh([config], results=False)
    has = folder.manifest.config(config).columns
    if "image" not in has or not {"objects", "bbox"} & set(has):
        raise DatasetFactoryError(
            f"COCO's format needs images with boxes, as `generate` and `import cub` make them, "
            f"and {path} has no {'boxes' if 'image' in has else 'images. `join` adds photos'}."
        )
    return write_coco(folder, config, out)
