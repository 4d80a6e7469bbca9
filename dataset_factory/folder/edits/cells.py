"""Setting single labels, as the review page and a file of suspects do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...schemas.errors import DatasetFactoryError
from ...schemas.labels import Locations
from ...schemas.manifest import DEFAULT, HistoryEntry
from ...schemas.vocabulary import positions
from ..editor import Editor
from .changes import KEEP, LabelChanges
from .changes import Conflict as Conflict
from .labels import change_labels
from .step import Step


@dataclass(frozen=True)
class Cell:
    """A new label for one row and attribute of `default`.

    Args:
        id: The row.
        attribute: The attribute's name.
        value: 1, 0, or -1 for unknown.
        points: Where a 1 sits, as (x, y) from 0 to 1. With None, its locations stay.
        expected: The label as it was last seen. If it is another by now, `Conflict` is raised.

    Example:
        >>> Cell("shoes/17.jpg", "red boot", 1, points=[(0.4, 0.7)], expected=-1)
    """

    id: str
    attribute: str
    value: int
    points: Sequence[tuple[float, float]] | None = None
    expected: int | None = None


def set_cells(editor: Editor, cells: Sequence[Cell], reviewed: bool = True) -> HistoryEntry | None:
    """Change some labels as one step of the history. Gives None if there was nothing to record.

    Args:
        editor: The change in progress.
        cells: The new labels.
        reviewed: Mark the cells as reviewed, even those that keep their value.

    Example:
        >>> with edit("shoes") as editor:
        ...     set_cells(editor, [Cell("17.jpg", "red boot", 1)])
    """
    if not cells:
        return None
    step = Step(editor)
    changes = as_changes(cells, editor.manifest.config(DEFAULT).attributes)
    changed = change_labels(step, changes, reviewed)
    if editor.manifest == step.before:
        return None
    if reviewed:
        return step.finish("review", "Reviewed", len(changes.ids), changed.labels)
    return step.finish("relabel", changed.describe(), changed.rows, changed.labels)


def as_changes(cells: Sequence[Cell], attributes: Sequence[str]) -> LabelChanges:
    rows = {row: index for index, row in enumerate(dict.fromkeys(cell.id for cell in cells))}
    changes = LabelChanges.none(np.array(list(rows), object), len(attributes))
    points = []
    for cell, column in zip(
        cells, positions((c.attribute for c in cells), attributes), strict=True
    ):
        at, where = (rows[cell.id], column), f"{cell.attribute!r} of {cell.id}"
        if cell.value not in (-1, 0, 1):
            raise DatasetFactoryError(f"{where} must be 1, 0 or -1, not {cell.value!r}.")
        if changes.values[at] not in (KEEP, cell.value):
            raise DatasetFactoryError(f"{where} is given two values.")
        changes.values[at] = cell.value
        changes.expected[at] = KEEP if cell.expected is None else cell.expected
        changes.placed[at] |= cell.points is not None
        points += [(*at, x, y) for x, y in cell.points or ()]
    found = np.array(points, float).reshape(-1, 4)
    if not ((found[:, 2:] >= 0) & (found[:, 2:] <= 1)).all():
        raise DatasetFactoryError("A point's x and y must be from 0 to 1.")
    row, attribute = found[:, :2].astype(np.int64).T
    return replace(changes, locations=Locations(row, attribute, found[:, 2:].astype(np.float32)))
