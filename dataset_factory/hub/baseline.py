"""What a folder last gave to a repository or took from it.

With that, `publish` can tell the folder's own updates from changes that others made on the Hub.
"""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from huggingface_hub import constants

from ..folder import Folder
from ..folder.selection import with_configs
from ..schemas.files import write_atomically
from ..schemas.manifest import Config, FileRecord, Manifest
from ..schemas.record import Record
from .remote import HubFolder

_FOLDER = "published"


class Baseline(Record):
    """The configs, the assets and the folder's card, as they were at the last exchange."""

    version: Literal[1] = 1
    configs: dict[str, Config] = {}
    assets: dict[str, FileRecord] = {}
    card: str | None = None

    @classmethod
    def load(cls, folder: Folder, repo: str) -> Self:
        """Without a readable record, every difference counts as someone else's."""
        with suppress(OSError, ValueError):
            return cls.model_validate_json(_path(folder, repo).read_bytes())
        return cls()

    def after(self, exchanged: Manifest, card: str) -> Self:
        return self.replace(
            configs={**self.configs, **exchanged.configs},
            assets={**self.assets, **exchanged.assets},
            card=card,
        )

    def save(self, folder: Folder, repo: str) -> None:
        path = _path(folder, repo)
        # A read-only folder can be published too, and a card that is not UTF-8 pulled.
        with suppress(OSError, ValueError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self.model_dump_json().encode())


def inherit(source: Folder, copy: Folder, card: str) -> None:
    """Let a new folder publish updates to wherever its source came from or went."""
    if isinstance(source, HubFolder):
        taken = with_configs(source.manifest, copy.manifest.configs)
        Baseline().after(taken, card).save(copy, source.repo)
    elif (source.cache / _FOLDER).is_dir():
        shutil.copytree(source.cache / _FOLDER, copy.cache / _FOLDER, dirs_exist_ok=True)


def _path(folder: Folder, repo: str) -> Path:
    key = hashlib.sha256(f"{constants.ENDPOINT}/{repo.lower()}".encode()).hexdigest()[:16]
    return folder.cache / _FOLDER / f"{key}.json"
