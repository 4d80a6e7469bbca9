"""The settings of annotators and GZSL methods, as `--set KEY=VALUE` or a dict gives them."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from .errors import DatasetFactoryError, listing
from .record import explain

Model = TypeVar("Model", bound=BaseModel)


def parse_settings(model: type[Model], given: Mapping[str, Any], method: str) -> Model:
    """Check settings against the fields of `model`.

    Text that a field refuses is tried as JSON, then as "none" or a list with commas. So `--set`
    takes `sizes=[1,2]`, `sizes=1,2` and `components=none`.
    """
    values = dict(given)
    first: ValidationError | None = None
    for read in (json.loads, _none_or_list, None):
        try:
            return model(**values)
        except ValidationError as error:
            first = first or error
            for name in {str(found["loc"][0]) for found in error.errors() if found["loc"]}:
                if read and isinstance(given.get(name), str):
                    with suppress(ValueError):
                        values[name] = read(given[name])
    assert first
    raise DatasetFactoryError(f"Invalid setting of {method}: {explain(first)}.") from first


def _none_or_list(text: str) -> list[str] | None:
    return None if text.lower() == "none" else text.split(",")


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
    texts = {
        key: ",".join(map(str, value)) if isinstance(value, list | tuple) else value
        for key, value in sorted(settings.items())
    }
    return " ".join(f"{key}={text}" for key, text in texts.items())
