"""What the import understood, for people to check."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...schemas.errors import counted, listing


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

    def __str__(self) -> str:
        roles = {role: getattr(self, f"{role}_column") for role in ("image", "class", "split")}
        columns = "".join(f"; {role} column {name!r}" for role, name in roles.items() if name)
        return f"{self.file}: {counted(self.rows, 'row')}; layout: {self.layout}{columns}"


@dataclass(frozen=True)
class LabelSummary:
    """`questions` has each one's kind. `added_pairs` complete a grid of attributes.

    `positive`, `negative` and `unknown` count the labels of attributes.
    """

    files: tuple[FileSummary, ...]
    images: int
    questions: dict[str, str]
    answers: int
    attributes: tuple[str, ...]
    added_pairs: tuple[str, ...]
    groups: tuple[tuple[str, ...], ...]
    locations: int
    positive: int
    negative: int
    unknown: int
    unit: str = "photo"

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield from map(str, self.files)
        kinds = {"one": "one answer", "any": "any number of answers", "yes_no": "yes or no"}
        for kind, words in kinds.items():
            if names := [name for name, own in self.questions.items() if own == kind]:
                yield f"{counted(len(names), 'question')} with {words}: {listing(names, 25)}"
        if added := self.added_pairs:
            yield (
                f"Added {counted(len(added), 'unlabelled pair')} to complete the grid: "
                f"{listing(added, 5)}. A vocabulary file sets the attributes exactly."
            )
        missing = self.images * len(self.questions) - self.answers
        located = f", {counted(self.locations, 'location')}" if self.locations else ""
        answers = f"{counted(self.answers, 'answer')}, {missing:,} missing{located}"
        yield f"{counted(self.images, self.unit)}: {answers}"
