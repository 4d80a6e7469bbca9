"""What the import understood, for people to check."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...schemas.errors import counted, listing
from .statements import ParsedTable


@dataclass(frozen=True)
class FileSummary:
    """How one table was read. A column that it lacks is None."""

    file: str
    layout: str
    rows: int
    image_column: str | None
    class_column: str | None
    split_column: str | None
    unused_columns: tuple[str, ...]

    @classmethod
    def of(cls, parsed: ParsedTable) -> "FileSummary":
        table = parsed.table
        return cls(
            str(table),
            table.tool or ", ".join(dict.fromkeys(parsed.layouts)) or "no labels",
            len(table),
            parsed.image_column or None,
            parsed.class_column or None,
            parsed.split_column or None,
            tuple(parsed.unread),
        )


@dataclass(frozen=True)
class LabelSummary:
    """`added_pairs` complete a grid of attributes. The last three fields count labels."""

    files: tuple[FileSummary, ...]
    images: int
    attributes: tuple[str, ...]
    added_pairs: tuple[str, ...]
    groups: tuple[tuple[str, ...], ...]
    locations: int
    positive: int
    negative: int
    unknown: int

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        for file in self.files:
            roles = {
                "image": file.image_column,
                "class": file.class_column,
                "split": file.split_column,
            }
            columns = "".join(f"; {role} column {name!r}" for role, name in roles.items() if name)
            yield f"{file.file}: {counted(file.rows, 'row')}; layout: {file.layout}{columns}"
        yield f"{counted(len(self.attributes), 'attribute')}: {listing(self.attributes, 12)}"
        if added := self.added_pairs:
            yield (
                f"Added {counted(len(added), 'unlabelled pair')} to complete the grid: "
                f"{listing(added, 5)}. A vocabulary file sets the attributes exactly."
            )
        if self.groups:
            groups = listing((f"{_topic(group)} ({len(group)})" for group in self.groups), 12)
            yield f"{counted(len(self.groups), 'one_of group')}: {groups}"
        located = f", {counted(self.locations, 'location')}" if self.locations else ""
        yield (
            f"{counted(self.images, 'image')}: {self.positive:,} positive, {self.negative:,} "
            f"negative and {self.unknown:,} unknown labels{located}"
        )


def _topic(group: tuple[str, ...]) -> str:
    topics = {name.partition("::")[0] for name in group}
    return topics.pop() if len(topics) == 1 else f"{group[0]}, …"
