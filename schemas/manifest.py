"""`manifest.json`: everything about a dataset except its rows."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, StringConstraints, ValidationError, model_validator

from .errors import DatasetFactoryError, listing
from .record import Record, explain, require_unique, versioned_json
from .vocabulary import Vocabulary

FORMAT_VERSION = 1
SPLITS = ("train", "test_seen", "test_unseen")
DEFAULT = "default"

_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
ConfigName = Annotated[str, StringConstraints(pattern=f"^{_NAME}$")]
Split = Annotated[str, StringConstraints(pattern=f"^({'|'.join(SPLITS)})$")]


class FileRecord(Record):
    """A file of the dataset. The pattern keeps a downloaded manifest inside its folder."""

    path: str = Field(pattern=f"^data/{_NAME}/{_NAME}$")
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    size: int = Field(ge=0)
    rows: int = Field(default=0, ge=0)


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
    false if the images came without classes, and so all stand in one.
    """

    kind: str
    title: str
    description: str = ""
    citations: tuple[str, ...] = ()
    settings: dict[str, JsonValue] = {}
    shareable_images: bool = False
    scored_splits: tuple[Split, ...] = ("test_seen", "test_unseen")
    classified: bool = True


class Provenance(Record):
    """How a config's labels arose.

    `description` is plain text for the card, and `command` holds the arguments of the command
    that remakes the config, with placeholders such as DIR for local paths.
    """

    kind: Literal["source", "noise", "annotation"]
    description: str
    command: tuple[str, ...]
    parent: ConfigName | None = None
    settings: dict[str, JsonValue] = {}
    seed: int | None = None
    realised_walr: float | None = None
    versions: dict[str, str] = {}


class Config(Record):
    """One set of labels over the dataset's rows.

    `extras` are further files by role, such as the fitted annotator. `results` holds what the
    evaluators measured, by evaluator.
    """

    provenance: Provenance
    attributes: tuple[str, ...]
    seen_attributes: tuple[str, ...]
    columns: tuple[str, ...]
    splits: dict[Split, tuple[FileRecord, ...]]
    class_matrix: FileRecord
    extras: dict[str, FileRecord] = {}
    results: dict[str, dict[str, JsonValue]] = {}

    @property
    def rows(self) -> dict[str, int]:
        return {split: sum(f.rows for f in files) for split, files in self.splits.items()}

    @property
    def files(self) -> list[FileRecord]:
        shards = [f for files in self.splits.values() for f in files]
        return [*shards, self.class_matrix, *self.extras.values()]


class Manifest(Record):
    """A dataset. `assets` are the pictures that its card shows."""

    format_version: int = FORMAT_VERSION
    source: Source
    vocabulary: Vocabulary
    classes: tuple[ClassRecord, ...] = Field(min_length=1)
    configs: dict[ConfigName, Config] = {}
    assets: dict[str, FileRecord] = {}
    license: str | None = None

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
    def class_names(self) -> tuple[str, ...]:
        return tuple(c.name for c in self.classes)

    @property
    def files(self) -> dict[str, FileRecord]:
        """Every file but the card and the manifest, once, by path."""
        records = [f for config in self.configs.values() for f in config.files]
        return {f.path: f for f in [*records, *self.assets.values()]}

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

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, where: object = "manifest.json") -> Self:
        try:
            data = versioned_json(text, FORMAT_VERSION, where, "a dataset-factory manifest")
            return cls.model_validate(data)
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
    return name
