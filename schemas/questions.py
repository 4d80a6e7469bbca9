"""Questions: the units of a vocabulary, and how they follow from its attributes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import chain, count
from typing import Literal

from pydantic import Field

from .errors import listing
from .record import Record

YES, NO = "yes", "no"
#: The answer to a question that other answers rule out, such as the sleeves of trousers.
NOT_APPLICABLE = "not applicable"
#: The answer that makes all options of an `any` question absent. No answer leaves them unknown.
NONE_OF_THESE = "none of these"
#: In an attribute's name, this stands between its question and its option: `colour::red`.
SEPARATOR = "::"
#: In the answer to an `any` question, this stands between options, and that after an unknown one.
BETWEEN, MAYBE = "; ", "?"
#: The other columns of a table of answers.
_RESERVED = ("id", "image", "file_name", "split", "as_exported")
MAX_NAME = 500

Kind = Literal["one", "any", "yes_no"]


class Attribute(Record):
    """One column of labels: an option of a question, or the yes of a yes-or-no question.

    `seen` attributes are those whose labels an annotator may train on. An attribute without an
    adjective and a part (CUB's bill shapes, AwA's predicates) can't be synthesized.
    `description` says what the option means. Only a yes-or-no question has `description_of_no`.
    """

    name: str = Field(min_length=1)
    adjective: str | None = None
    part: str | None = None
    group: int | None = None
    seen: bool = False
    description: str | None = None
    description_of_no: str | None = None

    @property
    def compound(self) -> bool:
        return self.adjective is not None and self.part is not None


@dataclass(frozen=True)
class Question:
    """Something that is asked about each photo.

    Args:
        name: Unique in its vocabulary.
        kind: A photo has exactly `one` of the options, or `any` of them, or it is `yes_no`.
        options: The possible answers. Those of a yes-or-no question are "yes" and "no".
        attributes: The attribute of each option. A yes-or-no question has one, which is 1 for yes.
        columns: Where these attributes stand in the vocabulary.
        descriptions: What an option means, for those that have a description.
        only_for: The question applies only where each of these other questions has one of the
            listed answers, as in `{"garment": ("t-shirt", "shirt")}`.
    """

    name: str
    kind: Kind
    options: tuple[str, ...]
    attributes: tuple[str, ...]
    columns: list[int]
    descriptions: dict[str, str]
    only_for: dict[str, tuple[str, ...]]


def questions_of(
    attributes: Sequence[Attribute],
    groups: Sequence[list[int]],
    conditions: Mapping[str, dict[str, tuple[str, ...]]],
) -> tuple[Question, ...]:
    """A vocabulary's questions, in the order of their first attributes.

    Each of the `groups` of columns is a `one` question. Other attributes that share a topic are an
    `any` question. The topic of `colour::red` is colour, and that of the pair `red wing` is its
    part, wing. Any other attribute is a yes-or-no question, also a pair that is alone in its part.
    """
    found: list[tuple[Kind, list[int]]] = [("one", group) for group in groups]
    grouped = {column for _, group in found for column in group}
    by_topic: dict[str, list[int]] = {}
    for column, attribute in enumerate(attributes):
        if column in grouped:
            continue
        if topic := _split(attribute)[0]:
            by_topic.setdefault(topic, []).append(column)
        else:
            found.append(("yes_no", [column]))
    for columns in by_topic.values():
        lone_pair = len(columns) == 1 and SEPARATOR not in attributes[columns[0]].name
        found.append(("yes_no" if lone_pair else "any", columns))
    taken = {attributes[columns[0]].name for kind, columns in found if kind == "yes_no"}
    questions = []
    for kind, columns in sorted(found, key=lambda question: min(question[1])):
        own = [attributes[column] for column in columns]
        texts = [attribute.description for attribute in own]
        if kind == "yes_no":
            name, options = own[0].name, [YES, NO]
            texts.append(own[0].description_of_no)
        else:
            name, options = _name_and_options(own)
            name = _unused(name, taken)
            taken.add(name)
        described = {option: text for option, text in zip(options, texts, strict=True) if text}
        names, only_for = tuple(a.name for a in own), conditions.get(name, {})
        questions.append(Question(name, kind, tuple(options), names, columns, described, only_for))
    return tuple(questions)


def conditional_questions(questions: Sequence[Question]) -> list[Question]:
    """The questions that have `only_for`, each after those of them that it depends on."""
    by_name = {question.name: question for question in questions if question.only_for}
    order = TopologicalSorter({name: question.only_for for name, question in by_name.items()})
    return [by_name[name] for name in order.static_order() if name in by_name]


def check_only_for(
    only_for: Mapping[str, Mapping[str, Sequence[str]]], questions: Sequence[Question]
) -> None:
    """Raise `ValueError` unless the conditions name real questions and answers, in no circle."""
    options = {question.name: question.options for question in questions}
    for name, conditions in only_for.items():
        if unknown := {name, *conditions} - options.keys():
            raise ValueError(f"only_for names unknown questions: {listing(sorted(unknown))}")
        for other, answers in conditions.items():
            if not answers or set(answers) - set(options[other]):
                raise ValueError(
                    f"only_for of {name!r} must list options of {other!r}: "
                    f"{listing(options[other])}"
                )
    try:
        conditional_questions(questions)
    except CycleError as error:
        raise ValueError(f"only_for goes in a circle: {' -> '.join(error.args[1])}") from None


def question_problem(name: str) -> str | None:
    """Why a question can't have this name."""
    if SEPARATOR in name or name.endswith(":"):
        return f"{name!r} can't name a question: {SEPARATOR!r} parts a question from its option."
    if name.lower() in _RESERVED:
        return f"{name!r} can't name a question, since tables have such a column already."
    return name_problem(name)


