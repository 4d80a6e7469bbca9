"""`add`: more photos for a dataset."""

from pathlib import Path
from typing import Any

from ..editing import edit
from ..folder import FolderLike
from ..folder.edits.labels import follow_classes
from ..folder.edits.step import Step
from ..schemas.answers import answered
from ..schemas.errors import check_choice, counted
from ..schemas.keywords import takes
from ..sources.exported import without_model_answers
from ..sources.images.index import ImageIndex
from ..sources.labels.options import LabelOptions
from ..sources.labels.reading import Files, as_paths
from .curation.new_names import read_for
from .curation.new_rows import add_rows, check_takes_photos, new_photos
from .curation.outcome import Edit, outcome


@takes(LabelOptions, without=["all_images"])
def add(
    path: FolderLike,
    photos: str | Path,
    *,
    labels: Files = None,
    locations: Files = None,
    split: str | None = None,
    prefix: str = "",
    new_names: bool = False,
    removed_too: bool = False,
    **reading: Any,
) -> Edit:
    """Add photos, with or without labels.

    Photos that the dataset already has are skipped. A photo's id is its path within the folder of
    new photos. It goes into the split that its labels name, or else that of an identical photo in
    the dataset, or else the one that the import would have drawn.

    Args:
        path: The dataset folder.
        photos: A folder of photos, or one photo.
        labels: Label files in any layout that `import_folder` reads. Other photos are unlabelled.
        locations: Files with the columns `image`, `x`, `y`, and `attribute` or `part`.
        split: "train" or "test", for the photos to which the labels give none.
        prefix: Goes before each new id, such as "march/", where names are used twice.
        new_names: Add names that the dataset doesn't have yet, instead of refusing them as typos.
        removed_too: Also add photos that `remove` took out earlier. They are skipped otherwise.
        **reading: How to read the label files, such as `ignore` or `encoding`.

    Command (Curate):
        dataset-factory add DIR PHOTOS

    Example:
        >>> add("shoes", "more-photos", labels="more.csv").summary
        'Added 50 photos with 120 answers'
    """
    options = LabelOptions(**reading, all_images=True)
    if split is not None:
        check_choice(split, ("train", "test"), "`split`")
    index = ImageIndex.of_folder(photos, [*as_paths(labels), *as_paths(locations)])
    with edit(path) as editor:
        check_takes_photos(editor.manifest)
        step, entry = Step(editor), None
        given = read_for(
            step,
            labels,
            locations,
            index,
            options,
            new_names,
            kept=editor.manifest.kept,
            prepare=without_model_answers,
        )
        given, paths = new_photos(editor.folder, given, index.files, prefix, removed_too)
        if rows := len(given.ids):
            add_rows(step, given, index.where, paths, split, new_names)
            follow_classes(step)
            answers = int(answered(given.attributes, given.vocabulary).sum())
            summary = f"Added {counted(rows, 'photo')}"
            summary += f" with {counted(answers, 'answer')}" if answers else ""
            entry = step.finish("add", summary, rows, int((given.attributes >= 0).sum()))
        else:
            editor.manifest = step.before
    return outcome(editor.manifest, entry)
