"""Storing the labels and scores that an annotator has made as a config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...folder import Editor, Folder
from ...schemas.errors import DatasetFactoryError
from ...schemas.labels import Labels
from ...schemas.manifest import Provenance


@dataclass(frozen=True)
class ScoredConfig:
    config: str
    method: str
    attributes: int
    rows: int


def config_name(folder: Folder, name: str | None, method: str, source: str) -> str:
    """An annotator's earlier labels may be replaced: by name, or by a rerun on the same source."""
    config = method if name is None else name
    Editor(folder.root, folder.manifest).check_name(config)
    if config in folder.manifest.configs:
        earlier = folder.manifest.configs[config].provenance
        if config == source or earlier.kind != "annotation":
            raise DatasetFactoryError(f"Config {config!r} can't be replaced. Give another --name.")
        if name is None and earlier.parent != source:
            raise DatasetFactoryError(
                f"Config {config!r} holds labels learned from {earlier.parent!r}. Give --name "
                f"{method}-{source} to keep both, or --name {config} to replace them."
            )
    return config


def annotate_command(source: str, config: str, *options: str) -> tuple[str, ...]:
    return "annotate", "DIR", "--from", source, "--name", config, *options


def add_annotation(
    editor: Editor,
    folder: Folder,
    config: str,
    labels: Labels,
    provenance: Provenance,
    seen_attributes: Sequence[str],
    extras: Mapping[str, bytes] | None = None,
) -> None:
    """Add `labels`, which were made from the parent config as it stood in `folder`."""
    source = str(provenance.parent)
    if editor.manifest.config(source).splits != folder.manifest.config(source).splits:
        raise DatasetFactoryError(f"Config {source!r} changed meanwhile. Run this again.")
    if editor.manifest.configs.get(config) != folder.manifest.configs.get(config):
        config_name(editor.folder, None, config, source)
    row_of = {key: row for row, key in enumerate(labels.ids)}
    editor.add_config(
        config,
        editor.relabelled(
            source, lambda some: labels.take(np.array([row_of[i] for i in some.ids]))
        ),
        provenance,
        attributes=labels.names,
        seen_attributes=seen_attributes,
        extras=extras,
    )
