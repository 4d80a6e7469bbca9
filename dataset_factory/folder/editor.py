"""Adding configs and files to a dataset folder."""

import hashlib
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import JsonValue

from ..schemas.answers import per_attribute
from ..schemas.columns import LABEL_COLUMNS, conform, in_order, shard_schema
from ..schemas.errors import DatasetFactoryError
from ..schemas.files import flush_to_disk
from ..schemas.labels import Labels
from ..schemas.manifest import (
    ASSETS,
    DEFAULT,
    SPLITS,
    Config,
    FileRecord,
    Manifest,
    Origin,
    Provenance,
    check_config_name,
)
from ..schemas.remake import NO_COMMAND, Command
from ..schemas.tables import check_table
from ..schemas.vocabulary import Vocabulary
from . import class_matrix, transaction
from .answer_column import AnswerColumn, have_answers
from .copies import Copies
from .layout import HASH_DIGITS, hashed_path, sha256_of
from .links import LINKS
from .reader import Folder
from .shards import ShardWriter
from .tallies import tally

Rows = Iterable[tuple[str, pa.Table]]
Relabel = Callable[[Labels], Labels]


class Editor:
    """A change in progress, under the folder's lock. Readers see none of it until `commit`.

    `manifest` is the state to be committed, and may be assigned to. An import that has decoded
    photos puts their `pixel_digest` in `pixels`, by id, so that they aren't decoded again.
    """

    def __init__(self, root: Path, manifest: Manifest) -> None:
        self.root = root.absolute()
        self.manifest = manifest
        self.pixels: Mapping[str, bytes] = {}

    @property
    def folder(self) -> Folder:
        """The dataset with the changes so far."""
        return Folder(self.root, self.manifest)

    def add_file(self, folder: str, name: str, content: bytes) -> FileRecord:
        """Store `content` under data/`folder`. It is kept if the committed manifest lists it."""
        draft = transaction.drafts(self.root) / name
        draft.write_bytes(content)
        return self._keep(draft, folder, name)

    def add_table(self, folder: str, name: str, table: pa.Table) -> FileRecord:
        """`add_file` for a small table, which is stored as `name`.parquet."""
        pq.write_table(table, sink := pa.BufferOutputStream(), compression="zstd")
        return self.add_file(folder, f"{name}.parquet", sink.getvalue().to_pybytes())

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
        uses: Iterable[str] | None = None,
        made_from: Manifest | None = None,
    ) -> Config:
        """Write a config from a stream of (split, table), checking every table on the way.

        Attributes default to the vocabulary's, and `matrix` to the class means of the labels.
        `extras` maps file names to content. `shared` gives splits whose files exist already.
        The config goes stale when one of those that it `uses` changes, by default its parent.
        `made_from` is the dataset as it was when the labels were worked out, by default as now.
        """
        self.check_name(name)
        uses = [provenance.parent or ""] if uses is None else uses
        inputs = (made_from or self.manifest).revisions(uses)
        self._refuse_cycle(name, inputs)
        vocabulary = self.manifest.vocabulary
        attributes = tuple(vocabulary.names if attributes is None else attributes)
        chosen = vocabulary.select(attributes)  # refuses a name that was changed meanwhile
        if seen_attributes is None:
            seen_attributes = chosen.seen
        columns, written = self.write_rows(name, rows, chosen, chain(*(shared or {}).values()))
        found = {**(shared or {}), **written}
        splits = {split: found[split] for split in SPLITS if found.get(split)}
        means, counts = tally(self.folder, splits, columns, chosen, name == DEFAULT)
        config = Config(
            provenance=provenance,
            attributes=attributes,
            seen_attributes=tuple(seen_attributes),
            columns=columns,
            splits=splits,
            class_matrix=self._matrix_file(name, means if matrix is None else matrix, attributes),
            extras={key: self.add_file(name, key, data) for key, data in (extras or {}).items()},
            inputs=inputs,
            own_matrix=matrix is not None,
            counts=counts,
            **self._results_to_remake(name),
        )
        self.put_config(name, config.replace(revision=self.revision_of(config)))
        self._add_signatures(name)
        if name == DEFAULT and "image" in columns and not self.manifest.copies:
            copies = Copies.of(self.folder, pixels=self.pixels)
            self.manifest = self.manifest.replace(copies=copies.across_splits)
        return self.manifest.config(name)

    def summarize(self, name: str, own_matrix: np.ndarray | None = None) -> None:
        """Bring a config's class matrix and counts up to date with its rows and names.

        A config with a matrix of its own must be given it, in its present shape.
        """
        config = self.manifest.config(name)
        vocabulary = self.manifest.vocabulary.select(config.attributes)
        means, counts = tally(
            self.folder, config.splits, config.columns, vocabulary, name == DEFAULT
        )
        if name == DEFAULT:
            reviewed = self.folder.reviewed().values()
            question = per_attribute(np.arange(len(vocabulary.questions))[None], vocabulary)[0]
            counts = counts.replace(
                reviewed=sum(map(len, reviewed)),
                reviewed_answers=sum(len(set(question[columns])) for columns in reviewed),
            )
        elif config.counts:
            counts = counts.replace(
                **config.counts.model_dump(include={"reviewed", "reviewed_answers"})
            )
        matrix = means if own_matrix is None else own_matrix
        file = self._matrix_file(name, matrix, config.attributes)
        self.put_config(name, config.replace(class_matrix=file, counts=counts))
        self._add_signatures(name)

    def revision_of(self, config: Config) -> str:
        """A digest of a config's rows, and of what its columns and classes mean."""
        meaning = self.manifest.model_dump_json(include={"vocabulary", "classes"})
        facts = [meaning, config.attributes, [file.sha256 for file in config.shards]]
        facts += [file.sha256 for role, file in self.manifest.assets.items() if role == LINKS]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:HASH_DIGITS]

    def relabelled(
        self,
        parent: str,
        relabel: Relabel,
        splits: Iterable[str] = SPLITS,
        keep: Sequence[str] = (),
        ids: Container[str] | None = None,
    ) -> Rows:
        """The parent's rows, with each batch's labels replaced by `relabel(labels)`.

        Other columns that describe the parent's labels are dropped, except those in `keep`.
        With `ids`, all other rows are left out.
        """
        dropped = set(LABEL_COLUMNS) - set(keep)
        names = self.manifest.config(parent).attributes
        stored = shard_schema(self.manifest, self.manifest.config(parent).columns).names
        for split, table in self.folder.batches(parent, stored, splits):
            if ids is not None:
                table = table.filter([row in ids for row in table["id"].to_pylist()])
                if not len(table):
                    continue
            columns = relabel(Labels.from_table(table, names, split)).columns()
            kept = {n: table[n] for n in table.column_names if n not in dropped}
            yield split, pa.table(kept | columns)

    def put_config(self, name: str, config: Config) -> None:
        self.manifest = self.manifest.replace(configs={**self.manifest.configs, name: config})

    def put_extras(self, name: str, extras: Mapping[str, bytes | None]) -> None:
        """Replace some of a config's extra files, or with None drop them."""
        files = dict(self.manifest.config(name).extras)
        for role, content in extras.items():
            if content is None:
                files.pop(role, None)
            else:
                files[role] = self.add_file(name, role, content)
        self.put_config(name, self.manifest.config(name).replace(extras=files))

    def put_result(
        self,
        config: str,
        evaluator: str,
        result: Mapping[str, JsonValue],
        *,
        command: Command = NO_COMMAND,
        uses: Iterable[str] = (),
        measured: Manifest | None = None,
        merge: bool = False,
    ) -> None:
        """Record what an evaluator measured, for the card and the report.

        `command` measures it again. It goes stale when `config`, `default` or a config that it
        `uses` is no longer as in `measured`, by default as now. `merge` keeps other keys.
        """
        record = self.manifest.config(config)
        inputs = (measured or self.manifest).revisions([DEFAULT, config, *uses])
        origins = dict.fromkeys(result, Origin(command=command, inputs=inputs))
        if merge:
            result = {**record.results.get(evaluator, {}), **result}
            origins = record.result_origins.get(evaluator, {}) | origins
        self.put_config(
            config,
            record.replace(
                results={**record.results, evaluator: result},
                result_origins={**record.result_origins, evaluator: origins},
            ),
        )

    def check_name(self, name: str) -> None:
        """Refuse a config name that would replace the source labels, or share a folder."""
        check_config_name(name)
        configs = self.manifest.configs
        if name == DEFAULT and DEFAULT in configs:
            raise DatasetFactoryError("'default' holds the source labels. Choose another name.")
        if name.lower() == ASSETS and name not in configs:
            raise DatasetFactoryError(f"{name!r} is the folder of the card's pictures.")
        if twins := [other for other in configs if other != name and other.lower() == name.lower()]:
            raise DatasetFactoryError(f"{name!r} differs from config {twins[0]!r} only in case.")

    def write_rows(
        self,
        name: str,
        rows: Rows,
        vocabulary: Vocabulary,
        beside: Iterable[FileRecord] = (),
        first: Mapping[str, int] | None = None,
        check: Callable[[pa.Table, Manifest, int, str], None] = check_table,
    ) -> tuple[tuple[str, ...], dict[str, tuple[FileRecord, ...]]]:
        """Check rows with this vocabulary's attributes, and store them. Gives columns and shards.

        `beside` are the config's other shards, which the new ones must be like.
        `first` has, per split, the number of the first shard.
        """
        writers: dict[str, ShardWriter] = {}
        schema, answers = None, AnswerColumn.wanted(vocabulary) if have_answers(beside) else None
        for split, table in rows:
            schema = schema or shard_schema(self.manifest, table.column_names)
            table = conform(table, schema)
            check(table, self.manifest, len(vocabulary.attributes), f"{name}/{split}")
            if split not in writers:
                number = (first or {}).get(split, 0)
                writers[split] = self.shard_writer(name, split, schema, number, answers)
            writers[split].write(table)
        if schema is None:
            raise DatasetFactoryError(f"Config {name!r} would have no rows.")
        linked = ["image"] if self.manifest.photo_folders else []
        return in_order([*schema.names, *linked]), {
            split: w.close() for split, w in writers.items()
        }

    def shard_writer(
        self, config: str, split: str, schema: pa.Schema, first: int, answers: AnswerColumn | None
    ) -> ShardWriter:
        """Writes shards that are numbered from `first`."""

        def keep(draft: Path, number: int, rows: int) -> FileRecord:
            return self._keep(draft, config, f"{split}-{first + number:05}.parquet", rows)

        return ShardWriter(
            schema, transaction.drafts(self.root) / f"{split}.parquet", keep, answers
        )

    def place(self, draft: Path, file: FileRecord) -> None:
        """Move a finished file to its place in the dataset."""
        flush_to_disk(draft)
        transaction.mark_as_ours(self.root, [file.path])
        (self.root / file.path).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(self.root / file.path)

    def _refuse_cycle(self, name: str, inputs: Iterable[str]) -> None:
        configs, ancestors = self.manifest.configs, set(inputs)
        while (
            more := {i for a in ancestors & configs.keys() for i in configs[a].inputs} - ancestors
        ):
            ancestors |= more
        if name in ancestors:
            raise DatasetFactoryError(
                f"Config {name!r} can't be replaced by labels that came from it. "
                "Choose another name."
            )

    def _results_to_remake(self, name: str) -> dict[str, Any]:
        """A stale config hands its results on, still stale, so that `refresh` measures again."""
        if name not in self.manifest.stale_configs:
            return {}
        old = self.manifest.config(name)
        origins = {
            evaluator: found
            for evaluator, found in old.result_origins.items()
            if evaluator in old.results and any(origin.command for origin in found.values())
        }
        return {"results": {e: old.results[e] for e in origins}, "result_origins": origins}

    def _add_signatures(self, name: str) -> None:
        config = self.manifest.config(name)
        if "scores" in config.columns:
            from .signatures import signature_files  # SciPy takes as long to import as an edit

            self.put_extras(name, signature_files(self.folder, name))

    def _matrix_file(self, name: str, matrix: np.ndarray, attributes: Sequence[str]) -> FileRecord:
        table = class_matrix.to_csv(matrix, self.manifest.class_names, attributes)
        return self.add_file(name, "class-attributes.csv", table)

    def _keep(self, draft: Path, folder: str, name: str, rows: int = 0) -> FileRecord:
        """Give a finished file its hashed name, or that of an identical shard."""
        digest = sha256_of(draft)
        twins = (f.path for f in self.manifest.files.values() if rows and f.sha256 == digest)
        path = next(twins, hashed_path(folder, name, digest))
        record = FileRecord(path=path, sha256=digest, size=draft.stat().st_size, rows=rows)
        self.place(draft, record)
        return record
