"""A record of what this folder last published to a repository, or pulled from it.

`publish` compares against it, to tell this folder's own changes from those that others made on the
Hub.
"""

import hashlib
import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from huggingface_hub import constants
from pydantic_core import to_jsonable_python

from ..folder import Folder
from ..folder.selection import with_configs
from ..pages.card_text import OwnText, Slot
from ..schemas.files import write_atomically
from ..schemas.manifest import Config, FileRecord, Manifest, Origin
from ..schemas.record import Record
from .remote import HubFolder

_FOLDER = "published"


class Exchanged(Record):
    """Hashes of a config's `labels`, and of each of its `results` by `result_key`."""

    labels: str
    results: dict[str, str]

    @classmethod
    def of(cls, config: Config) -> Self:
        files = [file.sha256 for file in config.files]
        results = {result_key(*key): _hash(entry) for key, entry in result_entries(config).items()}
        return cls(
            labels=_hash([config.attributes, config.seen_attributes, files]), results=results
        )


def result_entries(config: Config) -> dict[tuple[str, str], tuple[object, Origin | None]]:
    """Each result and its origin, by evaluator and key."""
    return {
        (evaluator, key): (value, config.result_origins.get(evaluator, {}).get(key))
        for evaluator, result in config.results.items()
        for key, value in result.items()
    }


def result_key(evaluator: str, key: str) -> str:
    return _hash([evaluator, key])


def _hash(value: object) -> str:
    return hashlib.sha256(
        json.dumps(to_jsonable_python(value), sort_keys=True).encode()
    ).hexdigest()


class Baseline(Record):
    """The configs, the assets and the owner's text in the card, as at the last exchange.

    It keeps hashes of the configs, and so no name of a photo or question that has gone since.
    """

    version: Literal[2] = 2
    configs: dict[str, Exchanged] = {}
    assets: dict[str, FileRecord] = {}
    card: str | None = None

    @classmethod
    def load(cls, folder: Folder, repo: str) -> Self:
        return cls._read(_path(folder, repo))

    @classmethod
    def _read(cls, path: Path) -> Self:
        """Without a readable record, every difference counts as someone else's."""
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            data = json.loads(path.read_bytes())
            if data["version"] == 1:  # it held whole configs and the whole card
                old = {name: Config.model_validate(c) for name, c in data["configs"].items()}
                return cls(assets=data["assets"])._with(old, {}, data["card"] or "")
            return cls.model_validate(data)
        return cls()

    def after(self, exchanged: Manifest, card: str) -> Self:
        return self._with(exchanged.configs, exchanged.assets, card)

    def _with(
        self, configs: Mapping[str, Config], assets: Mapping[str, FileRecord], card: str
    ) -> Self:
        own = OwnText.of(card)
        empty = {part.name: "" for part in own.body if isinstance(part, Slot)}
        return self.replace(
            configs=self.configs | {name: Exchanged.of(c) for name, c in configs.items()},
            assets={**self.assets, **assets},
            card=card and own.card(own.header, empty),
        )

    def save(self, folder: Folder, repo: str) -> None:
        path = _path(folder, repo)
        # A read-only folder can be published too, and a card that is not UTF-8 pulled.
        with suppress(OSError, ValueError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self.model_dump_json().encode())


def forget_names(folder: Folder) -> None:
    """Write the records of release 0.2 again, without the names that they hold."""
    for path in (folder.cache / _FOLDER).glob("*.json"):
        write_atomically(path, Baseline._read(path).model_dump_json().encode())


def inherit(source: Folder, copy: Folder, card: str) -> None:
    """Give a new copy the records of its original, so that it can publish updates too."""
    if isinstance(source, HubFolder):
        taken = with_configs(source.manifest, copy.manifest.configs)
        Baseline().after(taken, card).save(copy, source.repo)
    elif (source.cache / _FOLDER).is_dir():
        shutil.copytree(source.cache / _FOLDER, copy.cache / _FOLDER, dirs_exist_ok=True)


def _path(folder: Folder, repo: str) -> Path:
    key = hashlib.sha256(f"{constants.ENDPOINT}/{repo.lower()}".encode()).hexdigest()[:16]
    return folder.cache / _FOLDER / f"{key}.json"
