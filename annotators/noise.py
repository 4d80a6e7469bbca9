"""Wrong attribute labels of four kinds, at a chosen rate (WALR).

Each positive label of a `train` row is hit with probability `rate`. Every draw is a hash of the
seed, the row's id and the attribute, so it depends on no batch size, row order or NumPy version,
and what is wrong at one rate is wrong in the same way at every higher rate.
"""

import hashlib
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ..schemas.answers import KEEP, updated
from ..schemas.errors import DatasetFactoryError, check_choice
from ..schemas.labels import Labels, Locations
from ..schemas.manifest import Provenance
from ..schemas.model_answers import obeying_only_for
from ..schemas.vocabulary import Attribute, Vocabulary
from .confusions import allowed_mistakes, similar_attributes

#: What each kind does to a positive label that is hit.
KINDS = {
    "uniform": "is given as another attribute, drawn uniformly from the rest",
    "similar": "is given as a near colour of the same part, or as its adjective on another part",
    "missing": "is left out",
    "spurious": "stays, and brings one more attribute that the image lacks",
}
#: The kinds that change the number of locations, so that these no longer pair with `objects`.
UNPAIRED = ("missing", "spurious")


class Corruption(NamedTuple):
    """Noisy labels, with the number of `train` labels that could be hit and of those that were."""

    labels: Labels
    positives: int
    wrong: int


def check_rate(rate: float) -> float:
    if not 0 <= rate <= 1:
        raise DatasetFactoryError(
            f"A WALR is a share from 0 to 1, such as 0.3 for 30%; got {rate:g}."
        )
    return abs(float(rate))


def corrupt(
    labels: Labels,
    rate: float,
    seed: int = 0,
    kind: str = "uniform",
    vocabulary: Vocabulary | None = None,
) -> Corruption:
    """Corrupt the `train` rows of `labels`.

    A label of a `one_of` group moves only within its group. There a spurious value takes the true
    one's place, and a missing one leaves the whole group unknown.

    Args:
        labels: The clean labels.
        rate: The chance that a positive label is hit.
        seed: Chooses which are hit, and how.
        kind: One of `KINDS`.
        vocabulary: Gives the `one_of` groups, and the adjectives and parts that `similar` needs.

    Example:
        >>> noisy = corrupt(folder.labels(), 0.3, 0, "similar", folder.manifest.vocabulary).labels
    """
    if vocabulary is None:
        vocabulary = Vocabulary(attributes=[Attribute(name=name) for name in labels.names])
    corrupter = Corrupter(rate, seed, kind, vocabulary.select(labels.names))
    return Corruption(corrupter(labels), corrupter.positives, corrupter.wrong)


class Corrupter:
    """`corrupt` for a stream of batches with the vocabulary's columns, keeping count."""

    def __init__(self, rate: float, seed: int, kind: str, vocabulary: Vocabulary) -> None:
        check_choice(kind, KINDS, "kind of noise")
        self.rate, self.seed, self.kind = check_rate(rate), seed, kind
        self.positives = self.wrong = 0
        self._vocabulary = vocabulary
        self._prepare(vocabulary)

    @classmethod
    def of(cls, provenance: Provenance, vocabulary: Vocabulary) -> Self:
        """The noise that a config records, for labels with its parent's `vocabulary`."""
        rate, kind = provenance.settings.get("walr"), provenance.settings.get("kind", "uniform")
        if not isinstance(rate, int | float):
            raise DatasetFactoryError(f"A noise config records {rate!r} as its WALR.")
        return cls(rate, provenance.seed or 0, str(kind), vocabulary)

    def _prepare(self, vocabulary: Vocabulary) -> None:
        #: Each attribute's `one_of` group, or -1.
        self._group = group = np.full(len(vocabulary.names), -1)
        for number, columns in enumerate(vocabulary.one_of_columns):
            group[columns] = number
        #: For each attribute, those that it may be taken for. A draw picks one evenly.
        self._choices = allowed_mistakes(vocabulary)
        if self.kind == "similar":
            for column, similar in enumerate(
                similar_attributes(vocabulary.attributes, self._choices)
            ):
                # All values of a group answer one question, so any will do where none is near.
                if len(similar) or group[column] < 0:
                    self._choices[column] = similar
        if self.kind != "missing" and not any(map(len, self._choices)):
            raise DatasetFactoryError(
                "Similar noise needs attributes that share an adjective, a part or a one_of group."
                if self.kind == "similar"
                else "A label can only be wrong among two or more attributes."
            )

    def __call__(self, labels: Labels) -> Labels:
        """Wrong answers obey `only_for` too: a shirt that is taken for jeans loses its sleeves."""
        noisy = self._corrupted(labels)
        if not self._vocabulary.only_for:
            return noisy
        changes = np.where(noisy.attributes == labels.attributes, KEEP, noisy.attributes)
        attributes = updated(labels.attributes, changes, self._vocabulary)
        attributes, at = obeying_only_for(attributes, self._vocabulary), noisy.locations
        located = at.where(attributes[at.row, at.attribute] == 1)
        return replace(noisy, attributes=attributes, locations=located)

    def _corrupted(self, labels: Labels) -> Labels:
        row, column = np.nonzero((labels.attributes == 1) & (labels.split == "train")[:, None])
        counter = _row_keys(labels.ids, self.seed)[row] + 2 * column.astype(np.uint64)
        draw = _uniform(counter + np.uint64(1))
        given = column if self.kind == "missing" else self._chosen(column, draw)
        added = (self._group[column] < 0) & (self.kind == "spurious")
        lacking = (labels.attributes == 0) & (self._group < 0)
        given[added] = _pick(lacking, row[added], draw[added])
        hit = (_uniform(counter) < self.rate) & (given >= 0)
        self.positives += int((given >= 0).sum())
        self.wrong += int(hit.sum())
        if self.kind == "missing":
            return _dropped(labels, row[hit], column[hit], self._group)
        added &= hit
        labels = _moved(labels, row, column, np.where(hit & ~added, given, column))
        return _added(labels, row[added], column[added], given[added])

    @property
    def realised(self) -> float:
        return self.wrong / max(self.positives, 1)

    def _chosen(self, column: np.ndarray, draw: np.ndarray) -> np.ndarray:
        """What each label would be taken for, or -1 if there is nothing."""
        given = np.full(len(column), -1)
        for attribute in np.unique(column):
            if len(choices := self._choices[attribute]):
                own = column == attribute
                given[own] = choices[(draw[own] * len(choices)).astype(np.int64)]
        return given


