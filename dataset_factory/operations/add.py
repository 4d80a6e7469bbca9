"""`add`: more photos for a dataset."""

from collections.abc import Sequence
from pathlib import Path

from ..editing import edit
from ..folder.edits.labels import follow_classes
from ..folder.edits.step import Step
from ..schemas.errors import check_choice, counted
from ..sources.images.index import ImageIndex
from ..sources.labels.options import Coordinates, LabelOptions, Meaning
from ..sources.labels.reading import Files, as_paths
from .curation.new_names import read_for
from .curation.new_rows import add_rows, check_takes_photos, new_photos
from .curation.outcome import Edit, outcome


def add(
    path: str | Path,
    photos: str | Path,
    *,
    labels: Files = None,
    locations: Files = None,
    split: str | None = None,
    prefix: str = "",
    new_names: bool = False,
    labels_from_folders: bool = False,
    skip_missing: bool = False,
    image_column: str | None = None,
    class_column: str | None = None,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    tag_separator: str | None = None,
    unlisted: Meaning | None = None,
    minus_one: Meaning | None = None,
    coordinates: Coordinates | None = None,
    encoding: str | None = None,
) -> Edit:
    """Add photos to `default`, with any labels that they have. Those it has already are skipped.

    A photo's id is its path within `photos`. Its split is the one that the labels give, or else
    that of an identical photo in the dataset, or else the one that the import would have drawn.

    Args:
        path: The dataset folder.
        photos: A folder of photos, or one photo.
        labels: Label files in any layout that `import_folder` reads. Other photos are unlabelled.
        locations: Files with the columns `image`, `x`, `y`, and `attribute` or `part`.
        split: "train" or "test", for the photos to which the labels give none.
        prefix: Goes before each new id, such as "march/", where names are used twice.
        new_names: Take attributes that the dataset lacks as new, and not as slips.
        labels_from_folders, skip_missing, image_column, class_column, ignore, categorical,
            tag_separator, unlisted, minus_one, coordinates, encoding: As in `import_folder`.

    Example:
        >>> add("shoes", "more-photos", labels="more.csv").summary
        'Added 50 photos with 320 labels'
    """
    options = LabelOptions.among({**locals(), "all_images": True})
    if split is not None:
        check_choice(split, ("train", "test"), "`split`")
    files = as_paths(labels), as_paths(locations)
    index = ImageIndex.of_folder(photos, [*files[0], *files[1]])
    with edit(path) as editor:
        check_takes_photos(editor.manifest)
        step, entry = Step(editor), None
        given = read_for(step, *files, index, options, new_names)
        given, paths = new_photos(editor.folder, given, index.files, prefix)
        if rows := len(given.ids):
            add_rows(step, given, paths, split, new_names)
            follow_classes(step)
            known = int((given.attributes >= 0).sum())
            summary = f"Added {counted(rows, 'photo')}"
            summary += f" with {counted(known, 'label')}" if known else ""
            entry = step.finish("add", summary, rows, known)
        else:
            editor.manifest = step.before
    return outcome(editor.manifest, entry)
