"""What every edit reports."""

from dataclasses import dataclass

from ...schemas.errors import listing
from ...schemas.manifest import HistoryEntry, Manifest
from ...schemas.result import Result, lines


@dataclass(frozen=True)
class Edit(Result):
    """An edit touched `rows` and changed `labels`. `id` is None if there was nothing to change.

    `stale_configs` and `stale_results` name all that `refresh` would now make again.
    """

    id: str | None
    summary: str
    rows: int
    labels: int
    stale_configs: tuple[str, ...]
    stale_results: tuple[str, ...]

    def describe(self) -> str:
        stale = [*self.stale_configs, *self.stale_results]
        advice = f"Stale until `dataset-factory refresh DIR`: {listing(stale)}."
        return lines(f"{self.summary}.", stale and advice)


def outcome(manifest: Manifest, entry: HistoryEntry | None) -> Edit:
    results = [
        f"{kind} of {name}" for name in manifest.configs for kind in manifest.stale_results(name)
    ]
    stale = tuple(manifest.stale_configs), tuple(results)
    if entry is None:
        return Edit(None, "Nothing to change", 0, 0, *stale)
    return Edit(entry.id, entry.summary, entry.rows, entry.labels, *stale)
