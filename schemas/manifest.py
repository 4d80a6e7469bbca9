"""`manifest.json`: everything about a dataset except its rows."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    model_validator,
)

from .errors import DatasetFactoryError, counted, listing
from .measurements import Measurements
from .migration import command_from_words, from_format_1
from .record import Record, explain, require_unique, versioned_json
from .remake import NO_COMMAND, Command
from .vocabulary import Vocabulary

FORMAT_VERSION = 3
SPLITS = ("train", "test_seen", "test_unseen")
DEFAULT = "default"
#: The folder under data/ for files that belong to no config.
ASSETS = "assets"
#: The role of the asset that lists the photos of a dataset of objects.
PHOTO_LIST = "photo_list"

_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
#: Windows takes these for devices, whatever their case or extension.
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
ConfigName = Annotated[str, StringConstraints(pattern=f"^{_NAME}$")]
Split = Annotated[str, StringConstraints(pattern=f"^({'|'.join(SPLITS)})$")]
StoredCommand = Annotated[Command, BeforeValidator(command_from_words)]
EditKind = Literal["add", "remove", "relabel", "review", "rename", "vocabulary"]


class FileRecord(Record):
    """A file of the dataset. The pattern keeps a downloaded manifest inside its folder.

    A shard that has the column `answers` has the key of the questions that it was written for.
    """

    path: str = Field(pattern=f"^data/{_NAME}/{_NAME}$")
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    size: int = Field(ge=0)
    rows: int = Field(default=0, ge=0)
    answers: str | None = None


class ClassRecord(Record):
    """A class.

    `seen` classes have `train` images. `detector` says what those images do for an annotator:
    train it, validate it, or never reach it. `attributes` lists the attributes that every image
    of the class has, where the class is defined by them.
    """

    name: str = Field(min_length=1)
    seen: bool
    detector: Literal["train", "validation", "none"] = "none"
    attributes: tuple[int, ...] | None = None


class Source(Record):
    """Where the rows came from, as facts that later steps act on.

    `shareable_images` is false for imported photos, which are not published by default.
    `scored_splits` are the splits on which attribute detectors are measured. `classified` is
    false if the images came without classes, and so all stand in one. `white` is the value that
    is white in all its photos of over 8 bits a channel, if it has any.
    """

    kind: str
    title: str
    description: str = ""
    citations: tuple[str, ...] = ()
    settings: dict[str, JsonValue] = {}
    shareable_images: bool = False
    scored_splits: tuple[Split, ...] = ("test_seen", "test_unseen")
    classified: bool = True
    white: float | None = Field(default=None, gt=0)


class Provenance(Record):
    """How a config's labels arose.

    `description` is plain text for the card, and `command` makes the config again.
    """

    kind: Literal["source", "noise", "annotation", "imported", "fill"]
    description: str
    command: StoredCommand = NO_COMMAND
    parent: ConfigName | None = None
    settings: dict[str, JsonValue] = {}
    seed: int | None = None
    realised_walr: float | None = None
    versions: dict[str, str] = {}


class Origin(Record):
    """The command that measures a result again, and the revision of each config that it read."""

    command: StoredCommand = NO_COMMAND
    inputs: dict[str, str] = {}


class LabelCounts(Record):
    """A config's `known` labels, of which some came from a `model` and some were `reviewed`.

    `labelled_rows` counts, per split, the rows with any known label. A label is one attribute of
    one row, and an answer one question of one row. Formats 1 and 2 counted no answers.
    """

    labelled_rows: dict[Split, int]
    known: int
    model: int = 0
    reviewed: int = 0
    answers: int | None = None
    model_answers: int = 0
    reviewed_answers: int = 0


class Config(Record):
    """One set of labels over the dataset's rows.

    `extras` are further files by role, such as the fitted annotator. `results` holds what the
    evaluators measured, by evaluator, and `result_origins` has an entry for each of their keys.
    `revision` changes with the labels, and `inputs` has the revision of each config from which
    these were made. `own_matrix` is set where the class matrix is not the mean of the labels.
    """

    provenance: Provenance
    attributes: tuple[str, ...]
    seen_attributes: tuple[str, ...]
    columns: tuple[str, ...]
    splits: dict[Split, tuple[FileRecord, ...]]
    class_matrix: FileRecord
    extras: dict[str, FileRecord] = {}
    results: dict[str, dict[str, JsonValue]] = {}
    result_origins: dict[str, dict[str, Origin]] = {}
    revision: str = ""
    inputs: dict[str, str] = {}
    own_matrix: bool = False
    counts: LabelCounts | None = None

    @property
    def measured(self) -> Measurements:
        """The `results`, as typed records."""
        try:
            return Measurements.model_validate(self.results)
        except ValidationError as error:
            raise DatasetFactoryError(f"A stored result is damaged: {explain(error)}") from error

    def with_measured(self, measured: Measurements) -> Self:
        """Store changed results. Each keeps just the keys that it had, since those have origins."""
        if measured == self.measured:
            return self
        new = measured.model_dump(mode="json")
        kept = {name: {key: new[name][key] for key in old} for name, old in self.results.items()}
        return self.replace(results=kept)

    def renamed(self, new: Callable[[str], str]) -> Self:
        """`new` gives each attribute's new name."""
        settings = dict(self.provenance.settings)
        for key in ("without_evidence", "without_positives"):  # an annotator's lists of attributes
            if isinstance(names := settings.get(key), list):
                settings[key] = [new(str(name)) for name in names]
        return self.with_measured(self.measured.renamed(new)).replace(
            attributes=list(map(new, self.attributes)),
            seen_attributes=list(map(new, self.seen_attributes)),
            provenance=self.provenance.replace(settings=settings),
        )

    @property
    def rows(self) -> dict[str, int]:
        return {split: sum(f.rows for f in files) for split, files in self.splits.items()}

    @property
    def shards(self) -> list[FileRecord]:
        return [file for files in self.splits.values() for file in files]

    @property
    def files(self) -> list[FileRecord]:
        return [*self.shards, self.class_matrix, *self.extras.values()]


