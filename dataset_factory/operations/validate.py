"""`validate`: check a whole dataset."""

from dataclasses import dataclass

from ..editing import edit
from ..folder import FolderLike
from ..folder.layout import MANIFEST, PENDING, absolute
from ..folder.validation import examine
from ..hub.access import open_dataset
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError
from ..schemas.result import Result, lines

_MOST_SHOWN = 30


@dataclass(frozen=True)
class Validation(Result):
    """`notes` tell of what is valid but needs a look: stale work, or copies across splits."""

    valid: bool
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    configs: int
    files: int
    rows: int

    def describe(self) -> str:
        valid = f"Valid: {self.configs} configs, {self.files} files, {self.rows:,} images."
        return lines(*self.problems) or valid

    def failed(self) -> bool:
        return not self.valid


def validate(path: FolderLike, *, strict: bool = True, repair_card: bool = False) -> Validation:
    """Check every file, table and label of a dataset.

    That covers hashes, columns, images and the card, and whether labels, objects and classes agree.

    Args:
        path: A dataset folder or a Hub id.
        strict: Raise `DatasetFactoryError` for problems, rather than return them.
        repair_card: First write the card's generated parts again.

    Command (Check):
        dataset-factory validate DIR

    Example:
        >>> dataset_factory.validate("alpha-clevr", strict=False).problems
        ()
    """
    if repair_card or all((absolute(path) / name).exists() for name in (MANIFEST, PENDING)):
        with edit(path):  # finishes a commit that was cut short, and writes the card
            pass
    folder = open_dataset(path)
    problems, notes = examine(folder)
    if problems and open_dataset(path).manifest != folder.manifest:  # a writer came between
        return validate(path, strict=strict)
    if problems and strict:
        lines = [f"\n- {problem}" for problem in problems[:_MOST_SHOWN]]
        if len(problems) > _MOST_SHOWN:
            lines.append(f"\n… and {len(problems) - _MOST_SHOWN} more")
        raise DatasetFactoryError(f"{path} is not valid:{''.join(lines)}")
    for line in notes:
        note(line)
    return Validation(
        valid=not problems,
        problems=tuple(problems),
        notes=tuple(notes),
        configs=len(folder.manifest.configs),
        files=len(folder.manifest.files),
        rows=folder.manifest.row_count,
    )
