"""The base of every record that is stored as JSON."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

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


def explain(error: ValidationError) -> str:
    """One line that names each bad field."""
    return listing(
        (f"{'.'.join(map(str, e['loc']))}: {e['msg']}".lstrip(": ") for e in error.errors()), 4
    )


def versioned_json(text: str | bytes, newest: int, where: object, what: str) -> dict[str, Any]:
    """Parse a JSON object whose `format_version` this release can read."""
    data = json.loads(text)
    if not isinstance(data, dict) or not isinstance(version := data.get("format_version"), int):
        raise DatasetFactoryError(f"{where} is not {what}.")
    if version > newest:
        raise DatasetFactoryError(
            f"{where} has format version {version}, and this release reads up to {newest}. "
            "Upgrade dataset-factory."
        )
    return data
