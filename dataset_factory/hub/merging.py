"""Merge a folder's manifest with the one that the repository already has."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from ..folder.selection import with_configs
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.manifest import DEFAULT, Config, Manifest
from .baseline import Baseline, Exchanged, result_entries, result_key

T = TypeVar("T")


@dataclass(frozen=True)
class Comparison:
    """The folder's manifest (`ours`), the repository's (`theirs`), and their last exchange."""

    ours: Manifest
    theirs: Manifest
    base: Baseline

    @property
    def edited(self) -> bool:
        """Whether rows, given labels or names differ, so that the two sides' configs can't mix."""
        return _edition(self.ours) != _edition(self.theirs)

    @property
    def continues(self) -> bool:
        """Whether the folder holds the repository's dataset, or a later version of it."""
        published, mine = self.theirs.configs, self.ours.configs.get(DEFAULT)
        witnesses = [DEFAULT] if DEFAULT in published else published
        if any(_same(published[name], self.base.configs.get(name)) for name in witnesses):
            return True
        return not self.edited and not (
            mine and DEFAULT in published and not _same(published[DEFAULT], mine)
        )

    def merge(self, chosen: Manifest, *, overwrite: bool, prune: bool) -> Manifest:
        """Their manifest with the `chosen` configs. What only they have stays, or is refused."""
        kept = {n: c for n, c in self.theirs.configs.items() if not prune or n in chosen.configs}
        configs = kept | {name: self._config(name, overwrite) for name in chosen.configs}
        _refuse_twins(configs)
        assets = _newer(chosen.assets, self.theirs.assets, self.base.assets)
        if self.edited:
            self._refuse_outdated(configs.keys() - chosen.configs.keys())
            configs, assets = {name: self.ours.configs[name] for name in configs}, self.ours.assets
        ordered = dict(sorted(configs.items(), key=lambda item: item[0] != DEFAULT))
        merged = with_configs(chosen.replace(configs=ordered, assets=assets), None)
        _refuse_orphans(merged, chosen.configs)
        return merged

    def _config(self, name: str, overwrite: bool) -> Config:
        mine, theirs = self.ours.configs[name], self.theirs.configs.get(name)
        base = self.base.configs.get(name)
        if theirs is None:
            return mine
        if _same(mine, theirs):
            return mine.replace(**_merged_results(mine, theirs, base))
        if overwrite or _same(theirs, base):
            return mine
        if _same(mine, base) and not self.edited:
            return theirs
        raise DatasetFactoryError(
            f"The repository has a different config {name!r}, which didn't come from this folder. "
            "Leave yours out with `config`, or replace theirs with `overwrite=True`."
        )

    def _refuse_outdated(self, others: Collection[str]) -> None:
        """Refuse to keep configs from before an edit: they hold old labels and removed photos."""
        fresh = self.ours.configs.keys() - self.ours.stale_configs.keys()
        if outdated := sorted(
            name
            for name in others
            if name not in fresh or not _same(self.theirs.configs[name], self.ours.configs[name])
        ):
            raise DatasetFactoryError(
                f"The repository has configs from before this folder's edits: {listing(outdated)}. "
                "Publish them too, as they are made from the edited rows, or remove them with "
                "`prune=True`."
            )


def _edition(manifest: Manifest) -> object:
    edits = [entry.id for entry in manifest.history if entry.rows or entry.labels]
    return manifest.source, manifest.vocabulary, manifest.classes, manifest.row_count, edits


def _same(config: Config, other: Config | Exchanged | None) -> bool:
    """Whether the labels are the same, whatever was measured of them."""
    other = Exchanged.of(other) if isinstance(other, Config) else other
    return other is not None and Exchanged.of(config).labels == other.labels


def _merged_results(mine: Config, theirs: Config, base: Exchanged | None) -> dict[str, Any]:
    """The `results` of both, each entry with its own origin."""
    merged: dict[str, Any] = {"results": {}, "result_origins": {}}
    ours, sent = result_entries(mine), Exchanged.of(mine).results.items()
    old = dict(sent & base.results.items()) if base else {}
    unchanged = {key: entry for key, entry in ours.items() if result_key(*key) in old}
    for (evaluator, key), (value, origin) in _newer(
        ours, result_entries(theirs), unchanged
    ).items():
        merged["results"].setdefault(evaluator, {})[key] = value
        if origin:
            merged["result_origins"].setdefault(evaluator, {})[key] = origin
    return merged


def _newer(ours: Mapping[Any, T], theirs: Mapping[Any, T], base: Mapping[Any, T]) -> dict[Any, T]:
    """Their entries, and ours where they lack one or we changed it."""
    return {**theirs, **{k: v for k, v in ours.items() if k not in theirs or v != base.get(k)}}


def _refuse_twins(configs: Collection[str]) -> None:
    lowered = [name.lower() for name in configs]
    if twins := [name for name in configs if lowered.count(name.lower()) > 1]:
        raise DatasetFactoryError(
            f"Configs {listing(twins)}, here and on the Hub, differ only in case. Leave yours out "
            "with `config`, or remove theirs with `prune=True`."
        )


def _refuse_orphans(merged: Manifest, chosen: Collection[str]) -> None:
    """Refuse an upload after which a config on the Hub would be stale."""
    for name, reason in merged.stale_configs.items():
        if name in chosen:
            remedy = "Publish it with what it came from, and `overwrite=True` if theirs is to go"
        else:
            remedy = "Leave out what it came from with `config`, or remove it with `prune=True`"
        raise DatasetFactoryError(f"On the Hub, {name!r} would be stale: {reason}. {remedy}.")
