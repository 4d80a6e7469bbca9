"""`diff`: what differs between two datasets, two versions of one, or two configs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..folder import Folder, FolderLike
from ..folder.copies import digest_of
from ..folder.edits.labels import moved_rows
from ..folder.edits.step import name_hash
from ..folder.spreadsheet import to_csv_bytes
from ..folder.stored_photos import photos_in
from ..hub.access import open_dataset
from ..hub.names import hub_id
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.files import write_atomically
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT, Manifest
from ..schemas.result import Result, lines
from .curation.table_output import csv_target


@dataclass(frozen=True)
class Diff(Result):
    """What differs between dataset A and dataset B.

    `added` and `removed` count rows. `changed` counts labels, among the rows and attributes that
    both have: `filled` of them were unknown in A, and `cleared` are unknown in B. `by_attribute`
    counts them under their name in B. The other counts are of rows. `photos_changed` is None if the
    photos were not compared.
    """

    added: int
    removed: int
    changed: int
    filled: int
    cleared: int
    rows_changed: int
    locations_changed: int
    classes_changed: int
    splits_changed: int
    photos_changed: int | None
    attributes_added: tuple[str, ...]
    attributes_removed: tuple[str, ...]
    renamed: dict[str, str]
    by_attribute: dict[str, int]
    added_ids: tuple[str, ...] = field(repr=False)
    removed_ids: tuple[str, ...] = field(repr=False)

    def describe(self) -> str:
        flipped = self.changed - self.filled - self.cleared
        most = sorted(self.by_attribute.items(), key=lambda item: -item[1])
        facts = {
            "Rows added": self.added and f"{self.added:,} ({listing(self.added_ids, 3)})",
            "Rows removed": self.removed and f"{self.removed:,} ({listing(self.removed_ids, 3)})",
            "Labels changed": self.changed
            and f"{self.changed:,} ({flipped:,} flipped, {self.filled:,} filled in, "
            f"{self.cleared:,} now unknown)",
            "By attribute": listing(f"{name} {count:,}" for name, count in most),
            "Rows with other labels": self.rows_changed,
            "Rows with other locations": self.locations_changed,
            "Rows with another class": self.classes_changed,
            "Rows in another split": self.splits_changed,
            "Rows with another photo": self.photos_changed,
            "Attributes added": listing(self.attributes_added),
            "Attributes removed": listing(self.attributes_removed),
            "Renamed": listing(f"{old!r} to {new!r}" for old, new in self.renamed.items()),
        }
        found = [f"{title}: {text}" for title, text in facts.items() if text]
        return lines(*found) or "No difference."


def diff(
    a: FolderLike,
    b: FolderLike | None = None,
    config: str | Sequence[str] = DEFAULT,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Diff:
    """Compare two folders, configs or Hub revisions.

    Rows are matched by id, and labels by name. Renames in the history of either are followed.

    Args:
        a: A dataset folder, or a Hub id such as `USER/REPO@REVISION`.
        b: The dataset to compare it with. By default the same one.
        config: The config to compare. Give two to compare one on each side.
        out: A CSV file to write every difference to.
        overwrite: Replace `out` if it exists.

    Command (Curate):
        dataset-factory diff A [B]

    Example:
        >>> diff("shoes-v1", "shoes").added
        50
        >>> diff("shoes", config=["default", "filled"]).cleared
        0
    """
    configs = [config] if isinstance(config, str) else list(config)
    if not 1 <= len(configs) <= 2 or (b is None and len(configs) < 2):
        raise DatasetFactoryError("Give two datasets, or `config` twice: once for each side.")
    target, sources = csv_target(out, overwrite), (a, a if b is None else b)
    first, second = map(open_dataset, sources)
    old, new = first.labels(configs[0]), second.labels(configs[-1])
    attributes = _later_names(first.manifest, second.manifest, "attribute")
    classes = _later_names(first.manifest, second.manifest, "class")
    names = {attributes[name]: name for name in old.names}
    shared = [name for name in new.names if name in names]
    in_old, in_new = set(old.ids), set(new.ids)
    both = [row for row in new.ids if row in in_old]
    before, after = (
        old.align(both).select(names[name] for name in shared),
        new.align(both).select(shared),
    )
    cells = before.attributes != after.attributes
    facts = {
        "class": (
            np.array([*classes.values(), ""], object)[before.label],
            np.array([*second.manifest.class_names, ""], object)[after.label],
        ),
        "split": (before.split, after.split),
    }
    local = not any(map(hub_id, sources))
    photos = _changed_photos(first, second, configs) if local else None
    result = Diff(
        added=len(new) - len(both),
        removed=len(old) - len(both),
        changed=int(cells.sum()),
        filled=int((cells & (before.attributes < 0)).sum()),
        cleared=int((cells & (after.attributes < 0)).sum()),
        rows_changed=int(cells.any(axis=1).sum()),
        locations_changed=int(moved_rows(before, after).sum()),
        classes_changed=int(np.not_equal(*facts["class"]).sum()),
        splits_changed=int(np.not_equal(*facts["split"]).sum()),
        photos_changed=None if photos is None else len(photos),
        attributes_added=tuple(name for name in new.names if name not in names),
        attributes_removed=tuple(names[name] for name in names if name not in new.names),
        renamed={x: y for x, y in (*attributes.items(), *classes.items()) if x != y},
        by_attribute={n: int(c) for n, c in zip(shared, cells.sum(axis=0), strict=True) if c},
        added_ids=tuple(row for row in new.ids if row not in in_old),
        removed_ids=tuple(row for row in old.ids if row not in in_new),
    )
    if target:
        lines = _lines(result, before, after, facts, photos or [])
        write_atomically(target, to_csv_bytes(["id", "change", "attribute", "old", "new"], lines))
    return result


def _later_names(first: Manifest, second: Manifest, kind: str) -> dict[str, str]:
    """What each name of `first` is in `second`: back to where they parted, and then forward."""
    shared = {entry.id for entry in first.history} & {entry.id for entry in second.history}
    back, forward = (
        [
            pair
            for e in m.history
            if e.id not in shared and e.renamed and (e.renamed.kind == "class") == (kind == "class")
            for pair in e.renamed.names.items()
        ]
        for m in (first, second)
    )
    ours, theirs = (
        m.class_names if kind == "class" else m.vocabulary.names for m in (first, second)
    )
    names = {name: name_hash(name) for name in ours}  # the history holds only hashes
    for old, new in [(new, old) for old, new in back[::-1]] + forward:
        names = {n: name_hash(new) if now == name_hash(old) else now for n, now in names.items()}
    spelled = {name_hash(name): name for name in (*ours, *theirs)}
    names = {name: spelled.get(now, name) for name, now in names.items()}
    taken = set(names.values())
    # An unrelated dataset may have the new name without the rename.
    return {
        n: n if now not in theirs and n in theirs and n not in taken else now
        for n, now in names.items()
    }


def _changed_photos(first: Folder, second: Folder, configs: Sequence[str]) -> list[str] | None:
    """The ids whose image files differ. Shards that both have are not read."""
    sides = [
        (first, first.manifest.config(configs[0])),
        (second, second.manifest.config(configs[-1])),
    ]
    if not all("image" in config.columns for _, config in sides):
        return None
    shared = set.intersection(*({file.sha256 for file in config.shards} for _, config in sides))
    old, new = (
        {
            row: digest_of(content)
            for file in config.shards
            if file.sha256 not in shared and first.root != second.root
            for row, content in photos_in(folder, file)
        }
        for folder, config in sides
    )
    return [row for row, digest in new.items() if old.get(row, digest) != digest]


def _lines(
    result: Diff,
    before: Labels,
    after: Labels,
    facts: Mapping[str, tuple[np.ndarray, np.ndarray]],
    photos: Sequence[str],
) -> Iterator[Sequence[object]]:
    listed = {"added": result.added_ids, "removed": result.removed_ids, "photo": photos}
    listed["locations"] = after.ids[moved_rows(before, after)].tolist()
    for change, ids in listed.items():
        yield from ([row, change, "", "", ""] for row in ids)
    for change, (old, new) in facts.items():
        yield from ([after.ids[r], change, "", old[r], new[r]] for r in np.flatnonzero(old != new))
    for row, column in np.argwhere(before.attributes != after.attributes):
        values = (int(labels.attributes[row, column]) for labels in (before, after))
        yield [after.ids[row], "label", after.names[column], *values]
