"""A card taken apart into what is generated and what its owner wrote, and put together again.

Each generated section stands between two comments. The closing one lists a checksum for each of
the section's paragraphs, so a paragraph that someone adds or edits inside it is known as theirs.
"""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import yaml

from . import markdown

_HEADER = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_SECTION = re.compile(
    r"^<!-- generated: (\w+) -->$((?:(?!^<!-- generated: ).)*?)^<!-- end: \1([ 0-9a-f]*) -->",
    re.DOTALL | re.MULTILINE,
)
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
#: Levels of nesting in the YAML. Our own has 8.
_DEEPEST = 50
#: The keys that always follow the manifest.
GENERATED_KEYS = ("size_categories", "configs", "dataset_info")
_GENERATED_YAML = re.compile(rf"^({'|'.join(GENERATED_KEYS)}):.*\n([ -].*\n)*", re.MULTILINE)


class Slot(NamedTuple):
    """The place of a generated section."""

    name: str


@dataclass(frozen=True)
class OwnText:
    """What the owner has in a card: YAML keys, and paragraphs among the generated sections."""

    header: dict[str, Any] = field(default_factory=dict)
    body: tuple[str | Slot, ...] = ()

    @classmethod
    def of(cls, card: str) -> Self:
        """Take a card apart."""
        header, rest = _split_header(card)
        body: list[str | Slot] = []
        position = 0
        for section in _SECTION.finditer(rest):
            ours = section[3].split()
            body += [*_paragraphs(rest[position : section.start()]), Slot(section[1])]
            body += [p for p in _paragraphs(section[2]) if _checksum(p) not in ours]
            position = section.end()
        body += _paragraphs(rest[position:])
        return cls({k: v for k, v in header.items() if k not in GENERATED_KEYS}, tuple(body))

    @property
    def paragraphs(self) -> list[str]:
        return [part for part in self.body if isinstance(part, str)]

    def with_changes(self, before: Self, after: Self) -> Self:
        """This text, with what was changed in another copy between `before` and `after`."""
        header = {
            k: v for k, v in self.header.items() if k in after.header or before.header.get(k) != v
        }
        header |= {k: v for k, v in after.header.items() if before.header.get(k) != v}
        if self.paragraphs == before.paragraphs:
            return type(self)(header, after.body)
        removed = set(before.paragraphs) - set(after.paragraphs)
        known = {*before.paragraphs, *self.paragraphs}
        kept = [part for part in self.body if part not in removed]
        return type(self)(header, (*kept, *(p for p in after.paragraphs if p not in known)))

    def card(self, header: Mapping[str, Any], sections: Mapping[str, str]) -> str:
        """A card with this YAML, and each section in its slot or else at the end."""
        waiting = dict(sections)
        parts = []
        for part in [*self.body, *map(Slot, sections)]:
            if isinstance(part, str):
                parts.append(part)
            elif part.name in waiting:
                parts.append(_section(part.name, waiting.pop(part.name)))
        front = yaml.dump(dict(header), Dumper=_DUMPER, sort_keys=False)
        return f"---\n{front}---\n\n" + "\n\n".join(parts) + "\n"


def _split_header(card: str) -> tuple[dict[str, Any], str]:
    """YAML that can't be read would stop `datasets`, so it moves into the body."""
    found = _HEADER.match(card)
    if not found:
        return {}, card
    front, rest = found[1] or "", card[found.end() :]
    try:
        header = (yaml.load(front, _LOADER) or {}) if _is_shallow(front) else None
    except (yaml.YAMLError, ValueError):
        header = None
    if isinstance(header, dict):
        return header, rest
    front = _GENERATED_YAML.sub("", front)  # it would keep old names and files for ever
    note = "This stood at the top of the card, but is not valid YAML:"
    return {}, f"{rest}\n\n{note}\n\n{markdown.code(front.rstrip(), 'text')}"


def _is_shallow(front: str) -> bool:
    """Only PyYAML's parser takes any depth. What builds or writes the values would crash."""
    depth = 0
    for event in yaml.parse(front, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > _DEEPEST:
            return False
    return True


def _section(name: str, content: str) -> str:
    paragraphs = _paragraphs(content)
    end = " ".join([name, *map(_checksum, paragraphs)])
    return "\n\n".join([f"<!-- generated: {name} -->", *paragraphs, f"<!-- end: {end} -->"])


def _paragraphs(text: str) -> list[str]:
    """Pieces between blank lines. A fenced block is one piece, with its blank lines."""
    found, fence = [""], ""
    for line in text.split("\n"):
        mark = re.match(r" {0,3}(`{3,}(?!.*`)|~{3,})", line)
        if mark and not fence:
            fence = mark[1]
        elif mark and line.strip() == mark[1] and mark[1].startswith(fence):
            fence = ""
        if line.strip() or fence:
            found[-1] += f"{line}\n"
        else:
            found.append("")
    return [piece.rstrip("\n") for piece in found if piece]


def _checksum(paragraph: str) -> str:
    """Of letters and digits only, so that a formatter's work doesn't count as an edit."""
    letters = re.sub(r"[\W_]", "", paragraph)
    return f"{zlib.crc32(letters.encode()) >> 8:06x}"
