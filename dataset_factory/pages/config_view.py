"""What the report says about one config, apart from its pictures."""

from typing import Any, NamedTuple

import numpy as np

from ..folder import Folder
from ..schemas.labels import Labels
from ..schemas.manifest import Config
from ..schemas.measurements import Suspect
from ..schemas.metrics import ATTRIBUTE_MEASURES
from ..schemas.vocabulary import Attribute, Vocabulary
from . import results
from .pictures import data_uri, pixels_uri
from .results import Table, bounded, figure

#: A vocabulary with more pairs of adjective and part is listed, not laid out as a grid.
_GRID_CELLS = 2500


class Cell(NamedTuple):
    """An attribute, and the share of images with a known label that have it."""

    attribute: Attribute
    share: str


class Grid(NamedTuple):
    """`rows` holds, by part, a cell or None for each adjective. `others` have no place in it."""

    adjectives: tuple[str, ...]
    rows: dict[str, list[Cell | None]]
    others: list[Cell]


def attribute_grid(vocabulary: Vocabulary, labels: Labels) -> Grid:
    positives, known = (labels.attributes == 1).sum(axis=0), (labels.attributes >= 0).sum(axis=0)
    cells = [
        Cell(attribute, f"{count / total:.0%}" if total else results.MISSING)
        for attribute, count, total in zip(vocabulary.attributes, positives, known, strict=True)
    ]
    placed = {(c.attribute.adjective, c.attribute.part): c for c in cells if c.attribute.compound}
    adjectives, parts = vocabulary.adjectives, vocabulary.parts
    if not placed or len(adjectives) * len(parts) > _GRID_CELLS:
        return Grid((), {}, cells)
    rows = {part: [placed.get((adjective, part)) for adjective in adjectives] for part in parts}
    in_grid = {cell.attribute.name for cell in placed.values()}
    return Grid(adjectives, rows, [cell for cell in cells if cell.attribute.name not in in_grid])


def heat_map(folder: Folder, name: str) -> dict[str, Any]:
    """The class-attribute matrix, a pixel an entry: 0 to 254 for 0 to `top`, and 255 unknown."""
    matrix = folder.class_matrix(name).T
    top = float(np.nanmax(matrix, initial=1))
    levels = np.nan_to_num((matrix.clip(0) / top * 254).round(), nan=255).astype(np.uint8)
    return {"src": pixels_uri(levels), "top": top}


def attribute_table(config: Config) -> Table | None:
    measured = results.result(config, "attributes")
    rows = [
        [
            *(row["name"], "seen" if row.get("seen") else "novel"),
            figure(row.get("positives"), 0),
            *(bounded(row.get(k), row.get("intervals", {}).get(k)) for k in ATTRIBUTE_MEASURES),
        ]
        for row in measured.get("per_attribute", ())
    ]
    note = (
        f"Against the source labels, on {' and '.join(measured.get('splits', ())) or 'test images'}"
        ", with 95% intervals. A dash marks what can't be measured, such as an attribute with too "
        "few positives. "
        "Click a heading to sort."
    )
    header = ["attribute", "kind", "positives", *ATTRIBUTE_MEASURES.values()]
    table = Table("Each attribute", note, header, rows)
    return results.without_empty_columns(table) if rows else None


def audit_table(config: Config) -> Table | None:
    audit = config.measured.audit
    if not audit:
        return None
    rows = [
        [
            *(suspect.id, suspect.split, suspect.attribute),
            *(_label(suspect.given), _label(suspect.suggested)),
            suspect.instead or results.MISSING,
            figure(suspect.probability),
        ]
        for suspect in audit.suspects
    ]
    note = "These are the labels that out-of-fold predictions contradict most strongly."
    header = ["id", "split", "attribute", "given", "suggested", "looks like", "probability"]
    return results.without_empty_columns(Table("Suspect labels", note, header, rows))


def suggestion(suspect: Suspect) -> str:
    """What `audit` says of a label, as a sentence."""
    given = f"Labelled {_label(suspect.given)}."
    other = suspect.instead or _label(1 - suspect.given)
    if suspect.suggested != suspect.given:
        return f"{given} Suggested: {other}."
    if suspect.probability > 0.5:
        return f"{given} Probably wrong, but the right answer is unclear. The best guess: {other}."
    return f"{given} More likely right than wrong. The next best guess: {other}."


def curves(config: Config) -> str | None:
    """The seen-unseen curves of the GZSL methods, as one picture."""
    if not (drawn := results.curves(config)):
        return None
    from .charts import curves_png

    return data_uri(curves_png(drawn))


def _label(value: Any) -> str:
    return {1: "present", 0: "absent", -1: "unknown"}.get(value, str(value))
