"""`publish`: put a dataset folder on the Hugging Face Hub."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from huggingface_hub import constants, get_token

from ..folder import Folder, FolderLike
from ..folder.layout import read_card
from ..folder.selection import has_images, with_configs
from ..hub import names
from ..hub.access import open_dataset
from ..hub.baseline import Baseline
from ..hub.licenses import license_keys
from ..hub.release import PublishRequest, Release
from ..hub.remote import Remote
from ..hub.retrying import LOGIN, HubError, retrying, stall_limit
from ..hub.staging import check_loads, staged
from ..hub.uploading import Upload
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError
from ..schemas.manifest import Manifest
from ..schemas.result import Result, file_size, lines, text_table
from .validate import validate

#: The Hub's viewer fails where the features pass 200,000 bytes. Other columns take up to 2,000.
_VIEWER_BYTES = 198_000


@dataclass(frozen=True)
class PublishedFile:
    """`action` is "upload", "unchanged" or "delete"."""

    path: str
    size: int
    action: str


@dataclass(frozen=True)
class Publication(Result, rows="files"):
    """What was published, or what a dry run would publish.

    `kept_configs` are on the Hub and not in this upload. They stay there.
    """

    repo: str
    url: str
    commit: str | None
    tag: str | None
    public: bool
    dry_run: bool
    with_images: bool
    configs: tuple[str, ...]
    kept_configs: tuple[str, ...]
    files: tuple[PublishedFile, ...]
    upload_bytes: int

    def describe(self) -> str:
        changed = [file for file in self.files if file.action != "unchanged"]
        shown = self.files if self.dry_run else changed
        rows = [[file.path, file_size(file.size), file.action] for file in shown]
        where = f"{self.url} ({'public' if self.public else 'private'})"
        sent = f"{'Would upload' if self.dry_run else 'Uploaded'} {file_size(self.upload_bytes)}"
        return lines(
            rows and text_table(["file", "size", "action"], rows),
            f"{sent} to {where}." if changed else f"{where} is up to date.",
            self.kept_configs and f"Other configs there stay: {', '.join(self.kept_configs)}.",
        )


def publish(
    path: FolderLike,
    repo: str,
    *,
    config: str | Sequence[str] | None = None,
    public: bool = False,
    with_images: bool = False,
    license: str | None = None,
    license_name: str | None = None,
    license_link: str | None = None,
    tag: str | None = None,
    overwrite: bool = False,
    prune: bool = False,
    dry_run: bool = False,
) -> Publication:
    """Validate a dataset and upload it to the Hugging Face Hub.

    Only the files that the repository lacks are sent. Stale configs and results are refused. Photos
    are uploaded without their metadata.

    Args:
        path: A dataset folder, or the Hub id of a dataset to copy.
        repo: `USER/REPO`. It is created if need be.
        config: The configs to publish, by default all.
        public: Let everyone read the repository. A new one is private otherwise.
        with_images: Include imported photos. Renders are always included.
        license: One of the Hub's licence ids, such as "cc-by-4.0".
        license_name: The name of the licence "other".
        license_link: Where the terms of the licence "other" are.
        tag: A name for this release, such as "v1.0".
        overwrite: Replace another dataset, or a config that someone else published.
        prune: Remove the repository's configs that are not being published.
        dry_run: Check and list the files, and change nothing on the Hub.

    Command (Share):
        dataset-factory publish DIR USER/REPO

    Example:
        >>> dataset_factory.publish("alpha", "you/alpha-clevr", license="cc-by-4.0").url
        'https://huggingface.co/datasets/you/alpha-clevr'
    """
    repo, terms = _check_names(repo, tag), license_keys(license, license_name, license_link)
    _open_fresh(path, config)  # what is mistyped or stale is refused before the long checks
    if not dry_run and get_token() is None:
        raise DatasetFactoryError(f"Publishing needs a token with write access. {LOGIN}.")
    validate(path)
    folder = _open_fresh(path, config)
    images = with_images or folder.manifest.source.shareable_images
    with staged(folder, images) as stage, stall_limit():
        chosen = with_configs(stage.manifest, config)
        check_loads(stage.root, chosen)
        base, card = Baseline.load(folder, repo), read_card(folder.root)
        request = PublishRequest(repo, stage, chosen, card, base, terms, public, overwrite, prune)
        upload = Upload(request, tag)
        if dry_run:
            release, remote = _dry_run(request, upload)
            commit, sent, removed = None, set(release.changed), release.removed
        else:
            release, remote, commit = retrying(upload.attempt, f"publish to {repo}")
            sent, removed = upload.sent, upload.removed
            base.after(chosen, card).save(folder, repo)
    _advise(folder.manifest, chosen, release)
    files = _files(release, sent, removed)
    return Publication(
        repo=repo,
        url=f"{constants.ENDPOINT}/datasets/{repo}",
        commit=commit,
        tag=tag,
        public=public or remote.public,
        dry_run=dry_run,
        with_images=has_images(chosen),
        configs=tuple(chosen.configs),
        kept_configs=tuple(c for c in release.manifest.configs if c not in chosen.configs),
        files=files,
        upload_bytes=sum(file.size for file in files if file.action == "upload"),
    )


def _check_names(repo: str, tag: str | None) -> str:
    name = names.parse(repo)
    if name.revision:
        raise DatasetFactoryError(f"Publish to {name.repo}, and name the release with `tag`.")
    if tag is not None and (
        not re.fullmatch(r"\w[\w.-]{0,99}", tag, re.ASCII)
        or re.search(r"\.\.|\.$|\.lock$|^main$", tag)
    ):
        raise DatasetFactoryError(f"{tag!r} can't be a tag. Use a name such as v1.0.")
    return name.repo


def _open_fresh(path: FolderLike, config: str | Sequence[str] | None) -> Folder:
    folder = open_dataset(path)
    folder.manifest.require_fresh(with_configs(folder.manifest, config).configs)
    return folder


def _dry_run(request: PublishRequest, upload: Upload) -> tuple[Release, Remote]:
    """A dry run is of use without a network or a login too."""
    try:
        return retrying(upload.plan, f"compare with {request.repo}", patient=False)
    except HubError as error:
        note(f"{error}\nThe files are listed as for a new repository. The card is unchecked.")
        return request.plan(Remote()), Remote()


def _advise(local: Manifest, chosen: Manifest, release: Release) -> None:
    if has_images(local) and not has_images(chosen):
        note("The photos are left out. If they are yours to share, add `with_images=True`.")
    if release.withdraws_photos:
        note(
            "Photos that this release lacks stay in the repository's earlier commits and tags. "
            "To erase them, delete the repository on the Hub and publish again."
        )
    if len(json.dumps(chosen.class_names, ensure_ascii=False).encode()) > _VIEWER_BYTES:
        note(
            f"The Hub's viewer won't show this dataset: its {len(chosen.classes):,} class names "
            f"take over {_VIEWER_BYTES:,} bytes. `load_dataset` is not affected."
        )
    for name, config in chosen.configs.items():
        if release.manifest.configs[name].files != config.files:
            note(f"The Hub has a newer {name!r} than this folder, and keeps it.")


def _files(
    release: Release, sent: Collection[str], removed: Mapping[str, int]
) -> tuple[PublishedFile, ...]:
    sizes = {path: len(content) for path, content in release.texts.items()}
    sizes |= {path: file.size for path, file in release.manifest.files.items()}
    return (
        *(PublishedFile(p, n, "upload" if p in sent else "unchanged") for p, n in sizes.items()),
        *(PublishedFile(p, n, "delete") for p, n in removed.items() if p not in sizes),
    )
