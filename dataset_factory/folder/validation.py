"""Finding what is wrong with a dataset folder, in one pass over its bytes."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import yaml

from ..annotators.noise import UNPAIRED, Corrupter
from ..parallel.threads import thread_map
from ..schemas import checks
from ..schemas.columns import IMAGE_COLUMNS, REQUIRED, shard_schema
from ..schemas.errors import DatasetFactoryError, counted, listing
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT, Config, FileRecord
from ..schemas.tables import check_table
from .copies import Copies, digest_of
from .decoding import which_decode
from .layout import CARD, EDITED_ROWS, HASH_DIGITS, read_card, sha256_of
from .loading import why_unloadable
from .objects import photo_list, whole_photos
from .reader import Folder
from .selection import has_images
from .stored_photos import image_files


class Findings(NamedTuple):
    """Each problem names its file and, where it can, the rows. `notes` don't make it invalid."""

    problems: list[str]
    notes: list[str]


def examine(folder: Folder) -> Findings:
    validation = _Validation(folder)
    return Findings(list(dict.fromkeys(validation.problems())), list(validation.notes()))


@dataclass
class _Validation:
    folder: Folder
    #: By path, the files that can be read, each with the size that it really has.
    readable: dict[str, FileRecord] = field(default_factory=dict)
    #: Whether the image with this digest decodes. Configs repeat the same images.
    decodes: dict[bytes, bool] = field(default_factory=dict)
    copies: Copies = field(default_factory=Copies)

    def problems(self) -> Iterator[str]:
        configs = self.folder.manifest.configs
        if not configs:
            yield "The manifest has no config."
        yield from self._card()
        for found in thread_map(self._file, self.folder.manifest.files.values()):
            yield from found
        users = {f.path: (c, s) for c in configs.values() for s in c.splits for f in c.splits[s]}
        for path, (config, split) in users.items():
            yield from self._shard(path, config, split)
        yield from self._linked_photos()
        if (
            self.folder.manifest.of_objects
            and self.readable.keys() >= self.folder.manifest.files.keys()
        ):
            try:
                yield from self._objects()
            except DatasetFactoryError as error:
                yield str(error)
        for name, config in configs.items():
            if self._whole(config):
                try:
                    yield from (f"Config {name}: {p}." for p in self._config(name, config))
                except DatasetFactoryError as error:
                    yield str(error)

    def notes(self) -> Iterator[str]:
        manifest = self.folder.manifest
        groups = [*manifest.copies]
        recorded = {row for group in groups for row in group}
        groups += [group for group in self.copies.across_splits if not recorded.issuperset(group)]
        if groups:
            yield (
                f"Copies of {counted(len(groups), 'photo')} lie across splits and flatter tests: "
                f"{listing((' = '.join(group[:3]) for group in groups), 3)}. "
                "`dataset-factory duplicates DIR` lists them all."
            )
        try:
            manifest.require_fresh()
        except DatasetFactoryError as error:
            yield str(error)
        if reason := why_unloadable(self.folder.root):
            yield reason

    def _card(self) -> Iterator[str]:
        expected = {
            name: {split: [f.path for f in files] for split, files in config.splits.items()}
            for name, config in self.folder.manifest.configs.items()
        }
        if not (text := read_card(self.folder.root).encode("utf-8", "replace")):
            yield f"{CARD} is missing. {_REPAIR}"
            return
        try:
            listed = {
                config["config_name"]: {f["split"]: f["path"] for f in config["data_files"]}
                for config in next(yaml.load_all(text, _YAML_LOADER))["configs"]
            }
        except (yaml.YAMLError, RecursionError, KeyError, TypeError, StopIteration):
            listed = {}
        if listed != expected:
            yield f"The YAML of {CARD} doesn't list the manifest's files. {_REPAIR}"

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

    def _shard(self, path: str, config: Config, split: str) -> Iterator[str]:
        if (file := self.readable.get(path)) is None:
            return
        try:
            rows = 0
            broken: dict[str, list[str]] = {}
            for table in self.folder.shard(file):
                check_table(table, self.folder.manifest, len(config.attributes), path)
                if table.column_names != shard_schema(self.folder.manifest, config.columns).names:
                    raise DatasetFactoryError(f"{path} lacks the columns of its config.")
                rows += len(table)
                for column, row in self._undecodable(table, split):
                    broken.setdefault(column, []).append(row)
            for column, ids in broken.items():
                yield f"{path}: `{column}` can't be decoded in {listing(ids, 3)}."
            if rows != file.rows:
                yield f"{path} has {rows:,} rows, not {file.rows:,}."
        except DatasetFactoryError as error:
            del self.readable[path]
            yield str(error)

    def _undecodable(self, table: pa.Table, split: str) -> Iterator[tuple[str, str]]:
        """The column and the id of each picture that doesn't decode."""
        ids = table["id"].to_pylist()
        for column in (name for name in IMAGE_COLUMNS if name in table.column_names):
            files = image_files(table, column)
            digests = list(map(digest_of, files))
            new = {d: file for d, file in zip(digests, files, strict=True) if d not in self.decodes}
            self.decodes.update(zip(new, which_decode(list(new.values())), strict=True))
            yield from (
                (column, r) for r, d in zip(ids, digests, strict=True) if not self.decodes[d]
            )
            whole = column == "image" and not self.folder.manifest.of_objects
            if whole and not self.copies.splits.keys() >= set(ids):
                self.copies.add(split, ids, digests)

    def _linked_photos(self) -> Iterator[str]:
        manifest = self.folder.manifest
        if not (manifest.photo_folders and self._whole(manifest.config(DEFAULT))):
            return
        try:
            names = self.folder.labels().ids
            if manifest.of_objects:
                names = photo_list(self.folder)["id"].to_numpy()
            if problems := self.folder.links.problems(names):
                yield str(problems)
        except DatasetFactoryError as error:
            yield str(error)

    def _objects(self) -> Iterator[str]:
        photos = {photo["id"]: photo for photo in photo_list(self.folder).to_pylist()}
        for split, table in self.folder.batches(DEFAULT, ["id", "photo"]):
            rows = zip(table["id"].to_pylist(), table["photo"].to_pylist(), strict=True)
            if strays := [row for row, name in rows if photos.get(name, {}).get("split") != split]:
                yield f"The objects {listing(strays, 3)} have no photo in their split, {split}."
        if has_images(self.folder.manifest) and not self.folder.manifest.photo_folders:
            stored = {name: digest_of(file) for name, file in whole_photos(self.folder, photos)}
            if lost := [name for name in photos if stored.get(name) != photos[name]["digest"]]:
                yield f"These photos are missing or changed: {listing(lost, 3)}."

    def _whole(self, config: Config) -> bool:
        return all(file.path in self.readable for file in config.files)

    def _labels(
        self, config: Config, splits: Iterable[str], *more: str
    ) -> Iterator[tuple[str, Labels, pa.Table]]:
        for split in splits:
            for file in config.splits.get(split, ()):
                for table in self.folder.shard(self.readable[file.path], [*REQUIRED, *more]):
                    yield file.path, Labels.from_table(table, config.attributes, split), table

    def _config(self, name: str, config: Config) -> Iterator[str]:
        manifest, kind = self.folder.manifest, config.provenance.kind
        vocabulary, stale = manifest.vocabulary_of(name), name in manifest.stale_configs
        # Without the source labels, noise can't be told from the edits that they have had.
        edited, told = self._edited(), DEFAULT in manifest.configs or not manifest.history
        truth = [c for c in ("objects", "object_details") if c in config.columns]
        by_object = truth and (kind == "source" or (kind == "noise" and told and not stale))
        by_object = by_object and config.provenance.settings.get("kind") not in UNPAIRED
        objects = checks.ObjectCheck(vocabulary, noisy=kind == "noise")
        marks: dict[str, int] = {}
        repeated = []
        for path, labels, table in self._labels(config, config.splits, *truth):
            found = list(checks.check_splits(labels, manifest))
            if kind in ("source", "fill") and not stale:
                found += checks.check_answers(labels, vocabulary)
            exact = np.array([row not in edited for row in labels.ids])
            if kind == "source":
                found += checks.check_classes(labels.take(exact), manifest)
            if by_object and exact.any():
                found += objects(labels.take(exact), table.filter(exact))
            yield from (f"{problem} ({path})" for problem in found)
            for row, mark in checks.fingerprints(labels, kind == "noise" and not stale):
                if row in marks:
                    repeated.append(row)
                marks[row] = mark
        if repeated:
            yield f"ids are repeated: {listing(repeated, 3)}"
        if objects.objects and not edited:
            yield from checks.check_rate(
                config.provenance.realised_walr, objects.wrong / objects.objects
            )
        if kind != "source":
            yield from self._lineage(config, marks, stale)
        if self.folder.class_matrix(name).shape != (len(manifest.classes), len(config.attributes)):
            yield f"{config.class_matrix.path} is not classes × attributes"

    def _edited(self) -> Collection[str]:
        """The rows whose labels need no longer be those of their class and objects."""
        default = self.folder.manifest.configs.get(DEFAULT)
        file = default.extras.get(EDITED_ROWS) if default else None
        return self.folder.edited_rows() if file and file.path in self.readable else ()

    def _lineage(self, config: Config, marks: dict[str, int], stale: bool) -> Iterator[str]:
        """The rows are the parent's, and noise is what its rate and seed give.

        Of a stale config, it can only be asked that its rows are among the source's.
        """
        made = config.provenance
        parent = self.folder.manifest.configs.get(DEFAULT if stale else made.parent or "")
        if parent is None or not self._whole(parent):
            return  # a dataset may be published without a config's parent
        noisy, corrupter = made.kind == "noise" and not stale, None
        if noisy:
            corrupter = Corrupter.of(made, self.folder.manifest.vocabulary_of(str(made.parent)))
        expected: dict[str, int] = {}
        splits = config.splits if made.kind == "imported" else parent.splits
        for _, labels, _ in self._labels(parent, splits):
            expected.update(checks.fingerprints(corrupter(labels) if corrupter else labels, noisy))
        yield from checks.check_same_rows(marks, expected, complete=not stale)
        if corrupter:
            yield from checks.check_rate(made.realised_walr, corrupter.realised)


_REPAIR = "`dataset-factory validate DIR --repair-card` writes it again."
_YAML_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
