"""Base attributes: the adjectives and parts of which compound attributes are made."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.labels import Labels, Locations
from ..schemas.vocabulary import Vocabulary, positions


@dataclass(frozen=True)
class Bases:
    """B base attributes, of which the first `adjectives` are adjectives and the rest parts.

    `pairs` (A, 2) gives each attribute's two bases, and `seen` (S,) the seen attributes' indices.
    """

    words: tuple[str, ...]
    adjectives: int
    pairs: np.ndarray
    seen: np.ndarray

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> Self:
        """From a vocabulary of compound attributes."""
        adjectives, parts = vocabulary.adjectives, vocabulary.parts
        first = positions((str(a.adjective) for a in vocabulary.attributes), adjectives)
        second = positions((str(a.part) for a in vocabulary.attributes), parts)
        pairs = np.stack([first, np.add(second, len(adjectives))], axis=1)
        seen = np.flatnonzero([a.seen for a in vocabulary.attributes])
        return cls((*adjectives, *parts), len(adjectives), pairs, seen)

    def __len__(self) -> int:
        return len(self.words)

    @property
    def members(self) -> np.ndarray:
        """(S, B): whether a seen attribute has a base."""
        return (self.pairs[self.seen, :, None] == np.arange(len(self))).any(axis=1)

    def labels(self, seen: Labels) -> Labels:
        """Labels of the bases. One is present where a seen attribute that has it is."""
        members = self.members.astype(np.float32)
        present, unknown = ((seen.attributes == value) @ members > 0 for value in (1, -1))
        at = seen.locations
        located = Locations(
            at.row.repeat(2), self.pairs[self.seen][at.attribute].ravel(), at.xy.repeat(2, axis=0)
        )
        values = np.where(present, 1, np.where(unknown, -1, 0)).astype(np.int8)
        return replace(seen, names=self.words, attributes=values, locations=located)


def lacking_bases(vocabulary: Vocabulary, needed: int) -> list[str]:
    """The bases that novel attributes need and fewer than `needed` seen attributes share."""
    if not vocabulary.novel:
        return []
    bases = Bases.of(vocabulary.select(a.name for a in vocabulary.attributes if a.compound))
    counts = bases.members.sum(axis=0)
    return [
        f"{'adjective' if i < bases.adjectives else 'part'} {bases.words[i]!r} (in {counts[i]})"
        for i in np.unique(np.delete(bases.pairs, bases.seen, axis=0))
        if counts[i] < needed
    ]


def check_bases(vocabulary: Vocabulary, needed: int, method: str) -> None:
    if lacking := lacking_bases(vocabulary, needed):
        raise DatasetFactoryError(
            f"{method} needs each adjective and part in at least {needed} of the seen attributes, "
            f"so it can't get: {listing(lacking, 40)}. Choose more with `seen_groups`, or run "
            "`dataset-factory plan DIR` to see which attributes to label."
        )


def has_evidence(vocabulary: Vocabulary, seen: np.ndarray, by_bases: bool = True) -> np.ndarray:
    """(A,): whether the seen attributes' labels (N, S) show an attribute both present and absent.

    With `by_bases`, it is enough for a pair that they show its adjective and its part so.
    """

    def shown(value: int) -> np.ndarray:
        found = set(compress(vocabulary.seen, (seen == value).any(axis=0)))
        pairs = [a for a in vocabulary.attributes if by_bases and a.compound and a.name in found]
        adjectives, parts = {a.adjective for a in pairs}, {a.part for a in pairs}
        return np.array(
            [
                a.name in found or (a.adjective in adjectives and a.part in parts)
                for a in vocabulary.attributes
            ]
        )

    return shown(1) & shown(0)
