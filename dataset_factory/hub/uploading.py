"""Carrying a release out, as one commit on top of the head that it was planned against."""

from huggingface_hub import CommitOperationAdd, CommitOperationDelete
from huggingface_hub.errors import RevisionNotFoundError

from ..schemas.errors import DatasetFactoryError, listing
from .release import Release, Request
from .remote import Remote, client, read_remote
from .retrying import stall_limit


class Upload:
    """Each `attempt` looks at the repository afresh, so any failed one can be followed by another.

    The Hub keeps the large files of a failed attempt, and the client doesn't send them twice.
    """

    def __init__(self, request: Request, tag: str | None) -> None:
        self._request, self._repo, self._tag = request, request.repo, tag
        self._api = client()
        #: What attempts so far tried to commit. One whose answer was lost may have succeeded.
        self.sent: set[str] = set()
        self.removed: dict[str, int] = {}

    @stall_limit()
    def attempt(self) -> tuple[Release, Remote, str | None]:
        """The release, the repository as it was found, and the commit that holds the release."""
        public = self._request.public
        remote = read_remote(self._repo)
        if not remote.exists:
            self._request.plan(remote)  # a refusal leaves no empty repository behind
            self._api.create_repo(
                self._repo, repo_type="dataset", private=not public, exist_ok=True
            )
            remote = read_remote(self._repo)
        release = self._request.plan(remote)
        untagged = self.check_tag(release, remote)
        commit = self._commit(release, remote) if release.changed or release.removed else None
        commit = commit or remote.commit
        if self._tag and untagged:
            self._api.create_tag(self._repo, tag=self._tag, revision=commit, repo_type="dataset")
        if public and not remote.public:
            self._api.update_repo_settings(self._repo, private=False, repo_type="dataset")
        return release, remote, commit

    def check_tag(self, release: Release, remote: Remote) -> bool:
        """Whether the tag is still to be made. A tag never moves, since others cite it."""
        if not self._tag or not remote.exists:
            return True
        try:
            tagged = self._api.dataset_info(self._repo, revision=self._tag).sha
        except RevisionNotFoundError:
            return True
        if tagged != remote.commit or release.changed or release.removed:
            raise DatasetFactoryError(
                f"{self._tag!r} already names another state of {self._repo}. Choose a new --tag."
            )
        return False

    def _commit(self, release: Release, remote: Remote) -> str:
        additions = [self._addition(release, path) for path in sorted(release.changed)]
        if ".gitignore" in remote.files:  # the Hub would drop the files that it matches
            self._api.preupload_lfs_files(
                self._repo, additions, repo_type="dataset", gitignore_content="# nothing\n"
            )
        self.sent |= release.changed
        self.removed |= release.removed
        return self._api.create_commit(
            self._repo,
            [*additions, *(CommitOperationDelete(p, is_folder=False) for p in release.removed)],
            commit_message=f"Publish {listing(self._request.chosen.configs, 5)}",
            repo_type="dataset",
            parent_commit=remote.commit,
        ).oid

    def _addition(self, release: Release, path: str) -> CommitOperationAdd:
        if path in release.texts:
            return CommitOperationAdd(path, release.texts[path])
        addition = CommitOperationAdd(path, self._request.staged.root / path)
        # Validation has checked this hash, so the client need not read the file for it again.
        addition.upload_info.sha256 = bytes.fromhex(release.manifest.files[path].sha256)
        return addition
