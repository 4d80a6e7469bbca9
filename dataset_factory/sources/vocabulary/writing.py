"""A vocabulary as a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from ...schemas.questions import SEPARATOR, Question, option_problem, question_problem
from ...schemas.vocabulary import Attribute, Vocabulary
from ..labels.cells import tidy
from ..labels.inference import cross

#: The first line of a vocabulary file that an export wrote.
WRITTEN_BY_US = "# The vocabulary of the label file of this name, written by dataset-factory.\n"


class _Dumper(yaml.SafeDumper):
    """Writes a tuple or an attribute on one line, and nothing after a key whose value is None."""


_Dumper.add_representer(
    type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "")
)
_Dumper.add_representer(
    tuple, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)
_Dumper.add_representer(
    Attribute,
    lambda dumper, attribute: dumper.represent_mapping(
        "tag:yaml.org,2002:map", attribute.model_dump(exclude_defaults=True), True
    ),
)


def vocabulary_beside(label_file: Path) -> Path:
    """Where `export csv` puts the vocabulary of a label file, and where the import looks."""
    return label_file.with_name(f"{label_file.stem}.vocabulary.yaml")


def exact_yaml(vocabulary: Vocabulary) -> bytes:
    """A file that `read_vocabulary` reads as this very vocabulary, attribute by attribute."""
    data = vocabulary.model_dump(mode="json", exclude_defaults=True)
    text = yaml.safe_dump(data, allow_unicode=True, sort_keys=False, default_flow_style=None)
    return (WRITTEN_BY_US + text).encode()


def editable_yaml(vocabulary: Vocabulary) -> str:
    """The vocabulary as a user would write it.

    Attributes that aren't named after their questions, such as `red wing`, stand under
    `adjectives` and `parts`, or else under `attributes`.
    """
    others, asked = _sections(vocabulary)
    held_back = any(a.compound and not a.seen for a in others)
    data = {
        "subject": vocabulary.subject,
        **_other_attributes(others),
        "one_of": _groups(vocabulary, others),
        "questions": {question.name: _entry(question) for question in asked},
        "only_for": {
            k: v for k, v in vocabulary.only_for.items() if k not in {q.name for q in asked}
        },
        "seen": vocabulary.seen if held_back else (),
        "keypoints": vocabulary.keypoints,
        "part_keypoints": vocabulary.part_keypoints,
    }
    shown = {key: value for key, value in data.items() if value}
    return yaml.dump(shown, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=100)


def written_order(vocabulary: Vocabulary) -> list[str]:
    """The attributes in the order of `editable_yaml`."""
    others, asked = _sections(vocabulary)
    return [*(a.name for a in others), *(name for q in asked for name in q.attributes)]


def _sections(vocabulary: Vocabulary) -> tuple[list[Attribute], list[Question]]:
    asked = [question for question in vocabulary.questions if _fits_questions(question, vocabulary)]
    written = {name for question in asked for name in question.attributes}
    return [a for a in vocabulary.attributes if a.name not in written], asked


def _fits_questions(question: Question, vocabulary: Vocabulary) -> bool:
    """Whether an entry under `questions` would be read as these attributes."""
    names = [question.name, *question.options]
    if question_problem(question.name) or any(name != " ".join(name.split()) for name in names):
        return False
    own = (vocabulary.attributes[column] for column in question.columns)
    if any(a.group is not None or a.name == f"{a.adjective} {a.part}" for a in own):
        return False
    if question.kind == "yes_no":
        return True
    rules = question.kind == "any", bool(question.only_for)
    return len({tidy(option) for option in question.options}) == len(question.options) and all(
        name == f"{question.name}{SEPARATOR}{option}" and not option_problem(option, *rules)
        for name, option in zip(question.attributes, question.options, strict=True)
    )


def _entry(question: Question) -> Any:
    entry: dict[str, Any] = dict(question.descriptions)
    if question.kind != "yes_no":
        described = {option: entry.get(option) for option in question.options}
        entry = {"options": described if entry else question.options}
    if question.kind == "any":
        entry["multiple"] = True
    if question.only_for:
        entry["only_for"] = question.only_for
    return question.options if entry == {"options": question.options} else entry or None


def _other_attributes(attributes: Sequence[Attribute]) -> dict[str, Any]:
    plain = [attribute.replace(seen=False) for attribute in attributes]
    adjectives = tuple(dict.fromkeys(a.adjective or "" for a in plain))
    parts = tuple(dict.fromkeys(a.part or "" for a in plain))
    simple = all(word and word == tidy(word) for word in (*adjectives, *parts))
    if simple and len(adjectives) * len(parts) == len(plain) and cross(adjectives, parts) == plain:
        return {"adjectives": adjectives, "parts": parts}
    return {"attributes": plain}


def _groups(vocabulary: Vocabulary, attributes: Sequence[Attribute]) -> Any:
    names = tuple(attribute.name for attribute in attributes)
    groups = [group for group in vocabulary.one_of if group[0] in set(names)]
    if groups == [names]:
        return "all"
    return "part" if groups and groups == vocabulary.select(names).groups_by_topic else groups
