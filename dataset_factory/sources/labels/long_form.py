"""The layouts with a row per label: an `attribute` column, or `adjective` and `part` columns."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from ...parallel.progress import note
from . import cells
from .cells import EMPTY, Spellings, bare, is_blank, label_value, number, split_tags, tidy
from .columns import Columns
from .inference import pair
from .names import NameIndex
from .options import LabelOptions
from .statements import ParsedTable, Points, Statements
from .table import Table, first


def read_long(
    parsed: ParsedTable, known: NameIndex, options: LabelOptions, columns: Columns
) -> bool:
    """Read a table that has a row per label or point. False if it has another layout.

    Rows such as `colour,red` are answers to a question, and are added to `columns`.
    """
    table = parsed.table
    if not (headings := _name_columns(parsed, options)):
        return False
    attribute, adjective, part = map(parsed.take, headings)
    value = parsed.take(_value_column(parsed, options)) if attribute or adjective else ""
    xy, parsed.row_per_label = _coordinates(parsed), True
    if not value:
        _doubt_possible_values(parsed, any_words=bool(attribute))
    names = list(_names(parsed, known, options.tag_separator, attribute, adjective, part))
    named, located = np.array(list(map(bool, names)), bool), ~np.isnan(xy).all(axis=1)
    values, is_keypoint = _values(table, value), ~named & located & _filled(table, part)
    if (stray := ~named & ~is_keypoint & (located | _filled(table, value))).any():
        raise table.error(first(stray), "no attribute is named.")
    half = ~named & ~is_keypoint & (_filled(table, part) | _filled(table, adjective))
    if adjective and half.any():
        note(f"{half.sum():,} rows of {table} have only an adjective or a part, so no label.")
    if attribute or adjective:
        parsed.layouts.append("`adjective` and `part` columns" if adjective else "a row per label")
        parsed.one_each, parsed.lists_positives = bool(adjective) and not value, not parsed.locates
    if values is None or bare(value) in map(bare, options.categorical):
        rows = enumerate(zip(names, table.columns[value], strict=True))
        columns.melt(parsed, value, ((row, n, cell) for row, (some, cell) in rows for n in some))
        parsed.unread += ["x", "y"] * bool((located & named).any())
    elif attribute or adjective:
        _read_labels(parsed, known, names, values, xy, is_audit=value == "suggested")
    if len(at := np.flatnonzero(is_keypoint)):
        parsed.part_points = Points(at, [tidy(table.columns[part][row]) for row in at], xy[at])
        parsed.layouts.append("keypoints")
    return True


def _name_columns(parsed: ParsedTable, options: LabelOptions) -> tuple[str | None, ...]:
    """The columns of the attribute, the adjective and the part, or () in another layout."""
    table, part = parsed.table, parsed.find("part", "keypoint")
    if attribute := parsed.find(bare(options.attribute_column or ""), "attribute", "attributename"):
        rows = zip(table.columns[attribute], table.columns[part or attribute], strict=True)
        both = {(tidy(name), tidy(where)) for name, where in rows if name and where} if part else ()
        is_adjective = both and not any(where in name or "::" in name for name, where in both)
        return (None, attribute, part) if is_adjective else (attribute, None, part)
    if part and (adjective := parsed.find("adjective")):
        return None, adjective, part
    label = parsed.find("label", "tag")
    if label and parsed.find(bare(options.value_column or "value")):
        return label, None, part
    return (None, None, part) if part and parsed.find("x") and parsed.find("y") else ()


def _value_column(parsed: ParsedTable, options: LabelOptions) -> str | None:
    """`suggested` is the column of `audit`. `label` holds values only if they look so."""
    label = parsed.find("label")
    headings = bare(options.value_column or ""), "value", "present", "ispresent", "suggested"
    chosen = parsed.find(*headings)
    return chosen or (label if label and _values(parsed.table, label) is not None else None)


def _values(table: Table, column: str) -> np.ndarray | None:
    """(R,) each row's label, which is 1 without a column. None if some cell is no label."""
    if not column:
        return np.ones(len(table), np.int8)
    texts, codes = table.distinct(column)
    values = list(map(label_value, texts))
    return None if None in values else np.array(values, np.int8)[codes]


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


