"""The base of every record that is stored as JSON."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import listing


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
