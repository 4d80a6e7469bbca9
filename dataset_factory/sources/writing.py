"""Writing the rows of any source as a new dataset."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from ..editing import create
from ..folder import Editor, Folder
from ..folder.edits.kept import keep_columns
from ..folder.photos import photo_digest, prepare
from ..parallel.progress import bar, note
from ..parallel.threads import thread_map
from ..schemas.answers import explain_conflicts
from ..schemas.columns import COLUMNS, arrow_schema
from ..schemas.errors import DatasetFactoryError, check_choice, counted, listing
from ..schemas.manifest import DEFAULT, SPLITS, ClassRecord, Manifest, Provenance, Source
from ..schemas.record import explain
from ..schemas.vocabulary import Vocabulary, positions
from .images.files import image_file
from .labels.table import repeated
from .splitting import class_records, draw_splits

Row = Mapping[str, Any]
Batch = tuple[str, pa.Table]
_BATCH_ROWS = 32
_ROW_KEYS = ("id", "attributes", "image", "locations", "class", "split")


def write_from_rows(
    path: str | Path,
    rows: Iterable[Row] | Iterable[Batch],
    *,
    vocabulary: Vocabulary,
    classes: Sequence[str] | Sequence[ClassRecord],
    source: Source,
    provenance: Provenance,
    unseen_classes: Collection[str] = (),
    class_matrix: np.ndarray | None = None,
    keep: Sequence[str] = (),
    seed: int = 0,
) -> Folder:
    """Make a dataset from dicts or stored tables. `write_dataset` describes the arguments."""
    kept: dict[str, list[Any]] = {name: [] for name in keep}
    ids: list[str] = []

    def set_aside(row: Any) -> Any:
        if not (kept and isinstance(row, Mapping)):
            return row
        ids.append(str(row.get("id")))
        for name, values in kept.items():
            values.append(row.get(name))
        return {key: value for key, value in row.items() if key not in kept or key in _ROW_KEYS}

    records = _class_records(classes or ["all"], unseen_classes, seed)
    with new_dataset(path, source, vocabulary, records) as editor:
        batches = _batches(map(set_aside, rows), editor.manifest, seed)
        editor.add_config(DEFAULT, batches, provenance, matrix=class_matrix)
        keep_columns(editor, ids, {name: _as_array(name, own) for name, own in kept.items()})
    return editor.folder


@contextmanager
def new_dataset(
    path: str | Path, source: Source, vocabulary: Vocabulary, classes: Sequence[ClassRecord]
) -> Iterator[Editor]:
    """Begin a dataset, to which the block adds the config `default`."""
    try:
        manifest = Manifest(source=source, vocabulary=vocabulary, classes=classes)
    except ValidationError as error:
        raise DatasetFactoryError(f"The dataset can't be made: {explain(error)}.") from error
    with create(path, manifest) as editor:
        yield editor
    if copies := editor.manifest.copies:
        groups = listing((" = ".join(group[:3]) for group in copies), 3)
        note(f"Identical copies of {counted(len(copies), 'photo')} lie in two splits: {groups}.")


def _as_array(name: str, values: list[Any]) -> pa.Array:
    if all(value is None for value in values):
        raise DatasetFactoryError(f"No row has a value for {name!r}, which `keep` names.")
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise DatasetFactoryError(f"The column {name!r} can't be kept: {error}") from error


def tables_by_split(
    split: np.ndarray, table: Callable[[np.ndarray], pa.Table], chunk: int
) -> Iterator[Batch]:
    """Call `table(rows)` on `chunk` rows at a time, on threads, with a progress bar."""
    rows = {name: np.flatnonzero(split == name) for name in SPLITS}
    chunks = [(n, r[i : i + chunk]) for n, r in rows.items() for i in range(0, len(r), chunk)]
    with bar("Importing images", len(split)) as advance:
        for name, made in thread_map(lambda c: (c[0], table(c[1])), chunks):
            yield name, made
            advance(len(made))


def _class_records(
    classes: Sequence[Any], unseen_classes: Collection[str], seed: int
) -> Sequence[ClassRecord]:
    if isinstance(classes[0], ClassRecord):
        return classes
    split = np.full(len(classes), "train", object)
    split[positions(unseen_classes, classes, "classes")] = "test_unseen"
    return class_records(classes, np.arange(len(classes)), split, np.random.default_rng(seed))


def _batches(rows: Iterable[Any], manifest: Manifest, seed: int) -> Iterator[Batch]:
    ids: set[str] = set()
    for is_row, run in groupby(rows, lambda row: isinstance(row, Mapping)):
        for split, table in _tables(run, manifest, seed) if is_row else run:
            new = table["id"].to_pylist()
            if twice := ids.intersection(new) or repeated(new):
                raise DatasetFactoryError(f"Each row needs an id of its own: {listing(twice)}.")
            ids.update(new)
            yield split, table


def _tables(rows: Iterator[Row], manifest: Manifest, seed: int) -> Iterator[Batch]:
    stored, columns = thread_map(partial(_stored, manifest, seed), rows), set[str]()
    while batch := list(islice(stored, _BATCH_ROWS)):
        columns = columns or set(batch[0][1])
        if odd := next((row for _, row in batch if row.keys() != columns), None):
            differing = listing(sorted(odd.keys() ^ columns))
            raise DatasetFactoryError(f"Row {odd['id']!r} differs from the first in {differing}.")
        for name in SPLITS:
            if some := [row for split, row in batch if split == name]:
                try:
                    yield name, pa.Table.from_pylist(some, arrow_schema(columns))
                except (pa.ArrowException, OverflowError) as error:
                    near = some[0]["id"]
                    raise DatasetFactoryError(f"A row from {near!r} on: {error}.") from error


def _stored(manifest: Manifest, seed: int, given: Row) -> tuple[str, dict[str, Any]]:
    """A row's split, and its columns in the stored form."""
    row, names = dict(given), manifest.vocabulary.names
    name, split = row.pop("class", None), row.pop("split", None)
    if row.keys() - COLUMNS.keys() or "label" in row or not row.keys() >= {"id", "attributes"}:
        others = listing((c for c in COLUMNS if c not in ("id", "attributes", "label")), 30)
        raise DatasetFactoryError(
            f"A row has {listing(given, 20)}. It needs id and attributes, and may have class, "
            f"split, {others}."
        )
    row["id"], row["label"] = str(row["id"]), -1 if manifest.source.classified else 0
    if name is not None:
        (row["label"],) = positions([name], manifest.class_names, "classes")
    if isinstance(known := row["attributes"], Mapping):
        labels = dict(zip(positions(known, names), known.values(), strict=True))
        row["attributes"] = [labels.get(column, -1) for column in range(len(names))]
    if len(row["attributes"]) != len(names) or not np.isin(row["attributes"], (1, 0, -1)).all():
        raise DatasetFactoryError(f"Row {row['id']!r} needs {len(names)} labels of 1, 0 or -1.")
    row["attributes"] = np.array(row["attributes"], np.int8)
    if conflict := next(explain_conflicts(row["attributes"][None], manifest.vocabulary), None):
        raise DatasetFactoryError(f"In row {row['id']!r}, {conflict[1]}.")
    row["locations"] = [
        {**place, "attribute": positions([place["attribute"]], names)[0]}
        for place in row.get("locations", ())
    ]
    key = row["id"]
    if "image" in row:
        content = prepare(image_file(row["image"]), f"The image of {key!r}").content
        row["image"], key = {"bytes": content}, photo_digest(content)
    unseen = row["label"] >= 0 and not manifest.classes[row["label"]].seen
    split = split or draw_splits([key], np.array([unseen]), seed)[0]
    check_choice(split, SPLITS, "split")
    if (split == "test_unseen") != unseen:
        raise DatasetFactoryError(
            f"Row {row['id']!r} is in {split}, but test_unseen is for all images of "
            "`unseen_classes`, and no others."
        )
    return split, row
