"""A vocabulary after an edit, and the labels under it."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from .answers import (
    applies,
    complete,
    conflicts,
    not_applicable,
    per_attribute,
    per_question,
    where_applicable,
)
from .model_answers import obeying_only_for
from .questions import SEPARATOR
from .vocabulary import Attribute, Vocabulary


def renamed(
    vocabulary: Vocabulary, names: Mapping[str, str], keep_pairs: bool = False
) -> Vocabulary:
    """The vocabulary with new `names` for some attributes. Two that get one name are merged.

    A merged option keeps the place and the description of the one whose name stays. With
    `keep_pairs`, every attribute keeps its adjective and its part.
    """
    staying = {a.name for a in vocabulary.attributes if names.get(a.name, a.name) == a.name}
    seen = {names.get(name, name) for name in vocabulary.seen}
    kept = [a for a in vocabulary.attributes if a.name in staying or names[a.name] not in staying]
    worded = kept if keep_pairs else _with_new_words(kept, names)
    attributes = [a.replace(name=names.get(a.name, a.name)) for a in worded]
    in_use = {a.name for a in kept}
    parts = {old.part: new.part for old, new in zip(kept, attributes, strict=True)}
    new = vocabulary.replace(
        attributes=[a.replace(seen=a.name in seen) for a in attributes],
        one_of=[[names.get(n, n) for n in group if n in in_use] for group in vocabulary.one_of],
        part_keypoints={parts.get(k, k): v for k, v in vocabulary.part_keypoints.items()},
        only_for={},
    )
    return new.replace(only_for=_renamed_conditions(vocabulary, new, names))


def _with_new_words(attributes: Sequence[Attribute], names: Mapping[str, str]) -> list[Attribute]:
    """A pair keeps an adjective or a part that it shares with an attribute that isn't renamed.

    Any other follows the new name, so that the old name is left nowhere.
    """
    others = [a for a in attributes if a.name not in names]
    new_words: dict[str, dict[str, str]] = {"adjective": {}, "part": {}}
    for attribute in (a for a in attributes if a.name in names and a.compound):
        for side, word in zip(new_words, _sides(names[attribute.name]), strict=True):
            old, taken = getattr(attribute, side), {getattr(a, side) for a in attributes}
            if all(getattr(a, side) != old for a in others) and not _has(
                names[attribute.name], old
            ):
                free = word not in {*taken, *new_words[side].values()}
                new_words[side].setdefault(old, word if free else names[attribute.name])
    return [
        a.replace(
            adjective=new_words["adjective"].get(a.adjective or "", a.adjective),
            part=new_words["part"].get(a.part or "", a.part),
        )
        for a in attributes
    ]


def _sides(name: str) -> tuple[str, str]:
    """The adjective and the part that a name suggests."""
    topic, _, option = name.partition(SEPARATOR)
    first, _, rest = name.partition(" ")
    return (option, topic) if topic and option else (first, rest or name)


def _has(name: str, words: str) -> bool:
    return f" {words} " in f" {re.sub(r'[_:]+', ' ', name.lower())} "


def _renamed_conditions(
    old: Vocabulary, new: Vocabulary, names: Mapping[str, str]
) -> dict[str, dict[str, list[str]]]:
    question_of = {name: question for question in new.questions for name in question.attributes}
    by_name = {question.name: question for question in old.questions}
    only_for: dict[str, dict[str, list[str]]] = {}
    for name, conditions in old.only_for.items():
        own = {question_of[names.get(a, a)].name for a in by_name[name].attributes}
        for other_name, answers in conditions.items():
            other, now = by_name[other_name], []
            for answer in answers:
                place = 0 if other.kind == "yes_no" else other.options.index(answer)
                attribute = names.get(other.attributes[place], other.attributes[place])
                target = question_of[attribute]
                if (target.kind == "yes_no") != (other.kind == "yes_no"):
                    raise ValueError(f"only_for of {name!r} needs {attribute!r} in {other_name!r}")
                place = target.attributes.index(attribute)
                now.append(answer if other.kind == "yes_no" else target.options[place])
            for question in own:
                only_for.setdefault(question, {})[target.name] = list(dict.fromkeys(now))
    return only_for


def sources(old: Sequence[str], new: Sequence[str], merged: Mapping[str, str]) -> list[list[int]]:
    """For each of the `new` attributes, the `old` columns whose labels it takes over."""
    found: dict[str, list[int]] = {name: [] for name in new}
    for column, name in enumerate(old):
        found.get(merged.get(name, name), []).append(column)
    return list(found.values())


def carried_over(
    labels: np.ndarray, old: Vocabulary, new: Vocabulary, merged: Mapping[str, str]
) -> np.ndarray:
    """Labels of the vocabulary `old`, under `new`. `merged` maps options to those that they join.

    A new question is unanswered, and a new option is absent where another one was chosen. A photo
    whose option is dropped becomes unanswered. "Not applicable" follows the new conditions.
    """
    was_out, own = not_applicable(labels, old), where_applicable(labels, old)
    carried = np.full((len(labels), len(new.attributes)), -1, np.int8)
    for column, origins in enumerate(sources(old.names, new.names, merged)):
        if origins:
            some = own[:, origins]
            carried[:, column] = np.where((some == 1).any(axis=1), 1, some.min(axis=1))
    before = {question.name: (number, question) for number, question in enumerate(old.questions)}
    broken = conflicts(carried, new.replace(only_for={}))
    for question, rows in zip(new.questions, broken.T, strict=True):
        _, earlier = before.get(question.name, (0, None))
        if not earlier or (earlier.kind, earlier.attributes) != (
            question.kind,
            question.attributes,
        ):
            carried[np.ix_(rows, question.columns)] = -1
    undecided = applies(labels, old) < 0
    for question in (q for q in new.questions if q.name in before and q.kind == "one"):
        number, earlier = before[question.name]
        if (
            question.only_for.keys() == earlier.only_for.keys()
        ):  # "not applicable" was said outright
            carried[np.ix_(was_out[:, number] & undecided[:, number], question.columns)] = 0
    carried = obeying_only_for(complete(carried, new), new)
    stranded = conflicts(carried, new) & ~per_question(carried == 1, new)
    return np.where(per_attribute(stranded, new), -1, carried) if new.only_for else carried


def lost_answers(
    labels: np.ndarray,
    carried: np.ndarray,
    old: Vocabulary,
    new: Vocabulary,
    merged: Mapping[str, str],
) -> np.ndarray:
    """(N, Q of `old`) whether an answer in `labels` is no longer there in `carried`."""
    column = {name: number for number, name in enumerate(new.names)}
    after = np.array([column.get(merged.get(name, name), -1) for name in old.names])
    now = np.c_[carried, np.full(len(carried), -1)][:, after]
    lost = per_question((labels == 1) & (now != 1), old)
    had_answer = per_question(labels >= 0, old)
    return lost | (had_answer & ~not_applicable(labels, old) & ~per_question(now >= 0, old))
