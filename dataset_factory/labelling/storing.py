"""Storing the labels and scores that an annotator has made as a config."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ..editing import edit
from ..folder import Editor, Folder
from ..folder.edits.rows import forget_missing_rows
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import Labels
from ..schemas.manifest import Provenance


def config_name(folder: Folder, name: str | None, method: str, source: str) -> str:
    """An annotator's earlier labels may be replaced: by name, or by a rerun on the same source.

    The method "package.module:MeanCell" gives "mean-cell".
    """
    usual = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", re.sub(r".*:(.*\.)?_*", "", method)).lower()
    config = usual if name is None else name
    Editor(folder.root, folder.manifest).check_name(config)
    if config in folder.manifest.configs:
        earlier = folder.manifest.configs[config].provenance
        if config == source or earlier.kind != "annotation":
            raise DatasetFactoryError(f"Config {config!r} can't be replaced. Give another `name`.")
        if name is None and earlier.parent != source:
            raise DatasetFactoryError(
                f"Config {config!r} holds labels learned from {earlier.parent!r}. Give "
                f'`name="{usual}-{source}"` to keep both, or `name="{config}"` to replace them.'
            )
    return config


def store_annotation(
    folder: Folder,
    config: str,
    labels: Labels,
    provenance: Provenance,
    seen_attributes: Sequence[str],
    extras: Mapping[str, bytes] | None = None,
) -> None:
    """Commit `labels`, which were made from the parent config as it stood in `folder`.

    If that has been edited since, the new config is stale, and lacks any rows that came or went.
    """
    source = str(provenance.parent)
    row_of = {key: row for row, key in enumerate(labels.ids)}
    with edit(folder.root) as editor:
        now, before = (m.configs.get(config) for m in (editor.manifest, folder.manifest))
        if now and now.provenance != (before and before.provenance):
            config_name(editor.folder, None, config, source)
        editor.add_config(
            config,
            editor.relabelled(
                source,
                lambda some: labels.take(np.array([row_of[i] for i in some.ids])),
                ids=row_of,
            ),
            provenance,
            attributes=labels.names,
            seen_attributes=seen_attributes,
            extras=extras,
            made_from=folder.manifest,
        )
        if config in editor.manifest.stale_configs:
            forget_missing_rows(editor)
            note(
                f"The dataset was edited meanwhile, so {config!r} is stored as stale. "
                "`dataset-factory refresh DIR` brings it up to date."
            )
