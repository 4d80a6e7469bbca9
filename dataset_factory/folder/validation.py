"""Finding what is wrong with a dataset folder, in one pass over its bytes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pyarrow as pa
import yaml

from ..annotators.noise import Corrupter
from ..parallel.threads import thread_map
from ..schemas import checks
from ..schemas.columns import REQUIRED, in_order
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.labels import Labels
from ..schemas.manifest import Config, FileRecord
from ..schemas.tables import check_table
from .layout import CARD, HASH_DIGITS, sha256_of
from .reader import Folder


def find_problems(folder: Folder) -> list[str]:
    """One line for each problem, which names the file and, where it can, the rows."""
    return list(dict.fromkeys(_Validation(folder).problems()))


@dataclass
class _Validation:
    folder: Folder
    #: By path, the files that can be read, each with the size that it really has.
    readable: dict[str, FileRecord] = field(default_factory=dict)

    def problems(self) -> Iterator[str]:
        configs = self.folder.manifest.configs
        if not configs:
            yield "The manifest has no config."
        yield from self._card()
        for found in thread_map(self._file, self.folder.manifest.files.values()):
            yield from found
        users = {f.path: c for c in configs.values() for fs in c.splits.values() for f in fs}
        for path, config in users.items():
            yield from self._shard(path, config)
        for name, config in configs.items():
            if self._whole(config):
                try:
                    yield from (f"Config {name}: {p}." for p in self._config(name, config))
                except DatasetFactoryError as error:
                    yield str(error)

    def _card(self) -> Iterator[str]:
        expected = {
            name: {split: [f.path for f in files] for split, files in config.splits.items()}
            for name, config in self.folder.manifest.configs.items()
        }
        try:
            text = (self.folder.root / CARD).read_text("utf-8-sig", "replace")
            listed = {
                config["config_name"]: {f["split"]: f["path"] for f in config["data_files"]}
                for config in next(yaml.load_all(text, _YAML_LOADER))["configs"]
            }
        except FileNotFoundError:
            yield f"{CARD} is missing. `validate --repair-card` writes it again."
            return
        except (yaml.YAMLError, KeyError, TypeError, StopIteration):
            listed = {}
        if listed != expected:
            yield (
                f"The YAML of {CARD} doesn't list the manifest's files. "
                "`validate --repair-card` writes it again."
            )

    def _file(self, file: FileRecord) -> list[str]:
        try:
            path = self.folder.path(file)
        except DatasetFactoryError as error:
            if (path := self.folder.root / file.path).is_file():
                self.readable[file.path] = file.replace(size=path.stat().st_size)
            return [str(error)]
        self.readable[file.path] = file
        if sha256_of(path) != file.sha256:
            return [f"{file.path} is changed: its hash is not the manifest's."]
        if file.sha256[:HASH_DIGITS] not in path.name:
            return [f"{file.path} is changed: its name doesn't hold its hash."]
        return []

    def _shard(self, path: str, config: Config) -> Iterator[str]:
        if (file := self.readable.get(path)) is None:
            return
        try:
            rows = 0
            for table in self.folder.shard(file):
                check_table(table, self.folder.manifest, len(config.attributes), path)
                if in_order(table.column_names) != config.columns:
                    raise DatasetFactoryError(f"{path} lacks the columns of its config.")
                rows += len(table)
            if rows != file.rows:
                yield f"{path} has {rows:,} rows, not {file.rows:,}."
        except DatasetFactoryError as error:
            del self.readable[path]
            yield str(error)

    def _whole(self, config: Config) -> bool:
        return all(file.path in self.readable for file in config.files)

    def _labels(self, config: Config, *more: str) -> Iterator[tuple[str, Labels, pa.Table]]:
        for split, files in config.splits.items():
            for file in files:
                for table in self.folder.shard(self.readable[file.path], [*REQUIRED, *more]):
                    yield file.path, Labels.from_table(table, config.attributes, split), table

    def _config(self, name: str, config: Config) -> Iterator[str]:
        manifest, kind = self.folder.manifest, config.provenance.kind
        by_object = "objects" in config.columns and kind != "annotation"
        objects = checks.ObjectCheck(manifest.vocabulary_of(name), noisy=kind == "noise")
        marks: dict[str, int] = {}
        repeated = []
        for path, labels, table in self._labels(config, *["objects"] * by_object):
            found = list(checks.check_splits(labels, manifest))
            found += checks.check_classes(labels, manifest) if kind == "source" else ()
            found += objects(labels, table["objects"]) if by_object else ()
            yield from (f"{problem} ({path})" for problem in found)
            for row, mark in checks.fingerprints(labels, with_labels=kind == "noise"):
                repeated += [row] * (row in marks)
                marks[row] = mark
        if repeated:
            yield f"ids are repeated: {listing(repeated, 3)}"
        if objects.objects:
            yield from checks.check_rate(
                config.provenance.realised_walr, objects.wrong / objects.objects
            )
        if kind != "source":
            yield from self._lineage(config, marks)
        if self.folder.class_matrix(name).shape != (len(manifest.classes), len(config.attributes)):
            yield f"{config.class_matrix.path} is not classes × attributes"

    def _lineage(self, config: Config, marks: dict[str, int]) -> Iterator[str]:
        """The rows are the parent's, and noise is what its rate and seed give."""
        made = config.provenance
        parent = self.folder.manifest.configs.get(made.parent or "")
        if parent is None or not self._whole(parent):
            return  # a dataset may be published without a config's parent
        rate = made.settings.get("walr")
        noisy = made.kind == "noise" and isinstance(rate, int | float)
        corrupter = Corrupter(rate if isinstance(rate, int | float) else 0, made.seed or 0)
        expected: dict[str, int] = {}
        for _, labels, _ in self._labels(parent):
            expected.update(checks.fingerprints(corrupter(labels) if noisy else labels, noisy))
        yield from checks.check_same_rows(marks, expected)
        if noisy:
            yield from checks.check_rate(made.realised_walr, corrupter.realised)


_YAML_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
