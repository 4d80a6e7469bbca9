"""The layouts with a row per label: an `attribute` column, or `adjective` and `part` columns."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, listing
from .cells import (
    CLASS_HEADINGS,
    EMPTY,
    Spellings,
    bare,
    is_blank,
    is_bookkeeping,
    is_file_name,
    label_value,
    number,
    tidy,
)
from .names import NameIndex, pair
from .statements import ParsedTable, Points, Statements, label_values
from .table import Table, first
from .tags import are_whole_names, splitter


def read_long(parsed: ParsedTable, known: NameIndex) -> bool:
    """Read a table that has a row per label or point. False if it has another layout."""
    table = parsed.table
    if not (columns := _name_columns(parsed)):
        return False
    attribute, adjective, part = (parsed.take(column) for column in columns)
    value = parsed.take(_value_column(parsed)) if attribute or adjective else ""
    xy = _coordinates(parsed)
    if not value:
        _refuse_possible_values(parsed, any_words=bool(attribute))
    names = list(_names(parsed, known, attribute, adjective, part))
    if value and _holds_categories(names, table.columns[value]):
        _read_categories(parsed, names, value)
        return True
    values = label_values(table, value) if value else np.ones(len(table), np.int8)
    named = np.array([bool(some) for some in names], bool)
    located = ~np.isnan(xy).all(axis=1)
    is_keypoint = ~named & located & _filled(table, part)
    if (stray := ~named & ~is_keypoint & (located | (values >= 0) & bool(value))).any():
        raise table.error(first(stray), "no attribute is named.")
    half = ~named & ~is_keypoint & (_filled(table, part) | _filled(table, adjective))
    if adjective and half.any():
        note(f"{half.sum():,} rows of {table} have only an adjective or a part, so no label.")
    if attribute or adjective:
        _read_labels(parsed, names, values, value, xy)
        if value == "suggested":
            _read_replacements(parsed, known, names, values)
        parsed.one_each = bool(adjective) and not value
        parsed.layouts.append("`adjective` and `part` columns" if adjective else "a row per label")
    if is_keypoint.any():
        rows = np.flatnonzero(is_keypoint)
        parsed.part_points = Points(rows, [tidy(table.columns[part][r]) for r in rows], xy[rows])
        parsed.layouts.append("keypoints")
    return True


def _name_columns(parsed: ParsedTable) -> tuple[str | None, ...]:
    """The columns of the attribute, the adjective and the part, or () in another layout."""
    table, part = parsed.table, parsed.find("part", "keypoint")
    if attribute := parsed.find("attribute", "attributename"):
        rows = zip(table.columns[attribute], table.columns[part or attribute], strict=True)
        both = {(tidy(name), tidy(where)) for name, where in rows if name and where} if part else ()
        is_adjective = both and not any(where in name or "::" in name for name, where in both)
        return (None, attribute, part) if is_adjective else (attribute, None, part)
    if part and (adjective := parsed.find("adjective")):
        return None, adjective, part
    if parsed.find("value") and (label := parsed.find("label", "tag")):
        return label, None, part
    return (None, None, part) if part and parsed.find("x") and parsed.find("y") else ()


def _value_column(parsed: ParsedTable) -> str | None:
    """`suggested` is the column of `audit`. `label` holds values only if they look so."""
    label = parsed.find("label")
    values = label and all(label_value(text) is not None for text in parsed.table.texts(label))
    return parsed.find("value", "present", "ispresent", "suggested") or (label if values else None)


def _coordinates(parsed: ParsedTable) -> np.ndarray:
    """(R, 2), with NaN for a row without a point or with a hidden one."""
    table = parsed.table
    if not (parsed.find("x") and parsed.find("y")):
        return np.full((len(table), 2), np.nan)
    xy = np.stack([table.numbers(parsed.take(parsed.find(axis))) for axis in "xy"], axis=1)
    if visible := parsed.take(parsed.find("visible", "visibility")):
        texts, codes = table.distinct(visible)
        xy[np.array([label_value(text) == 0 for text in texts])[codes]] = np.nan
    if (half := np.isnan(xy).sum(axis=1) == 1).any():
        raise table.error(first(half), "a point needs both x and y.")
    return xy


def _refuse_possible_values(parsed: ParsedTable, any_words: bool) -> None:
    """Each row would be read as a positive, so no other column may look as if it said "no".

    With `any_words`, a full column of two or three different texts looks so too.
    """

    def may_be_values(column: str) -> bool:
        texts = parsed.table.texts(column)
        labels = all(label_value(t) is not None or 0 < (number(t) or 0) < 1 for t in texts)
        words = any_words and len(texts) in (2, 3) and "" not in parsed.table.columns[column]
        has_role = bare(column) in CLASS_HEADINGS[:-1] or column in parsed.attributes
        aside = has_role or is_bookkeeping(column) or all(map(is_file_name, texts))
        return (labels or words) and not aside

    if columns := list(filter(may_be_values, parsed.unread)):
        raise DatasetFactoryError(
            f"{parsed.table} has no `value` column, but has {listing(map(repr, columns))}. Name "
            "a column of labels `value`, those of a point `x`, `y` and `visible`, and leave the "
            "others out with `ignore`."
        )


def _names(
    parsed: ParsedTable, known: NameIndex, attribute: str, adjective: str, part: str
) -> Iterator[list[str]]:
    """Each row's attributes. A cell may name several."""
    table, split = parsed.table, splitter(known)

    @cache
    def named(text: str) -> list[str]:
        spaced = "_" in text and "::" not in text and are_whole_names(text.split())
        return splitter(known, " ")(text) if spaced and len(split(text)) == 1 else split(text)

    @cache
    def paired(adjectives: str, parts: str) -> list[str]:
        pairs = [pair(same(a), same(p)) for a in split(adjectives) for p in split(parts)]
        parsed.pairs.update((attribute.name, attribute) for attribute in pairs)
        return [attribute.name for attribute in pairs]

    def cells(column: str) -> list[str]:
        return [
            ",".join(map(str, cell)) if isinstance(cell, list) else str(cell)
            for cell in table.columns.get(column) or [""] * len(table)
        ]

    if not adjective:
        return map(named, cells(attribute))
    same = Spellings([*cells(adjective), *cells(part)])
    return map(paired, cells(adjective), cells(part))


