"""Reading a vocabulary file: YAML, JSON or a table."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.record import explain
from ...schemas.vocabulary import Attribute, Vocabulary
from ..labels.cells import tidy
from ..labels.inference import check_count, cross, split_names
from ..labels.names import NameIndex
from ..labels.tables import WORKBOOKS, read_table
from .questions import Entry, read_conditions, read_entry
from .yaml_text import Text, entries, is_empty, read_yaml, text_of

_KEYS = (
    *("subject", "questions", "adjectives", "parts", "exclude", "attributes", "seen", "one_of"),
    *("only_for", "keypoints", "part_keypoints"),
)
#: Each key that a file has, as it was written and with what follows it.
Given = dict[str, tuple[Text, Any]]


def as_vocabulary(given: Vocabulary | str | Path | Mapping[str, Any] | Iterable[str]) -> Vocabulary:
    """From a vocabulary file, the same as a dict, or attribute names, which are then all seen."""
    if isinstance(given, Vocabulary):
        return given
    if isinstance(given, str | Path):
        return read_vocabulary(given)
    try:
        if isinstance(given, Mapping):
            place = Path("`vocabulary`")
            return _from_keys(_read_keys(place, given), place, ())
        return Vocabulary(attributes=split_names(names := list(given))).with_seen(names)
    except ValidationError as error:
        raise DatasetFactoryError(f"`vocabulary` is not valid: {explain(error)}.") from error


def read_vocabulary(
    path: str | Path, existing: Sequence[str] = (), implied: Mapping[str, list[str]] | None = None
) -> Vocabulary:
    """Read a vocabulary file.

    Args:
        path: YAML or JSON with `questions`, or with `adjectives` and `parts`, or `attributes`.
            Or a table with the columns `adjective`, `part` and `attribute`.
        existing: The attributes of the dataset whose vocabulary the file is to replace. `seen`
            may still list those that the file drops.
        implied: Questions with their options, which the file's `only_for` may name without
            listing them. Those that it does name so are added.

    Example:
        >>> read_vocabulary("vocabulary.yaml").names
        ('colour::black', 'colour::blue', 'worn')
    """
    path = Path(path).expanduser()
    try:
        if path.suffix.lower() in (".csv", ".tsv", *WORKBOOKS):
            return _checked(_table_attributes(path), path)
        return _from_keys(_with_implied(_read_keys(path), path, implied or {}), path, existing)
    except ValidationError as error:
        raise DatasetFactoryError(f"{path} is not a valid vocabulary: {explain(error)}") from error


def _read_keys(path: Path, content: Mapping[str, Any] | None = None) -> Given:
    data, given = read_yaml(path, content), Given()
    for key, value in data.items() if isinstance(data, dict) else ():
        name = key.key(_KEYS, "key of a vocabulary", "Questions go under `questions:`, indented.")
        if name in given:
            raise key.error(f"`{name}` is given twice.")
        given[name] = key, value
    given = {name: found for name, found in given.items() if not is_empty(found[1])}
    if len(grid := given.keys() & {"adjectives", "parts"}) == 1:
        raise given[grid.pop()][0].error("`adjectives` and `parts` need each other.")
    if not given.keys() & {"questions", "adjectives", "attributes"}:
        raise DatasetFactoryError(
            f"{path} must list `questions`, or `adjectives` and `parts`, or `attributes`. A "
            "question looks like `colour: [black, blue, red]`, indented under `questions:`."
        )
    return given


def _with_implied(given: Given, path: Path, implied: Mapping[str, list[str]]) -> Given:
    listed = entries(*given["questions"]) if implied and "questions" in given else []
    conditions = (value.get("only_for") for _, value in listed if isinstance(value, dict))
    named = {str(name) for some in conditions if isinstance(some, dict) for name in some}
    lacking = named.intersection(implied) - {name.name for name, _ in listed}
    if not lacking:
        return given
    added = read_yaml(path, {name: implied[name] for name in sorted(lacking)})
    return given | {"questions": (given["questions"][0], added | dict(listed))}


def _from_keys(given: Given, path: Path, existing: Sequence[str]) -> Vocabulary:
    listed = entries(*given["questions"]) if "questions" in given else []
    asked = [read_entry(name, value, existing) for name, value in listed]
    others = [*cross(_names(given, "adjectives"), _names(given, "parts")), *_attributes(given)]
    of_questions = [attribute for entry in asked for attribute in entry.attributes]
    whole = _checked([*others, *of_questions], path)
    excluded = set(_matched(given, "exclude", whole))
    others = [attribute for attribute in others if attribute.name not in excluded]
    if excluded.intersection(attribute.name for attribute in of_questions):
        raise given["exclude"][0].error("to drop an option, leave it out of its question.")
    kept = _checked([*others, *of_questions], path)
    seen = _matched(given, "seen", whole, set(existing) - set(whole.names))
    vocabulary = kept.with_seen({*kept.seen, *seen} - excluded).replace(
        one_of=[
            *_groups(given, kept, [attribute.name for attribute in others]),
            *([attribute.name for attribute in e.attributes] for e in asked if e.one_of),
        ],
        subject=text_of(*given["subject"]) if "subject" in given else None,
        **{key: given[key][1] for key in ("keypoints", "part_keypoints") if key in given},
    )
    if unused := vocabulary.part_keypoints.keys() - set(vocabulary.parts):
        note(f"{given['part_keypoints'][0].place}: no attribute has the part {listing(unused)}.")
    return _with_conditions(vocabulary, given, asked)


def _with_conditions(vocabulary: Vocabulary, given: Given, asked: Sequence[Entry]) -> Vocabulary:
    """`only_for` stands in a question or, for those that `questions` doesn't list, at the top."""
    questions = vocabulary.questions
    by_name = {question.name: question for question in questions}
    for entry in asked:
        question = by_name.get(entry.name.name)
        if not question or question.attributes != tuple(a.name for a in entry.attributes):
            raise entry.name.error(f"{entry.name!r} also names a part or a question further up.")
    for question in questions:
        own = (vocabulary.attributes[column] for column in question.columns)
        if question.kind != "yes_no" and any(attribute.description_of_no for attribute in own):
            raise given["attributes"][0].error(
                f"{question.name!r} is no yes-or-no question, so it has no `description_of_no`."
            )
    written = [(entry.name.name, entry.only_for) for entry in asked if entry.only_for]
    for name, value in entries(*given["only_for"]) if "only_for" in given else ():
        written.append((name.among(by_name, "question"), (name, value)))
    for question_name, (key, value) in written:
        if question_name in vocabulary.only_for:
            raise key.error(f"`only_for` of {question_name!r} is given twice.")
        only_for = {**vocabulary.only_for, question_name: read_conditions(key, value, questions)}
        try:
            vocabulary = vocabulary.replace(only_for=only_for)
        except ValidationError as error:
            raise key.error(f"{explain(error)}.") from error
    return vocabulary


