"""Seeded splits for sources that bring none, and the roles that splits give to classes."""

import hashlib
from collections.abc import Collection, Sequence

import numpy as np

from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.manifest import ClassRecord

UNSEEN_SHARE = 0.25
TEST_SEEN_SHARE = 0.2
VALIDATION_SHARE = 0.25


def draw_splits(digests: Sequence[str], unseen: np.ndarray, seed: int) -> np.ndarray:
    """Each photo's split, from nothing but its digest, the seed and whether its class is unseen.

    Args:
        digests: A hash of each photo, such as `photo_digest`'s.
        unseen: (N,) whether the photo's class is unseen. Its copies are then tested too.
        seed: The random seed.

    Example:
        >>> draw_splits(["9f86d0", "60303a"], np.array([False, True]), seed=0)[1]
        'test_unseen'
    """
    tested = {digest for digest, is_unseen in zip(digests, unseen, strict=True) if is_unseen}
    test = [digest in tested or _uniform(digest, seed) < TEST_SEEN_SHARE for digest in digests]
    return np.where(unseen, "test_unseen", np.where(test, "test_seen", "train")).astype(object)


def draw_unseen_by_name(names: Sequence[str], seed: int) -> list[str]:
    """Each class is unseen with a chance of a quarter, by its name and the seed alone.

    Only if that leaves none, or more than half, do the other classes matter. Of one or two
    classes, none is unseen.
    """
    draws = {name: _uniform(name.lower(), seed) for name in names}
    count = np.clip(sum(draw < UNSEEN_SHARE for draw in draws.values()), 1, len(names) // 2)
    return sorted(draws, key=draws.__getitem__)[:count] if len(names) > 2 else []


def settle_tests(split: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """Turn plain `test` into `test_unseen` where the row's class is `unseen` (N,), or else seen."""
    return np.where(split == "test", np.where(unseen, "test_unseen", "test_seen"), split)


def draw_unseen(classes: int, rng: np.random.Generator) -> np.ndarray:
    """Exactly a quarter of the classes, for a benchmark whose rows never change."""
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
    unseen = set(label[split == "test_unseen"]) - {-1}
    if mixed := sorted(unseen & set(label[split != "test_unseen"])):
        raise DatasetFactoryError(
            "A class with test_unseen images can't be in another split, but these are: "
            f"{listing(names[i] for i in mixed)}."
        )
    trained = set(label[split == "train"]) - {-1}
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


def _uniform(key: str, seed: int) -> float:
    """A number from 0 to 1 that depends on the key and the seed alone."""
    return int.from_bytes(hashlib.sha256(f"{seed} {key}".encode()).digest()[:6]) / 2**48
