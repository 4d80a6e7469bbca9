"""Columns of answers: yes or no, one option, or a list of tags."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ...schemas.answers import MAYBE
from ...schemas.columns import ANSWERS
from ...schemas.errors import listing
from ...schemas.questions import NO, NONE_OF_THESE, NOT_APPLICABLE, YES, Question
from . import cells
from .cells import RULED_OUT, UNKNOWN, bare, is_blank, is_heading, label_value, tidy
from .inference import grid_of, split_names
from .names import NameIndex, nearest
from .options import LabelOptions
from .roles import Doubt, Role, are_options, role_of
from .statements import ParsedTable, Statements
from .table import Cells, first

#: From a cell, which is a text or a tuple of them, to the value of each attribute that it labels.
Reader = Callable[[Any], dict[str, int]]
_IF_RULED_OUT = f" Where the question doesn't apply, write {NOT_APPLICABLE!r} or nothing."
_LAYOUTS = {"yes_no": "a column per attribute", "one": "categorical columns", "any": "tags"}


@dataclass
class Column:
    """The cells under one name in all tables, so that the file of each split is read alike.

    Each part is a table, the rows there, and each row's position among the different `cells`.
    `within` is the real heading, if the name comes from a row per label or from a JSON object.
    `declared` is set if the file says that it holds choices.
    """

    name: str
    within: str = ""
    declared: bool = False
    question: Question | None = None
    role: Role = "unused"
    cells: dict[Any, int] = field(default_factory=dict)
    parts: list[tuple[ParsedTable, np.ndarray, np.ndarray]] = field(default_factory=list)

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each text stands in it, blanks aside."""
        uses = Counter(chain.from_iterable(codes.tolist() for _, _, codes in self.parts))
        texts = (cell for cell in self.cells if isinstance(cell, str) and not is_blank(cell))
        return Counter({text: uses[self.cells[text]] for text in texts})

    @contextmanager
    def reporting_doubts(self, quietly: bool = False) -> Iterator[None]:
        try:
            yield
        except Doubt as doubt:
            code = self.cells.get(doubt.cell, 0)
            parsed, rows, codes = next(part for part in self.parts if code in part[2])
            if not quietly:
                parsed.doubt(self.name, rows[first(codes == code)], doubt.cell, doubt.reason)

    def enter(self, said: list[dict[str, int]]) -> None:
        """Give its tables the labels that each cell stands for. Without any, it stays unread."""
        names = sorted({name for some in said for name in some})
        for cell, some in zip(self.cells, said, strict=False):
            if cell and not some and not self.question:  # `?` makes all the options unknown
                some |= dict.fromkeys(names, UNKNOWN)
            elif NONE_OF_THESE in some:
                some |= {name: 0 for name in names if name.startswith(f"{self.name}::")}
        for parsed, rows, codes in self.parts:
            if not said:
                parsed.unread.append(self.name)
                continue
            if self.role == "one":  # The empty labels put the options into alphabetical order.
                parsed.statements.append(Statements.of((0, name, cells.EMPTY) for name in names))
                parsed.groups[self.name] = [*getattr(self.question, "attributes", ()), *names]
            parsed.statements.append(Statements.of_cells(rows, codes, said))
            parsed.layouts += [] if parsed.row_per_label else [_LAYOUTS[self.role]]
            parsed.lists_positives |= self.role == "any" and not self.question


