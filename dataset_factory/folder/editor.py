"""Adding configs and files to a dataset folder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic import JsonValue

from ..schemas.columns import LABEL_COLUMNS, arrow_schema, in_order
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.files import flush_to_disk
from ..schemas.labels import Labels, to_matrix
from ..schemas.manifest import (
    DEFAULT,
    SPLITS,
    Config,
    FileRecord,
    Manifest,
    Provenance,
    check_config_name,
)
from ..schemas.tables import check_table
from . import class_matrix, transaction
from .layout import hashed_path, sha256_of
from .reader import Folder
from .shards import ShardWriter

Rows = Iterable[tuple[str, pa.Table]]
Relabel = Callable[[Labels], Labels]


class Editor:
    """A change in progress, under the folder's lock. Readers see none of it until `commit`.

    `manifest` is the state to be committed, and may be assigned to.
    """

    def __init__(self, root: Path, manifest: Manifest) -> None:
        self.root = root
        self.manifest = manifest

    @property
    def folder(self) -> Folder:
        """The dataset with the changes so far."""
        return Folder(self.root, self.manifest)

    def add_file(self, folder: str, name: str, content: bytes) -> FileRecord:
        """Store `content` under data/`folder`. It is kept if the committed manifest lists it."""
        draft = transaction.drafts(self.root) / name
        draft.write_bytes(content)
        return self._keep(draft, folder, name)

    def add_config(
        self,
        name: str,
        rows: Rows,
        provenance: Provenance,
        *,
        attributes: Sequence[str] | None = None,
        seen_attributes: Sequence[str] | None = None,
        matrix: np.ndarray | None = None,
        extras: Mapping[str, bytes] | None = None,
        shared: Mapping[str, tuple[FileRecord, ...]] | None = None,
    ) -> Config:
        """Write a config from a stream of (split, table), checking every table on the way.

        Attributes default to the vocabulary's, and `matrix` to the class means of the labels.
        `extras` maps file names to content. `shared` gives splits whose files exist already.
        """
        self.check_name(name)
        vocabulary = self.manifest.vocabulary
        attributes = tuple(vocabulary.names if attributes is None else attributes)
        if seen_attributes is None:
            seen_attributes = vocabulary.select(attributes).seen
        columns, written = self._write_rows(name, rows, len(attributes))
        found = {**(shared or {}), **written}
        splits = {split: found[split] for split in SPLITS if found.get(split)}
        if matrix is None:
            matrix = self._class_means(splits, len(attributes))
        table = class_matrix.to_csv(matrix, self.manifest.class_names, attributes)
        config = Config(
            provenance=provenance,
            attributes=attributes,
            seen_attributes=tuple(seen_attributes),
            columns=columns,
            splits=splits,
            class_matrix=self.add_file(name, "class-attributes.csv", table),
            extras={key: self.add_file(name, key, data) for key, data in (extras or {}).items()},
        )
        self.put_config(name, config)
        return config

    def relabelled(
        self,
        parent: str,
        relabel: Relabel,
        splits: Iterable[str] = SPLITS,
        keep: Sequence[str] = (),
    ) -> Rows:
        """The parent's rows, with each batch's labels replaced by `relabel(labels)`.

        Other columns that describe the parent's labels are dropped, except those in `keep`.
        """
        dropped = set(LABEL_COLUMNS) - set(keep)
        names = self.manifest.config(parent).attributes
        for split, table in self.folder.batches(parent, splits=splits):
            columns = relabel(Labels.from_table(table, names, split)).columns()
            kept = {n: table[n] for n in table.column_names if n not in dropped}
            yield split, pa.table(kept | columns)

    def put_config(self, name: str, config: Config) -> None:
        self.manifest = self.manifest.replace(configs={**self.manifest.configs, name: config})

    def put_result(self, config: str, evaluator: str, result: dict[str, JsonValue]) -> None:
        """Record what an evaluator measured, for the card and the report."""
        record = self.manifest.config(config)
        self.put_config(config, record.replace(results={**record.results, evaluator: result}))

    def check_name(self, name: str) -> None:
        """Refuse a config name that would replace source labels, or labels others build on."""
        check_config_name(name)
        configs = self.manifest.configs
        if name == DEFAULT and DEFAULT in configs:
            raise DatasetFactoryError("'default' holds the source labels. Choose another name.")
        if twins := [other for other in configs if other != name and other.lower() == name.lower()]:
            raise DatasetFactoryError(f"{name!r} differs from config {twins[0]!r} only in case.")
        if children := [other for other, c in configs.items() if c.provenance.parent == name]:
            raise DatasetFactoryError(
                f"Config {name!r} can't be replaced, since {listing(children)} came from it. "
                "Choose another name."
            )

    def _write_rows(
        self, name: str, rows: Rows, width: int
    ) -> tuple[tuple[str, ...], dict[str, tuple[FileRecord, ...]]]:
        writers: dict[str, ShardWriter] = {}
        schema = None
        for split, table in rows:
            schema = schema or arrow_schema(table.column_names, self.manifest.class_names)
            table = table.select(schema.names).cast(schema)
            check_table(table, self.manifest, width, f"{name}/{split}")
            if split not in writers:
                draft = transaction.drafts(self.root) / f"{split}.parquet"
                writers[split] = ShardWriter(schema, draft, partial(self._keep_shard, name))
            writers[split].write(table)
        if schema is None:
            raise DatasetFactoryError(f"Config {name!r} would have no rows.")
        return in_order(schema.names), {split: w.close() for split, w in writers.items()}

    def _class_means(self, splits: Mapping[str, Iterable[FileRecord]], width: int) -> np.ndarray:
        means = class_matrix.ClassMeans(len(self.manifest.classes), width)
        for files in splits.values():
            for file in files:
                for table in self.folder.shard(file, ["label", "attributes"]):
                    means.add(table["label"].to_numpy(), to_matrix(table["attributes"]))
        return means.matrix

    def _keep_shard(self, config: str, draft: Path, number: int, rows: int) -> FileRecord:
        return self._keep(draft, config, f"{draft.stem}-{number:05}.parquet", rows)

    def _keep(self, draft: Path, folder: str, name: str, rows: int = 0) -> FileRecord:
        """Give a finished file its hashed name, or that of an identical shard."""
        digest = sha256_of(draft)
        twins = (f.path for f in self.manifest.files.values() if rows and f.sha256 == digest)
        path = next(twins, hashed_path(folder, name, digest))
        record = FileRecord(path=path, sha256=digest, size=draft.stat().st_size, rows=rows)
        flush_to_disk(draft)
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(self.root / path)
        return record
