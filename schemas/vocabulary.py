"""What is asked about each photo: questions, stored as one attribute for each option."""

from collections.abc import Iterable
from typing import Self

from pydantic import Field, model_validator

from .errors import DatasetFactoryError, check_choice, listing
from .questions import Attribute as Attribute
from .questions import Question, check_only_for, questions_of
from .record import Record, require_unique


class Vocabulary(Record):
    """A dataset's `questions`, stored as attributes in column order.

    Each group in `one_of` names attributes of which a photo has exactly one. `subject` says what
    the photos show. `only_for` has the conditions under which a question applies, as in
    `{"sleeves": {"garment": ("shirt",)}}`. `part_keypoints` are the keypoints that mark each part.
    """

    attributes: tuple[Attribute, ...] = Field(min_length=1)
    keypoints: tuple[str, ...] = ()
    part_keypoints: dict[str, tuple[str, ...]] = {}
    one_of: tuple[tuple[str, ...], ...] = ()
    subject: str | None = None
    only_for: dict[str, dict[str, tuple[str, ...]]] = {}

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
        if self.only_for:
            check_only_for(self.only_for, self.questions)
        return self

    @property
    def questions(self) -> tuple[Question, ...]:
        """The questions. They are worked out at each use, so take them once before a loop."""
        return questions_of(self.attributes, self.one_of_columns, self.only_for)

    def question(self, name: str) -> Question:
        by_name = {question.name: question for question in self.questions}
        check_choice(name, by_name, "question")
        return by_name[name]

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
    def linked_columns(self) -> list[int]:
        """The columns of the questions that have `only_for`, and of those that it names."""
        linked = {name for own, others in self.only_for.items() for name in (own, *others)}
        return [column for q in self.questions if q.name in linked for column in q.columns]

    @property
    def groups_by_topic(self) -> list[tuple[str, ...]]:
        """The groups that `one_of: part` means: the attributes that share a part or a topic."""
        ungrouped = self.replace(one_of=(), only_for={}).questions
        return [question.attributes for question in ungrouped if len(question.attributes) > 1]

    @property
    def one_of_columns(self) -> list[list[int]]:
        """The columns of each `one_of` group."""
        column = {name: i for i, name in enumerate(self.names)}
        return [[column[name] for name in group] for group in self.one_of]

    def select(self, names: Iterable[str]) -> Self:
        """The vocabulary of just these attributes, in this order.

        A group stays if it is whole, and a condition stays if all of its options do.
        """
        attributes = [self.attributes[i] for i in positions(names, self.names)]
        kept = {a.name for a in attributes}
        groups = list(filter(kept.issuperset, self.one_of))
        chosen = self.replace(attributes=attributes, one_of=groups, only_for={})
        if not self.only_for:
            return chosen
        options = {question.name: set(question.options) for question in chosen.questions}
        only_for = {
            name: {k: v for k, v in conditions.items() if options.get(k, set()) >= set(v)}
            for name, conditions in self.only_for.items()
            if name in options
        }
        return chosen.replace(only_for={k: v for k, v in only_for.items() if v})

    def with_seen(self, names: Iterable[str]) -> Self:
        """The same attributes, of which exactly these are seen."""
        chosen = set(positions(names, self.names))
        pairs = ((a, i in chosen) for i, a in enumerate(self.attributes))
        return self.replace(attributes=[a if a.seen == s else a.replace(seen=s) for a, s in pairs])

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
