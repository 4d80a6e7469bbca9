"""`info`: what a dataset holds, from its manifest alone."""

from dataclasses import dataclass
from pathlib import Path

from ..hub.access import open_dataset
from ..schemas.manifest import Config


@dataclass(frozen=True)
class ConfigInfo:
    """`splits` holds row counts, and `results` the names of the evaluators that have run."""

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


@dataclass(frozen=True)
class Info:
    title: str
    format_version: int
    classes: tuple[str, ...]
    unseen_classes: tuple[str, ...]
    size_bytes: int
    configs: dict[str, ConfigInfo]


def info(path: str | Path) -> Info:
    """Describe a dataset folder or a published dataset."""
    manifest = open_dataset(path).manifest
    return Info(
        title=manifest.source.title,
        format_version=manifest.format_version,
        classes=manifest.class_names,
        unseen_classes=tuple(c.name for c in manifest.classes if not c.seen),
        size_bytes=sum(file.size for file in manifest.files.values()),
        configs={name: _describe(config) for name, config in manifest.configs.items()},
    )


def _describe(config: Config) -> ConfigInfo:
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
    )
