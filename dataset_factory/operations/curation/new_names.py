"""Attributes and classes that label files bring to a dataset."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ...folder.edits.changes import KEEP
from ...folder.edits.labels import forget_classes
from ...folder.edits.step import Step
from ...folder.edits.vocabulary import change_vocabulary
from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.manifest import ClassRecord
from ...sources.exported import without_model_answers
from ...sources.images.index import ImageIndex
from ...sources.labels.options import LabelOptions
from ...sources.labels.reading import Files, GivenLabels, read_labels
from ...sources.text_files import loose_class_name

_IF_NEW = "If they are new, give `new_names=True`."


def read_for(
    step: Step,
    files: Files,
    locations: Files,
    index: ImageIndex,
    options: LabelOptions,
    new_names: bool,
    **more: Any,
) -> GivenLabels:
    """Read label files over the dataset's attributes, which with `new_names` gain any others.

    `more` is passed on to `read_labels`.
    """
    old = step.editor.manifest.vocabulary
    more = {"prepare": without_model_answers, **more}
    given = read_labels(
        files, index, options, old, locations=locations, new_names=new_names, **more
    )
    if new := given.vocabulary.names[len(old.names) :]:
        note(f"New attributes: {listing(new, 20)}.")
        change_vocabulary(step, given.vocabulary)
    return given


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
