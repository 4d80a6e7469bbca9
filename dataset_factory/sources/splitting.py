"""Seeded splits for sources that bring none, and the roles that splits give to classes."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.manifest import ClassRecord
from .labels.table_file import read_text

UNSEEN_SHARE = 0.25
TEST_SEEN_SHARE = 0.2
VALIDATION_SHARE = 0.25


def draw_unseen(classes: int, rng: np.random.Generator) -> np.ndarray:
    """A quarter of the classes."""
    return rng.permutation(classes)[: round(classes * UNSEEN_SHARE)]


def split_rows(label: np.ndarray, unseen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's split: unseen classes whole, and a fifth of each seen class, are for testing."""
    split = np.full(len(label), "train", object)
    for index in np.unique(label):
        rows = rng.permutation(np.flatnonzero(label == index))
        split[rows[: round(len(rows) * TEST_SEEN_SHARE)]] = "test_seen"
    split[np.isin(label, unseen)] = "test_unseen"
    if "train" not in split:
        raise DatasetFactoryError("Every class is unseen, which leaves nothing to train on.")
    return split


def class_records(
    names: Sequence[str],
    label: np.ndarray,
    split: np.ndarray,
    rng: np.random.Generator,
    validation: Collection[int] = (),
) -> list[ClassRecord]:
    """Classes with the roles that `split` implies.

    Unless `validation` names some but not all of the training classes, a quarter are drawn.
    """
    unseen = set(label[split == "test_unseen"])
    if mixed := sorted(unseen & set(label[split != "test_unseen"])):
        raise DatasetFactoryError(
            "A class with test_unseen images can't be in another split, but these are: "
            f"{listing(names[i] for i in mixed)}."
        )
    trained = set(label[split == "train"])
    held_out = trained & set(validation)
    if not held_out or held_out == trained:
        held_out = set(rng.permutation(sorted(trained))[: int(len(trained) * VALIDATION_SHARE)])
    return [
        ClassRecord(
            name=name,
            seen=i not in unseen,
            detector="validation" if i in held_out else "train" if i in trained else "none",
        )
        for i, name in enumerate(names)
    ]


def read_class_list(path: str | Path, known: Sequence[str]) -> list[str]:
    """The classes that a file names, one a line. Case, spacing and CUB's numbers don't matter."""
    path = Path(path).expanduser()
    lines = [line.strip(' \t,;"') for line in read_text(path).splitlines()]
    alike: dict[str, list[str]] = {}
    for name in known:
        alike.setdefault(loose(name), []).append(name)
    found = {
        line: [line] if line in known else alike.get(loose(line), []) for line in lines if line
    }
    if unclear := [repr(line) for line, names in found.items() if len(names) != 1]:
        raise DatasetFactoryError(
            f"{path} has lines that don't name one class: {listing(unclear)}. "
            f"It takes one name a line, such as {known[0]!r}."
        )
    if not found:
        raise DatasetFactoryError(f"{path} names no class.")
    return [names[0] for names in found.values()]


def loose(name: str) -> str:
    """A class name without its number, case and punctuation."""
    return re.sub(r"[\W_]+", "", re.sub(r"^(\d+\s+)?(\d+\.)?", "", name)).casefold()
