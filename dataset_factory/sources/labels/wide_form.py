"""The layouts with a row per image. A column holds labels, categories or tags, or is not used."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError
from .cells import (
    Spellings,
    bare,
    is_blank,
    is_bookkeeping,
    is_file_name,
    is_image_heading,
    is_number_or_date,
    label_value,
    number,
    tidy,
)
from .names import NameIndex, grid_of, split_names
from .options import LabelOptions
from .statements import ParsedTable, Statements, no_label
from .tags import SEPARATORS, are_whole_names, read_tags, splitter, tag_splitter

Kind = Literal["labels", "categories", "tags", "unused"]
_TAGS = re.compile(r"(positive|negative)s?(tags|labels|attributes)?|(tag|label|attribute)(s|\d*)")
#: A column with more different texts than this, most of them used once, is free text.
_FEW = 12
#: In a column of tags, at most this share of the pieces of its different texts are different.
_DISTINCT_PIECES = 0.8


@dataclass(frozen=True)
class _Column:
    """The column of one name in all tables, so that the file of each split is read alike."""

    name: str
    tables: list[ParsedTable]

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each text stands in it, blanks aside."""
        found = Counter[str]()
        for parsed in self.tables:
            found.update(cell for cell in parsed.table.columns[self.name] if isinstance(cell, str))
        return Counter({text: count for text, count in found.items() if not is_blank(text)})

    @cached_property
    def nested(self) -> list[object]:
        cells = (cell for parsed in self.tables for cell in parsed.table.columns[self.name])
        return [cell for cell in cells if not isinstance(cell, str)]

    @cached_property
    def others(self) -> list[str]:
        """The texts that are no labels."""
        return [text for text in self.counts if label_value(text) is None]

    @property
    def rows(self) -> int:
        return sum(len(parsed.table) for parsed in self.tables)

    @property
    def has_tags_heading(self) -> bool:
        return bool(_TAGS.fullmatch(bare(self.name)))

    def unclear(self, text: str) -> DatasetFactoryError:
        table = next(p.table for p in self.tables if text in p.table.columns[self.name])
        return table.error(
            table.columns[self.name].index(text),
            f"{no_label(self.name, text)} Correct the cell. If the column holds categories, give "
            f'`categorical="{self.name}"`; if it is no attribute, `ignore="{self.name}"`.',
        )


def read_wide(
    tables: Sequence[tuple[ParsedTable, list[str]]], known: NameIndex, options: LabelOptions
) -> None:
    """Read these columns of each table."""
    columns: dict[str, _Column] = {}
    for parsed, names in tables:
        for name in names:
            columns.setdefault(name, _Column(name, [])).tables.append(parsed)
    chosen = set(map(bare, options.categorical))
    kinds: dict[str, Kind] = {
        name: "categories" if bare(name) in chosen else _kind(column, known)
        for name, column in columns.items()
    }
    if not known:
        _settle_yes_and_no(columns, kinds, chosen)
    used = [name for name, kind in kinds.items() if kind != "unused"]
    if [kinds[name] for name in used] == ["categories"] * 2 and not known:
        note(
            f"{used[0]!r} and {used[1]!r} are read as two groups of attributes. To read them as "
            "pairs, such as `red shirt`, call the columns `adjective` and `part`."
        )
    for name in used:
        if kinds[name] == "categories":
            _read_categories(columns[name], known)
        elif kinds[name] == "tags":
            _read_tags(columns[name], known, options, alone=len(used) == 1)
        else:
            for parsed in columns[name].tables:
                parsed.statements.append(Statements.of_column(parsed.table, parsed.take(name)))
                parsed.layouts.append("a column per attribute")


def _kind(column: _Column, known: NameIndex) -> Kind:
    name, texts = column.name, column.counts
    if column.nested:
        lists = all(isinstance(c, list) and all(type(v) is str for v in c) for c in column.nested)
        return "tags" if column.has_tags_heading or (lists and any(column.nested)) else "unused"
    if known.get(name):
        return "labels"
    if any(known.get(f"{name}::{_category(column, text, known)}") for text in texts):
        return "categories"
    if column.others and known.has_categories(name):
        return "categories"
    no_attribute = known or column.has_tags_heading or is_image_heading(name)
    if is_bookkeeping(name) or (not texts and no_attribute):
        return "unused"
    if not column.others:
        return "labels"
    if column.has_tags_heading:
        return "tags"
    if all(map(is_number_or_date, texts)):
        return _kind_of_numbers(column)
    return _kind_of_text(column)


