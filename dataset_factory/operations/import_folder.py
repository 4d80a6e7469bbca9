"""`import folder`: a user's own images and labels."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..folder.editor import Rows
from ..folder.edits.kept import keep_columns
from ..folder.former_rows import remember_folders
from ..folder.linking import linked_rows
from ..folder.transaction import require_vacant
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, check_seed, counted, listing
from ..schemas.keywords import takes
from ..schemas.manifest import DEFAULT, Provenance, Source
from ..schemas.remake import remake_command
from ..schemas.versions import versions
from ..schemas.vocabulary import Vocabulary
from ..sources import splitting
from ..sources.images.index import ImageIndex
from ..sources.labels.options import LabelOptions
from ..sources.labels.reading import Files, GivenLabels, as_list, as_paths, read_labels
from ..sources.labels.summary import LabelSummary
from ..sources.own_images import note_contradictions, photo_digests, photo_tables, suggest_link
from ..sources.text_files import optional_path, read_class_list
from ..sources.vocabulary.reading import read_vocabulary
from ..sources.vocabulary.writing import vocabulary_beside
from ..sources.writing import new_dataset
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
    title: str = "Attribute-labelled images",
    seed: int = 0,
    **reading: Any,
) -> Imported:
    """Import your own photos, with or without labels.

    docs/own-images.md shows the layouts of label files. If a file can be read in two ways, the
    import stops and names the option that settles it. Attributes with labels in `train` count as
    seen, unless the vocabulary says which are.

    Args:
        source: The folder of photos.
        path: A new or empty folder for the dataset.
        labels: A label file, or several. Without any, all photos come in unlabelled.
        locations: Files with the columns `image`, `x`, `y`, and `attribute` or `part`.
        vocabulary: A file that lists the attributes. By default they are those of the labels.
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
    label_files, location_files = as_paths(labels), as_paths(locations)
    if not (as_list(labels) or as_list(locations) or vocabulary or options.labels_from_folders):
        raise DatasetFactoryError(
            "Give a label file with `labels`, take the labels from folder names with "
            "`labels_from_folders=True`, or name the attributes of unlabelled photos with "
            "`vocabulary`."
        )
    words_file = optional_path(vocabulary) or _exported_vocabulary(label_files)
    classes_file = optional_path(unseen_classes)
    others = filter(None, (words_file, classes_file))
    index = ImageIndex.of_folder(source, [*label_files, *location_files, *others])
    words = read_vocabulary(words_file) if words_file else None
    given = read_labels(labels, index, options, words, locations=locations, new_dataset=True)
    if left_out := sorted(set(index.ids) - set(given.ids)):
        note(
            f"Left out {counted(len(left_out), 'image')} with no row: {listing(left_out, 3)}. "
            "`all_images=True` keeps them."
        )
    if not link:
        suggest_link(index.files, given.ids)
    class_names, label = _classes(given)
    note_contradictions(given, digests := photo_digests(index.files, given.ids))
    split = _splits(digests, given, class_names, label, classes_file, seed)
    command = remake_command(
        import_folder,
        "IMAGES",
        "DIR",
        **asdict(options),
        labels=label_files,
        locations=location_files,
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
        classified=any(given.classes),
    )
    provenance = Provenance(
        kind="source",
        description="The labels as they were imported.",
        command=command,
        seed=seed,
        versions=versions("pillow"),
    )
    classes = splitting.class_records(class_names, label, split, np.random.default_rng(seed))
    with new_dataset(root, origin, _with_seen(given, split), classes) as editor:
        rows: Rows = photo_tables(index.files, given, label, split)
        if link:
            rows = linked_rows(editor, rows, index.where, index.files)
        editor.add_config(DEFAULT, rows, provenance)
        keep_columns(editor, given.ids, given.kept)
    remember_folders(root, index.folders)
    return Imported(**vars(info(root)), understood=given.summary)


def _exported_vocabulary(label_files: list[Path]) -> Path | None:
    """The file that `export csv` wrote beside the one label file."""
    if len(label_files) == 1 and (file := vocabulary_beside(label_files[0])).is_file():
        note(f"The attributes are those of {file}.")
        return file
    return None


def _classes(given: GivenLabels) -> tuple[list[str], np.ndarray]:
    """The sorted class names, and each row's index among them, or -1."""
    if not (names := sorted(set(given.classes) - {""}, key=str.lower)):
        return ["all"], np.zeros(len(given.ids), np.int64)
    if len(lacking := given.ids[given.classes == ""]):
        note(f"The class of {counted(len(lacking), 'image')} is unknown: {listing(lacking, 3)}.")
    number = {name: i for i, name in enumerate(names)}
    return names, np.array([number.get(name, -1) for name in given.classes], np.int64)


def _splits(
    digests: list[str],
    given: GivenLabels,
    class_names: list[str],
    label: np.ndarray,
    classes_file: Path | None,
    seed: int,
) -> np.ndarray:
    if any(given.splits):
        if classes_file:
            raise DatasetFactoryError("The splits are given, so `unseen_classes` can't apply.")
        return _given_splits(np.array(digests), given, label)
    if classes_file:
        unseen = read_class_list(classes_file, class_names)
    else:
        unseen = splitting.draw_unseen_by_name(class_names, seed)
    split = splitting.draw_splits(digests, np.isin(given.classes, unseen), seed)
    if "train" not in split:  # a handful of photos may all be drawn for testing
        split[split == "test_seen"] = "train"
    if "train" not in split:
        raise DatasetFactoryError("Every class is unseen, which leaves nothing to train on.")
    return split


def _given_splits(digests: np.ndarray, given: GivenLabels, label: np.ndarray) -> np.ndarray:
    """A photo without labels or split trains, unless it or its class is being tested."""
    split, lacking = given.splits.copy(), given.splits == ""
    if not any(given.classes):  # no class can then be unseen
        split[split == "test_unseen"] = "test_seen"
    if len(labelled := given.ids[lacking & given.stated.any(axis=1)]):
        raise DatasetFactoryError(
            f"Some images have a split, but not {listing(labelled)}. Give each labelled image "
            "one in a column `split`."
        )
    if "train" not in split:
        raise DatasetFactoryError(
            "No image is in the split train. To have splits drawn, leave the column out with "
            "`ignore`."
        )
    unseen = (label >= 0) & ~np.isin(label, label[np.isin(split, ["train", "test_seen"])])
    if lacking.any():
        tested = ~lacking & (split != "train")
        on_test_side = np.isin(digests, digests[tested]) | unseen & np.isin(label, label[tested])
        split[lacking] = np.where(on_test_side, "test", "train")[lacking]
        unseen &= ~np.isin(label, label[split == "train"])
    return splitting.settle_tests(split, unseen)


def _with_seen(given: GivenLabels, split: np.ndarray) -> Vocabulary:
    """Only a label that stands in a file makes its attribute seen, not one that a group implies."""
    words = given.vocabulary
    labelled = given.stated[split == "train"].any(axis=0)
    return words if words.seen else words.with_seen(np.array(words.names, object)[labelled])
