"""`info`: what a dataset holds, from its manifest alone."""

from dataclasses import dataclass

from ..folder import FolderLike
from ..hub.access import open_dataset
from ..schemas.manifest import HistoryEntry, LabelCounts, Manifest
from ..schemas.result import Result, lines, text_table


@dataclass(frozen=True)
class ConfigInfo:
    """`splits` holds row counts, and `results` the names of the evaluators that have run.

    `stale` says why the config is out of date, if it is, and `stale_results` which results are.
    """

    kind: str
    parent: str | None
    description: str
    attributes: tuple[str, ...]
    seen_attributes: tuple[str, ...]
    splits: dict[str, int]
    columns: tuple[str, ...]
    realised_walr: float | None
    class_matrix: str
    results: tuple[str, ...]
    stale: str | None
    stale_results: tuple[str, ...]
    counts: LabelCounts | None


@dataclass(frozen=True)
class Info(Result, rows="configs"):
    """A dataset, with the `history` of its edits, the oldest first."""

    title: str
    format_version: int
    classes: tuple[str, ...]
    unseen_classes: tuple[str, ...]
    size_bytes: int
    configs: dict[str, ConfigInfo]
    history: tuple[HistoryEntry, ...]

    def describe(self, command: str = "info") -> str:
        """The configs. The command `info` also prints the attributes and the latest edits."""
        splits = list(dict.fromkeys(s for config in self.configs.values() for s in config.splits))
        rows = (
            [
                *(name, c.parent, len(c.attributes), len(c.seen_attributes)),
                *(*(c.splits.get(split) for split in splits), c.realised_walr),
            ]
            for name, c in self.configs.items()
        )
        found = [
            f"{self.title}: {len(self.classes)} classes ({len(self.unseen_classes)} unseen), "
            f"{self.size_bytes / 1e6:,.1f} MB",
            text_table(["config", "from", "attributes", "seen", *splits, "WALR"], rows),
        ]
        for name, config in self.configs.items():
            if config.stale:
                found.append(f"Stale: config {name} ({config.stale})")
            elif config.stale_results:
                found.append(f"Stale: results of {name} ({', '.join(config.stale_results)})")
        if command == "info" and (first := next(iter(self.configs.values()), None)):
            others = [name for name in first.attributes if name not in first.seen_attributes]
            for title, names in (("Seen", first.seen_attributes), ("Other", others)):
                if names:
                    found.append(f"{title} attributes: {', '.join(names)}")
            found += [f"{entry.time}  {entry.summary}" for entry in self.history[-5:]]
        return lines(*found)


def info(path: FolderLike) -> Info:
    """Describe a dataset folder or a published dataset.

    Args:
        path: A dataset folder or a Hub id.

    Command (Check):
        dataset-factory info DIR

    Example:
        >>> dataset_factory.info("alpha-clevr").configs["default"].attributes[:2]
        ('gray cube', 'gray cylinder')
    """
    manifest = open_dataset(path).manifest
    return Info(
        title=manifest.source.title,
        format_version=manifest.format_version,
        classes=manifest.class_names,
        unseen_classes=tuple(c.name for c in manifest.classes if not c.seen),
        size_bytes=sum(file.size for file in manifest.files.values()),
        configs={name: _describe(manifest, name) for name in manifest.configs},
        history=manifest.history,
    )


def _describe(manifest: Manifest, name: str) -> ConfigInfo:
    config = manifest.configs[name]
    return ConfigInfo(
        kind=config.provenance.kind,
        parent=config.provenance.parent,
        description=config.provenance.description,
        attributes=config.attributes,
        seen_attributes=config.seen_attributes,
        splits=config.rows,
        columns=config.columns,
        realised_walr=config.provenance.realised_walr,
        class_matrix=config.class_matrix.path,
        results=tuple(config.results),
        stale=manifest.stale_configs.get(name),
        stale_results=tuple(manifest.stale_results(name)),
        counts=config.counts,
    )
