"""`duplicates`: rows that show the same photo."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from ..editing import edit
from ..folder import Folder, FolderLike
from ..folder.copies import Copies, Groups, across_splits
from ..folder.edits.labels import rows_of
from ..folder.spreadsheet import to_csv_bytes
from ..folder.stored_photos import photos_by_id
from ..hub.access import open_dataset
from ..hub.names import hub_id
from ..near_copies.grouping import add_thumbnails, group_copies
from ..near_copies.thumbnails import ThumbnailFile
from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError, counted, listing
from ..schemas.files import write_atomically
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT, FORMAT_VERSION
from ..schemas.result import Result, lines, text_table
from .curation.table_output import csv_target


@dataclass(frozen=True)
class GroupFacts:
    """Whether a group's pixels are `identical`, its rows' `splits`, and where they `disagree`.

    That is in these attributes, and in "class" if their classes differ.
    """

    identical: bool
    splits: tuple[str, ...]
    across_splits: bool
    disagree: tuple[str, ...]


@dataclass(frozen=True)
class Duplicates(Result):
    """`groups` are lists of ids, and `facts` has an entry for each.

    A group starts with the row that is best to keep: the one with the most labels, and then the
    largest. `redundant` lists all the others.
    """

    groups: Groups
    facts: tuple[GroupFacts, ...]
    redundant: tuple[str, ...]
    rows: int

    def table_rows(self) -> object:
        return [
            {"group": number, "id": row, "keep": row == ids[0], "split": split}
            | {"identical": facts.identical, "disagree": facts.disagree}
            for number, (ids, facts) in enumerate(zip(self.groups, self.facts, strict=True))
            for row, split in zip(ids, facts.splits, strict=True)
        ]

    def describe(self, out: str | None = None) -> str:
        found, shown = list(zip(self.groups, self.facts, strict=True)), 30
        found.sort(key=lambda pair: (not pair[1].across_splits, not pair[1].disagree))
        rows = (
            [
                *(kept, listing(others, 3), "identical" if facts.identical else "near"),
                *(" + ".join(dict.fromkeys(facts.splits)), listing(facts.disagree, 3) or None),
            ]
            for (kept, *others), facts in found[:shown]
        )
        advice = "To drop the copies, give --out copies.csv, then run `remove --list copies.csv`."
        return lines(
            found and text_table(["keep", "copies", "files", "splits", "labels disagree in"], rows),
            found[shown:] and f"… and {len(found) - shown:,} more. --out and --json list them all.",
            f"{counted(len(found), 'group')} of copies among {counted(self.rows, 'photo')}: "
            f"{sum(facts.across_splits for facts in self.facts):,} across splits, "
            f"{sum(bool(facts.disagree) for facts in self.facts):,} with labels that disagree.",
            found and not out and advice,
        )


def duplicates(
    path: FolderLike, *, out: str | Path | None = None, overwrite: bool = False
) -> Duplicates:
    """Find identical and near-identical photos.

    That includes copies that were resized, recompressed or lightly cropped, but not photos that
    differ in a detail, such as a scratch. Copies in different splits are recorded for the card and
    for `validate`. No row is removed.

    Args:
        path: A dataset folder or a Hub id.
        out: A CSV file for the redundant rows, which `remove` reads.
        overwrite: Replace `out` if it exists.

    Command (Curate):
        dataset-factory duplicates DIR

    Example:
        >>> remove("shoes", duplicates("shoes").redundant).summary
        'Removed 4 photos with 12 answers'
    """
    target, folder = csv_target(out, overwrite), open_dataset(path)
    if "image" not in folder.manifest.config(DEFAULT).columns:
        raise DatasetFactoryError(
            f"{path} has no images to compare. `dataset-factory join` adds published photos."
        )
    copies = Copies.of(folder)
    ids = list(copies.splits)
    file = {row: number for number, rows in enumerate(copies.ids.values()) for row in rows}
    if folder.manifest.of_objects:  # two pawns may look just alike, and still be two objects
        note("Among objects, only the same box in identical photos counts as a copy.")
        groups = [rows for rows in copies.ids.values() if rows[1:]]
    else:
        groups = _alike(folder, ids, file)
    result = _described(folder, groups, file)
    if not hub_id(path):
        _record(folder, across_splits(result.groups, copies.splits))
    if target:
        header = ["id", "copy_of", "identical", "across_splits", "disagree"]
        lines = (
            [row, kept, int(facts.identical), int(facts.across_splits), "; ".join(facts.disagree)]
            for (kept, *others), facts in zip(result.groups, result.facts, strict=True)
            for row in others
        )
        write_atomically(target, to_csv_bytes(header, lines))
    return result


def _alike(folder: Folder, ids: list[str], file: dict[str, int]) -> list[list[str]]:
    """The groups of near copies, each with its largest photo first."""
    position = {name: row for row, name in enumerate(ids)}

    def read(rows: Collection[int]) -> dict[int, bytes]:
        return {position[i]: image for i, image in photos_by_id(folder, [ids[r] for r in rows])}

    with SpooledTemporaryFile(max_size=200 << 20) as scratch:
        pixels = add_thumbnails(folder, thumbnails := ThumbnailFile(scratch))
        numbers = group_copies(thumbnails.take, np.array([file[i] for i in ids]), read)
    members = defaultdict(list)
    for row, group in enumerate(numbers):
        members[group].append(row)
    groups = [sorted(rows, key=lambda row: -pixels[row]) for rows in members.values() if rows[1:]]
    return [[ids[row] for row in rows] for rows in groups]


def _described(folder: Folder, groups: list[list[str]], file: dict[str, int]) -> Duplicates:
    """`file` numbers the distinct image files."""
    table, split = rows_of(folder, (row for group in groups for row in group))
    labels = Labels.from_table(table, folder.manifest.config(DEFAULT).attributes, split)
    names, known = np.array(labels.names, object), (labels.attributes >= 0).sum(axis=1)
    ordered, facts, start = [], [], 0
    for group in groups:
        rows = np.arange(start, start := start + len(group))
        rows = rows[np.argsort(-known[rows], kind="stable")]
        values, classes = labels.attributes[rows], set(labels.label[rows].tolist()) - {-1}
        disagree = [*names[(values == 1).any(axis=0) & (values == 0).any(axis=0)]]
        ordered.append(tuple(labels.ids[rows]))
        facts.append(
            GroupFacts(
                identical=len({file[row] for row in group}) == 1,
                splits=tuple(split[rows]),
                across_splits=len(set(split[rows])) > 1,
                disagree=("class", *disagree) if len(classes) > 1 else tuple(disagree),
            )
        )
    redundant = tuple(row for group in ordered for row in group[1:])
    return Duplicates(tuple(ordered), tuple(facts), redundant, len(file))


def _record(folder: Folder, copies: Groups) -> None:
    """A folder of an older format, or one that can't be written, stays as it is."""
    if copies != folder.manifest.copies and folder.manifest.format_version == FORMAT_VERSION:
        with suppress(OSError), edit(folder.root) as editor:
            if editor.manifest.revisions([DEFAULT]) == folder.manifest.revisions([DEFAULT]):
                editor.manifest = editor.manifest.replace(copies=copies)
