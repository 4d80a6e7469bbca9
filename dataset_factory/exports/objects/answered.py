"""Each object with its category, its attributes, and which of them are a model's."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...folder import Folder
from ...folder.answer_table import CONFIDENCE, answer_table, kept_columns
from ...folder.objects import read_objects
from ...schemas import object_fields as keys
from ...schemas.answers import to_answers
from ...schemas.guesses import Guesses
from ...schemas.manifest import DEFAULT
from ...schemas.model_answers import fill_gaps
from ...schemas.objects import Object, Photo
from ...schemas.questions import BETWEEN, NONE_OF_THESE, NOT_APPLICABLE, YES, Question

#: The category of an object that has none, since each format needs one.
NO_CATEGORY = "unknown"


class Entry(NamedTuple):
    """An object as the exports write it.

    Args:
        object: Its shape, and its fields as they came in.
        category: The name of its category.
        attributes: Its answers and its other attributes, named and spelled as in the user's file.
        other: Its other fields.
        answers: The text of each answer that it has, by question.
        by_model: For each attribute that a model answered, the `answer` and the `confidence`.
    """

    object: Object
    category: str
    attributes: dict[str, Any]
    other: dict[str, Any]
    answers: dict[str, str]
    by_model: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class _Column:
    """A question's answers (N,): the config's, the given ones, and the model's confidence."""

    question: Question
    answers: np.ndarray
    given: np.ndarray
    confidence: list[float | None] | None


class Answered:
    """The objects of a dataset with the answers of one config.

    A model's answers only fill the gaps, so no given answer or category is replaced by one.
    """

    def __init__(self, folder: Folder, config: str) -> None:
        found, vocabulary = read_objects(folder), folder.manifest.vocabulary_of(DEFAULT)
        self.fields, self.title = found.fields, folder.manifest.source.title
        self._spellings = found.fields.get(keys.SPELLINGS, {})
        rows = {id: row for row, id in enumerate(folder.labels(DEFAULT).ids)}
        self._columns = list(_columns(folder, config))
        columns = kept_columns(folder, DEFAULT)
        self._kept = {name: columns[name].to_pylist() for name in folder.manifest.kept}
        self.category = next(filter(_is_category, vocabulary.questions), None)
        self.questions = [q for q in vocabulary.questions if not _is_category(q)]
        by_photo: dict[str, tuple[Photo, list[Entry]]] = {p.name: (p, []) for p in found.photos}
        for one in found.objects:
            photo, entries = by_photo[one.photo]
            entries.append(self._entry(photo, one, rows[one.id]))
        for photo, entries in by_photo.values():
            for id, stored in photo.fields.get(keys.EMPTY, {}).items():
                entries.append(self._entry(photo, Object.from_stored(id, photo.name, stored)[1]))
        self.photos = list(by_photo.values())

    @property
    def entries(self) -> Iterator[Entry]:
        return (entry for _, entries in self.photos for entry in entries)

    @property
    def categories(self) -> list[str]:
        """Those that came in, in their order, and then any new ones."""
        listed = self.fields.get(keys.CATEGORIES, ())
        if self.category:
            options = dict.fromkeys(self.value(self.category, o) for o in self.category.options)
            listed = [*(name for name in listed if name in options), *options]
        return list(dict.fromkeys([*listed, *(entry.category for entry in self.entries)]))

    def name(self, question: Question) -> str:
        """What the user's file calls a question."""
        return self._spellings.get(question.name, {}).get("name", question.name)

    def value(self, question: Question, answer: str) -> Any:
        """An answer as the user's file spells it, or else as text, a boolean or a list."""
        if question.kind == "any":
            return [] if answer == NONE_OF_THESE else answer.split(BETWEEN)
        plain = answer == YES if question.kind == "yes_no" else answer
        return self._spellings.get(question.name, {}).get("values", {}).get(answer, plain)

    def _entry(self, photo: Photo, one: Object, row: int | None = None) -> Entry:
        attributes, other = (dict(one.fields.get(k, {})) for k in (keys.ATTRIBUTES, keys.OTHER))
        category = one.fields.get(keys.CATEGORY) or NO_CATEGORY
        answers, by_model = dict[str, str](), dict[str, dict[str, Any]]()
        if row is None:
            return Entry(one, category, attributes, other, answers, by_model)
        of_photo = {*photo.fields.get(keys.OTHER, ()), *photo.fields.get(keys.TAGS, ())}
        for name, values in self._kept.items():
            is_copy = name in of_photo or name.removeprefix("source_") in {*other, *of_photo} - {
                name
            }
            if values[row] is not None and (name in attributes or name in other or not is_copy):
                (other if name in other else attributes)[name] = values[row]
        for column in self._columns:
            question, answer, given = column.question, column.answers[row], column.given[row]
            if answer is None or (answer == NOT_APPLICABLE and question.only_for):
                continue
            name, value = self.name(question), self.value(question, answer)
            is_models = column.confidence is not None and answer != given
            if is_models and as_text(attributes.get(name)) not in ("", keys.UNDEFINED):
                continue  # The user's file had this attribute before it became a question.
            answers[question.name] = answer
            if _is_category(question):
                name, category = keys.CATEGORY, value
            else:
                attributes[name] = value
            if column.confidence and is_models:
                by_model[name] = {"answer": value, "confidence": column.confidence[row]}
                if given:  # A person chose some of the options, and the model the rest.
                    by_model[name]["given"] = self.value(question, given)
        attributes = one.fields.get(keys.BLANK, {}) | attributes
        return Entry(one, category, attributes, other, answers, by_model)


def _is_category(question: Question) -> bool:
    return question.name.lower() == keys.CATEGORY and question.kind == "one"


def _columns(folder: Folder, config: str) -> Iterator[_Column]:
    vocabulary, given = folder.manifest.vocabulary_of(DEFAULT), folder.labels(DEFAULT)
    stated = to_answers(given.attributes, vocabulary)
    table = answer_table(folder, config, list(given.ids)) if config != DEFAULT else None
    has, filled = folder.manifest.config(config).columns, None
    if "scores" in has and "origin" not in has:
        guesses = Guesses.of(folder.labels(config), given)
        labels = fill_gaps(
            given.attributes, guesses.labels, np.nan_to_num(guesses.scores), vocabulary
        )
        filled = to_answers(labels, vocabulary)
    for at, question in enumerate(vocabulary.questions):
        answers = stated[:, at]
        confidence: list[float | None] | None = None
        if table is not None:
            own = np.array(table[question.name].to_pylist(), object)
            answers = own if filled is None else filled[:, at]
            confidence = [None] * len(own) if {"scores", "origin"} & set(has) else None
            if (name := CONFIDENCE.format(question.name)) in table.column_names:
                pairs = zip(table[name].to_pylist(), own == answers, strict=True)
                confidence = [sure if is_same else None for sure, is_same in pairs]
        yield _Column(question, answers, stated[:, at], confidence)


def tool_attributes(entry: Entry) -> dict[str, Any]:
    """The attributes, and those other fields for which CVAT and Label Studio have no place."""
    plain = (str, int, float)
    of_coco = ("id", "category_id", "area", "iscrowd")
    other = {k: v for k, v in entry.other.items() if isinstance(v, plain) and k not in of_coco}
    return other | entry.attributes | ({"iscrowd": True} if entry.object.crowd else {})


def as_text(value: Any) -> str:
    """A value for a tool that has only text. A list of options becomes `striped; printed`."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return BETWEEN.join(value) or NONE_OF_THESE
    return (
        value if isinstance(value, str) else "" if value is None else json.dumps(value, default=str)
    )
