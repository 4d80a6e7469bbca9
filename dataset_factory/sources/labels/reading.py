"""Label files of any layout, as arrays over a vocabulary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.labels import Locations
from ...schemas.vocabulary import Vocabulary, positions
from ..images.index import ImageIndex
from .cells import CLASS_HEADINGS, EMPTY, UNKNOWN, bare
from .folder_names import parse_folders
from .image_facts import read_classes, read_splits
from .layouts import parse_files
from .matrix import LabelMatrix
from .names import NameIndex, infer_vocabulary
from .options import LabelOptions
from .points import place_points, with_keypoints
from .statements import ParsedTable
from .summary import FileSummary, LabelSummary
from .table import Table
from .tables import LabelFile, read_table

Files: TypeAlias = "LabelFile | Sequence[LabelFile] | None"


@dataclass(frozen=True)
class GivenLabels:
    """What label files say of N images, over the A attributes of `vocabulary`.

    `rows` (N,) are the images' positions in the index, in order, and `ids` their names there.
    `attributes` (N, A) is 1, 0 or -1. `named` marks the cells that the files give or imply,
    those given as unknown included, and `stated` just the 1s and 0s that stand in them.
    `expected` has the label that a file of suspects means to replace, and else -1. `classes` and
    `splits` (N,) are "" where unknown; a split may be plain `test`. `keypoints` is (N, K, 2).
    """

    vocabulary: Vocabulary
    rows: np.ndarray
    ids: np.ndarray
    attributes: np.ndarray
    named: np.ndarray
    stated: np.ndarray
    expected: np.ndarray
    locations: Locations
    keypoints: np.ndarray
    classes: np.ndarray
    splits: np.ndarray
    summary: LabelSummary


def read_labels(
    files: Files,
    index: ImageIndex,
    options: LabelOptions | None = None,
    vocabulary: Vocabulary | None = None,
    *,
    locations: Files = None,
    new_dataset: bool = False,
    prepare: Callable[[Table], Table] | None = None,
) -> GivenLabels:
    """Read label files of any layout that docs/own-images.md lists.

    Args:
        files: The label files, or none.
        index: The images that they may name.
        options: What the files can't say about themselves.
        vocabulary: The attributes that they may name. By default, those that they do name.
        locations: Files that only say where labels and parts are.
        new_dataset: Let the vocabulary gain the `one_of` groups and keypoints of the files.
        prepare: Changes each table before it is read.

    Example:
        >>> given = read_labels("labels.csv", ImageIndex.of_folder("photos"))
        >>> print(given.summary)
    """
    options, new_dataset = options or LabelOptions(), new_dataset or vocabulary is None
    known = NameIndex(vocabulary)
    tables = parse_files(as_list(files), as_list(locations), index, known, options, prepare)
    tables += [parse_folders(index)] if options.labels_from_folders else []
    for parsed in tables:
        if parsed.unread:
            unused = listing(map(repr, parsed.unread), 100)
            note(f"Columns of {parsed.table} that are not used: {unused}.")
    words, added = (vocabulary, []) if vocabulary else _inferred(tables)
    rows = np.arange(len(index.ids))
    if tables and not options.all_images:
        rows = np.unique(np.concatenate([parsed.images for parsed in tables]))
    matrix = LabelMatrix(
        tables, rows, index.ids, _columns(tables, words), len(words.names), options.minus_one
    )
    groups = words.one_of_columns
    groups += _implied_groups(matrix, words, new_dataset and options.unlisted != "unknown")
    matrix.complete_groups(groups)
    grouped = np.isin(np.arange(len(words.names)), [c for group in groups for c in group])
    matrix.fill_unlisted(options.unlisted, np.array([a.seen for a in words.attributes]), grouped)
    if new_dataset:
        one_of = [np.array(words.names, object)[g].tolist() for g in groups if len(g) > 1]
        words = with_keypoints(words.replace(one_of=one_of), tables)
    located, keypoints = place_points(matrix, words, index, options.coordinates)
    attributes = np.maximum(matrix.values, UNKNOWN)
    summary = LabelSummary(
        tuple(FileSummary.of(p) for p in tables if p.image_column or not p.locates),
        *(len(rows), words.names, tuple(added), words.one_of, len(located.row)),
        *(int((attributes == value).sum()) for value in (1, 0, UNKNOWN)),
    )
    return GivenLabels(
        vocabulary=words,
        rows=rows,
        ids=np.array(index.ids, object)[rows],
        attributes=attributes,
        named=matrix.values != EMPTY,
        stated=matrix.stated,
        expected=np.maximum(matrix.expected, UNKNOWN),
        locations=located,
        keypoints=keypoints,
        classes=read_classes(matrix),
        splits=read_splits(matrix, index),
        summary=summary,
    )


def read_answers(
    answers: LabelFile, vocabulary: Vocabulary | None = None, options: LabelOptions | None = None
) -> GivenLabels:
    """Read a table that has a row for each photo, in order, and need not name the photos.

    There are no classes here, so a column such as `category` is a question like any other.

    Example:
        >>> read_answers(pandas.DataFrame({"colour": ["red", "blue"]})).attributes
        array([[0, 1], [1, 0]], dtype=int8)
    """
    table, options = read_table(answers), options or LabelOptions()
    ids = [str(row) for row in range(len(table))]
    classes = [c for c in table.columns if bare(c) in CLASS_HEADINGS]
    options = replace(options, image_column="#", categorical=[*options.categorical, *classes])
    index = ImageIndex(Path(), ids, lambda rows: np.ones((len(rows), 2)))
    return read_labels(
        replace(table, columns=table.columns | {"#": ids}), index, options, vocabulary
    )


def as_list(files: Files) -> list[Any]:
    """No label file, one or several, as a list of paths and tables."""
    listed = () if files is None else files if isinstance(files, list | tuple) else [files]
    return [Path(file).expanduser() if isinstance(file, str | Path) else file for file in listed]


def as_paths(files: Files) -> list[Path]:
    """Those of the label files that are on disk."""
    return [file for file in as_list(files) if isinstance(file, Path)]


def _inferred(tables: list[ParsedTable]) -> tuple[Vocabulary, list[str]]:
    """A name that only a table of locations has is a slip, unless there are no others."""
    labels = [p for p in tables if p.names and (not p.locates or p.table.tool)] or tables
    if not (names := dict.fromkeys(name for parsed in labels for name in parsed.names)):
        raise DatasetFactoryError(
            f"{listing(parsed.table for parsed in tables) or 'The import'} names no attribute. "
            "A column of attribute names is called `attribute` or `tags`, and one of categories "
            "is named with `categorical`. Photos without labels need a `vocabulary` file."
        )
    pairs = {name: pair for parsed in labels for name, pair in parsed.pairs.items()}
    categories = [name for parsed in labels for group in parsed.groups.values() for name in group]
    return infer_vocabulary(names, pairs, categories)


def _columns(tables: list[ParsedTable], vocabulary: Vocabulary) -> dict[str, int]:
    known = NameIndex(vocabulary)
    column: dict[str, int] = {}
    remedy = "Correct the name, or leave out a column that is no attribute with `ignore`."
    for parsed in tables:
        matched = known.match(parsed.names, parsed.table, remedy)
        column |= dict(zip(parsed.names, positions(matched, vocabulary.names), strict=True))
    return column


def _implied_groups(matrix: LabelMatrix, vocabulary: Vocabulary, whole: bool) -> list[list[int]]:
    """The groups that layouts imply, where the vocabulary has none.

    A categorical column's group takes in all attributes of its part. With `whole`, a single pair
    or folder for each image makes one group of everything.
    """
    labels = [parsed for parsed in matrix.tables if parsed.names and not parsed.locates]
    single = labels and all(parsed.one_each and not parsed.groups for parsed in labels)
    if whole and single and not vocabulary.one_of and (matrix.values == 1).sum(axis=1).max() == 1:
        return [list(range(len(vocabulary.names)))]
    named: dict[str, set[int]] = {}
    for parsed in labels:
        for heading, names in parsed.groups.items():
            named.setdefault(heading, set()).update(matrix.columns_of(names).tolist())
    parts = np.array([a.part for a in vocabulary.attributes], object)
    taken = {column for group in vocabulary.one_of_columns for column in group}
    groups = []
    for columns in named.values():
        if len(own := set(parts[list(columns)])) == 1 and None not in own:
            columns = set(np.flatnonzero(parts == own.pop()).tolist())
        if columns and taken.isdisjoint(columns):
            groups.append(sorted(columns))
            taken |= columns
    return groups
