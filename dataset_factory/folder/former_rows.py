"""What a folder remembers of rows that it no longer has, and of where its photos came from.

With this, the name of a removed row never means another row, and `add` doesn't bring a removed
photo back. Only hashes are kept, in the hidden folder, so they outlive `purge` and are never
published.
"""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..schemas.manifest import Manifest
from ..schemas.record import Record
from .layout import HIDDEN
from .row_names import spellings

_FILE = f"{HIDDEN}/former-rows.jsonl"


class Trace(Record):
    """The hashes of one former row's `id`, `whole` spellings, `ends` and `pixels`.

    `removal` is the entry of the history that removed it, and is empty if its `add` was undone.
    `folders` are the names that the import found before the photos' paths.
    """

    id: str = ""
    whole: tuple[str, ...] = ()
    ends: tuple[str, ...] = ()
    pixels: str = ""
    removal: str = ""
    folders: tuple[str, ...] = ()


def hashed(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "replace")).hexdigest()[:16]


def remember_rows(
    root: Path,
    names: Mapping[str, Iterable[str]],
    pixels: Mapping[str, bytes] | None = None,
    removal: str = "",
) -> None:
    """Note rows that are about to go. `names` and `pixels` are by id."""

    def trace(row: str) -> Trace:
        whole, ends = ([hashed(*key) for key in keys] for keys in spellings(names[row]))
        digest = (pixels or {}).get(row, b"").hex()
        return Trace(id=hashed(row), whole=whole, ends=ends, pixels=digest, removal=removal)

    _append(root, map(trace, names))


def remember_folders(root: Path, folders: Iterable[str]) -> None:
    _append(root, [Trace(folders=sorted(map(hashed, folders)))])


def traces(root: Path) -> list[Trace]:
    """All that was noted. A line that a crash cut short belongs to no commit, and is left out."""
    found = []
    for line in (root / _FILE).read_bytes().splitlines() if (root / _FILE).is_file() else ():
        with suppress(ValueError):
            found.append(Trace.model_validate_json(line))
    return found


def removed_rows(root: Path, manifest: Manifest) -> list[Trace]:
    """The rows that `remove` took out, unless that was undone."""
    removals = {entry.id for entry in manifest.history}
    return [trace for trace in traces(root) if trace.removal in removals]


def _append(root: Path, new: Iterable[Trace]) -> None:
    with (root / _FILE).open("a", encoding="ascii") as file:
        file.writelines(f"\n{trace.model_dump_json(exclude_defaults=True)}" for trace in new)
