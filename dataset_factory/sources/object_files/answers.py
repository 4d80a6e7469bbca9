"""The objects' categories and attributes as answers, by the reader of all label files."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np

from ...parallel.progress import note
from ...schemas import object_fields as keys
from ...schemas.errors import DatasetFactoryError, counted, listing
from ...schemas.objects import Object, Photo
from ...schemas.questions import BETWEEN, NO, NONE_OF_THESE, YES, Question
from ...schemas.vocabulary import Vocabulary
from ..images.index import ImageIndex
from ..labels.cells import bare, is_blank, label_value, spelling
from ..labels.names import NameIndex, nearest
from ..labels.options import LabelOptions
from ..labels.reading import GivenLabels, read_labels
from ..labels.table import Table
from ..vocabulary.reading import read_vocabulary
from ..vocabulary.writing import vocabulary_beside
from .box_file import BoxFile, without
from .questions import texts_of, vocabulary_of

_ROW = "#"


def read_object_answers(
    files: Sequence[BoxFile],
    tables: Sequence[Table],
    vocabulary_file: Path | None,
    options: LabelOptions,
) -> tuple[GivenLabels, dict[str, Any]]:
    """The answers, with a row for each object, and the fields of the whole that describe them.

    Each attribute that is an answer leaves its object's `fields`, as do those to `ignore`.
    `tables` name objects by their ids.
    """
    _check_names(files, tables, options)
    ignored = set(map(bare, options.ignore))
    for file in files:
        _drop_ignored(file, ignored)
    listed = (" ".join(name.split()) for file in files for name in file.categories)
    used = (one.fields[keys.CATEGORY] for file in files for one in file.objects)
    categories = list(filter(None, dict.fromkeys((*listed, *used))))
    asks_category = keys.CATEGORY not in ignored
    given = None
    if vocabulary_file:
        given = read_vocabulary(vocabulary_file, implied={keys.CATEGORY: sorted(categories)})
    if given or not (vocabulary := _exported_vocabulary(files)):
        vocabulary = vocabulary_of(files, given, options.categorical, categories * asks_category)
    else:
        given = vocabulary
    taker = _Taker(NameIndex(vocabulary), options.keep, asks_category)
    tables = [*(table for file in files for table in taker.tables(file)), *tables]
    if not vocabulary and not any(
        table.columns.keys() - {_ROW, keys.ATTRIBUTES} for table in tables
    ):
        raise DatasetFactoryError(
            "The objects have no attributes and only one category, so there is no question yet. "
            "List your questions in a file, and give it as `vocabulary`."
        )
    taker.tell_of_model()
    taker.tell_of_others()
    headings = {bare(name) for table in tables for name in table.columns}
    options = replace(
        options,
        image_column=None,
        class_column=None,
        ignore=[name for name in options.ignore if bare(name) in headings],
        categorical=[name for name in options.categorical if bare(name) in headings],
        unlisted=options.unlisted or ("unknown" if len(tables) == len(files) else None),
        all_images=True,
    )
    index = ImageIndex(Path("the objects"), [o.id for file in files for o in file.objects], None)
    labels = read_labels(
        tables,
        index,
        options,
        vocabulary,
        new_dataset=bool(given),
        new_names=None if given else True,
    )
    return labels, {keys.CATEGORIES: categories, keys.SPELLINGS: taker.spellings}


def answer_cells(
    objects: Sequence[Object], vocabulary: Vocabulary, options: LabelOptions
) -> list[dict[str, str]]:
    """Each object's answers as the cells of a table. A value such as `unknown` erases nothing."""
    ignored = set(map(bare, options.ignore))
    taker = _Taker(NameIndex(vocabulary), (), keys.CATEGORY not in ignored)
    asked = {q.name: q.options for q in vocabulary.questions if bare(q.name) not in ignored}
    texts = [
        {q: BETWEEN.join(texts_of(v)) for q, v in taker.answers(one).items()} for one in objects
    ]
    taker.tell_of_model()
    return [
        {
            q: text
            for q, text in own.items()
            if q in asked and (text in asked[q] or not is_blank(text))
        }
        for own in texts
    ]


def _exported_vocabulary(files: Sequence[BoxFile]) -> Vocabulary | None:
    """The questions that an export wrote beside its file."""
    if isinstance(path := files[0].path, Path) and (beside := vocabulary_beside(path)).is_file():
        note(f"The questions are those of {beside}.")
        return read_vocabulary(beside)
    return None