class Renaming(Record):
    """A question's `attributes` are renamed with it. They map old names to new ones."""

    kind: Literal["attribute", "question", "class"]
    old: str
    new: str
    attributes: dict[str, str] = {}

    @property
    def names(self) -> dict[str, str]:
        """The new name of each attribute or class."""
        return self.attributes or {self.old: self.new}


class HistoryEntry(Record):
    """An edit, or a run of `steps` answers in a review, that touched `rows` and `labels`.

    `id` is the SHA-256 of the record that undoes its last step. The history is published, so it
    names no row.
    """

    id: str = Field(pattern="^[0-9a-f]{64}$")
    kind: EditKind
    summary: str
    time: str
    rows: int = 0
    labels: int = 0
    steps: int = Field(default=1, ge=1)
    renamed: Renaming | None = None


class Manifest(Record):
    """A dataset.

    `format_version` is that of the file that was read. `assets` are the pictures that the card
    shows, and `source_files` what the source needs to make the rows again, such as meshes. Each
    group in `copies` holds the ids of rows that are one photo, and yet lie in several splits.
    `kept` has the type of each of the user's own columns. A dataset that links to its photos has
    `photo_folders`, which count from its own folder.
    """

    format_version: int = FORMAT_VERSION
    source: Source
    vocabulary: Vocabulary
    classes: tuple[ClassRecord, ...] = Field(min_length=1)
    configs: dict[ConfigName, Config] = {}
    assets: dict[str, FileRecord] = {}
    source_files: dict[str, FileRecord] = {}
    license: str | None = None
    history: tuple[HistoryEntry, ...] = ()
    copies: tuple[tuple[str, ...], ...] = ()
    kept: dict[str, JsonValue] = {}
    photo_folders: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_unique(self.class_names, "class names")
        require_unique((name.lower() for name in self.configs), "config names")
        known = set(self.vocabulary.names)
        for name, config in self.configs.items():
            stray = set(config.attributes) - known
            stray |= set(config.seen_attributes) - set(config.attributes)
            if stray:
                raise ValueError(f"config {name} has unknown attributes: {listing(sorted(stray))}")
        return self

    @property
    def row_count(self) -> int:
        return max((sum(config.rows.values()) for config in self.configs.values()), default=0)

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(c.name for c in self.classes)

    @property
    def zero_shot(self) -> bool:
        """Whether it keeps classes or attributes from training, so that "seen" means something."""
        return bool(self.vocabulary.novel) or not all(record.seen for record in self.classes)

    @property
    def of_objects(self) -> bool:
        """Whether each row is an object in a photo, and not a whole photo."""
        return PHOTO_LIST in self.assets

    @property
    def unit(self) -> str:
        """What messages call a row."""
        return "object" if self.of_objects else "photo"

    @property
    def contents(self) -> str:
        """Such as "856 photos, with 24 questions", in the dataset's own terms."""
        vocabulary, unseen = self.vocabulary, sum(not record.seen for record in self.classes)
        text = counted(self.row_count, "image" if self.zero_shot else self.unit)
        if self.source.classified:
            text += f" of {counted(len(self.classes), 'class', 'classes')}"
            text += f" ({unseen:,} unseen)" if unseen else ""
        if not self.zero_shot:
            return f"{text}, with {counted(len(vocabulary.questions), 'question')}"
        kinds = f"{len(vocabulary.seen):,} seen, {len(vocabulary.novel):,} novel"
        return f"{text}, with {counted(len(vocabulary.attributes), 'attribute')} ({kinds})"

    @property
    def files(self) -> dict[str, FileRecord]:
        """Every file but the card and the manifest, once, by path."""
        records = [f for config in self.configs.values() for f in config.files]
        return {f.path: f for f in [*records, *self.assets.values(), *self.source_files.values()]}

    def config(self, name: str) -> Config:
        if name not in self.configs:
            raise DatasetFactoryError(
                f"There is no config {name!r}. This dataset has: {listing(self.configs, 30)}."
            )
        return self.configs[name]

    def vocabulary_of(self, name: str) -> Vocabulary:
        """The attributes of one config, in its column order and with its seen set."""
        config = self.config(name)
        return self.vocabulary.select(config.attributes).with_seen(config.seen_attributes)

    def revisions(self, names: Iterable[str]) -> dict[str, str]:
        """The `inputs` of something that is made from these configs as they are now."""
        return {name: self.configs[name].revision for name in names if name in self.configs}

    @property
    def stale_configs(self) -> dict[str, str]:
        """The configs that no longer follow from what they were made from, each with the reason."""
        stale: dict[str, str] = {}
        while found := {
            name: reason
            for name, config in self.configs.items()
            if name not in stale and (reason := self._why_stale(config, stale))
        }:
            stale |= found
        return stale

    def stale_results(self, config: str) -> dict[str, list[str]]:
        """Per evaluator, the keys of a config's results whose labels have changed since."""
        record, stale = self.config(config), self.stale_configs
        found = {
            evaluator: [
                key
                for key, origin in record.result_origins.get(evaluator, {}).items()
                if key in result and self._changed(origin.inputs, stale)
            ]
            for evaluator, result in record.results.items()
        }
        return {evaluator: keys for evaluator, keys in found.items() if keys}

    def require_fresh(self, configs: Iterable[str] | None = None, results: bool = True) -> None:
        """Refuse stale configs among these, by default all, and with `results` stale results."""
        stale, problems = self.stale_configs, []
        for name in self.configs if configs is None else configs:
            if name in stale:
                problems.append(f"config {name!r} ({stale[name]})")
            elif results:
                problems += [f"the {kind} result of {name!r}" for kind in self.stale_results(name)]
        if problems:
            raise DatasetFactoryError(
                f"Edits have made this stale: {listing(problems)}. "
                "`dataset-factory refresh DIR` remakes what is stale."
            )

    def _why_stale(self, config: Config, stale: Mapping[str, str]) -> str | None:
        if changed := self._changed(config.inputs, stale):
            return f"{changed} has changed since it was made"
        may_lack = self.history or config.provenance.kind == "imported"
        everything = self.configs[DEFAULT].rows if may_lack and DEFAULT in self.configs else {}
        if any(rows < everything.get(split, 0) for split, rows in config.rows.items()):
            return "rows were added since it was made"
        return None

    def _changed(self, inputs: Mapping[str, str], stale: Mapping[str, str]) -> str | None:
        """An input that is stale or has changed. One that the dataset lacks counts as neither."""
        now = self.revisions(inputs)
        return next((name for name in now if name in stale or now[name] != inputs[name]), None)

    def to_json(self) -> str:
        present = self.model_copy(update={"format_version": FORMAT_VERSION})
        return present.model_dump_json(indent=1) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, where: object = "manifest.json") -> Self:
        try:
            data = versioned_json(text, FORMAT_VERSION, where, "a dataset-factory manifest")
            manifest = cls.model_validate(data)
            if manifest.format_version == 1:
                return cls.model_validate(from_format_1(manifest.model_dump()))
            return manifest
        except ValidationError as error:
            raise DatasetFactoryError(f"{where} is damaged: {explain(error)}") from error
        except ValueError as error:
            raise DatasetFactoryError(f"{where} is not valid JSON: {error}") from error


def check_config_name(name: str) -> str:
    """Refuse a name that can't be a folder, a Hub config and a shell word at once."""
    if not re.fullmatch(_NAME, name) or name.endswith(".") or ".." in name:
        raise DatasetFactoryError(
            f"{name!r} can't name a config. Use up to 100 letters, digits, '.', '_' and '-', "
            "starting with a letter or digit."
        )
    if _DEVICES.fullmatch(name):
        raise DatasetFactoryError(f"{name!r} can't name a config: Windows reserves that name.")
    return name
