"""A new dataset from a user's photos and labels: its classes, its splits and what is seen."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from ..folder import Folder
from ..folder.editor import Rows
from ..folder.edits.kept import keep_columns
from ..folder.former_rows import remember_folders
from ..folder.linking import linked_rows
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, counted, listing
from ..schemas.manifest import DEFAULT, Provenance, Source
from ..schemas.remake import Command
from ..schemas.versions import versions
from ..schemas.vocabulary import Vocabulary, positions
from . import splitting
from .box_columns import box_columns
from .exported import without_model_answers
from .images.index import ImageIndex
from .labels.options import LabelOptions
from .labels.reading import Files, GivenLabels, read_labels
from .labels.table import Table
from .labels.tables import OBJECTS
from .own_images import note_contradictions, photo_digests, photo_tables, survey_photos
from .text_files import read_class_list
from .writing import new_dataset


def imported_labels(command: Command, seed: int) -> Provenance:
    return Provenance(
        kind="source",
        description="The labels that were imported, with any later edits.",
        command=command,
        seed=seed,
        versions=versions("pillow"),
    )


def read_new_labels(
    labels: Files,
    index: ImageIndex,
    options: LabelOptions,
    vocabulary: Vocabulary | None,
    locations: Files = None,
) -> GivenLabels:
    """Read the labels of a new dataset. A model's answers in an export don't count as given."""
    hints = []

    def prepare(table: Table) -> Table:
        if boxes := box_columns(table.columns):
            hints.append(f"{table} has a box on each row ({listing(boxes.names)}). {OBJECTS}")
        return without_model_answers(table)

    try:
        given = read_labels(
            labels,
            index,
            options,
            vocabulary,
            locations=locations,
            new_dataset=True,
            prepare=prepare,
        )
    except DatasetFactoryError as error:
        if not hints:
            raise
        problem = f"{hints[0]}\nAs labels of whole photos, it can't be read: {error}"
        raise DatasetFactoryError(problem) from error
    for hint in hints[:1]:
        note(hint)
    return given


def write_photos(
    root: Path,
    index: ImageIndex,
    given: GivenLabels,
    source: Source,
    provenance: Provenance,
    *,
    unseen_classes: Path | Collection[str] | None,
    seed: int,
    link: bool = False,
) -> Folder:
    """Write the photos of `index` that `given` has a row for, or with `link`, links to them."""
    if left_out := sorted(set(index.ids) - set(given.ids)):
        note(
            f"Left out {counted(len(left_out), 'photo')} with no row: {listing(left_out, 3)}. "
            "`all_images=True` keeps them."
        )
    class_names, label = _classes(given)
    copies: dict[str, list[int]] = {}
    digests, pixels = photo_digests(index.files, given.ids)
    for row, digest in enumerate(digests):
        copies.setdefault(digest, []).append(row)
    note_contradictions(copies.values(), given.ids, given.attributes, label, given.vocabulary.names)
    split = _splits(digests, given, class_names, label, unseen_classes, seed)
    classes = splitting.class_records(class_names, label, split, np.random.default_rng(seed))
    white = survey_photos(index.files, given.ids)
    source = source.replace(classified=any(given.classes), white=white)
    with new_dataset(root, source, with_seen(given, split), classes) as editor:
        if white is None:  # otherwise a photo may be stored darker than it was decoded
            editor.pixels = pixels
        rows: Rows = photo_tables(index.files, given, label, split, white, pixels)
        if link:
            rows = linked_rows(editor, rows, index.where, index.files)
        editor.add_config(DEFAULT, rows, provenance)
        keep_columns(editor, list(given.ids), given.kept)
    remember_folders(root, index.folders)
    return editor.folder


def _classes(given: GivenLabels) -> tuple[list[str], np.ndarray]:
    """The sorted class names, and each row's index among them, or -1."""
    if not (names := sorted(set(given.classes) - {""}, key=str.lower)):
        return ["all"], np.zeros(len(given.ids), np.int64)
    if len(lacking := given.ids[given.classes == ""]):
        note(f"The class of {counted(len(lacking), 'photo')} is unknown: {listing(lacking, 3)}.")
    number = {name: i for i, name in enumerate(names)}
    return names, np.array([number.get(name, -1) for name in given.classes], np.int64)


def _splits(
    digests: list[str],
    given: GivenLabels,
    class_names: list[str],
    label: np.ndarray,
    unseen_classes: Path | Collection[str] | None,
    seed: int,
) -> np.ndarray:
    if any(given.splits):
        if unseen_classes:
            raise DatasetFactoryError("The splits are given, so `unseen_classes` can't apply.")
        return _given_splits(np.array(digests), given, label)
    if isinstance(unseen_classes, Path):
        unseen = read_class_list(unseen_classes, class_names)
    elif unseen_classes:
        unseen = [class_names[at] for at in positions(unseen_classes, class_names, "classes")]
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


def with_seen(given: GivenLabels, split: np.ndarray) -> Vocabulary:
    """Only a label that stands in a file makes its attribute seen, not one that a group implies."""
    words = given.vocabulary
    labelled = given.stated[split == "train"].any(axis=0)
    return words if words.seen else words.with_seen(np.array(words.names, object)[labelled])
