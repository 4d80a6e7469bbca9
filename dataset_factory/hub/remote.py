"""A repository as it stands at one commit, and a published dataset read as a folder."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from huggingface_hub import HfApi, RepoFile, cached_assets_path, constants
from huggingface_hub.errors import (
    GatedRepoError,
    LocalEntryNotFoundError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
)

from ..folder import Folder
from ..folder.layout import CARD, DATA, HASH_DIGITS, MANIFEST, read_card, sha256_of
from ..parallel.progress import bar
from ..parallel.threads import thread_map
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import FileRecord, Manifest
from ..schemas.versions import installed
from .names import HubId
from .retrying import LOGIN, HubError, retrying

_TIMEOUT = 30
#: What a repository may hold besides data.
_BOILERPLATE = re.compile(r"(data/)?\.git\w+|README\.md|(LICEN[CS]E|CITATION|NOTICE)(\.\w+)?")
#: The names that we give. Those of `datasets` hold hashes too, after "-00000-of-00001".
_HASHED = re.compile(
    rf"{DATA}/(?=assets/|.*\.(?:parquet|csv|safetensors)$)(?!.*-of-\d{{5}}-)"
    rf"[^/]+/[^/]+-([0-9a-f]{{{HASH_DIGITS}}})\.\w+"
)


def client() -> HfApi:
    return HfApi(library_name="dataset-factory", library_version=installed("dataset-factory"))


@dataclass(frozen=True)
class Remote:
    """The head of a repository. The default is one that doesn't exist yet."""

    exists: bool = False
    public: bool = False
    commit: str | None = None
    files: dict[str, RepoFile] = field(default_factory=dict)
    card: str = ""
    manifest_json: bytes = b""

    @property
    def dataset_files(self) -> list[str]:
        """The files that we named by their content. An unfinished upload leaves some unlisted."""
        return [
            path
            for path, file in self.files.items()
            if (named := _HASHED.fullmatch(path))
            and (file.lfs is None or file.lfs.sha256.startswith(named[1]))
        ]

    @property
    def other_files(self) -> list[str]:
        ours = set(self.dataset_files)
        return [p for p in self.files if p not in ours and not _BOILERPLATE.fullmatch(p)]

    def holds(self, file: FileRecord) -> bool:
        """Names hold hashes, so a name and a size suffice where the Hub gives no SHA-256."""
        found = self.files.get(file.path)
        if found is None or found.size != file.size:
            return False
        return found.lfs is None or found.lfs.sha256 == file.sha256


def read_remote(repo: str) -> Remote:
    """One attempt to look at a repository."""
    api = client()
    try:
        info = api.dataset_info(repo, timeout=_TIMEOUT)
    except GatedRepoError:
        raise
    except RepositoryNotFoundError:
        return Remote()
    if info.sha is None:
        return Remote(exists=True, public=not info.private)
    tree = api.list_repo_tree(repo, recursive=True, revision=info.sha, repo_type="dataset")
    files = {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}
    card = read_card(_download(repo, info.sha, CARD).parent) if CARD in files else ""
    manifest = _download(repo, info.sha, MANIFEST).read_bytes() if MANIFEST in files else b""
    return Remote(True, not info.private, info.sha, files, card, manifest)


@dataclass(frozen=True, repr=False)
class HubFolder(Folder):
    """A published dataset at one commit. Each file enters the Hub's cache when it is first read."""

    repo: str
    commit: str
    _checked: set[str] = field(default_factory=set, compare=False)

    @property
    def cache(self) -> Path:
        return cached_assets_path("dataset-factory", *self.repo.split("/"))

    def path(self, file: FileRecord) -> Path:
        if file.path not in self._checked:
            what = f"download {file.path} of {self.repo}"
            path = retrying(lambda: _download(self.repo, self.commit, file.path), what)
            if sha256_of(path) != file.sha256:
                raise DatasetFactoryError(
                    f"{file.path} of {self.repo} is not the file that its manifest describes. "
                    f"If the copy at {path.resolve()} is damaged, delete it; otherwise the "
                    "dataset must be published again."
                )
            self._checked.add(file.path)
        return super().path(file)

    def fetch(self, files: list[FileRecord]) -> None:
        """Download these files, a few at a time."""
        with bar("Downloading files", len(files)) as advance:
            for _ in thread_map(self.path, files):
                advance(1)


def open_published(name: HubId) -> HubFolder:
    """Download the manifest and the card. The cache stands in only under HF_HUB_OFFLINE."""
    path = retrying(lambda: _current_manifest(name), f"open {name} on the Hub")
    manifest = Manifest.from_json(path.read_bytes(), f"{MANIFEST} of {name}")
    return HubFolder(path.parent, manifest, name.repo, path.parent.name)


def _current_manifest(name: HubId) -> Path:
    revision = name.revision or constants.DEFAULT_REVISION
    try:
        commit = None
        if not constants.is_offline_mode():
            commit = client().dataset_info(name.repo, revision=revision, timeout=_TIMEOUT).sha
        # A download by name records the commit for offline use, but falls back on the cache.
        path = _download(name.repo, revision, MANIFEST)
        if commit not in (None, path.parent.name):
            path = _download(name.repo, str(commit), MANIFEST)
        _download(name.repo, path.parent.name, CARD)
    except GatedRepoError:
        raise
    except RepositoryNotFoundError as error:
        raise HubError(
            f"{name} does not exist as a folder, nor as a dataset on the Hub that you may read. "
            f"Check the name. For a private dataset: {LOGIN}."
        ) from error
    except RemoteEntryNotFoundError as error:
        raise HubError(
            f"{name} was not published by dataset-factory: it lacks {MANIFEST} or {CARD}."
        ) from error
    return path


def _download(repo: str, revision: str, name: str) -> Path:
    try:
        return Path(client().hf_hub_download(repo, name, repo_type="dataset", revision=revision))
    except LocalEntryNotFoundError as error:
        if constants.is_offline_mode():
            raise HubError(
                f"{name} of {repo} is not in the cache, and HF_HUB_OFFLINE is set."
            ) from error
        raise