def _doubt_possible_values(parsed: ParsedTable, any_words: bool) -> None:
    """Each row is read as a yes, so no other column may look as if it said "no".

    With `any_words`, a full column of two or three different texts looks so too.
    """
    for column in parsed.unread:
        texts, all_cells = parsed.table.texts(column), parsed.table.columns[column]
        labels = all(label_value(t) is not None or 0 < (number(t) or 0) < 1 for t in texts)
        words = any_words and len(texts) in (2, 3) and "" not in all_cells
        has_role = bare(column) in cells.CLASS_HEADINGS[:-1] or column in parsed.answers
        aside = cells.is_bookkeeping(column) or cells.is_heading(column, "work", "labeller")
        if (labels or words) and not (has_role or aside or all(map(cells.is_file_name, texts))):
            remedy = f'If so, give `value_column="{column}"`, and if not, `ignore="{column}"`'
            reason = f"may say whether the row's label holds. {remedy}"
            parsed.doubt(column, all_cells.index(texts[0]), texts[0], reason)


def _names(
    parsed: ParsedTable, known: NameIndex, separator: str | None, *headings: str
) -> Iterator[list[str]]:
    """Each row's attributes, from its attribute or its adjective and part. It may name several."""

    @cache
    def named(text: str) -> list[str]:
        spaced = "_" in text and "::" not in text and cells.are_whole_names(text.split())
        tags = split_tags(text, known.tag, separator)
        tags = split_tags(text, known.tag, " ") if spaced and len(tags) == 1 else tags
        return [tag if known.question(tag) else known.tag(tag) or tag for tag in tags]

    @cache
    def paired(*sides: str) -> list[str]:
        adjectives, parts = (split_tags(side, known.get, separator) for side in sides)
        pairs = [pair(same(adjective), same(part)) for adjective in adjectives for part in parts]
        parsed.stated.update((attribute.name, attribute) for attribute in pairs)
        return [attribute.name for attribute in pairs]

    attributes, adjectives, parts = (
        [(separator or ";").join(map(str, c)) if isinstance(c, list) else str(c) for c in column]
        for column in (parsed.table.columns.get(heading, ()) for heading in headings)
    )
    if not adjectives:
        return map(named, attributes or [""] * len(parsed.table))
    same = Spellings([*adjectives, *parts])
    return map(paired, adjectives, parts)


def _read_labels(
    parsed: ParsedTable,
    known: NameIndex,
    names: list[list[str]],
    values: np.ndarray,
    xy: np.ndarray,
    is_audit: bool,
) -> None:
    listed = Statements.of((row, name, EMPTY) for row, some in enumerate(names) for name in some)
    rows, said, expected = listed.rows, values[listed.rows], None
    if is_audit and (given := parsed.take(parsed.find("given"))):
        if (before := _values(parsed.table, given)) is None:
            raise parsed.table.error(0, f"each cell of {given!r} must be 1 or 0.")
        expected, parsed.lists_positives = before[rows], False
        said[said == expected] = EMPTY  # a label that stays says nothing, and so implies nothing
    parsed.statements.append(replace(listed, values=said, expected=expected))
    if (at := (values[rows] == 1) & ~np.isnan(xy[rows, 0])).any():
        located = [listed.names[code] for code in listed.codes[at]]
        parsed.attribute_points = Points(rows[at], located, xy[rows[at]])
    if is_audit:  # Where it rejects a question's option, the column `instead` has the new one.
        parsed.take(parsed.find("probability"))
        others = map(str, parsed.table.columns.get(parsed.take(parsed.find("instead")), ()))
        chosen = (
            (row, instead, 1)
            for row, instead in enumerate(others)
            if values[row] == 0 and any(known.are_rivals(name, instead) for name in names[row])
        )
        parsed.statements.append(Statements.of(chosen))


def _filled(table: Table, column: str) -> np.ndarray:
    if not column:
        return np.zeros(len(table), bool)
    return ~np.array(list(map(cache(is_blank), map(str, table.columns[column]))), bool)
