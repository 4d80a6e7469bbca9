"""Storing a user's own scores or labels as a config."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...editing import edit
from ...folder import Editor, Folder, FolderLike
from ...schemas.errors import DatasetFactoryError
from ...schemas.labels import Labels
from ...schemas.manifest import DEFAULT, SPLITS, Provenance
from ...schemas.remake import Command
from ...schemas.result import Result, lines
from ...schemas.versions import versions
from ..checking.cross_fitting import learned_from_sample
from ..evaluate_attributes import AttributeEvaluation, NothingToScore, evaluate_attributes


@dataclass(frozen=True)
class ImportedConfig(Result):
    """The file gave `attributes` of `rows` images. `quality` is measured against `default`."""

    config: str
    rows: int
    attributes: int
    splits: tuple[str, ...]
    quality: AttributeEvaluation | None

    def describe(self) -> str:
        added = f"Added {self.config}: {self.attributes:,} attributes of {self.rows:,} images."
        return lines(added, self.quality)


def open_for(path: FolderLike, name: str, overwrite: bool) -> Folder:
    """The dataset, if `name` is free. An earlier import can't be made again, so it is kept."""
    folder = Folder.open(path)
    Editor(folder.root, folder.manifest).check_name(name)
    if (earlier := folder.manifest.configs.get(name)) is not None:
        if earlier.provenance.kind != "imported":
            raise DatasetFactoryError(f"Config {name!r} was not imported. Give another `name`.")
        if not overwrite:
            raise DatasetFactoryError(
                f"Config {name!r} exists. Give another `name`, or `overwrite=True`."
            )
    return folder


def add_imported(
    folder: Folder, name: str, labels: Labels, description: str, command: Command
) -> ImportedConfig:
    """Store `labels`, which cover whole splits, and measure them."""
    splits = tuple(split for split in SPLITS if split in labels.split)
    row_of = {key: row for row, key in enumerate(labels.ids)}
    provenance = Provenance(
        kind="imported",
        description=description,
        command=command,
        parent=DEFAULT,
        versions=versions(),
    )
    with edit(folder.root) as editor:
        if editor.manifest.revisions([DEFAULT, name]) != folder.manifest.revisions([DEFAULT, name]):
            raise DatasetFactoryError("The dataset changed meanwhile. Run this again.")
        tables = editor.relabelled(
            DEFAULT, lambda some: labels.take(np.array([row_of[key] for key in some.ids])), splits
        )
        extras = {} if labels.scores is None else learned_from_sample(editor.folder)
        editor.add_config(name, tables, provenance, attributes=labels.names, extras=extras, uses=())
    quality = None
    with suppress(NothingToScore):
        quality = evaluate_attributes(folder.root, name)
    scored = quality and quality.seen.attributes + quality.novel.attributes
    rows, columns = (int((labels.attributes >= 0).any(axis=axis).sum()) for axis in (1, 0))
    return ImportedConfig(name, rows, columns, splits, quality if scored else None)
