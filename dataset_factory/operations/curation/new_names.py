"""Attributes and classes that label files bring to a dataset."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from ...folder.edits.changes import KEEP
from ...folder.edits.labels import forget_classes
from ...folder.edits.step import Step
from ...folder.edits.vocabulary import widen
from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.manifest import DEFAULT, ClassRecord
from ...schemas.vocabulary import Vocabulary
from ...sources.images.index import ImageIndex
from ...sources.labels.cells import bare
from ...sources.labels.layouts import parse_files
from ...sources.labels.names import NameIndex, UnknownAttributes, check_count, split_names
from ...sources.labels.options import LabelOptions
from ...sources.labels.reading import GivenLabels, read_labels
from ...sources.labels.statements import ParsedTable
from ...sources.text_files import loose_class_name

_IF_NEW = "If they are new, give `new_names=True`."


def read_for(
    step: Step,
    files: Sequence[Path],
    locations: Sequence[Path],
    index: ImageIndex,
    options: LabelOptions,
    new_names: bool,
) -> GivenLabels:
    """Read label files over the dataset's attributes, which with `new_names` gain any others."""

    def read() -> GivenLabels:
        vocabulary = step.editor.manifest.vocabulary_of(DEFAULT)
        return read_labels(files, index, options, vocabulary, locations=locations)

    try:
        return read()
    except UnknownAttributes as error:
        if not new_names:
            raise DatasetFactoryError(f"{error} {_IF_NEW}") from error
    vocabulary = step.editor.manifest.vocabulary
    tables = parse_files(files, [], index, NameIndex(vocabulary), options)
    widen(step.editor, _with_attributes(vocabulary, tables))
    return read()


def _with_attributes(vocabulary: Vocabulary, tables: Sequence[ParsedTable]) -> Vocabulary:
    """A new value joins the `one_of` group of its column, or else the one that holds everything."""
    known = NameIndex(vocabulary)
    unknown = {bare(n): n for parsed in tables for n in parsed.names if not known.get(n)}
    names = list(unknown.values())
    check_count(len(vocabulary.names) + len(names), "The labels")
    pairs = {name: pair for parsed in tables for name, pair in parsed.pairs.items()}
    split = split_names([*vocabulary.names, *names])[len(vocabulary.names) :]
    groups = [list(group) for group in vocabulary.one_of]
    left = dict(unknown)
    for heading, values in (item for parsed in tables for item in parsed.groups.items()):
        new = [left.pop(bare(value)) for value in values if bare(value) in left]
        old = {known.get(value) for value in values}
        old |= {name for name in vocabulary.names if bare(name.partition("::")[0]) == bare(heading)}
        if group := next((group for group in groups if old.intersection(group)), None):
            group += new
        elif len(new) > 1:
            groups.append(new)
    if [len(group) for group in vocabulary.one_of] == [len(vocabulary.names)]:
        groups[0] += [name for name in left.values() if name in pairs]
    note(f"New attributes: {listing(names, 20)}.")
    attributes = [*vocabulary.attributes, *(pairs.get(a.name, a) for a in split)]
    return vocabulary.replace(attributes=attributes, one_of=groups)


def class_numbers(
    step: Step, given: np.ndarray, allow_new: bool, unseen: Collection[str] = ()
) -> np.ndarray:
    """(N,) the index of each class name, and KEEP for "". New ones are seen, unless `unseen`."""
    editor = step.editor
    records = list(editor.manifest.classes)
    number = _numbers(editor.manifest.class_names, set(given) - {""})
    if new := sorted(set(given) - {""} - number.keys(), key=str.lower):
        if not allow_new:
            raise DatasetFactoryError(
                f"The dataset has no class {listing(map(repr, new))}. Correct the names, or leave "
                f"the column out with `ignore`. {_IF_NEW}"
            )
        note(f"New classes: {listing(new, 20)}.")
        first = not editor.manifest.source.classified
        if first:
            records, new, number = [], sorted(set(given) - {""}, key=str.lower), {}
        number |= {name: index for index, name in enumerate(new, len(records))}
        records += [ClassRecord(name=name, seen=name not in unseen) for name in new]
        source = editor.manifest.source.replace(classified=True)
        editor.manifest = editor.manifest.replace(classes=records, source=source)
        if first:
            forget_classes(step)
    return np.array([number.get(name, KEEP) for name in given], np.int64)


def _numbers(classes: Sequence[str], names: Collection[str]) -> dict[str, int]:
    """The names that mean one class, whatever their case, punctuation or CUB number."""
    alike: dict[str, list[int]] = {}
    for index, name in enumerate(classes):
        alike.setdefault(loose_class_name(name), []).append(index)
    exact = {name: [index] for index, name in enumerate(classes)}
    found = {
        name: exact.get(name)
        or (loose_class_name(name) and alike.get(loose_class_name(name)))
        or []
        for name in names
    }
    return {name: indices[0] for name, indices in found.items() if len(indices) == 1}