def _kind_of_numbers(column: _Column) -> Kind:
    """Sizes, years and running numbers are not used. Numbers near 0 and 1 may be labels."""
    counts_rows = len(column.counts) == column.rows > 3 and all(map(str.isdecimal, column.counts))
    numbers = [value for value in map(number, column.counts) if value is not None]
    if counts_rows or all(abs(value) > 1 for value in numbers):
        return "unused"
    raise column.unclear(column.others[0])


def _kind_of_text(column: _Column) -> Kind:
    texts, filled = column.counts, column.counts.total()
    if 2 * sum(is_file_name(text) or "://" in text for text in texts) > len(texts):
        return "unused"
    words = {tidy(text) for text in texts if label_value(text) is not None}
    others = {tidy(text) for text in column.others}
    # `no` may be one of several categories, and `f` goes with `m`.
    like_labels = len(words) > 1 or (len(others) == 1 and words - {"f"}) or words & {"0", "1"}
    if like_labels or not any(re.search(r"\w", text) for text in others):
        raise column.unclear(column.others[0])
    if _combine_names(others):
        return "tags"
    rarely_repeat = 2 * len(others) > filled
    if rarely_repeat and (len(others) > _FEW or max(len(text.split()) for text in others) > 3):
        return "unused"
    if symbol := next((text for text in column.others if not re.search(r"\w", text)), None):
        raise column.unclear(symbol)
    if len(words | others) == 1 and filled < column.rows:
        raise column.unclear(column.others[0])
    return "categories" if len(words | others) > 1 else "unused"


def _combine_names(texts: set[str]) -> bool:
    """Whether different texts are made of the same few pieces, which sentences seldom are."""
    pieces = [piece for some in map(splitter(NameIndex(None)), texts) for piece in some]
    if len(set(pieces)) <= _DISTINCT_PIECES * len(pieces):
        return True
    return any(" " in text for text in texts) and all(are_whole_names(t.split()) for t in texts)


def _settle_yes_and_no(
    columns: dict[str, _Column], kinds: dict[str, Kind], chosen: set[str]
) -> None:
    """In a file of mostly categorical columns, yes and no are categories too."""
    categorical = [columns[name] for name, kind in kinds.items() if kind == "categories"]
    labels = [columns[name] for name, kind in kinds.items() if kind == "labels"]
    guessed = [column for column in categorical if bare(column.name) not in chosen]
    two_words = len({tidy(text) for column in guessed for text in column.counts}) == 2
    if two_words and grid_of(split_names([column.name for column in guessed]))[0]:
        raise guessed[0].unclear(guessed[0].others[0])  # yes and no in words that we don't know
    for column in labels if len(categorical) > len(labels) else ():
        if not column.counts:
            kinds[column.name] = "unused"
        elif all(number(text) is None for text in column.counts):
            both = {label_value(text) for text in column.counts} == {0, 1}
            kinds[column.name] = "categories" if both else "labels"


def _category(column: _Column, text: str, known: NameIndex) -> str:
    """All words for yes are one category, and so are those for no."""
    if column.others or known.get(f"{column.name}::{text}"):
        return tidy(text)
    return {1: "yes", 0: "no"}.get(label_value(text) or 0, tidy(text))


def _read_categories(column: _Column, known: NameIndex) -> None:
    same = Spellings(column.counts)
    name_of = {t: f"{column.name}::{same(_category(column, t, known))}" for t in column.counts}
    names = sorted(set(name_of.values()))
    code_of = {name: code for code, name in enumerate(names)}
    for parsed in column.tables:
        texts, codes = parsed.table.distinct(parsed.take(column.name))
        codes = np.array([code_of.get(name_of.get(text, ""), -1) for text in texts])[codes]
        rows = np.flatnonzero(codes >= 0)
        parsed.statements.append(Statements(rows, names, codes[rows], np.ones(len(rows), np.int8)))
        parsed.groups[column.name] = names
        parsed.layouts.append("categorical columns")


def _read_tags(column: _Column, known: NameIndex, options: LabelOptions, alone: bool) -> None:
    """Among other columns, the tags of `colours` are named as its categories would be."""
    if options.tag_separator or column.nested:
        split = splitter(known, options.tag_separator or SEPARATORS)
    else:
        split = tag_splitter(column.name, column.counts, known)
    prefix = "" if alone or column.has_tags_heading else f"{column.name}::"
    value = 0 if column.has_tags_heading and column.name.startswith("negative") else 1
    for parsed in column.tables:
        tags = read_tags(parsed.table, parsed.take(column.name), split, prefix, value)
        parsed.statements.append(tags)
        parsed.lists_positives = True
        parsed.layouts.append(f"tags in {column.name!r}")
