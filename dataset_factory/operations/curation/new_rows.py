"""Turning a user's further photos into rows of a dataset."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...folder import Folder
from ...folder.copies import Copies, across_splits
from ...folder.edits.changes import KEEP
from ...folder.edits.kept import keep_columns
from ...folder.edits.rows import append_rows
from ...folder.edits.seen import see_attributes, train_on_classes
from ...folder.edits.step import OLD_KEPT, Step
from ...folder.former_rows import hashed, removed_rows
from ...folder.linking import linked_rows
from ...folder.photos import prepare, upright_size
from ...folder.pixels import Outline, identity, is_stored_as
from ...folder.row_ids import splits_of
from ...folder.stored_photos import image_files, photos_by_id
from ...hub.fingerprints import FINGERPRINTS, Fingerprint, stored_fingerprints, to_parquet
from ...parallel.progress import note
from ...parallel.threads import thread_map
from ...schemas.columns import COLUMNS
from ...schemas.errors import DatasetFactoryError, counted, listing
from ...schemas.labels import from_matrix
from ...schemas.manifest import ASSETS, DEFAULT, SPLITS, Manifest
from ...sources.images.files import read_image
from ...sources.labels.reading import GivenLabels
from ...sources.own_images import note_contradictions, photo_digests, photo_tables, survey_photos
from ...sources.splitting import draw_splits, settle_tests
from ...sources.writing import Batch
from .new_names import class_numbers

#: The columns that a photo and its labels can fill.
_FILLED = {"id", "image", "label", "attributes", "locations", "file_name", "keypoints"}
_FILLED |= {"bbox", "certainties"}


def check_takes_photos(manifest: Manifest) -> None:
    if manifest.of_objects:
        raise DatasetFactoryError(
            "Each row of this dataset is an object, and `add` takes only whole photos. Import all "
            "the boxes again with `import objects`. `export coco` gives you those that are here, "
            "with their answers."
        )
    filled = {*_FILLED, *manifest.kept}
    if lacking := [name for name in manifest.config(DEFAULT).columns if name not in filled]:
        raise DatasetFactoryError(
            f"This dataset's rows have {listing(lacking)}, which a photo doesn't bring. "
            "`import folder` makes a dataset of photos."
        )


def new_photos(
    folder: Folder, given: GivenLabels, files: Mapping[str, Path], prefix: str, removed_too: bool
) -> tuple[GivenLabels, dict[str, Path]]:
    """The labels and files, by their new ids, of the photos that the dataset lacks."""
    paths = {prefix + name: files[name] for name in given.ids}
    known = _known(folder, paths)
    if known:
        labelled = given.stated[[name in known for name in paths]].any()
        note(
            f"Skipped {counted(len(known), 'photo')} that the dataset has: {listing(known, 3)}."
            + (" Their labels stay as they are." if labelled else "")
        )
    others = {name: path for name, path in paths.items() if name not in known}
    if removed := [] if removed_too else _removed_before(folder, others):
        note(
            f"Skipped {counted(len(removed), 'photo')} that had been removed: "
            f"{listing(removed, 10)}. `removed_too=True` brings them back."
        )
    skipped = {*known, *removed}
    new = np.array([name not in skipped for name in paths])
    given = replace(given, ids=np.array(list(paths), object))
    arrays = {
        key: value[new] for key, value in vars(given).items() if isinstance(value, np.ndarray)
    }
    kept = {name: values.filter(new) for name, values in given.kept.items()}
    locations = given.locations.take(np.flatnonzero(new))
    return replace(given, locations=locations, kept=kept, **arrays), paths


def _known(folder: Folder, paths: Mapping[str, Path]) -> dict[str, str]:
    """By name, the row that is called so already. It must have the same pixels."""
    config, white = folder.manifest.config(DEFAULT), folder.manifest.source.white
    columns = [name for name in ("id", "file_name") if name in config.columns]
    table = pa.concat_tables(table for _, table in folder.batches(DEFAULT, columns))
    row_of: dict[str, str] = {}
    for column in reversed(columns):  # an id counts for more than a file's name
        found = table.filter(pc.is_in(table[column], pa.array(list(paths), pa.string())))
        row_of |= zip(found[column].to_pylist(), found["id"].to_pylist(), strict=True)
    known = {name: row_of[name] for name in paths if name in row_of}
    name_of = {row: name for name, row in known.items()}

    def same(pair: tuple[str, bytes | Fingerprint]) -> tuple[str, bool]:
        name, old = name_of[pair[0]], pair[1]
        if isinstance(old, bytes):
            return name, is_stored_as(read_image(paths[name]), old, paths[name], white)
        new = Fingerprint.of(prepare(read_image(paths[name]), paths[name], white).content, name)
        return name, old.pixels == new.pixels if old.pixels else old.matches(new, any_scale=False)

    stored: Iterable[tuple[str, bytes | Fingerprint]] = photos_by_id(folder, name_of)
    if "image" not in folder.manifest.config(DEFAULT).columns:
        stored = [pair for pair in stored_fingerprints(folder).items() if pair[0] in name_of]
    if others := sorted(name for name, is_same in thread_map(same, stored) if not is_same):
        raise DatasetFactoryError(
            f"The dataset has other photos with the names {listing(others, 3)}: their pixels "
            'differ. Give the new ones a `prefix`, such as `prefix="batch-2/"`.'
        )
    return known


def _removed_before(folder: Folder, paths: Mapping[str, Path]) -> list[str]:
    """Return the names, among the photos to add, of those that the user removed earlier.

    Photos are compared by their pixels. A row that was removed while the dataset had no photos is
    compared by its name.
    """
    removed = removed_rows(folder.root, folder.manifest)
    pixels, names = {t.pixels for t in removed if t.pixels}, {t.id for t in removed if not t.pixels}

    def was_removed(name: str) -> bool:
        if hashed(name) in names or not pixels:
            return hashed(name) in names
        with suppress(DatasetFactoryError):  # damaged photos are named later, all at once
            stored = prepare(read_image(paths[name]), name, folder.manifest.source.white)
            return identity(stored.content).hex() in pixels
        return False

    return list(compress(paths, thread_map(was_removed, paths))) if removed else []


def add_rows(
    step: Step,
    given: GivenLabels,
    photos: Path,
    files: Mapping[str, Path],
    split: str | None,
    new_names: bool,
) -> None:
    """`files` are the new rows' paths, within the folder `photos`."""
    editor = step.editor
    editor.manifest = _with_white(editor.manifest, survey_photos(files, given.ids))
    asked = np.where(given.splits == "", split or "", given.splits)
    trained = set(given.classes[~np.isin(given.splits, ["test", "test_unseen"])])
    allow_new = new_names or editor.manifest.source.classified
    label = class_numbers(step, given.classes, allow_new, set(given.classes) - trained)
    label[label == KEEP] = -1 if editor.manifest.source.classified else 0
    rows = _NewRows(editor.folder, given, files, label, asked)
    earlier = editor.folder
    tables = rows.tables()
    linked = editor.manifest.photo_folders
    append_rows(editor, linked_rows(editor, tables, photos, files) if linked else tables)
    if given.kept:
        step.save_table(OLD_KEPT, keep_columns(editor, list(given.ids), given.kept))
    step.added = tuple(given.ids)
    see_attributes(editor, earlier, given.attributes[rows.split == "train"])
    train_on_classes(editor, label[rows.split == "train"])
    groups = [*editor.manifest.copies, *rows.copies.across_splits]
    splits = splits_of(editor.folder, (row for group in groups for row in group))
    editor.manifest = editor.manifest.replace(copies=across_splits(groups, splits))
    if rows.repeated:
        note(
            f"{counted(len(rows.repeated), 'new photo')} had an identical copy already: "
            f"{listing(rows.repeated, 3)}. `dataset-factory duplicates DIR` lists all copies."
        )
        now, new = editor.folder.labels(), set(rows.repeated)
        place = {name: row for row, name in enumerate(now.ids)}
        copies = ([place[i] for i in ids] for ids in rows.copies.ids.values() if new & set(ids))
        note_contradictions(copies, now.ids, now.attributes, now.label, now.names)
    if rows.fingerprints:
        content = to_parquet(stored_fingerprints(editor.folder) | rows.fingerprints)
        file = editor.add_file(ASSETS, "photo-fingerprints.parquet", content)
        assets = editor.manifest.assets | {FINGERPRINTS: file}
        editor.manifest = editor.manifest.replace(assets=assets)


