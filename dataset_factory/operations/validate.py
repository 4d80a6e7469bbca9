"""`validate`: check a whole dataset."""

from dataclasses import dataclass
from pathlib import Path

from ..folder.layout import PENDING
from ..folder.validation import find_problems
from ..hub.access import open_dataset
from ..pages.editing import edit
from ..schemas.errors import DatasetFactoryError

_MOST_SHOWN = 30


@dataclass(frozen=True)
class Validation:
    valid: bool
    problems: tuple[str, ...]
    configs: int
    files: int
    rows: int


def validate(path: str | Path, *, strict: bool = True, repair_card: bool = False) -> Validation:
    """Check hashes, table schemas, the card, and the agreement of labels, objects and classes.

    With `strict`, problems raise `DatasetFactoryError`; otherwise they are returned.
    `repair_card` first writes the card's generated parts again.
    """
    if repair_card or (Path(path).expanduser() / PENDING).exists():
        with edit(path):  # finishes a commit that was cut short, and writes the card
            pass
    folder = open_dataset(path)
    problems = find_problems(folder)
    if problems and open_dataset(path).manifest != folder.manifest:  # a writer came between
        return validate(path, strict=strict)
    if problems and strict:
        lines = [f"\n- {problem}" for problem in problems[:_MOST_SHOWN]]
        lines += [f"\n… and {len(problems) - _MOST_SHOWN} more"] * (len(problems) > _MOST_SHOWN)
        raise DatasetFactoryError(f"{path} is not valid:{''.join(lines)}")
    configs = folder.manifest.configs.values()
    return Validation(
        valid=not problems,
        problems=tuple(problems),
        configs=len(configs),
        files=len(folder.manifest.files),
        rows=max((sum(config.rows.values()) for config in configs), default=0),
    )
