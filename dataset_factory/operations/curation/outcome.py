"""What every edit reports."""

from dataclasses import dataclass

from ...folder.edits.labels import Changed
from ...schemas.errors import listing
from ...schemas.manifest import HistoryEntry, Manifest
from ...schemas.result import Result, lines


@dataclass(frozen=True)
class Edit(Result):
    """An edit touched `rows` and changed `labels`. `id` is None if there was nothing to change.

    Of the answers that it changed, some were `filled`, and the others `overwritten` or `erased`.
    `lost` describes the first few of those. `stale_configs` and `stale_results` name all that
    `refresh` would now make again.
    """

    id: str | None
    summary: str
    rows: int
    labels: int
    stale_configs: tuple[str, ...]
    stale_results: tuple[str, ...]
    filled: int = 0
    overwritten: int = 0
    erased: int = 0
    lost: tuple[str, ...] = ()

    def describe(self) -> str:
        stale = [*self.stale_configs, *self.stale_results]
        advice = f"Stale until `dataset-factory refresh DIR`: {listing(stale)}."
        lost = [f"  {line}" for line in self.lost]
        if lost and (more := self.overwritten + self.erased - len(lost)):
            lost.append(f"  and {more:,} more")
        undo = lost and "`dataset-factory undo DIR` takes this back."
        return lines(f"{self.summary}.", *lost, undo, stale and advice)


def outcome(manifest: Manifest, entry: HistoryEntry | None, changed: Changed | None = None) -> Edit:
    results = [
        f"{kind} of {name}" for name in manifest.configs for kind in manifest.stale_results(name)
    ]
    stale = tuple(manifest.stale_configs), tuple(results)
    if entry is None:
        return Edit(None, "Nothing to change", 0, 0, *stale)
    answers = (changed.filled, changed.overwritten, changed.erased, changed.lost) if changed else ()
    return Edit(entry.id, entry.summary, entry.rows, entry.labels, *stale, *answers)
