"""`import objects`: boxes, polygons and masks in a user's photos, with a row for each object."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, get_args

from ..folder import Folder
from ..folder.layout import MANIFEST
from ..folder.transaction import require_vacant
from ..schemas.errors import DatasetFactoryError, check_choice, check_seed
from ..schemas.keywords import takes
from ..schemas.manifest import Source
from ..schemas.object_fields import BoxFormat
from ..schemas.remake import remake_command
from ..sources.labels.options import LabelOptions
from ..sources.labels.reading import Files, as_list
from ..sources.new_dataset import imported_labels
from ..sources.new_objects import write_objects
from ..sources.object_files.reading import read_object_files
from ..sources.rendered_objects import write_rendered
from ..sources.text_files import optional_path
from .import_folder import Imported
from .info import Info, info


@takes(
    LabelOptions, without=["attribute_column", "value_column", "labels_from_folders", "all_images"]
)
def import_objects(
    source: str | Path,
    path: str | Path,
    *,
    labels: Files = None,
    vocabulary: str | Path | None = None,
    link: bool = False,
    box_format: Literal["xywh", "xyxy", "cxcywh"] | None = None,
    min_score: float | None = None,
    title: str = "Labelled objects",
    seed: int = 0,
    **reading: Any,
) -> Imported | Info:
    """Import boxes or masks, with a row for each object.

    It reads COCO, YOLO, Pascal VOC, VAW, CVAT XML, Label Studio, and a table with a row for each
    box. The category and each attribute become questions. See docs/object-files.md.

    Args:
        source: The folder of photos, or a rendered dataset.
        path: A new or empty folder for the dataset.
        labels: A file of boxes, a folder of them, or several. By default, those among the photos.
        vocabulary: A file that lists the questions. By default they are the objects' attributes.
        link: Leave the photos where they are, and store only links to them.
        box_format: What a table's four numbers are, if its headings don't say: the top left corner
            and the size, two corners, or the centre and the size.
        min_score: Leave out a detector's boxes that have a lower score.
        title: The card's title.
        seed: Decides the splits that are drawn.
        **reading: How to read the label files, such as `ignore` or `keep`.

    Command (Make a dataset):
        dataset-factory import objects SOURCE DIR

    Example:
        >>> result = dataset_factory.import_objects("photos", "cars", labels="instances.json")
        >>> print(result.understood)
    """
    options, words_file = LabelOptions(**reading), optional_path(vocabulary)
    check_seed(seed)
    if box_format is not None:
        check_choice(box_format, get_args(BoxFormat), "`box_format`")
    require_vacant(root := Path(path).expanduser().absolute())
    command = remake_command(
        import_objects,
        "IMAGES",
        "DIR",
        **asdict(options),
        labels=[Path()] * len(as_list(labels)),
        vocabulary=words_file,
        link=link,
        box_format=box_format,
        min_score=min_score,
        title=title,
        seed=seed,
    )
    provenance = imported_labels(command, seed)
    if ((home := Path(source).expanduser()) / MANIFEST).is_file() and not as_list(labels):
        if words_file or link or options != LabelOptions():
            raise DatasetFactoryError(
                f"{home} is a dataset, whose objects come with their questions and answers. Leave "
                "out `vocabulary`, `link` and the options for label files."
            )
        write_rendered(root, Folder.open(home), provenance)
        return info(root)
    read = read_object_files(home, as_list(labels), words_file, options, box_format, min_score)
    origin = Source(
        kind="objects",
        title=title,
        description="Objects in photos, imported with their boxes.",
        settings={"seed": seed},
    )
    write_objects(
        root, read.found, read.photos, read.given, origin, provenance, seed=seed, link=link
    )
    return Imported(**vars(info(root)), understood=read.given.summary)
