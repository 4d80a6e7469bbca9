"""Upload a planned release. The commit fails if someone else has committed since the plan."""

from collections.abc import Sequence
from contextlib import nullcontext

from huggingface_hub import (
    CommitOperation,
    CommitOperationAdd,
    CommitOperationDelete,
    DatasetCard,
    get_session,
)
from huggingface_hub.errors import RevisionNotFoundError
from huggingface_hub.utils import build_hf_headers, disable_progress_bars, hf_raise_for_status

from ..folder.layout import CARD
from ..parallel.progress import shows_bars
from ..schemas.errors import DatasetFactoryError, listing
from .release import PublishRequest, Release
from .remote import Remote, client, read_remote

#: The Hub advises under 100 files a commit, since it checks each and gives up after 60 s.
COMMIT_FILES = 99


class Upload:
    """Each `attempt` looks at the repository afresh, so any failed one can be followed by another.

    The Hub keeps the large files of a failed attempt, and the client doesn't send them twice.
    """

    def __init__(self, request: PublishRequest, tag: str | None) -> None:
        self._request, self._repo, self._tag = request, request.repo, tag
        self._api, self._checked_card = client(), b""
        #: What attempts so far tried to commit. One whose answer was lost may have succeeded.
        self.sent: set[str] = set()
        self.removed: dict[str, int] = {}

    def plan(self) -> tuple[Release, Remote]:
        """The release and the repository, after every check that changes nothing on the Hub."""
        remote = read_remote(self._repo)
        release = self._request.plan(remote)
        if (tagged := self._tagged(remote)) and (tagged != remote.commit or not release.empty):
            raise DatasetFactoryError(
                f"{self._tag!r} already names another state of {self._repo}. Choose a new `tag`."
            )
        if CARD in release.changed and (card := release.texts[CARD]) != self._checked_card:
            _check_card(card.decode())
            self._checked_card = card
        return release, remote

    def attempt(self) -> tuple[Release, Remote, str | None]:
        """The release, the repository as it was found, and the commit that holds the release."""
        public = self._request.public
        release, remote = self.plan()
        if not remote.exists:
            self._api.create_repo(
                self._repo, repo_type="dataset", private=not public, exist_ok=True
            )
            remote = read_remote(self._repo)
            release = self._request.plan(remote)
        commit = remote.commit if release.empty else self._commit(release, remote.commit)
        if self._tag and self._tagged(remote) != commit:
            self._api.create_tag(self._repo, tag=self._tag, revision=commit, repo_type="dataset")
        if public and not remote.public:
            self._api.update_repo_settings(self._repo, private=False, repo_type="dataset")
        return release, remote, commit

    def _tagged(self, remote: Remote) -> str | None:
        """The commit that the tag names. A tag never moves, since others cite it."""
        if not self._tag or not remote.exists:
            return None
        try:
            return self._api.dataset_info(self._repo, revision=self._tag).sha
        except RevisionNotFoundError:
            return None

    def _commit(self, release: Release, head: str | None) -> str | None:
        additions = {path: self._addition(release, path) for path in sorted(release.changed)}
        # Xet saves on chunks that it has sent already, not on those that it is sending.
        first = {file.path for file in next(iter(self._request.chosen.configs.values())).files}
        self._send([addition for path, addition in additions.items() if path in first])
        self._send(list(additions.values()))
        self.sent |= release.changed
        self.removed |= release.removed
        for operations in _commits(
            [addition for path, addition in additions.items() if path not in release.texts],
            [addition for path, addition in additions.items() if path in release.texts],
            [CommitOperationDelete(path, is_folder=False) for path in release.removed],
        ):
            head = self._api.create_commit(
                self._repo,
                operations,
                commit_message=f"Publish {listing(self._request.chosen.configs, 5)}",
                repo_type="dataset",
                parent_commit=head,
            ).oid
        return head

    def _send(self, additions: list[CommitOperationAdd]) -> None:
        """Upload the large files, whatever a .gitignore in the repository says of them."""
        try:
            with nullcontext() if shows_bars() else disable_progress_bars():
                self._api.preupload_lfs_files(
                    self._repo, additions, repo_type="dataset", gitignore_content="# nothing\n"
                )
        except ConnectionError as error:
            # hf_xet drops the reason why the Hub refused it a token, such as a full quota.
            url = f"{self._api.endpoint}/api/datasets/{self._repo}/xet-write-token/main"
            if url in str(error):
                hf_raise_for_status(get_session().get(url, headers=build_hf_headers()))
            raise

    def _addition(self, release: Release, path: str) -> CommitOperationAdd:
        if path in release.texts:
            return CommitOperationAdd(path, release.texts[path])
        addition = CommitOperationAdd(path, self._request.staged.root / path)
        # Validation has checked this hash, so the client need not read the file for it again.
        addition.upload_info.sha256 = bytes.fromhex(release.manifest.files[path].sha256)
        return addition


def _check_card(card: str) -> None:
    try:
        DatasetCard(card).validate()
    except ValueError as error:
        raise DatasetFactoryError(f"The Hub refuses the YAML of {CARD}: {error}") from error


def _commits(
    files: Sequence[CommitOperation],
    texts: Sequence[CommitOperation],
    deletions: Sequence[CommitOperation],
) -> list[Sequence[CommitOperation]]:
    """One commit if it holds all. Otherwise new files go before the texts that list them.

    Either way, readers pass from the old dataset to the new one at a single commit.
    """

    def cut(operations: Sequence[CommitOperation]) -> list[Sequence[CommitOperation]]:
        return [operations[i : i + COMMIT_FILES] for i in range(0, len(operations), COMMIT_FILES)]

    if len(everything := [*files, *texts, *deletions]) <= COMMIT_FILES:
        return [everything]
    return [*cut(files), *cut([*texts, *deletions])]
