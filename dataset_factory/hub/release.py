"""Planning the one commit that takes a repository from what it holds to what is published."""

import re
from dataclasses import dataclass

from huggingface_hub import get_token

from ..folder import Folder
from ..folder.layout import CARD, MANIFEST
from ..folder.selection import has_images
from ..pages.card import write_card
from ..pages.card_text import OwnText
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.manifest import FileRecord, Manifest
from .baseline import Baseline
from .licenses import require_name, with_license
from .merging import merge, same_dataset
from .remote import Remote

_TOKEN = re.compile(r"\bhf_[A-Za-z0-9]{30,}")


@dataclass(frozen=True)
class Release:
    """`texts` are the card and the manifest. `changed` names those and the files to be sent."""

    manifest: Manifest
    texts: dict[str, bytes]
    changed: frozenset[str]
    removed: dict[str, int]

    @property
    def empty(self) -> bool:
        return not self.changed and not self.removed


@dataclass(frozen=True)
class Request:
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
        theirs = self._their_manifest(remote)
        replaced = self._replaces(remote, theirs)
        continued = None if replaced else theirs
        self._refuse_exposure(remote, continued)
        manifest = self.chosen
        if continued:
            manifest = merge(
                manifest, continued, self.base, overwrite=self.overwrite, prune=self.prune
            )
        own = self._own_text(b"" if replaced else remote.card)
        require_name(own.header)
        license = own.header.get("license", manifest.license)
        manifest = manifest.replace(license=license if isinstance(license, str) else None)
        card = write_card(manifest, own, self.repo)
        _refuse_tokens(card)
        texts = {CARD: card.encode(), MANIFEST: manifest.to_json().encode()}
        present = {CARD: remote.card, MANIFEST: remote.manifest_json}
        changed = [name for name, content in texts.items() if content != present[name]]
        changed += [file.path for file in self._lacking(remote, manifest)]
        old = {*remote.dataset_files, *(theirs.files if theirs else ())}
        old.update(remote.other_files if replaced else ())
        gone = sorted(old.intersection(remote.files) - {*manifest.files, *texts})
        return Release(manifest, texts, frozenset(changed), {p: remote.files[p].size for p in gone})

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
        """Whether all that the repository holds must go, which takes the user's word."""
        if theirs is None:
            others = remote.other_files
            problem = f"holds other files ({listing(others, 3)}). Publish" if others else ""
        elif self._withdraws_images(theirs):
            problem = (
                "holds images, which this upload leaves out and its history would keep. Add "
                "`with_images=True` to update it. Otherwise publish"
            )
        elif not same_dataset(self.staged.manifest, theirs, self.base):
            problem = f"holds another dataset ({theirs.source.title}). Publish"
        else:
            problem = ""
        if problem and not self.overwrite:
            raise DatasetFactoryError(
                f"{self.repo} {problem} under another name, or replace all that it holds with "
                "`overwrite=True`."
            )
        return bool(problem)

    def _withdraws_images(self, theirs: Manifest) -> bool:
        same_source = theirs.source == self.chosen.source
        return same_source and has_images(theirs) and not has_images(self.chosen)

    def _refuse_exposure(self, remote: Remote, continued: Manifest | None) -> None:
        """An update to a public dataset needs no `public`; anything new in a public place does."""
        update = continued is not None and has_images(continued) >= has_images(self.chosen)
        if remote.public and not self.public and not update:
            raise DatasetFactoryError(
                f"{self.repo} is public, so everyone could read this upload. Add "
                "`public=True` if that is meant, or publish under another name."
            )

    def _own_text(self, their_card: bytes) -> OwnText:
        """What users wrote on the Hub, with what was written in the folder since last time."""
        own = OwnText.of(self.card)
        if their_card:
            before = OwnText.of(self.base.card or write_card(self.chosen, OwnText()))
            own = OwnText.of(their_card.decode("utf-8", "replace")).with_changes(before, own)
        return OwnText(with_license(own.header, self.license), own.body)

    def _lacking(self, remote: Remote, manifest: Manifest) -> list[FileRecord]:
        lacking = [file for file in manifest.files.values() if not remote.holds(file)]
        if lost := [f.path for f in lacking if f.path not in self.staged.manifest.files]:
            raise DatasetFactoryError(
                f"{self.repo} lacks files of a config that only it has: {listing(lost, 3)}. "
                "Restore them, or remove that config with `prune=True`."
            )
        return lacking


def _refuse_tokens(card: str) -> None:
    token = get_token() or ""
    if _TOKEN.search(card) or (len(token) >= 16 and token in card):
        raise DatasetFactoryError(f"{CARD} holds an access token. Remove it, and publish again.")
