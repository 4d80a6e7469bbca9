"""Which of the objects' attributes are questions, and with which options."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from ...schemas import object_fields as keys
from ...schemas.questions import NONE_OF_THESE, SEPARATOR, Kind, option_problem, question_problem
from ...schemas.vocabulary import Attribute, Vocabulary
from ..labels.cells import bare, is_blank, label_value, spelling
from ..labels.inference import check_count
from ..labels.names import NameIndex
from ..labels.roles import are_options
from .box_file import BoxFile, Declared

#: Tools write these for every object, so they are questions only if the answers differ.
_FLAGS = ("occluded", "truncated", "difficult", "keyframe", "rotation")


def texts_of(value: Any) -> list[str]:
    """The answers in an attribute's value, which may be a list."""
    values = value if isinstance(value, list) else [value]
    texts = (" ".join(str(v).split()) for v in values if v is not None and v != keys.UNDEFINED)
    return list(filter(None, texts))


def vocabulary_of(
    files: Sequence[BoxFile],
    given: Vocabulary | None,
    categorical: Collection[str],
    categories: Sequence[str],
) -> Vocabulary | None:
    """The `given` questions, or else one for each attribute that holds choices.

    The category comes first, unless the given questions have it, or there is only one.
    """
    has_category = len(categories) > 1 and not NameIndex(given).question(keys.CATEGORY)
    first = [f"{keys.CATEGORY}{SEPARATOR}{name}" for name in sorted(categories) if has_category]
    attributes, groups = [Attribute(name=name) for name in first], [first] * has_category
    if given:
        seen = [a.replace(seen=bool(given.seen)) for a in attributes]
        return given.replace(attributes=[*seen, *given.attributes], one_of=[*groups, *given.one_of])
    only_for = {}
    for name, (kind, options, own) in sorted(_questions(files, categorical).items()):
        names = [f"{name}{SEPARATOR}{option}" for option in options] or [name]
        attributes += [Attribute(name=one) for one in names]
        groups += [names] * (kind == "one")
        if has_category and own and set(own) < set(categories):
            only_for[name] = {keys.CATEGORY: sorted(set(own))}
    if not attributes:
        return None
    check_count(len(attributes), "The categories and attributes")
    return Vocabulary(attributes=attributes, one_of=groups, only_for=only_for)


def _questions(files: Sequence[BoxFile], categorical: Collection[str]) -> dict[str, Declared]:
    names: dict[str, str] = {}  # `Colour` and `colour` are one question
    counts, listed = defaultdict[str, Counter[str]](Counter), set()
    declared: dict[str, Declared] = {}
    for file in files:
        for raw, new in file.declared.items():
            old = declared.get(name := names.setdefault(bare(raw), raw), Declared(None))
            options, own = [*old.options, *new.options], [*old.categories, *new.categories]
            declared[name] = Declared(new.kind, options, own)
        values = Counter(
            (
                raw,
                tuple(map(str, value))
                if isinstance(value, list)
                else "{}"
                if isinstance(value, dict)
                else value,
            )
            for one in file.objects
            for raw, value in one.fields[keys.ATTRIBUTES].items()
        )
        for (raw, value), count in values.items():
            name = names.setdefault(bare(raw), raw)
            for text in texts_of(list(value) if isinstance(value, tuple) else value):
                counts[name][text] += count
            listed |= {name} if isinstance(value, tuple) else set()
    asked = set(map(bare, categorical))
    found = {
        name: _question(name, counts[name], declared.get(name), name in listed, bare(name) in asked)
        for name in names.values()
        if bare(name) != keys.CATEGORY and not question_problem(name)
    }
    return {name: question for name, question in found.items() if question}


def _question(
    name: str, counts: Mapping[str, int], declared: Declared | None, is_list: bool, asked: bool
) -> Declared | None:
    """The question that an attribute is. None if it holds free text, numbers or nothing."""
    kind: Kind | None = "any" if is_list else "one"
    stated, own = (declared.options, declared.categories) if declared else ((), ())
    options = _distinct(text for text in (*stated, *counts) if not is_blank(text))
    sides = set(map(label_value, options))
    if not asked:
        if declared and not declared.kind:
            return None
        if not declared and not are_options(name.lower(), Counter(counts)):
            return None
        if not declared and name in _FLAGS and len(sides) < 2:
            return None
    kind = "any" if declared and declared.kind == "any" else kind
    if (declared and declared.kind == "yes_no") or (options and sides <= {0, 1} and kind != "any"):
        return Declared("yes_no", (), own)
    options = [o for o in options if not (kind == "any" and o.lower() == NONE_OF_THESE)]
    if any(option_problem(option, kind == "any", False) for option in options):
        return None
    return Declared(kind, sorted(options), own) if len(options) > (kind == "one") else None


def _distinct(texts: Iterable[str]) -> list[str]:
    """Of `Light blue` and `light_blue`, the first."""
    found: dict[str, str] = {}
    for text in texts:
        found.setdefault(spelling(text), " ".join(text.split()))
    return list(found.values())
