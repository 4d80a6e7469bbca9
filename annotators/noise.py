"""Wrong attribute labels at a chosen rate (WALR).

Each positive label of a `train` row is, with probability `rate`, given to another attribute,
drawn uniformly from the rest. Its location stays. Every draw is a hash of the seed, the row's id
and the attribute, so it depends on no batch size, row order or NumPy version, and what is wrong
at one rate is wrong in the same way at every higher rate.
"""

import hashlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import Labels


class Corruption(NamedTuple):
    """Noisy labels, with the number of positive `train` labels and of those that were moved."""

    labels: Labels
    positives: int
    wrong: int


def check_rate(rate: float) -> float:
    if not 0 <= rate <= 1:
        raise DatasetFactoryError(
            f"A WALR is a share from 0 to 1, such as 0.3 for 30%; got {rate:g}."
        )
    return abs(float(rate))


def corrupt(labels: Labels, rate: float, seed: int = 0) -> Corruption:
    """Corrupt the `train` rows of `labels`."""
    rate, width = check_rate(rate), len(labels.names)
    if width < 2:
        raise DatasetFactoryError("A label can only be wrong among two or more attributes.")
    row, attribute = np.nonzero((labels.attributes == 1) & (labels.split == "train")[:, None])
    counter = _row_keys(labels.ids, seed)[row] + 2 * attribute.astype(np.uint64)
    wrong = _uniform(counter) < rate
    step = 1 + (_uniform(counter + np.uint64(1)) * (width - 1)).astype(np.int64)
    given = np.where(wrong, (attribute + step) % width, attribute)

    attributes = labels.attributes.copy()
    attributes[row, attribute] = 0
    attributes[row, given] = 1
    renamed = np.tile(np.arange(width, dtype=np.int32), (len(labels), 1))
    renamed[row, attribute] = given
    at = labels.locations
    locations = replace(at, attribute=renamed[at.row, at.attribute].astype(np.int64))
    noisy = replace(labels, attributes=attributes, locations=locations)
    return Corruption(noisy, len(row), int(wrong.sum()))


class Corrupter:
    """`corrupt` for a stream of batches, keeping count."""

    def __init__(self, rate: float, seed: int) -> None:
        self.rate, self.seed = rate, seed
        self.positives = self.wrong = 0

    def __call__(self, labels: Labels) -> Labels:
        noisy, positives, wrong = corrupt(labels, self.rate, self.seed)
        self.positives += positives
        self.wrong += wrong
        return noisy

    @property
    def realised(self) -> float:
        return self.wrong / max(self.positives, 1)


def _row_keys(ids: np.ndarray, seed: int) -> np.ndarray:
    digests = (hashlib.blake2b(f"{seed}/{i}".encode(), digest_size=8).digest() for i in ids)
    return np.frombuffer(b"".join(digests), "<u8")


def _uniform(counter: np.ndarray) -> np.ndarray:
    """SplitMix64's output for each counter, as a float in [0, 1)."""
    z = counter * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
