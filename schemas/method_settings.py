"""One mapping of settings for several methods at once."""

from collections.abc import Collection, Mapping
from typing import Any

from .errors import DatasetFactoryError, listing


def settings_by_method(
    settings: Mapping[str, Any] | None, declared: Mapping[str, Collection[str]]
) -> dict[str, dict[str, Any]]:
    """Hand each KEY to all methods that have `declared` it, and each METHOD.KEY to that one."""
    found: dict[str, dict[str, Any]] = {method: {} for method in declared}
    for given, value in sorted((settings or {}).items(), key=lambda item: "." in item[0]):
        key = given.replace("-", "_").rpartition(".")[2]
        named = [m for m in declared if "." not in given or names_method(given, m)]
        if not (takers := [method for method in named if key in declared[method]]):
            offers = (f"{m} takes {listing(declared[m], 30) or 'none'}" for m in named or declared)
            raise DatasetFactoryError(f"There is no setting {given!r}: {'; '.join(offers)}.")
        for method in takers:
            found[method][key] = value
    return found


def names_method(setting: str, method: str) -> bool:
    """Whether a setting is METHOD.KEY. A "package.module:Class" also answers to "Class"."""
    prefix = setting.replace("-", "_").rpartition(".")[0]
    return prefix in (method.replace("-", "_"), method.rpartition(":")[2])


def settings_text(settings: Mapping[str, Any]) -> str:
    """Settings as `--set` takes them."""
    return " ".join(f"{key}={setting_text(value)}" for key, value in sorted(settings.items()))


def setting_text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
