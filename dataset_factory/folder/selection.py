"""The part of a dataset that is published, pulled or reported on."""

from collections.abc import Iterable

from ..schemas.manifest import Manifest

SWEEP_ASSETS = ("sweep", "sweep_table")


def with_configs(manifest: Manifest, names: str | Iterable[str] | None) -> Manifest:
    """The manifest of just these configs, or of all. The sweep's files go with its runs."""
    names = [names] if isinstance(names, str) else names or manifest.configs
    wanted = {name: manifest.config(name) for name in names}
    configs = {name: config for name, config in manifest.configs.items() if name in wanted}
    swept = any("sweep" in config.results for config in configs.values())
    assets = {
        role: file for role, file in manifest.assets.items() if swept or role not in SWEEP_ASSETS
    }
    return manifest.replace(configs=configs, assets=assets)


def has_images(manifest: Manifest) -> bool:
    return any("image" in config.columns for config in manifest.configs.values())
