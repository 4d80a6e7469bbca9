"""`import folder`: a user's own images and labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..folder.transaction import require_vacant
from ..pages.editing import create
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, check_seed, listing
from ..schemas.manifest import DEFAULT, Manifest, Provenance, Source
from ..schemas.versions import versions
from ..schemas.vocabulary import Vocabulary, positions
from ..sources import own_images, splitting
from ..sources.images.index import ImageIndex
from ..sources.labels.label_file import ImageFacts, LabelFiles
from ..sources.labels.vocabulary_file import infer_vocabulary, match, read_vocabulary
from ..sources.own_images import Meaning, OwnImages
from ..sources.writing import tables_by_split
from .info import Info, info


def import_folder(
    source: str | Path,
    path: str | Path,
    *,
    labels: str | Path,
    locations: str | Path | None = None,
    vocabulary: str | Path | None = None,
    unseen_classes: str | Path | None = None,
    ignore: Sequence[str] = (),
    unlisted: Meaning | None = None,
    minus_one: Meaning | None = None,
    title: str = "Attribute-labelled images",
    seed: int = 0,
) -> Info:
    """Make a dataset from the images under `source` that the file `labels` names.

    Labelled attributes are seen; every other pairing of their adjectives and parts, or every
    other attribute of the file `vocabulary`, is novel. `ignore` names columns that are no
    attributes. `unlisted` and `minus_one` say what empty labels and -1 mean; both are unknown
    unless the file has no 0 at all, and then they must be given.
    """
    if not {unlisted, minus_one} <= {None, *own_images.MEANINGS}:
        raise DatasetFactoryError("--unlisted and --minus-one take `absent` or `unknown`.")
    check_seed(seed)
    require_vacant(Path(path).expanduser())
    index, rng = ImageIndex(Path(source).expanduser()), np.random.default_rng(seed)
    images, named = _read(index, ignore, labels, locations)
    words, column = _vocabulary(named, vocabulary, labels)
    facts = list(images.values())
    attributes = own_images.label_matrix(facts, column, len(words.names), unlisted, minus_one)
    classes = own_images.classes_of(images)
    class_names, label = classes or (["all"], np.zeros(len(images), np.int64))
    split = _splits(images, class_names, label, unseen_classes, rng)
    if not words.seen:
        words = words.with_seen(np.array(words.names)[(attributes[split == "train"] >= 0).any(0)])
    words = own_images.with_keypoints(words, facts)
    in_pixels = any(max(p.x, p.y) > 1 for image in facts for p in image.points)
    files = np.array(list(images), object)
    own = OwnImages(index.root, files, facts, words, column, label, attributes, in_pixels)

    manifest = Manifest(
        source=Source(
            kind="folder",
            title=title,
            description=f"{len(images):,} images, imported with the labels that came with them.",
            settings={"seed": seed},
            classified=classes is not None,
        ),
        vocabulary=words,
        classes=splitting.class_records(class_names, label, split, rng),
    )
    files_given = {
        "locations": locations,
        "vocabulary": vocabulary,
        "unseen-classes": unseen_classes,
    }
    options = [(key, key.upper()) for key, file in files_given.items() if file]
    options += [("ignore", name) for name in ignore]
    options += [(key, v) for key, v in [("unlisted", unlisted), ("minus-one", minus_one)] if v]
    options += [("seed", str(seed))]
    arguments = [word for key, value in options for word in (f"--{key}", value)]
    provenance = Provenance(
        kind="source",
        description="The labels as they were imported.",
        command=("import", "folder", "IMAGES", "DIR", "--labels", "LABELS", *arguments),
        seed=seed,
        versions=versions("pillow"),
    )
    with create(path, manifest) as editor:
        editor.add_config(DEFAULT, tables_by_split(split, own.table, chunk=16), provenance)
    return info(Path(path).expanduser().absolute())


def _read(
    index: ImageIndex, ignore: Sequence[str], *paths: str | Path | None
) -> tuple[dict[str, ImageFacts], list[str]]:
    files = LabelFiles(index, ignore)
    for path in filter(None, paths):
        files.read(Path(path).expanduser())
    if left_out := sorted(index.files - set(files.images)):
        note(f"Left out {len(left_out):,} images that have no row: {listing(left_out, 3)}.")
    return dict(sorted(files.images.items())), list(files.attributes)


def _vocabulary(
    named: list[str], file: str | Path | None, labels: str | Path
) -> tuple[Vocabulary, dict[str, int]]:
    """The vocabulary, and its column for each name of the label files."""
    if not named:
        raise DatasetFactoryError(f"{labels} names no attribute.")
    words = read_vocabulary(file) if file else infer_vocabulary(named)
    columns = positions(match(named, words, labels), words.names)
    if twins := [
        repr(name) for name, c in zip(named, columns, strict=True) if columns.count(c) > 1
    ]:
        raise DatasetFactoryError(f"{labels} spells one attribute in two ways: {listing(twins)}.")
    return words, dict(zip(named, columns, strict=True))


def _splits(
    images: Mapping[str, ImageFacts],
    class_names: list[str],
    label: np.ndarray,
    unseen_classes: str | Path | None,
    rng: np.random.Generator,
) -> np.ndarray:
    given = own_images.splits_of(images, label)
    if given is not None and unseen_classes:
        raise DatasetFactoryError(
            "The labels have a split column, so --unseen-classes can't apply."
        )
    if given is not None:
        return given
    if unseen_classes:
        names = splitting.read_class_list(unseen_classes, class_names)
        return splitting.split_rows(label, np.array(positions(names, class_names)), rng)
    return splitting.split_rows(label, splitting.draw_unseen(len(class_names), rng), rng)