def option_problem(name: str, multiple: bool, conditional: bool) -> str | None:
    """Why an option can't have this name."""
    if name == MAYBE:
        return f"{name!r} can't be an option: in a label file it means unknown."
    if conditional and name.lower() == NOT_APPLICABLE:
        return (
            f"{name!r} needs no option: it is the answer wherever `only_for` rules a question out."
        )
    if multiple and name.lower() == NONE_OF_THESE:
        return f"{name!r} needs no option: every question with `multiple` takes that answer."
    if multiple and BETWEEN.strip() in name:
        return f"{name!r} can't be an option here: {BETWEEN.strip()!r} stands between answers."
    return name_problem(name)


def name_problem(name: str) -> str | None:
    if len(name) > MAX_NAME:
        return f"A name may have up to {MAX_NAME} characters."
    if not name or name != name.strip() or not name.replace("\xa0", " ").isprintable():
        return f"{name!r} can't be a name: it is empty, unprintable, or has a space at one end."
    return None


def _split(attribute: Attribute) -> tuple[str | None, str]:
    """An attribute's topic, if it has one, and its option there."""
    topic, _, option = attribute.name.partition(SEPARATOR)
    if topic and option:
        return topic, option
    if not attribute.part or not attribute.adjective:
        return attribute.part, attribute.name
    if attribute.name.endswith(f" {attribute.part}"):
        return attribute.part, attribute.name.removesuffix(f" {attribute.part}")
    spelled = attribute.adjective in attribute.name.lower().replace("_", " ")
    return attribute.part, attribute.adjective if spelled else attribute.name


def _name_and_options(attributes: Sequence[Attribute]) -> tuple[str, list[str]]:
    """A group whose attributes share no topic is called "choice", and its options are names."""
    topics, options = zip(*map(_split, attributes), strict=True)
    topic = named.pop() if len(named := set(topics) - {None}) == 1 else None
    if topic and len(set(options)) == len(options):
        return topic, list(options)
    return topic or "choice", [attribute.name for attribute in attributes]


def _unused(name: str, taken: Collection[str]) -> str:
    """The name, or if it is taken, "NAME 2", "NAME 3" and so on."""
    numbered = (f"{name} {number}" for number in count(2))
    return next(other for other in chain([name], numbered) if other not in taken)
