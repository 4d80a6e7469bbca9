"""What the evaluators store in a config's `results`, as typed records.

These say which fields hold an attribute's name or a row's id, so that `rename` and `remove` change
those and no others. An evaluator that stores such a name or id declares it here.
"""

import re
from collections.abc import Callable, Container, Sequence
from typing import Self

from pydantic import ConfigDict

from .record import Record


class _Stored(Record):
    """Fields that aren't declared hold only figures, and are kept as they are."""

    model_config = ConfigDict(extra="allow")


class Suspect(Record):
    """A label that `audit` thinks is wrong, with the `probability` that it is.

    `suggested` differs from `given` only if changing the label is more likely right than wrong.
    For a positive label, `instead` is the question's likeliest other option, or else the attribute
    that seems to be at the label's location.
    """

    id: str
    split: str = "train"
    attribute: str
    given: int
    suggested: int
    probability: float
    instead: str | None = None


class StoredAudit(_Stored):
    estimated_rate: float | None = None
    suspects: tuple[Suspect, ...] = ()


class StoredAttribute(_Stored):
    name: str


class StoredGroup(_Stored):
    name: str
    attributes: tuple[str, ...]


class StoredQuestion(_Stored):
    """One question's accuracy. The question is named by its first `attribute`."""

    attribute: str


class StoredScores(_Stored):
    """What `evaluate attributes` found."""

    per_attribute: tuple[StoredAttribute, ...] = ()
    groups: tuple[StoredGroup, ...] = ()
    questions: tuple[StoredQuestion, ...] = ()


class StoredAccuracy(_Stored):
    questions: tuple[StoredQuestion, ...] = ()


class Measurements(_Stored):
    """A config's results, by evaluator. The others' results name no attribute and no row."""

    attributes: StoredScores | None = None
    audit: StoredAudit | None = None
    accuracy: StoredAccuracy | None = None

    def renamed(self, new: Callable[[str], str]) -> Self:
        """`new` gives each attribute's new name."""
        changes: dict[str, Record] = {}
        if scores := self.attributes:
            each = [row.replace(name=new(row.name)) for row in scores.per_attribute]
            members = ((group, list(map(new, group.attributes))) for group in scores.groups)
            groups = [g.replace(name=group_name(names), attributes=names) for g, names in members]
            asked = [row.replace(attribute=new(row.attribute)) for row in scores.questions]
            changes["attributes"] = scores.replace(
                per_attribute=each, groups=groups, questions=asked
            )
        if audit := self.audit:
            suspects = [
                row.replace(attribute=new(row.attribute), instead=row.instead and new(row.instead))
                for row in audit.suspects
            ]
            changes["audit"] = audit.replace(suspects=suspects)
        if accuracy := self.accuracy:
            questions = [row.replace(attribute=new(row.attribute)) for row in accuracy.questions]
            changes["accuracy"] = accuracy.replace(questions=questions)
        return self.replace(**changes)

    def only_rows(self, ids: Container[str]) -> Self:
        if not self.audit:
            return self
        suspects = [suspect for suspect in self.audit.suspects if suspect.id in ids]
        return self.replace(audit=self.audit.replace(suspects=suspects))


def group_name(attributes: Sequence[str]) -> str:
    """What a group is about: "size" for size::big and size::small, or "wing" for red wing."""
    first, *others = (re.split("::| ", name) for name in attributes)
    shared = [word for word in first if all(word in words for words in others)]
    return " ".join(shared) or f"{attributes[0]}, …"
