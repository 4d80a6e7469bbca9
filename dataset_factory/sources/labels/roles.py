"""What a column holds, where no vocabulary says so. A column that is not clear raises `Doubt`."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from . import cells
from .cells import SEPARATORS, is_file_name, is_heading, label_value, number, tidy

Role = Literal["yes_no", "one", "any", "unused"]
#: A column with more different texts than this, most of them used once, is free text.
_FEW = 12
#: In a column of tags, at most this share of the pieces of its different texts are different.
_DISTINCT_PIECES = 0.8
_ADDRESS = re.compile(r"://|\w@\w")
_AMOUNT = re.compile(r"\W{0,2}([a-z]{3} )?\d[\d.,:' ]*\D{0,5}")
_JOINTS = re.compile(r"[/+&]| and | or ")


@dataclass
class Doubt(Exception):
    """Raised when we can't tell how to read a column.

    `cell` is the text that caused the doubt, or "" if the heading did. `reason` completes the
    message, as in "'price' is '$5.99', which may be an amount".
    """

    cell: str
    reason: str


def role_of(name: str, counts: Counter[str], rows: int, separator: str | None) -> Role:
    """Decide from a column's heading and cells what kind of question it is, if any.

    For example, cells of yes and no give "yes_no", `red` and `blue` give "one", `dent; rust` gives
    "any", and dates give "unused". `counts` says how often each text occurs among the column's
    `rows` cells, leaving out blanks. Raises `Doubt` if the column could be read in several ways.
    """
    others = [text for text in counts if label_value(text) is None]
    if cells.is_bookkeeping(name) or (others and is_heading(name, "work", "labeller")):
        return "unused"
    if not others:
        return "yes_no"
    if is_heading(name, "tags"):
        return "any"
    if all(map(cells.is_number_or_date, counts)):
        counts_rows = len(counts) == rows > 3 and all(map(str.isdecimal, counts))
        if counts_rows or all(abs(n) > 1 for n in map(number, counts) if n is not None):
            return "unused"
        raise Doubt(others[0], "is a number, beside others that may be 1 for yes or 0 for no")
    if 2 * sum(is_file_name(text) or bool(_ADDRESS.search(text)) for text in counts) > len(counts):
        return "unused"
    words = {tidy(text) for text in counts if label_value(text) is not None}
    texts = {tidy(text) for text in others}
    # `no` may be one of several options, and `f` goes with `m`.
    if len(words) > 1 or (len(texts) == 1 and words - {"f"}) or words & {"0", "1"}:
        raise Doubt(others[0], "is no yes or no, though other cells are")
    if separator and any(separator in text for text in others):
        return "any"
    if 2 * sum(bool(_AMOUNT.fullmatch(text)) for text in texts) > len(texts):
        raise Doubt(others[0], "may be an amount")
    if not separator and _combine_names(texts):
        return "any"
    is_wordy = max(counts.values()) == 1 and max(len(text.split()) for text in texts) > 3
    if is_wordy or len(texts) > max(_FEW, counts.total() / 2):
        return "unused"
    if len(words | texts) == 1 and counts.total() == rows:
        return "unused"
    for text in others:
        if reason := _unlike_an_option(tidy(text), texts):
            raise Doubt(text, reason)
    if len(words | texts) == 1:
        raise Doubt(others[0], "is the column's only text, and may be a tick or a remark")
    if max(counts.values()) == 1 and 2 * counts.total() < rows:
        raise Doubt(others[0], "may be a remark, since few cells are filled and none is repeated")
    return "one"


def are_options(name: str, counts: Counter[str]) -> bool:
    """Whether a field's texts look like a question's options, and not like notes or amounts.

    Unlike in `role_of`, a single text is enough.
    """
    is_aside = cells.is_bookkeeping(name) or is_heading(name, "work", "labeller")
    is_free_text = len(counts) > max(_FEW, counts.total() / 2)
    texts = [text for text in counts if label_value(text) is None]
    odd = (_AMOUNT.fullmatch(text) or _unlike_an_option(text, texts) for text in texts)
    return not (is_aside or is_free_text or any(odd))


def _unlike_an_option(text: str, texts: Collection[str]) -> str:
    if SEPARATORS.search(text) or any(p.strip() in texts for p in _JOINTS.split(text) if p != text):
        return "may be several answers"
    if not re.search(r"\w", text):
        return "may be a tick"
    if _ADDRESS.search(text) or len(text.split()) > 5:
        return "looks like an address or a remark"
    return ""


def _combine_names(texts: set[str]) -> bool:
    """Whether a column's distinct texts are lists of tags.

    They are if splitting them gives the same few pieces again and again, as with `dent`, `rust` and
    `dent; rust`. Sentences with commas seldom do. Whole names with spaces between them, such as
    `red_wing blue_tail`, are lists too.
    """
    pieces = [piece.strip(" []{}") for text in texts for piece in SEPARATORS.split(text)]
    if len(set(pieces)) <= _DISTINCT_PIECES * len(pieces):
        return True
    return " " in "".join(texts) and cells.are_whole_names(" ".join(texts).split())
