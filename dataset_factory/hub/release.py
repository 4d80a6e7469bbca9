"""Work out what `publish` must upload and delete, or why it must refuse."""

import re
from dataclasses import dataclass

from huggingface_hub import get_token

from ..folder import Folder
from ..folder.layout import CARD, MANIFEST
from ..folder.selection import has_images
from ..pages.card import write_card
from ..pages.card_text import OwnText
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.manifest import FileRecord, HistoryEntry, Manifest
from .baseline import Baseline
from .licenses import require_name, with_license
from .merging import Comparison
from .remote import Remote

_TOKEN = re.compile(r"\bhf_[A-Za-z0-9]{30,}")


@dataclass(frozen=True)
class Release:
    """`texts` are the card and the manifest. `changed` names those and the files to be sent.

    `withdraws_photos` is set if the repository shows photos that have been removed since.
    """

    manifest: Manifest
    texts: dict[str, bytes]
    changed: frozenset[str]
    removed: dict[str, int]
    withdraws_photos: bool

    @property
    def empty(self) -> bool:
        return not self.changed and not self.removed


@dataclass(frozen=True)
class PublishRequest:
    """What the user asked for. `chosen` is the part of `staged` to publish.

    `license` holds the licence keys for the card's YAML.
    """

    repo: str
    staged: Folder
    chosen: Manifest
    card: str
    base: Baseline
    license: dict[str, str]
    public: bool
    overwrite: bool
    prune: bool

    def plan(self, remote: Remote) -> Release:
        """The release that takes `remote` to what was asked for, unless that is refused."""
        theirs = self._their_manifest(remote)
        replaced = self._replaces(remote, theirs)
        continued = None if replaced else theirs
        self._refuse_exposure(remote, continued)
        manifest = self.chosen
        if continued:
            comparison = Comparison(self.staged.manifest, continued, self.base)
            manifest = comparison.merge(manifest, overwrite=self.overwrite, prune=self.prune)
        own = self._own_text("" if replaced else remote.card)
        require_name(own.header)
        license = own.header.get("license", manifest.license)
        manifest = manifest.replace(license=license if isinstance(license, str) else None)
        card = write_card(manifest, own, self.repo)
        texts = {CARD: _checked(card), MANIFEST: manifest.to_json().encode()}
        present = {CARD: card == remote.card, MANIFEST: texts[MANIFEST] == remote.manifest_json}
        changed = [name for name in texts if not present[name]]
        changed += [file.path for file in self._lacking(remote, manifest)]
        old = {*remote.dataset_files, *(theirs.files if theirs else ())}
        old.update(remote.other_files if replaced else ())
        gone = sorted(old.intersection(remote.files) - {*manifest.files, *texts})
        removed = {path: remote.files[path].size for path in gone}
        withdraws = theirs is not None and _withdraws_photos(manifest, theirs)
        return Release(manifest, texts, frozenset(changed), removed, withdraws)

    def _their_manifest(self, remote: Remote) -> Manifest | None:
        if not remote.manifest_json:
            return None
        try:
            return Manifest.from_json(remote.manifest_json, f"{MANIFEST} of {self.repo}")
        except DatasetFactoryError as error:
            if self.overwrite:
                return None
            raise DatasetFactoryError(
                f"{error} `overwrite=True` replaces all that it holds."
            ) from error

    def _replaces(self, remote: Remote, theirs: Manifest | None) -> bool:
        """Whether the upload replaces all that the repository holds. That needs `overwrite`."""
        if (obstacle := self._obstacle(remote, theirs)) and not self.overwrite:
            raise DatasetFactoryError(
                f"{self.repo} {obstacle} under another name, or replace all that it holds with "
                "`overwrite=True`."
            )
        return bool(obstacle)

    def _obstacle(self, remote: Remote, theirs: Manifest | None) -> str | None:
        if theirs is None:
            others = remote.other_files
            return f"holds other files ({listing(others, 3)}). Publish" if others else None
        ours = self.staged.manifest
        alike = (theirs.source.kind, theirs.source.title) == (ours.source.kind, ours.source.title)
        if alike and has_images(theirs) and not has_images(self.chosen):
            return (
                "holds images, which this upload leaves out and its history would keep. Add "
                "`with_images=True` to update it. Otherwise publish"
            )
        if Comparison(ours, theirs, self.base).continues:
            return None
        if alike and (edits := [e.summary for e in _edits_only_in(theirs, ours)]):
            return (
                f"has edits that this folder lacks, last: {edits[-1].rstrip('.')}. `pull` it, and "
                "make your changes in that copy. Otherwise publish"
            )
        return f"holds another dataset ({theirs.source.title}). Publish"

    def _refuse_exposure(self, remote: Remote, continued: Manifest | None) -> None:
        """Require `public` to put a new dataset, or its first photos, in a public repository."""
        update = continued is not None and has_images(continued) >= has_images(self.chosen)
        if remote.public and not self.public and not update:
            raise DatasetFactoryError(
                f"{self.repo} is public, so everyone could read this upload. Add "
                "`public=True` if that is meant, or publish under another name."
            )

    def _own_text(self, their_card: str) -> OwnText:
        """The card's text as edited on the Hub, plus what was edited here since the last upload."""
        own = OwnText.of(self.card)
        if their_card:
            before = OwnText.of(self.base.card or write_card(self.chosen, OwnText()))
            own = OwnText.of(their_card).with_changes(before, own)
        return OwnText(with_license(own.header, self.license), own.body)

    def _lacking(self, remote: Remote, manifest: Manifest) -> list[FileRecord]:
        lacking = [file for file in manifest.files.values() if not remote.holds(file)]
        if lost := [f.path for f in lacking if f.path not in self.staged.manifest.files]:
            raise DatasetFactoryError(
                f"{self.repo} lacks files of a config that only it has: {listing(lost, 3)}. "
                "Restore them, or remove that config with `prune=True`."
            )
        return lacking


def _edits_only_in(one: Manifest, other: Manifest) -> list[HistoryEntry]:
    shared = {entry.id for entry in other.history}
    return [entry for entry in one.history if entry.id not in shared]


def _withdraws_photos(ours: Manifest, theirs: Manifest) -> bool:
    gone = [e for e in _edits_only_in(ours, theirs) if e.kind == "remove" and e.rows]
    gone += [e for e in _edits_only_in(theirs, ours) if e.kind == "add"]
    return has_images(theirs) and (bool(gone) or not has_images(ours))


def _checked(card: str) -> bytes:
    token = get_token() or ""
    if _TOKEN.search(card) or (len(token) >= 16 and token in card):
        raise DatasetFactoryError(f"{CARD} holds an access token. Remove it, and publish again.")
    try:
        return card.encode()
    except UnicodeEncodeError as error:
        raise DatasetFactoryError(
            f"{CARD}, in the folder or on the Hub, is not UTF-8 text. Save it as UTF-8."
        ) from error
