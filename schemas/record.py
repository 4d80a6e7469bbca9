"""The base of every record that is stored as JSON."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import DatasetFactoryError, listing


class Record(BaseModel):
    """An immutable record that refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return type(self)(**{**dict(self), **changes})


def require_unique(names: Iterable[str], what: str) -> None:
    """Raise `ValueError`, as pydantic validators do, if a name is repeated."""
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"repeated {what}: {listing(repeated)}")


def explain(error: ValidationError, model: type[BaseModel] | None = None) -> str:
    """One line that names each bad field. With `model`, an unknown field gets the valid ones."""
    return listing((_problem(dict(found), model) for found in error.errors()), 4)


def _problem(found: dict[str, Any], model: type[BaseModel] | None) -> str:
    place = ".".join(map(str, found["loc"]))
    if found["type"] == "missing":
        return f"{place} is missing"
    if found["type"] == "extra_forbidden":
        fields = _fields_at(model, found["loc"][:-1])
        return f"there is no field {place}" + (f" (valid: {listing(fields, 40)})" if fields else "")
    text = found["msg"].removeprefix("Value error, ")
    if text.startswith("Input should "):
        plain = isinstance(found["input"], str | int | float)
        got = f", not {found['input']!r:.60}" if plain else ""
        return f"{place or 'it'} must {text.removeprefix('Input should ')}{got}"
    return f"{place}: {text}" if place else text


def _fields_at(model: type[BaseModel] | None, place: Iterable[str | int]) -> list[str]:
    """The fields of the records that lie at `place` within `model`."""
    models = _models_in(model)
    for step in place:  # a step that is no field is an index, a key or a member of a union
        inner = [m.model_fields[str(step)].annotation for m in models if step in m.model_fields]
        models = [m for annotation in inner for m in _models_in(annotation)] or models
    return list(dict.fromkeys(name for m in models for name in m.model_fields))


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if arguments := get_args(annotation):
        return [model for argument in arguments for model in _models_in(argument)]
    is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return [annotation] if is_model else []


def versioned_json(text: str | bytes, newest: int, where: object, what: str) -> dict[str, Any]:
    """Parse a JSON object whose `format_version` this release can read."""
    try:
        data = json.loads(text)
    except RecursionError:
        raise DatasetFactoryError(f"{where} is nested too deeply to be {what}.") from None
    if not isinstance(data, dict) or not isinstance(version := data.get("format_version"), int):
        raise DatasetFactoryError(f"{where} is not {what}.")
    if version > newest:
        raise DatasetFactoryError(
            f"{where} has format version {version}, and this release reads up to {newest}. "
            "Upgrade dataset-factory."
        )
    return data