def _with_white(manifest: Manifest, needed: float | None) -> Manifest:
    """All of a dataset's 16-bit photos have one white, which the first of them set."""
    if (white := manifest.source.white or needed) and needed and needed > white:
        raise DatasetFactoryError(
            f"The dataset's photos of over 8 bits were stored with {white:,.0f} as white, and the "
            "new ones have higher values, so their brightness would not compare. If they are from "
            "the same camera, import all photos into a new dataset. If not, add 8-bit copies."
        )
    return manifest.replace(source=manifest.source.replace(white=white))


class _NewRows:
    """`split`, `copies`, `repeated` and `fingerprints` are complete once `tables` has ended."""

    def __init__(
        self,
        folder: Folder,
        given: GivenLabels,
        files: Mapping[str, Path],
        label: np.ndarray,
        asked: np.ndarray,
    ) -> None:
        self._manifest, self._given, self._files, self._label = folder.manifest, given, files, label
        unseen = np.array([not record.seen for record in folder.manifest.classes] + [False])[label]
        seed = folder.manifest.source.settings.get("seed")
        digests, self._decoded = photo_digests(files, given.ids)
        drawn = draw_splits(digests, unseen, seed if isinstance(seed, int) else 0)
        self.split = np.where(asked == "", drawn, settle_tests(asked, unseen)).astype(object)
        if (wrong := (label >= 0) & ((self.split == "test_unseen") != unseen)).any():
            raise DatasetFactoryError(
                "All photos of unseen classes are in test_unseen, and no others, so these can't "
                f"have the split that they are given: {listing(given.ids[wrong], 3)}."
            )
        self._free = (asked == "") & ~unseen
        self.copies = Copies.of(folder, (Outline.of(read_image(files[i])) for i in given.ids))
        self.repeated: list[str] = []
        self.fingerprints: dict[str, Fingerprint] = {}

    def tables(self) -> Iterator[Batch]:
        row_of = {name: row for row, name in enumerate(self._given.ids)}
        splits, white = self.split.copy(), self._manifest.source.white
        found = photo_tables(self._files, self._given, self._label, splits, white, self._decoded)
        for _, table in found:
            ids, photos = table["id"].to_pylist(), image_files(table)
            for name, content in zip(ids, photos, strict=True):
                self._place(row_of[name], name, content)
            table, split = self._completed(table, photos), self.split[[row_of[i] for i in ids]]
            yield from ((name, table.filter(split == name)) for name in SPLITS if name in split)

    def _place(self, row: int, name: str, content: bytes) -> None:
        """A copy goes to the side, training or testing, on which its photo is."""
        digest = self.copies.key(content)
        if twins := self.copies.ids.get(digest):
            self.repeated.append(name)
            if self._free[row]:
                self.split[row] = (
                    "train" if self.copies.splits[twins[0]] == "train" else "test_seen"
                )
        self.copies.add(self.split[row], [name], [digest])
        if FINGERPRINTS in self._manifest.assets:
            self.fingerprints[name] = Fingerprint.of(content, name)

    def _completed(self, table: pa.Table, photos: list[bytes]) -> pa.Table:
        """CUB's columns: the box is the whole photo, and no certainty is given."""
        config = self._manifest.config(DEFAULT)
        if "bbox" in config.columns:
            boxes = [(0, 0, *upright_size(content, "A new photo")) for content in photos]
            table = table.append_column("bbox", pa.array(boxes, COLUMNS["bbox"].type))
        if "certainties" in config.columns:
            none = np.zeros((len(table), len(config.attributes)), np.int8)
            table = table.append_column("certainties", from_matrix("certainties", none))
        return table
