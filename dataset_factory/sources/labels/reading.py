"""Label files of any layout, as arrays over a vocabulary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from ...parallel.progress import note
from ...schemas.answers import answered
from ...schemas.errors import listing
from ...schemas.labels import Locations
from ...schemas.vocabulary import Vocabulary
from ..images.index import ImageIndex
from .cells import CLASS_HEADINGS, UNKNOWN, bare
from .image_facts import read_classes, read_kept, read_splits
from .inference import vocabulary_for
from .layouts import Parser
from .matrix import LabelMatrix
from .names import NameIndex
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
    `kept` has the user's own columns, (N,) each. `ruled_out` (N, A) marks "not applicable".
    """

    vocabulary: Vocabulary
    rows: np.ndarray
    ids: np.ndarray
    attributes: np.ndarray
    named: np.ndarray
    stated: np.ndarray
    ruled_out: np.ndarray
    expected: np.ndarray
    locations: Locations
    keypoints: np.ndarray
    classes: np.ndarray
    splits: np.ndarray
    kept: dict[str, pa.Array]
    summary: LabelSummary


def read_labels(
    files: Files,
    index: ImageIndex,
    options: LabelOptions | None = None,
    vocabulary: Vocabulary | None = None,
    *,
    locations: Files = None,
    new_dataset: bool = False,
    new_names: bool | None = None,
    kept: Sequence[str] = (),
    prepare: Callable[[Table], Table] = lambda table: table,
) -> GivenLabels:
    """Read label files of any layout that docs/own-images.md lists.

    Args:
        files: The label files, or none.
        index: The images that they may name.
        options: What the files can't say about themselves.
        vocabulary: The attributes that they may name. By default, those that they do name.
        locations: Files that only say where labels and parts are.
        new_dataset: Let the vocabulary gain the files' keypoints, and a group of all its pairs.
        new_names: Whether it gains the names that it lacks. None if the user can't choose.
        kept: The columns that the dataset keeps already. They are read if a file has them.
        prepare: Changes each table before it is read.

    Example:
        >>> given = read_labels("labels.csv", ImageIndex.of_folder("photos"))
        >>> print(given.summary)
    """
    options, new_dataset = options or LabelOptions(), new_dataset or vocabulary is None
    known, kept = NameIndex(vocabulary, new_names), [*kept, *options.keep]
    parser = Parser(index, known, options, new_dataset, kept, prepare)
    tables = parser.parse(as_list(files), as_list(locations))
    for parsed in filter(lambda parsed: parsed.unread, tables):
        note(f"Not used, in {parsed.table}: {listing(map(repr, parsed.unread), 100)}.")
    fixed = None if new_names else vocabulary
    words, added = (fixed, []) if fixed else vocabulary_for(tables, vocabulary)
    rows = np.arange(len(index.ids))
    if tables and not options.all_images:
        rows = np.unique(np.concatenate([parsed.images for parsed in tables]))
    matrix = LabelMatrix(tables, rows, index.ids, words, options.minus_one, known.if_new)
    may_group = new_dataset and (not vocabulary or all(a.compound for a in words.attributes))
    if may_group and not words.one_of and options.unlisted != "unknown" and _has_one_each(matrix):
        words = words.replace(one_of=[words.names] * (len(words.names) > 1))
    else:
        matrix.fill_unlisted(options.unlisted, words)
    matrix.complete(words)
    words = with_keypoints(words, tables) if new_dataset else words
    located, keypoints = place_points(matrix, words, index, options.coordinates)
    attributes = np.maximum(matrix.values, UNKNOWN)
    summary = LabelSummary(
        files=tuple(_file_summary(p) for p in tables if p.image_column or not p.locates),
        images=len(rows),
        questions={question.name: question.kind for question in words.questions},
        answers=int(answered(attributes, words).sum()),
        attributes=words.names,
        added_pairs=tuple(added),
        groups=words.one_of,
        locations=len(located.row),
        positive=int((attributes == 1).sum()),
        negative=int((attributes == 0).sum()),
        unknown=int((attributes == UNKNOWN).sum()),
    )
    return GivenLabels(
        vocabulary=words,
        rows=rows,
        ids=np.array(index.ids, object)[rows],
        attributes=attributes,
        named=matrix.values >= UNKNOWN,
        stated=matrix.stated,
        ruled_out=matrix.ruled_out,
        expected=np.maximum(matrix.expected, UNKNOWN),
        locations=located,
        keypoints=keypoints,
        classes=read_classes(matrix),
        splits=read_splits(matrix, index),
        kept={name: own for name in kept if (own := read_kept(matrix, name)) is not None},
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
    options = replace(options, categorical=[*options.categorical, *classes])
    index = ImageIndex(Path(), ids, None)
    numbered = replace(table, columns=table.columns | {"#": ids}, image_column="#")
    return read_labels(numbered, index, options, vocabulary, new_dataset=True)


def as_list(files: Files) -> list[Any]:
    """No label file, one or several, as a list of paths and tables."""
    listed = () if files is None else files if isinstance(files, list | tuple) else [files]
    return [Path(file).expanduser() if isinstance(file, str | Path) else file for file in listed]


def as_paths(files: Files) -> list[Path]:
    """Those of the label files that are on disk."""
    return [file for file in as_list(files) if isinstance(file, Path)]


def _has_one_each(matrix: LabelMatrix) -> bool:
    """Whether a single pair or folder for each photo makes one question of all attributes."""
    labels = [parsed for parsed in matrix.tables if parsed.names and not parsed.locates]
    single = bool(labels) and all(parsed.one_each and not parsed.groups for parsed in labels)
    return single and (matrix.values == 1).sum(axis=1).max() == 1


def _file_summary(parsed: ParsedTable) -> FileSummary:
    table, columns = parsed.table, (parsed.image_column, parsed.class_column, parsed.split_column)
    layout = table.tool or ", ".join(dict.fromkeys(parsed.layouts)) or "no labels"
    image, classes, split = (column or None for column in columns)
    return FileSummary(str(table), layout, len(table), image, classes, split, tuple(parsed.unread))