class Columns(dict[str, Column]):
    def add(self, parsed: ParsedTable, name: str, rows: Any, values: Any, within: str = "") -> None:
        """Add a table's cells. A JSON object such as {"colour": "red"} stands for more columns."""
        parsed.headings.add(bare(name))
        if bare(name) in parsed.ignored:
            return
        may_nest = not within and (name == ANSWERS or is_heading(name, "tags"))
        if may_nest and any(type(value) is dict for value in values):
            objects = ((r, v) for r, v in zip(rows, values, strict=True) if type(v) is dict)
            self.melt(parsed, name, ((row, *item) for row, v in objects for item in v.items()))
            if not any(values := ["" if type(value) is dict else value for value in values]):
                return
        column = self.setdefault(name, Column(name, within))
        keys = (value if type(value) is str else _texts(value) for value in values)
        codes = [column.cells.setdefault(key, len(column.cells)) for key in keys]
        for option in parsed.table.options.get(name, ()):
            column.declared = True
            column.cells.setdefault(Cells().of(option), len(column.cells))
        column.parts.append((parsed, np.asarray(rows, np.int32), np.array(codes, np.int32)))

    def melt(self, parsed: ParsedTable, heading: str, items: Iterable[tuple]) -> None:
        """Add a column for each name in (row, name, value) triples."""
        found, texts = dict[str, list[tuple[int, Any]]](), Cells()
        for row, name, value in items:
            found.setdefault(name, []).append((row, texts.of(value)))
        for name, some in found.items():
            rows, values = zip(*some, strict=True)
            self.add(parsed, tidy(name), rows, values, heading)

    def read(self, known: NameIndex, options: LabelOptions, new_dataset: bool) -> None:
        """Read each column, or leave it unread, or report a doubt about it."""
        for column in self.values():
            column.question = _question(column, known)
        # If the file answers every question of a new dataset, no other column can be a typo.
        answered = {column.question.name for column in self.values() if column.question}
        labelled = set(map(known.get, self))
        has_all = new_dataset and bool(known)
        has_all &= all(q.name in answered or set(q.attributes) <= labelled for q in known.questions)
        for column in self.values():
            with column.reporting_doubts(quietly=has_all):
                column.role = _role(column, known, options)
        words = [c for c in self.values() if c.role == "one" and c.name not in options.categorical]
        if not known and len({tidy(text) for column in words for text in column.counts}) == 2:
            _doubt_two_words(words)
        alone = sum(column.role != "unused" for column in self.values()) == 1
        for column in self.values():
            with column.reporting_doubts():
                reader = column.role != "unused" and _reader(column, known, options, alone)
                said = list(map(reader, column.cells)) if reader else []
                names = {name for some in said for name in some} - {NONE_OF_THESE}
                is_foreign = names and not known.is_open and not any(map(known.get, names))
                if is_foreign and not has_all and not is_heading(column.name, "tags"):
                    near = nearest(column.name, (question.name for question in known.questions))
                    for owner in (q for q in known.questions if known.option(q, column.name)):
                        near = f" If it is the option of {owner.name!r}, head it "
                        near += f"'{owner.name}::{column.name}'."
                    raise Doubt("", f"is not in the vocabulary.{near}{known.if_new}")
                column.enter([] if is_foreign and has_all else said)


def _texts(value: Any) -> tuple[str, ...] | None:
    """A list of names as a tuple, and None for any other structure."""
    is_names = isinstance(value, list) and all(type(item) is str for item in value)
    return tuple(value) if is_names else None


def _question(column: Column, known: NameIndex) -> Question | None:
    """A column `wing` of 1s and 0s doesn't answer the question about the wing's colour."""
    question = known.question(column.name)
    if question and question.kind != "yes_no" and column.counts:
        fits = (label_value(t) is None or known.option(question, t) for t in column.counts)
        return question if any(fits) else None
    return question


def _role(column: Column, known: NameIndex, options: LabelOptions) -> Role:
    name, counts = column.name, column.counts
    if column.question or known.get(name):
        return column.question.kind if column.question else "yes_no"
    if {bare(name), bare(column.within)} & set(map(bare, options.categorical)):
        return "one"
    if lists := [cell for cell in column.cells if not isinstance(cell, str)]:
        return "any" if is_heading(name, "tags") or (None not in lists and any(lists)) else "unused"
    if not counts and (known or is_heading(name, "tags", "image")):
        return "unused"
    if any(known.get(f"{name}::{text}") for text in counts):
        return "one"
    if column.declared:
        return "one" if any(label_value(text) is None for text in counts) else "yes_no"
    rows = sum(len(rows) for _, rows, _ in column.parts)
    role = role_of(name, counts, rows, options.tag_separator)
    if role == "unused" and len(counts) == 1 and not cells.is_bookkeeping(name):
        if column.within:
            raise Doubt(next(iter(counts)), "is no yes or no")
        if known.tag(*counts) or (known and rows == 1 and are_options(name, counts)):
            return "one"  # In a short file of corrections, this may be a misspelt question.
    if role == "yes_no" and counts and not column.within and (judged := _judged_column(column)):
        remedy = f'`attribute_column="{judged}"` and `value_column="{name}"`'
        remedy += f'. If it is a question of its own, give `categorical="{name}"`'
        raise Doubt("", f"may say whether the label in {judged!r} holds. If so, give {remedy}")
    return role


def _judged_column(column: Column) -> str | None:
    """The column of names that these 1s and 0s may be about, as in `LabelName,Confidence`."""
    table = (parsed := column.parts[0][0]).table
    others = [c for c in table.columns if c not in (parsed.image_column, parsed.split_column)]
    texts = [name for name in others if label_value(str(table.columns[name][0])) is None]
    named = [name for name in texts if is_heading(name, "names") and name != "label"]
    if is_heading(column.name, "values"):
        return next(iter(named or texts[::-1]), None)
    return named[0] if named and len(others) == len(texts) + 1 else None


