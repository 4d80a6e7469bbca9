"""The `questions` of a vocabulary file, as attributes, groups and conditions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...schemas.questions import NO, SEPARATOR, YES, Question, option_problem, question_problem
from ...schemas.vocabulary import Attribute
from ..labels.cells import tidy
from .yaml_text import Text, entries, is_empty, text_of

_KEYS = ("options", "multiple", "only_for", YES, NO)
#: A program that loads and saves YAML turns `yes` into `true`.
_YES_OR_NO = {YES: YES, "true": YES, NO: NO, "false": NO}


class Entry(NamedTuple):
    """One question of the file. `only_for` is still as it was written, with its key."""

    name: Text
    attributes: list[Attribute]
    one_of: bool
    only_for: tuple[Text, Any] | None


def read_entry(name: Text, value: Any, existing: Sequence[str] = ()) -> Entry:
    """The options `[yes, no]` make a yes-or-no question, unless they are `existing` attributes."""
    if problem := question_problem(name.name):
        raise name.error(problem)
    given = _keys(name, value)
    only_for, multiple = given.get("only_for"), _flag(*given.get("multiple", (name, None)))
    sides = {side: given[side] for side in (YES, NO) if side in given}
    if "options" not in given:
        if multiple:
            raise name.error(f"{name!r} has `multiple`, but no `options` to choose from.")
        return Entry(name, [_yes_or_no(name, sides)], False, only_for)
    if sides:
        raise name.error(
            f"{name!r} has `options`, so it can't have `yes` or `no`, which describe a yes-or-no "
            "question. Indent them further if they are options."
        )
    options = entries(*given["options"])
    by_name = {tidy(option): (option, text) for option, text in options}
    names = [f"{name.name}{SEPARATOR}{option.name}" for option, _ in options]
    if by_name.keys() == {YES, NO} and not multiple and names[0] not in existing:
        return Entry(name, [_yes_or_no(name, by_name)], False, only_for)
    if len(options) < (1 if multiple else 2):
        raise name.error(
            f"{name!r} needs two options or more. For a yes-or-no question, write `{name}:` with "
            "nothing after it."
        )
    for option, _ in options:
        if problem := option_problem(option.name, multiple, bool(only_for)):
            raise option.error(problem)
    attributes = [
        Attribute(name=own, description=text_of(*option))
        for own, option in zip(names, options, strict=True)
    ]
    return Entry(name, attributes, not multiple, only_for)


def read_conditions(key: Text, value: Any, questions: Sequence[Question]) -> dict[str, list[str]]:
    """What follows `only_for`: the answers to other questions, spelled as those spell them."""
    if not isinstance(value, dict) or not value:
        raise key.error(
            "`only_for` names another question and its answers, as in "
            "`only_for: {garment: [t-shirt, shirt]}`."
        )
    by_name, conditions = {question.name: question for question in questions}, {}
    for name, answers in value.items():
        other = by_name[name.among(by_name, "question", "Put a list of answers in [brackets].")]
        if not answers:
            raise name.error(f"`only_for` lists no answer to {name!r}.")
        listed = entries(name, [answers] if isinstance(answers, Text) else answers)
        conditions[other.name] = [_answer(answer, other) for answer, _ in listed]
    return conditions


def _answer(text: Text, question: Question) -> str:
    side = question.kind == "yes_no" and _YES_OR_NO.get(tidy(text))
    return side or text.among(question.options, f"answer to {question.name!r}")


def _keys(name: Text, value: Any) -> dict[str, tuple[Text, Any]]:
    """Each key of a question, with how it was written and what follows it."""
    if isinstance(value, list):
        return {"options": (name, value)}
    if is_empty(value):
        return {}
    if isinstance(value, Text):
        raise name.error(
            f"it is unclear what {value!r} says about {name!r}. Write options in brackets, as in "
            f"`{name}: [black, blue]`. For a yes-or-no question write `{name}:` alone, or with "
            "`yes: WHAT IT LOOKS LIKE` indented on the next line."
        )
    advice = "Options and their descriptions go under `options:`, and `yes:` describes a yes."
    found = {}
    for key, content in value.items():
        known = _YES_OR_NO.get(tidy(key)) or key.key(_KEYS, f"key of {name!r}", advice)
        if known in found:
            raise key.error(f"`{known}` is given twice.")
        found[known] = key, content
    return found


def _flag(key: Text, value: Any) -> bool:
    side = NO if value is None else _YES_OR_NO.get(tidy(value))
    if side is None:
        raise key.error(f"`{key}` must be true or false.")
    return side == YES


def _yes_or_no(name: Text, sides: dict[str, tuple[Text, Any]]) -> Attribute:
    yes, no = (text_of(*sides[side]) if side in sides else None for side in (YES, NO))
    return Attribute(name=name.name, description=yes, description_of_no=no)
