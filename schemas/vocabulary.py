"""Attributes as adjective × part."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from .errors import DatasetFactoryError, listing
from .record import Record, require_unique


class Attribute(Record):
    """One column of labels.

    `seen` attributes are those whose labels an annotator may train on. An attribute without an
    adjective and a part (CUB's bill shapes, AwA's predicates) can't be synthesized.
    """

    name: str = Field(min_length=1)
    adjective: str | None = None
    part: str | None = None
    group: int | None = None
    seen: bool = False

    @property
    def compound(self) -> bool:
        return self.adjective is not None and self.part is not None


class Vocabulary(Record):
    """The attributes of a dataset in column order, and the keypoints that mark each part.

    Each group in `one_of` names attributes of which an image has exactly one.
    """

    attributes: tuple[Attribute, ...] = Field(min_length=1)
    keypoints: tuple[str, ...] = ()
    part_keypoints: dict[str, tuple[str, ...]] = {}
    one_of: tuple[tuple[str, ...], ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_unique(self.names, "attribute names")
        unknown = {k for ks in self.part_keypoints.values() for k in ks} - set(self.keypoints)
        if unknown:
            raise ValueError(f"parts use unknown keypoints: {listing(sorted(unknown))}")
        grouped = [name for group in self.one_of for name in group]
        require_unique(grouped, "attributes in one_of")
        if unknown := set(grouped) - set(self.names):
            raise ValueError(f"one_of has unknown attributes: {listing(sorted(unknown))}")
        if any(len(group) < 2 for group in self.one_of):
            raise ValueError("a one_of group needs two attributes or more")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(a.name for a in self.attributes)

    @property
    def seen(self) -> tuple[str, ...]:
        return tuple(a.name for a in self.attributes if a.seen)

    @property
    def novel(self) -> tuple[str, ...]:
        """The compound attributes that are not seen."""
        return tuple(a.name for a in self.attributes if a.compound and not a.seen)

    @property
    def adjectives(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(a.adjective for a in self.attributes if a.adjective))

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(a.part for a in self.attributes if a.part))

    @property
    def names_by_part(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for attribute in self.attributes:
            if attribute.part:
                names.setdefault(attribute.part, []).append(attribute.name)
        return names

    @property
    def one_of_columns(self) -> list[list[int]]:
        """The columns of each `one_of` group."""
        column = {name: i for i, name in enumerate(self.names)}
        return [[column[name] for name in group] for group in self.one_of]

    def one_of_conflicts(self, labels: np.ndarray) -> np.ndarray:
        """(N,) whether a row of `labels` (N, A) has two positives in a group, or only negatives."""
        conflict = np.zeros(len(labels), bool)
        for columns in self.one_of_columns:
            group = labels[:, columns]
            conflict |= ((group == 1).sum(axis=1) > 1) | (group == 0).all(axis=1)
        return conflict

    def select(self, names: Iterable[str]) -> Self:
        """The vocabulary of just these attributes, in this order, with their whole groups."""
        attributes = [self.attributes[i] for i in positions(names, self.names)]
        kept = {a.name for a in attributes}
        return self.replace(
            attributes=attributes, one_of=list(filter(kept.issuperset, self.one_of))
        )

    def with_seen(self, names: Iterable[str]) -> Self:
        """The same attributes, of which exactly these are seen."""
        chosen = set(positions(names, self.names))
        return self.replace(
            attributes=[a.replace(seen=i in chosen) for i, a in enumerate(self.attributes)]
        )

    def with_seen_groups(self, groups: Iterable[int]) -> Self:
        """The same attributes, of which those in these groups are seen."""
        wanted = set(groups)
        known = {a.group for a in self.attributes if a.group is not None}
        if not wanted or wanted - known:
            raise DatasetFactoryError(
                f"Seen groups must be among {listing(sorted(known), 20) or 'none here'}; "
                f"got {listing(sorted(wanted)) or 'none'}."
            )
        return self.with_seen(a.name for a in self.attributes if a.group in wanted)


def positions(names: Iterable[str], among: Iterable[str], what: str = "attributes") -> list[int]:
    """Where each name stands in `among`."""
    index = {name: i for i, name in enumerate(among)}
    wanted = list(names)
    unknown = [name for name in wanted if name not in index]
    if unknown:
        raise DatasetFactoryError(f"Unknown {what}: {listing(unknown)}.")
    return [index[name] for name in wanted]