def _pick(allowed: np.ndarray, row: np.ndarray, draw: np.ndarray) -> np.ndarray:
    """For each `row`, one of its `allowed` (N, A) columns, or -1 if it has none."""
    counts = allowed.sum(axis=1)
    places = (np.cumsum(counts) - counts)[row] + (draw * counts[row]).astype(np.int64)
    return np.where(counts[row] > 0, np.r_[np.nonzero(allowed)[1], -1][places], -1)


def _lookup(labels: Labels, row: np.ndarray, column: np.ndarray, given: np.ndarray) -> np.ndarray:
    """For each location, what its label was `given` as, or -1 if it isn't listed."""
    table = np.full(labels.attributes.shape, -1, np.int32)
    table[row, column] = given
    return table[labels.locations.row, labels.locations.attribute].astype(np.int64)


def _moved(labels: Labels, row: np.ndarray, column: np.ndarray, given: np.ndarray) -> Labels:
    attributes, at = labels.attributes.copy(), labels.locations
    attributes[row, column] = 0
    attributes[row, given] = 1
    renamed = _lookup(labels, row, column, given)
    locations = replace(at, attribute=np.where(renamed >= 0, renamed, at.attribute))
    return replace(labels, attributes=attributes, locations=locations)


def _added(labels: Labels, row: np.ndarray, column: np.ndarray, given: np.ndarray) -> Labels:
    """A new label gets the locations of the one that brought it, after the row's own."""
    attributes, at = labels.attributes.copy(), labels.locations
    attributes[row, given] = 1
    named = _lookup(labels, row, column, given)
    new = replace(at, attribute=named).where(named >= 0)
    both = Locations(
        np.r_[at.row, new.row], np.r_[at.attribute, new.attribute], np.r_[at.xy, new.xy]
    )
    locations = both.where(np.argsort(both.row, kind="stable"))
    return replace(labels, attributes=attributes, locations=locations)


def _dropped(labels: Labels, row: np.ndarray, column: np.ndarray, group: np.ndarray) -> Labels:
    attributes, at = labels.attributes.copy(), labels.locations
    attributes[row, column] = 0
    for number in np.unique(group[group >= 0]):
        attributes[np.ix_(row[group[column] == number], group == number)] = -1
    locations = at.where(attributes[at.row, at.attribute] == 1)
    return replace(labels, attributes=attributes, locations=locations)


def _row_keys(ids: np.ndarray, seed: int) -> np.ndarray:
    digests = (hashlib.blake2b(f"{seed}/{i}".encode(), digest_size=8).digest() for i in ids)
    return np.frombuffer(b"".join(digests), "<u8")


def _uniform(counter: np.ndarray) -> np.ndarray:
    """SplitMix64's output for each counter, as a float in [0, 1)."""
    z = counter * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
