"""`relabel`: change the labels that some files name."""

from typing import Any

import numpy as np

from ..editing import edit
from ..folder import Folder, FolderLike
from ..folder.edits.changes import KEEP, LabelChanges
from ..folder.edits.kept import keep_columns
from ..folder.edits.labels import change_labels, follow_classes
from ..folder.edits.step import OLD_KEPT, Step
from ..folder.row_ids import splits_of
from ..parallel.progress import note
from ..schemas.answers import per_question
from ..schemas.errors import DatasetFactoryError, counted, listing
from ..schemas.keywords import takes
from ..sources.images.index import ImageIndex
from ..sources.labels.options import LabelOptions
from ..sources.labels.reading import Files, GivenLabels, as_list
from ..sources.object_files.returning import with_row_ids
from .curation.new_names import class_numbers, read_for
from .curation.old_exports import edited_parts
from .curation.outcome import Edit, outcome


@takes(LabelOptions, without=["all_images", "labels_from_folders"])
def relabel(
    path: FolderLike,
    files: Files = None,
    *,
    locations: Files = None,
    new_names: bool = False,
    overwrite: bool = False,
    **reading: Any,
) -> Edit:
    """Give `default` the labels, locations and classes that files name. All else stays.

    An empty cell changes nothing, and `?` makes an answer unknown. Rows keep their splits.

    Of an export or a frame from `Folder.to_pandas`, only the cells that someone has edited count.
    So an old export never undoes newer work, and a model's answers don't become given ones.

    Args:
        path: The dataset folder.
        files: Label files in any layout that `import_folder` reads, or `audit`'s suspects. A
            dataset of objects also takes COCO, CVAT and Label Studio files.
        locations: Files with the columns `image`, `x`, `y`, and `attribute` or `part`.
        new_names: Take attributes and classes that the dataset lacks as new, and not as slips.
        overwrite: Take an export's edited cells even where the dataset has changed since.
        unlisted: With "absent", a label that is left out of a labelled row becomes 0.
        **reading: How to read the label files, such as `ignore` or `encoding`.

    Command (Curate):
        dataset-factory relabel DIR [FILE]...

    Example:
        >>> relabel("shoes", "suspects.csv").summary
        'Changed 12 labels in 9 rows'
    """
    reading["unlisted"] = reading.get("unlisted") or "unknown"
    options = LabelOptions(**reading)
    if not (as_list(files) or as_list(locations)):
        raise DatasetFactoryError("Give a file of labels, or one of `locations`.")
    with edit(path) as editor:
        step, entry = Step(editor), None
        index = ImageIndex.of_dataset(editor.folder)
        listed = as_list(files)
        if editor.manifest.of_objects:
            listed = list(with_row_ids(editor.folder, listed, options))
        edited = list(edited_parts(editor.folder, listed, options, overwrite))
        if not (edited or as_list(locations)):
            return outcome(editor.manifest, None)
        given = read_for(
            step, edited, as_list(locations), index, options, new_names, kept=editor.manifest.kept
        )
        _note_other_splits(editor.folder, given)
        changed = change_labels(
            step, _changes(given, class_numbers(step, given.classes, new_names))
        )
        follow_classes(step)
        asked = {name: values for name, values in given.kept.items() if name in options.keep}
        step.save_table(OLD_KEPT, replaced := keep_columns(editor, given.ids, asked))
        if editor.manifest != step.before:
            summary = changed.describe() if changed.rows else "Changed no label"
            if new := len(given.vocabulary.names) - len(step.before.vocabulary.names):
                summary += f", with {counted(new, 'new attribute')}"
            if len(replaced):
                summary += f", and kept columns on {counted(len(replaced), 'photo')}"
            entry = step.finish(
                "relabel", summary, max(changed.rows, len(replaced)), changed.labels
            )
    return outcome(editor.manifest, entry, changed)


def _changes(given: GivenLabels, label: np.ndarray) -> LabelChanges:
    placed = np.zeros_like(given.named)
    placed[given.locations.row, given.locations.attribute] = True
    # What follows from "not applicable" depends on the answers that the dataset has.
    vocabulary = given.vocabulary
    implied = np.isin(np.arange(placed.shape[1]), vocabulary.linked_columns) & ~given.stated
    implied &= (given.attributes == 0) & given.ruled_out.any(axis=1, keepdims=True)
    return LabelChanges(
        ids=given.ids,
        values=np.where(given.named & ~implied, given.attributes, KEEP).astype(np.int8),
        expected=np.where(given.expected >= 0, given.expected, KEEP).astype(np.int8),
        placed=placed,
        locations=given.locations,
        label=label,
        keypoints=given.keypoints,
        ruled_out=per_question(given.ruled_out, vocabulary),
    )


def _note_other_splits(folder: Folder, given: GivenLabels) -> None:
    now = splits_of(folder, given.ids) if any(given.splits) else {}
    asked = zip(given.ids, given.splits, strict=True)
    if moved := [row for row, split in asked if split and not now[row].startswith(split)]:
        note(
            f"Rows keep their splits, though the labels give another to "
            f"{counted(len(moved), 'row')}: {listing(moved, 3)}."
        )
