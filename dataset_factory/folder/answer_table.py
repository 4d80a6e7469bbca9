"""A config as a table with a row for each photo and a column for each question."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import pyarrow as pa

from ..schemas.answers import per_question, to_answers
from ..schemas.columns import MODEL_LABEL
from ..schemas.errors import DatasetFactoryError, listing
from ..schemas.guesses import Guesses
from ..schemas.labels import Labels, to_matrix
from ..schemas.manifest import DEFAULT, Manifest
from ..schemas.model_answers import confidence
from ..schemas.vocabulary import positions
from .export_marks import ANSWERS, AS_EXPORTED, Columns, marks

CONFIDENCE, ORIGIN = "{}_confidence", "{}_origin"
#: The cells of an origin column.
GIVEN, MODEL = "given", "model"
#: The columns that say where an object is.
OBJECT_PLACE = ("photo", "bbox")
#: The most rows whose cells are Python objects at a time.
_AT_ONCE = 20_000


class Readable(Protocol):
    """What is needed here of a `Folder`, which itself imports this module."""

    @property
    def manifest(self) -> Manifest: ...

    def labels(self, config: str, *, places: bool = True) -> Labels: ...

    def batches(self, config: str, columns: Iterable[str]) -> Iterator[tuple[str, pa.Table]]: ...


def answer_table(
    folder: Readable, config: str = DEFAULT, ids: Sequence[str] | None = None
) -> pa.Table:
    """The table of `Folder.to_pandas`, with `id` as its first column. `ids` chooses rows."""
    manifest, labels = folder.manifest, folder.labels(config, places=False)
    rows = (
        np.arange(len(labels)) if ids is None else np.array(positions(ids, labels.ids, "ids"), int)
    )
    labels = _with_all_attributes(labels, manifest.config(DEFAULT).attributes)
    by_model, scores = _model_labels(folder, config, labels)
    files, kept = _file_names(folder, config, labels.ids), kept_columns(folder, config)
    given = None if config == DEFAULT else folder.labels(DEFAULT).align(labels.ids[rows])

    def piece(places: np.ndarray) -> pa.Table:
        some, own = rows[places], labels.take(rows[places])
        cells = answer_cells(own, manifest)
        model = (None if values is None else values[some] for values in (by_model, scores))
        named = [("id", own.ids), *_answer_columns(manifest, own, cells, *model), *cells.items()]
        named += [("split", own.split), *((name, column[some]) for name, column in files)]
        _check_headings([name for name, _ in named] + [*kept, AS_EXPORTED])
        shown = {name: column for name, column in named[1:] if column.dtype == object}
        now = None if given is None else answer_cells(given.take(places), manifest)
        named.append((AS_EXPORTED, marks(ANSWERS, own.ids, shown, now)))
        return pa.table({name: _as_arrow(column) for name, column in named})

    pieces = np.array_split(np.arange(len(rows)), len(rows) // _AT_ONCE + 1)
    table = pa.concat_tables(map(piece, pieces))
    for name, column in kept.items():
        table = table.add_column(table.num_columns - 1, name, column.take(rows))
    return table


def _as_arrow(column: np.ndarray) -> pa.Array:
    return pa.array(column, pa.string() if column.dtype == object else None, from_pandas=True)


def kept_columns(folder: Readable, config: str) -> dict[str, pa.ChunkedArray]:
    """An object's `photo` and `bbox`, and the user's own columns, in the order of `labels`."""
    names = [*OBJECT_PLACE * folder.manifest.of_objects, *folder.manifest.kept]
    tables = [table for _, table in folder.batches(config, names)] if names else []
    return {name: pa.concat_tables(tables)[name] for name in names}


def as_cell(value: object) -> object:
    """A kept value as a CSV file or a workbook holds it. A list becomes JSON."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value) if isinstance(value, int) and abs(value) >= 10**15 else value


def answer_cells(labels: Labels, manifest: Manifest) -> Columns:
    """The cells that `relabel` can change: the answers, and the class if there are classes.

    `labels` has the attributes of `default`.
    """
    vocabulary = manifest.vocabulary_of(DEFAULT)
    names = [question.name for question in vocabulary.questions]
    cells = dict(zip(names, to_answers(labels.attributes, vocabulary).T, strict=True))
    if manifest.source.classified and "class" not in map(str.lower, names):
        cells["class"] = np.array([*manifest.class_names, None], object)[labels.label]
    return cells


def _with_all_attributes(labels: Labels, names: tuple[str, ...]) -> Labels:
    """The labels over these attributes. Those that their config lacks are unknown."""
    own = np.array(positions(labels.names, names))

    def widened(values: np.ndarray, nothing: float) -> np.ndarray:
        wide = np.full((len(values), len(names)), nothing, values.dtype)
        wide[:, own] = values
        return wide

    scores = None if labels.scores is None else widened(labels.scores, np.nan)
    attributes = widened(labels.attributes, -1)
    return replace(labels, names=names, attributes=attributes, scores=scores, peaks=None)


def _answer_columns(
    manifest: Manifest,
    labels: Labels,
    cells: Columns,
    by_model: np.ndarray | None,
    scores: np.ndarray | None,
) -> Iterator[tuple[str, np.ndarray]]:
    """Each question's column, which is taken out of `cells`, with its confidence and origin."""
    vocabulary = manifest.vocabulary_of(DEFAULT)
    sure = None if scores is None else confidence(scores, labels.attributes, vocabulary)
    guessed = None if by_model is None else per_question(by_model, vocabulary)
    for number, question in enumerate(vocabulary.questions):
        yield question.name, (answers := cells.pop(question.name))
        if guessed is not None and sure is not None:
            rounded = sure[:, number].astype(float).round(4)
            yield CONFIDENCE.format(question.name), np.where(guessed[:, number], rounded, np.nan)
        if guessed is not None:
            origin = np.where(guessed[:, number], MODEL, GIVEN).astype(object)
            origin[~answers.astype(bool)] = None
            yield ORIGIN.format(question.name), origin


def _model_labels(
    folder: Readable, config: str, labels: Labels
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """(N, A) which labels are a model's, and that model's scores. None where there are none."""
    manifest, record = folder.manifest, folder.manifest.config(config)
    if "origin" not in record.columns:
        return None if labels.scores is None else labels.attributes >= 0, labels.scores
    by_model = np.zeros(labels.attributes.shape, bool)
    by_model[:, positions(record.attributes, labels.names)] = np.concatenate(
        [
            to_matrix(table["origin"]) == MODEL_LABEL
            for _, table in folder.batches(config, ["origin"])
        ]
    )
    for name, revision in manifest.revisions(record.inputs).items():
        if revision == record.inputs[name] and "scores" in manifest.config(name).columns:
            return by_model, Guesses.of(folder.labels(name, places=False), labels).scores
    return by_model, labels.scores


def _file_names(folder: Readable, config: str, ids: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """The column `file_name`, unless the ids are those names."""
    files = file_names(folder, config)
    return [] if files is None or (files == ids).all() else [("file_name", files)]


def file_names(folder: Readable, config: str) -> np.ndarray | None:
    if "file_name" not in folder.manifest.config(config).columns:
        return None
    tables = folder.batches(config, ["file_name"])
    return np.concatenate([table["file_name"].to_numpy() for _, table in tables])


def _check_headings(headings: Sequence[str]) -> None:
    counts = Counter(heading.lower() for heading in headings)
    if twice := [repr(heading) for heading, count in counts.items() if count > 1]:
        raise DatasetFactoryError(
            f"The table would have two columns named {listing(twice)}. `rename` the question first."
        )
