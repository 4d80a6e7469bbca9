"""Which class a saved annotator may load. Importing runs code, so a file can't choose freely.

A method outside the table is imported only for a file that this user fitted. The record of those
lies in the user's cache, where no dataset can bring one along.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from ..schemas.errors import DatasetFactoryError
from ..schemas.files import user_cache
from .contract import Annotator
from .registry import annotator_class, method_name

#: The classes fitted in this process, by their record. Those of a notebook can't be imported.
_fitted: dict[Path, type[Annotator]] = {}


def remember(kind: type[Annotator], annotator: bytes) -> None:
    """Record that this user fitted the file `annotator`. Failing that, `label` asks for `kind`."""
    if ":" in method_name(kind):
        record = _record(annotator)
        _fitted[record] = kind
        with suppress(OSError):
            record.parent.mkdir(parents=True, exist_ok=True)
            record.touch()


def pass_on(annotator: bytes, edited: bytes) -> None:
    """If this user fitted the file `annotator`, so they did its `edited` copy."""
    old, new = _record(annotator), _record(edited)
    if old in _fitted:
        _fitted[new] = _fitted[old]
    with suppress(OSError):
        if old.exists():
            new.touch()


def trusted_class(name: str, annotator: bytes) -> type[Annotator]:
    """The class that the file `annotator` names, if it is in the table or was fitted here."""
    if ":" in (name := method_name(name)):
        record = _record(annotator)
        if record in _fitted:
            return _fitted[record]
        if not record.exists():
            raise DatasetFactoryError(
                f"This annotator was fitted elsewhere, with the method {name!r}, and importing "
                f"that would run its code. If you trust it, give `method={name!r}`, or install "
                "it as an entry point."
            )
    return annotator_class(name)


def _record(annotator: bytes) -> Path:
    return user_cache() / "fitted" / hashlib.sha256(annotator).hexdigest()
