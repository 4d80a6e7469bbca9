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
    """A dataset, with the `history` of its edits, the oldest first.

    `questions` has each question's options. `contents` is a phrase such as "856 photos, with 24
    questions". `zero_shot` says whether classes or attributes are kept from training.
    """

    title: str
    format_version: int
    classes: tuple[str, ...]
    unseen_classes: tuple[str, ...]
    size_bytes: int
    configs: dict[str, ConfigInfo]
    history: tuple[HistoryEntry, ...]
    questions: dict[str, tuple[str, ...]]
    contents: str
    zero_shot: bool

    def describe(self, command: str = "info") -> str:
        """The configs. The command `info` also prints the questions and the latest edits."""
        splits = list(dict.fromkeys(s for config in self.configs.values() for s in config.splits))
        configs = self.configs.values()
        columns: dict[str, list[object]] = {"from": [c.parent for c in configs]}
        if self.zero_shot:
            columns["attributes"] = [len(c.attributes) for c in configs]
            columns["seen"] = [len(c.seen_attributes) for c in configs]
        columns |= {split: [c.splits.get(split) for c in configs] for split in splits}
        if not self.zero_shot:
            columns["answers"] = [c.counts and c.counts.answers for c in configs]
        if any(c.realised_walr is not None for c in configs):
            columns["WALR"] = [c.realised_walr for c in configs]
        found = [
            f"{self.title}: {self.contents}; {self.size_bytes / 1e6:,.1f} MB",
            text_table(["config", *columns], zip(self.configs, *columns.values(), strict=True)),
        ]
        for name, config in self.configs.items():
            if config.stale:
                found.append(f"Stale: config {name} ({config.stale})")
            elif config.stale_results:
                found.append(f"Stale: results of {name} ({', '.join(config.stale_results)})")
        if command == "info" and (first := next(iter(self.configs.values()), None)):
            others = [name for name in first.attributes if name not in first.seen_attributes]
            for title, names in (("Seen", first.seen_attributes), ("Other", others)):
                if names and self.zero_shot:
                    found.append(f"{title} attributes: {', '.join(names)}")
            if not self.zero_shot:
                found += [f"{name}: {', '.join(own)}" for name, own in self.questions.items()]
            found += [f"{entry.time}  {entry.summary}" for entry in self.history[-5:]]
        return lines(*found)


def info(path: FolderLike) -> Info:
    """Show a dataset's configs, questions and latest edits.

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
        questions={question.name: question.options for question in manifest.vocabulary.questions},
        contents=manifest.contents,
        zero_shot=manifest.zero_shot,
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
