"""The audit's suspects, and the labels that accepting one would set."""

from typing import Any

from ..pages import results
from ..pages.config_view import suggestion
from ..schemas.manifest import DEFAULT
from .dataset import Snapshot

#: Below this, over a hundred labels would be checked for each wrong one.
LEAST_PROBABILITY = 0.01


def open_suspects(now: Snapshot) -> list[dict[str, Any]] | None:
    """The suspects whose labels nobody has changed or reviewed since. None before any audit."""
    audit = results.result(now.folder.manifest.config(DEFAULT), "audit")
    if not audit:
        return None
    columns = {name: column for column, name in enumerate(now.labels.names)}
    grouped = {column for group in now.vocabulary.one_of_columns for column in group}
    found = []
    for suspect in audit.get("suspects", ()):
        row, column = now.rows.get(suspect["id"]), columns.get(suspect["attribute"])
        if row is None or column is None or suspect["probability"] < LEAST_PROBABILITY:
            continue
        if column in grouped and suspect["given"] == 0:  # the group's 1 is a suspect too
            continue
        if now.labels.attributes[row, column] == suspect["given"] and not now.reviewed[row, column]:
            found.append(
                {
                    "id": suspect["id"],
                    "column": column,
                    "instead": columns.get(suspect.get("instead")),
                    "probability": suspect["probability"],
                    "suggestion": suggestion(suspect),
                }
            )
    return found
