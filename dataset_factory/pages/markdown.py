"""Markdown in which users' text stays text."""

import html
import re
from collections.abc import Iterable, Sequence

#: An underscore inside a word is inert, as is a hyphen inside a line.
_ACTIVE = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def text(value: object) -> str:
    """One line that reads as `value`, in a paragraph, a heading or a table cell."""
    line = " ".join(str(value).split())
    return _NUMBERED.sub(r"\1\\\2", _ACTIVE.sub(r"\\\g<0>", html.escape(line, quote=False)))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(text, header), ["---"] * len(header), *(map(text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def code(content: str, language: str = "") -> str:
    """A fenced block that no run of backticks in `content` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}{language}\n{content}\n{fence}"