def _attributes(given: Given) -> list[Attribute]:
    key, listed = given.get("attributes", (Text(), []))
    attributes = []
    for item in listed if isinstance(listed, list) else _names(given, "attributes"):
        place = next(iter(item), key) if isinstance(item, dict) else key
        try:
            attribute = Attribute.model_validate(
                {"name": tidy(item)} if isinstance(item, str) else item
            )
        except ValidationError as error:
            raise place.error(f"in an attribute, {explain(error, Attribute)}.") from error
        if attribute.adjective and not attribute.part:
            raise place.error(f"{attribute.name!r} has an `adjective` but no `part`.")
        attributes.append(attribute)
    return attributes


def _groups(given: Given, vocabulary: Vocabulary, names: Sequence[str]) -> Sequence[Sequence[str]]:
    """The groups that `one_of` makes of `names`, the attributes outside `questions`."""
    if "one_of" not in given:
        return []
    key, value = given["one_of"]
    if not names:
        raise key.error("`one_of` isn't needed: a question has one answer unless it is `multiple`.")
    if isinstance(value, list) and all(isinstance(group, list) for group in value):
        return [_matched({"one_of": (key, group)}, "one_of", vocabulary) for group in value]
    if tidy(value) not in ("all", "part"):
        raise key.error("`one_of` must be `all`, `part`, or a list of lists of attribute names.")
    if groups := [names] if tidy(value) == "all" else vocabulary.select(names).groups_by_topic:
        return groups
    raise key.error(
        "`one_of: part` finds no attributes that share a part. Name them like `colour::red` and "
        "`colour::blue`, or write them under `questions`, as in `colour: [red, blue]`."
    )


def _matched(
    given: Given, key: str, vocabulary: Vocabulary, skipped: Collection[str] = ()
) -> list[str]:
    """The attributes that a key lists, as the vocabulary spells them."""
    if key not in given:
        return []
    names = [name for name in _words(*given[key]) if name not in skipped]
    return NameIndex(vocabulary).match(names, f"{given[key][0].place}: `{key}`")


def _names(given: Given, key: str) -> list[str]:
    return list(dict.fromkeys(map(tidy, _words(*given[key])))) if key in given else []


def _words(key: Text, value: object) -> list[str]:
    words = value.split(",") if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise key.error(f"`{key}` must be a list of names.")
    return list(dict.fromkeys(word.strip() for word in words if word.strip()))


def _table_attributes(path: Path) -> list[Attribute]:
    table = read_table(path)
    if others := table.columns.keys() - {"adjective", "part", "attribute", "name"}:
        note(f"Not used, in {table}: {listing(map(repr, sorted(others)))}.")
    attributes = []
    for row in range(len(table)):
        cells = {column: tidy(cells[row]) for column, cells in table.columns.items()}
        adjective, part = cells.get("adjective", ""), cells.get("part", "")
        if not (name := cells.get("attribute") or cells.get("name") or tidy(f"{adjective} {part}")):
            raise table.error(row, "a row needs an `adjective` and a `part`, or an `attribute`.")
        sides = {"adjective": adjective, "part": part} if adjective and part else {}
        attributes.append(Attribute(name=name, **sides))
    return attributes


def _checked(attributes: Sequence[Attribute], where: object) -> Vocabulary:
    check_count(len(attributes), where)
    first: dict[object, Attribute] = {}
    for a in attributes:
        for key in (a.name, (a.adjective, a.part)) if a.compound else (a.name,):
            if first.setdefault(key, a) is not a:
                raise DatasetFactoryError(
                    f"{where}: {first[key].name!r} and {a.name!r} are the same attribute."
                )
    return Vocabulary(attributes=tuple(attributes))