def _doubt_two_words(columns: list[Column]) -> None:
    """A grid such as `red wing` and `blue tail` may have yes and no in another language."""
    for column in columns if grid_of(split_names([column.name for column in columns]))[0] else ():
        with column.reporting_doubts():
            raise Doubt(next(iter(column.counts)), "may mean yes or no. If so, write 1 and 0")


def _reader(column: Column, known: NameIndex, options: LabelOptions, alone: bool) -> Reader:
    name, role, question = column.name, column.role, column.question
    if None in column.cells or (role != "any" and any(type(c) is tuple for c in column.cells)):
        raise Doubt("", "holds a list or an object. Give one answer, or a list of tags by name")
    if role == "yes_no":
        return lambda text: {name: _yes_or_no(text, question)}
    if question:
        whole = not column.parts[0][0].row_per_label
        return lambda cell: _answer(cell, question, known, options, whole)
    if role == "any":  # Beside other columns, the tags of `colours` are named as options are.
        prefix = "" if alone or is_heading(name, "tags") else f"{name}::"
        separator = options.tag_separator or _separator(column.counts, known)
        value = int(not (is_heading(name, "tags") and name.startswith("negative")))
        return lambda cell: dict(_tags(cell, separator, prefix, value, known))
    same, option = cells.Spellings(column.counts), dict[str, str]()
    is_yes_or_no = all(label_value(text) in (0, 1) for text in column.counts)
    for text in column.counts.keys() - ({"-1"} if options.minus_one == "unknown" else set()):
        word = (YES if label_value(text) else NO) if is_yes_or_no else same(tidy(text))
        option[text] = known.get(f"{name}::{word}") or known.get(text) or f"{name}::{word}"
    return lambda text: {option[text]: 1} if text in option else {}


def _yes_or_no(text: str, question: Question | None) -> int:
    if question and question.only_for and tidy(text) == NOT_APPLICABLE:
        return RULED_OUT
    if (value := label_value(text)) is None:
        raise Doubt(text, "must be 1, 0, yes, no, true, false, ? or empty")
    return value


def _answer(
    cell: Any, question: Question, known: NameIndex, options: LabelOptions, whole: bool
) -> dict[str, int]:
    """The labels for an answer to a question with options. A `whole` list has all that hold."""
    if isinstance(cell, str) and not known.option(question, cell):
        if is_blank(cell) or (cell == "-1" and options.minus_one == "unknown"):
            return dict.fromkeys(question.attributes if cell else (), UNKNOWN)
        if tidy(cell) == NOT_APPLICABLE and question.only_for:
            return dict.fromkeys(question.attributes, RULED_OUT)
    texts, said = [cell], dict[str, int]()
    if question.kind == "any":
        texts = cells.split_tags(cell, lambda t: known.option(question, t), options.tag_separator)
        said = dict.fromkeys(question.attributes if whole or texts == [NONE_OF_THESE] else (), 0)
        texts = [text for text in texts if text != NONE_OF_THESE or known.option(question, text)]
    for text in texts:
        if name := known.option(question, text):
            said[name] = 1
        elif question.kind == "any" and (name := known.option(question, text.rstrip(MAYBE))):
            said[name] = UNKNOWN
        elif known.is_open:
            said[f"{question.name}::{tidy(text)}"] = 1
        else:
            choices = f"{listing(question.options, 12)}.{nearest(tidy(text), question.options)}"
            choices += _IF_RULED_OUT * bool(question.only_for)
            raise Doubt(cell, f"is not among the options {choices}{known.if_new}")
    return said


def _tags(cell: Any, separator: Any, prefix: str, value: int, known: NameIndex) -> Iterator:
    """`printed?` is a tag of which nobody knows yet whether it holds."""
    for tag in cells.split_tags(cell, known.tag, separator):
        name = tag if known.tag(tag) else tag.removesuffix(MAYBE)
        whole = name if name == NONE_OF_THESE else known.tag(prefix + name) or prefix + name
        yield whole, value if name == tag else UNKNOWN


def _separator(texts: Iterable[str], known: NameIndex) -> str | None:
    """Spaces separate tags only where no other separator does, and the tags show it."""
    spaced = [t for t in texts if " " in t and not known.tag(t) and tidy(t) != NONE_OF_THESE]
    if not spaced or any(map(cells.SEPARATORS.search, texts)):
        return None
    words = {word for text in spaced for word in text.split()}
    joined = any("_" in word and "::" not in word for word in words)
    if joined or cells.are_whole_names(words) or all(map(known.tag, words)):
        return " "
    if known or all(len(text.split()) == 2 or "::" in text for text in texts):
        return None
    choice = 'may be one tag (`tag_separator=","`) or several (`tag_separator=" "`)'
    raise Doubt(max(spaced, key=len), choice)
