"""The manifest that a repository gets when a folder is published over what it holds."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from ..folder.selection import with_configs
from ..pages.results import row_count
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.manifest import DEFAULT, Config, Manifest
from .baseline import Baseline

T = TypeVar("T")


def same_dataset(ours: Manifest, theirs: Manifest, base: Baseline) -> bool:
    """Whether both describe the same rows, so that their configs can stand side by side."""
    facts = [(m.source, m.vocabulary, m.classes, row_count(m)) for m in (ours, theirs)]
    mine, published = ours.configs.get(DEFAULT), theirs.configs.get(DEFAULT)
    if (
        mine
        and published
        and not any(_same(published, c) for c in (mine, base.configs.get(DEFAULT)))
    ):
        return False
    return facts[0] == facts[1]


def merge(
    ours: Manifest, theirs: Manifest, base: Baseline, *, overwrite: bool, prune: bool
) -> Manifest:
    """`theirs` with our configs. Work that only the Hub has is kept, or the merge is refused."""
    kept = {name: c for name, c in theirs.configs.items() if not prune or name in ours.configs}
    configs = dict(kept)
    for name, mine in ours.configs.items():
        configs[name] = _config(name, mine, kept.get(name), base.configs.get(name), overwrite)
    _refuse_twins(configs)
    _refuse_orphans(configs, kept, ours.configs)
    ordered = sorted(configs.items(), key=lambda item: item[0] != DEFAULT)
    merged = ours.replace(
        configs=dict(ordered), assets=_newer(ours.assets, theirs.assets, base.assets)
    )
    return with_configs(merged, merged.configs)


def _config(
    name: str, mine: Config, theirs: Config | None, base: Config | None, overwrite: bool
) -> Config:
    if theirs is None:
        return mine
    if _same(mine, theirs):
        before = base.results if base else {}
        results = {
            key: _newer(found, theirs.results.get(key, {}), before.get(key, {}))
            for key, found in mine.results.items()
        }
        return mine.replace(results={**theirs.results, **results})
    if overwrite or _same(theirs, base):
        return mine
    if _same(mine, base):
        return theirs
    raise DatasetFactoryError(
        f"The repository has a different config {name!r}, which didn't come from this folder. "
        "Leave yours out with `config`, or replace theirs with `overwrite=True`."
    )


def _same(config: Config, other: Config | None) -> bool:
    """Whether the labels are the same, whatever was measured of them."""
    return other is not None and _labels(config) == _labels(other)


def _labels(config: Config) -> object:
    return config.attributes, config.seen_attributes, [file.sha256 for file in config.files]


def _newer(ours: Mapping[str, T], theirs: Mapping[str, T], base: Mapping[str, T]) -> dict[str, T]:
    """Their entries, and ours where they lack one or we changed it."""
    return {**theirs, **{k: v for k, v in ours.items() if k not in theirs or v != base.get(k)}}


def _refuse_twins(configs: Collection[str]) -> None:
    lowered = [name.lower() for name in configs]
    if twins := [name for name in configs if lowered.count(name.lower()) > 1]:
        raise DatasetFactoryError(
            f"Configs {listing(twins)}, here and on the Hub, differ only in case. Leave yours out "
            "with `config`, or remove theirs with `prune=True`."
        )


def _refuse_orphans(
    configs: Mapping[str, Config], theirs: Mapping[str, Config], ours: Collection[str]
) -> None:
    for name, config in theirs.items():
        parent = config.provenance.parent or ""
        if name in ours or parent not in theirs:
            continue
        if theirs[parent].provenance != configs[parent].provenance and not _same(
            theirs[parent], configs[parent]
        ):
            raise DatasetFactoryError(
                f"Config {parent!r} can't be replaced, since {name!r} on the Hub came from it. "
                f"Leave it out with `config`, or remove {name!r} with `prune=True`."
            )