def _read_labels(
    parsed: ParsedTable, names: list[list[str]], values: np.ndarray, value: str, xy: np.ndarray
) -> None:
    listed = Statements.of((row, name, EMPTY) for row, some in enumerate(names) for name in some)
    rows = listed.rows
    given = parsed.take(parsed.find("given")) if value == "suggested" else ""
    expected = label_values(parsed.table, given)[rows] if given else None
    said = values[rows]
    if expected is not None:  # a suspect that is upheld says nothing, and so implies nothing
        said[said == expected] = EMPTY
    parsed.statements.append(replace(listed, values=said, expected=expected))
    parsed.lists_positives = not parsed.locates and not given
    if (at := (values[rows] == 1) & ~np.isnan(xy[rows, 0])).any():
        located = [listed.names[code] for code in listed.codes[at]]
        parsed.attribute_points = Points(rows[at], located, xy[rows[at]])


def _read_replacements(
    parsed: ParsedTable, known: NameIndex, names: list[list[str]], values: np.ndarray
) -> None:
    """Where `audit` rejects the value of a `one_of` group, its column `instead` has the new one."""
    parsed.take(parsed.find("probability"))
    if column := parsed.take(parsed.find("instead")):
        rows = enumerate(zip(names, map(str, parsed.table.columns[column]), strict=True))
        parsed.statements.append(
            Statements.of(
                (row, instead, 1)
                for row, (some, instead) in rows
                if values[row] == 0 and any(known.are_rivals(name, instead) for name in some)
            )
        )


def _holds_categories(names: list[list[str]], cells: list[object]) -> bool:
    """Two words that all names share may be yes and no. So may any beside two of our own."""
    texts = {tidy(cell) for cell in set(map(str, cells))}
    words = {text for text in texts if label_value(text) is None}
    if len(words) < 2 or all(number(word) is not None for word in words):
        return False
    of_name: dict[str, set[str]] = {}
    for some, text in zip(names, map(tidy, cells), strict=True):
        for name in () if is_blank(text) else some:
            of_name.setdefault(name, set()).add(text)
    mixed = any(some & words and len(some - words) > 1 for some in of_name.values())
    return not mixed and (len(of_name) == 1 or len(set().union(*of_name.values())) > 2)


def _read_categories(parsed: ParsedTable, names: list[list[str]], value: str) -> None:
    """Rows such as `colour,red`: a categorical column, melted."""
    rows = enumerate(zip(names, parsed.table.columns[value], strict=True))
    same = Spellings(parsed.table.texts(value))
    labels = [
        (row, n, same(tidy(v))) for row, (some, v) in rows for n in some if not is_blank(tidy(v))
    ]
    parsed.statements.append(Statements.of((row, f"{n}::{v}", 1) for row, n, v in labels))
    for name, category in dict.fromkeys((name, category) for _, name, category in labels):
        parsed.groups[name] = [*parsed.groups.get(name, ()), f"{name}::{category}"]
    parsed.layouts.append("a row per categorical value")


def _filled(table: Table, column: str) -> np.ndarray:
    if not column:
        return np.zeros(len(table), bool)
    return ~np.array(list(map(cache(is_blank), map(str, table.columns[column]))), bool)