class _Taker:
    """Takes the answers out of the objects' fields, and remembers how the file spells them."""

    def __init__(self, known: NameIndex, keep: Sequence[str], asks_category: bool) -> None:
        self._known, self._keep = known, keep
        self._question = cache(known.question)
        self._category = asks_category and known.question(keys.CATEGORY)
        self._unasked, self._by_model = set[str](), 0
        self._met: set[tuple[str, str]] = set()
        self.spellings: dict[str, dict[str, Any]] = {}

    def tables(self, file: BoxFile) -> list[Table]:
        pairs = [(photo, one) for photo, objects in file.photos for one in objects]
        if not pairs:
            return []
        ids, own = [one.id for _, one in pairs], file.columns
        keep = [] if own is not None else self._keep
        columns = [(name, [_field(name, *pair) for pair in pairs]) for name in keep]
        columns += [(keys.ATTRIBUTES, [self.answers(one) for _, one in pairs])]
        lines, unit = (np.arange(len(ids)) + 1, "object") if own is None else (own.lines, own.unit)
        found = [Table.from_columns(str(file.path), columns, lines, unit=unit)]
        found += [replace(own, path=str(own.path))] if own is not None and own.columns else []
        return [replace(t, columns={**t.columns, _ROW: ids}, image_column=_ROW) for t in found]

    def tell_of_model(self) -> None:
        if self._by_model:
            note(
                f"Left out {counted(self._by_model, 'answer')} of a model that nobody has changed. "
                f"To take one as given, delete it from its object's {keys.MODEL_ANSWERS!r}."
            )

    def tell_of_others(self) -> None:
        if self._unasked:
            names = listing(map(repr, sorted(self._unasked)), 20)
            note(
                f"These attributes are not questions: {names}. The dataset holds them for the "
                "exports. List one in the `vocabulary` to ask it, or leave it out with `ignore`."
            )

    def answers(self, one: Object) -> dict[str, Any]:
        fields = cast(dict[str, Any], one.fields)  # `drawn` made it, and nothing else has it yet
        attributes, other = fields[keys.ATTRIBUTES], fields[keys.OTHER]
        marks, answers = other.pop(keys.MODEL_ANSWERS, None) or {}, {}
        values = list(attributes.items())
        if self._category and one.fields[keys.CATEGORY]:
            values = [
                (keys.CATEGORY, one.fields[keys.CATEGORY]),
                *without(attributes, keys.CATEGORY).items(),
            ]
        for name, value in values:
            question, texts = self._question(name), texts_of(value)
            if not question or (name == keys.CATEGORY and not self._category):
                if texts and value not in (False, 0):
                    self._unasked.add(name)
                continue
            if name != keys.CATEGORY:
                del attributes[name]
                if texts and is_blank(texts[0]) and not self._known.option(question, texts[0]):
                    fields.setdefault(keys.BLANK, {})[name] = value
            if isinstance(marks.get(name), dict) and _is_untouched(texts, marks[name]):
                self._by_model += 1
                texts = texts_of(value := marks[name].get("given"))
                if name == keys.CATEGORY:
                    fields[keys.CATEGORY] = ""
            if question.kind == "any" and isinstance(value, list):
                answers[question.name] = texts or NONE_OF_THESE
            elif texts:
                answers[question.name] = texts if texts[1:] else texts[0]
                if (name, texts[0]) not in self._met:
                    self._remember(question, name, value, texts[0])
        return answers

    def _remember(self, question: Question, name: str, value: Any, text: str) -> None:
        self._met.add((name, text))
        values = self.spellings.setdefault(question.name, {"name": name, "values": {}})["values"]
        if question.kind == "yes_no" and label_value(text) in (0, 1):
            values.setdefault(YES if label_value(text) else NO, value)
        elif question.kind == "one" and (found := self._known.option(question, text)):
            values.setdefault(question.options[question.attributes.index(found)], value)


def _is_untouched(texts: list[str], mark: dict[str, Any]) -> bool:
    """Whether a value is still the model's answer, however a tool has saved it."""

    def plain(some: list[str]) -> set[str | int | None]:
        parts = (part.strip() for text in some for part in text.split(";"))
        found = {
            spelling(part) if label_value(part) is None else label_value(part) for part in parts
        }
        return found - {NONE_OF_THESE}

    return plain(texts) == plain(texts_of(mark.get("answer")))


def _records(photo: Photo, objects: Sequence[Object]) -> list[dict[str, Any]]:
    """Where a file's own fields stand: first the objects', and then their photo's."""
    own = [one.fields[key] for one in objects for key in (keys.ATTRIBUTES, keys.OTHER)]
    return [*own, *(photo.fields.get(key, {}) for key in (keys.OTHER, keys.TAGS))]


def _field(name: str, photo: Photo, one: Object) -> Any:
    records = _records(photo, [one])
    return next((record[name] for record in records if name in record), None)


def _drop_ignored(file: BoxFile, ignored: Collection[str]) -> None:
    if not ignored:
        return
    is_ignored = cache(lambda name: bare(name) in ignored)
    file.declared = {name: own for name, own in file.declared.items() if not is_ignored(name)}
    for photo, objects in file.photos:
        for record in _records(photo, objects):
            for name in list(filter(is_ignored, record)):
                del record[name]
        if own := photo.fields.get(keys.LABEL_STUDIO):
            own["results"] = [r for r in own["results"] if not is_ignored(r.get("from_name", ""))]


def _check_names(files: Sequence[BoxFile], tables: Sequence[Table], options: LabelOptions) -> None:
    """A typo in `ignore` would publish the field."""
    if not (
        asked := [(o, n) for o in ("ignore", "keep", "categorical") for n in getattr(options, o)]
    ):
        return
    names = {keys.CATEGORY, *(name for file in files for name in file.declared)}
    names.update(*(r for file in files for entry in file.photos for r in _records(*entry)))
    columns = [*tables, *(file.columns for file in files if file.columns is not None)]
    headings = {bare(name) for table in columns for name in table.columns}
    for option, name in asked:
        fits = name in names if option == "keep" else bare(name) in map(bare, names)
        if not fits and bare(name) not in headings:
            raise DatasetFactoryError(
                f"`{option}` names {name!r}, but no object or photo has such a field. They have "
                f"{listing(sorted(names | headings), 30)}.{nearest(name, names)}"
            )
