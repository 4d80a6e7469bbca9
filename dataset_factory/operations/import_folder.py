"""`import folder`: a user's own images and labels."""

from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..folder.transaction import require_vacant
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, check_seed
from ..schemas.keywords import takes
from ..schemas.manifest import Source
from ..schemas.remake import remake_command
from ..sources.images.index import ImageIndex
from ..sources.labels.options import LabelOptions
from ..sources.labels.reading import Files, as_list, as_paths
from ..sources.labels.summary import LabelSummary
from ..sources.new_dataset import imported_labels, read_new_labels, write_photos
from ..sources.own_images import suggest_link
from ..sources.table_photos import PhotoTables, parquet_with_photos
from ..sources.text_files import optional_path
from ..sources.vocabulary.reading import read_vocabulary
from ..sources.vocabulary.writing import vocabulary_beside
from .info import Info, info


@dataclass(frozen=True, kw_only=True)
class Imported(Info):
    """The new dataset, and what the import `understood` of the label files."""

    understood: LabelSummary

    def describe(self, command: str = "import folder") -> str:
        return f"{self.understood}\n\n{super().describe(command)}"


@takes(LabelOptions)
def import_folder(
    source: str | Path,
    path: str | Path,
    *,
    labels: Files = None,
    locations: Files = None,
    vocabulary: str | Path | None = None,
    unseen_classes: str | Path | None = None,
    link: bool = False,
    title: str = "Labelled photos",
    seed: int = 0,
    **reading: Any,
) -> Imported:
    """Import your own photos, with or without labels.

    docs/own-images.md shows the layouts of label files. If a file can be read in two ways, the
    import stops and names the option that settles it. Attributes with labels in `train` count as
    seen, unless the vocabulary says which are.

    Args:
        source: The folder of photos, or Parquet files with the photos embedded, as on the Hub.
        path: A new or empty folder for the dataset.
        labels: A label file, or several. Without any, all photos come in unlabelled.
        locations: Files with the columns `image`, `x`, `y`, and `attribute` or `part`.
        vocabulary: A file that lists the questions. By default they are those of the labels.
        unseen_classes: A file with a class on each line, for splits that are drawn.
        link: Leave the photos where they are, and store only links to them.
        title: The card's title.
        seed: Decides the splits that are drawn.
        **reading: How to read the label files, such as `ignore` or `encoding`.

    Command (Make a dataset):
        dataset-factory import folder SOURCE DIR

    Example:
        >>> result = dataset_factory.import_folder("photos", "mine", labels="labels.csv")
        >>> print(result.understood)
    """
    options = LabelOptions(**reading)
    check_seed(seed)
    require_vacant(root := Path(path).expanduser().absolute())
    label_files, classes_file = as_paths(labels), optional_path(unseen_classes)
    words_file = optional_path(vocabulary) or _exported_vocabulary(label_files)
    words = read_vocabulary(words_file) if words_file else None
    command = remake_command(
        import_folder,
        "IMAGES",
        "DIR",
        **asdict(options),
        labels=[Path()] * len(as_list(labels)),
        locations=[Path()] * len(as_list(locations)),
        vocabulary=words_file,
        unseen_classes=classes_file,
        link=link,
        title=title,
        seed=seed,
    )
    origin = Source(
        kind="folder",
        title=title,
        description="Photos imported from a folder.",
        settings={"seed": seed},
    )
    provenance = imported_labels(command, seed)
    others = [*label_files, *as_paths(locations), *filter(None, (words_file, classes_file))]
    parquet, own_words = parquet_with_photos(Path(source).expanduser(), others)
    with ExitStack() as stack:
        if parquet:
            if link:
                raise DatasetFactoryError(f"`link=True` can't link to the photos in {parquet[0]}.")
            photos = stack.enter_context(PhotoTables.beside(root, options))
            photos.add_parquet(parquet)
            index, given = photos.read(words or own_words, labels, locations)
        elif as_list(labels) or as_list(locations) or words or options.labels_from_folders:
            index = ImageIndex.of_folder(source, others)
            given = read_new_labels(labels, index, options, words, locations)
            if not link:
                suggest_link(index.files, given.ids)
        else:
            raise DatasetFactoryError(
                "Give a label file with `labels`, take the labels from folder names with "
                "`labels_from_folders=True`, or name the questions for unlabelled photos with "
                "`vocabulary`."
            )
        write_photos(
            root,
            index,
            given,
            origin,
            provenance,
            unseen_classes=classes_file,
            seed=seed,
            link=link,
        )
    return Imported(**vars(info(root)), understood=given.summary)


def _exported_vocabulary(label_files: list[Path]) -> Path | None:
    """The file that `export csv` wrote beside the one label file."""
    if len(label_files) == 1 and (file := vocabulary_beside(label_files[0])).is_file():
        note(f"The attributes are those of {file}.")
        return file
    return None
