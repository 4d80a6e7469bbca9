"""What the import understood, for people to check."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...schemas.errors import listing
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
            yield f"{file.file}: {file.rows:,} rows; layout: {file.layout}{columns}"
        yield f"{len(self.attributes):,} attributes: {listing(self.attributes, 12)}"
        if added := self.added_pairs:
            yield (
                f"Added {len(added):,} unlabelled {'pairs' if added[1:] else 'pair'} to complete "
                f"the grid: {listing(added, 5)}. A vocabulary file sets the attributes exactly."
            )
        if self.groups:
            sizes = listing((f"{len(g)} ({g[0]}, …)" for g in self.groups), 4)
            groups = "groups" if self.groups[1:] else "group"
            yield f"{len(self.groups):,} one_of {groups}, with exactly one of {sizes}"
        located = f", {self.locations:,} locations" if self.locations else ""
        yield (
            f"{self.images:,} images: {self.positive:,} positive, {self.negative:,} negative and "
            f"{self.unknown:,} unknown labels{located}"
        )
