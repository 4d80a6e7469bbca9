"""Rows of one of our own datasets, as `datasets.load_dataset` gives them, read as a label table."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..parallel.progress import note
from ..schemas.answers import BETWEEN, MAYBE, to_answers
from ..schemas.columns import ANSWERS
from ..schemas.errors import DatasetFactoryError
from ..schemas.questions import NO, NONE_OF_THESE, SEPARATOR, YES
from ..schemas.vocabulary import Attribute, Vocabulary
from .labels.table import Table

_REMEDY = '`vocabulary=Folder.open("DIR")` brings the questions of the dataset that it is from.'


def is_stored(table: Table) -> bool:
    """Whether `attributes` has a number for each attribute, without their names."""
    cell = table.columns.get("attributes", [None])[0]
    return isinstance(cell, list) and bool(cell) and all(type(value) is int for value in cell)


def vocabulary_of_answers(tables: list[Table]) -> Vocabulary:
    """The questions that `answers` names, each with the options that some row has."""
    texts: dict[str, set[str]] = {}
    for table in tables:
        if ANSWERS not in table.columns:
            raise DatasetFactoryError(f"{table} has `attributes` without their names. {_REMEDY}")
        for question, text in (item for cell in table.columns[ANSWERS] for item in cell.items()):
            texts.setdefault(question, set()).update([text] if text else [])
    names, groups = [], []
    for question, some in texts.items():
        if some <= {YES, NO}:
            names.append(question)
            continue
        longest_first = sorted(some, key=lambda text: (-text.count(BETWEEN), text))
        options = [o.removesuffix(MAYBE) for text in longest_first for o in text.split(BETWEEN)]
        own = [question + SEPARATOR + o for o in dict.fromkeys(options) if o != NONE_OF_THESE]
        names += own
        if set(options) == some and len(own) == len(some) > 1:
            groups.append(own)
    return Vocabulary(attributes=[Attribute(name=name) for name in names], one_of=groups)


def with_names(table: Table, vocabulary: Vocabulary, is_given: bool) -> Table:
    """The table with names in place of the numbers of attributes and keypoints.

    Numbers mean nothing without the vocabulary that they count in, so unless that `is_given`,
    only `answers` is read.
    """
    columns = {name: cells for name, cells in table.columns.items() if name != "file_name"}
    if set(columns.get("label", ())) in ({"all"}, {"0"}):  # a dataset without classes has one
        del columns["label"]
    labels, places = columns.pop("attributes"), columns.pop("locations", [])
    if not is_given or set(map(len, labels)) != {len(vocabulary.names)}:
        if ANSWERS not in columns:
            raise DatasetFactoryError(f"{table} has other attributes than `vocabulary`. {_REMEDY}")
        lost = ", and not `locations`" * any(places)
        if lost or not is_given:
            note(f"The labels of {table} are read from `{ANSWERS}`{lost}. {_REMEDY}")
        asked = {question.name for question in vocabulary.questions}
        empty = {name for name in columns[ANSWERS][0] if not is_given and name not in asked}
        columns[ANSWERS] = [{q: c[q] for q in c.keys() - empty} for c in columns[ANSWERS]]
        return replace(table, columns=columns)
    if ANSWERS in columns:
        _check_agreement(table, columns.pop(ANSWERS), np.array(labels, np.int8), vocabulary)
    names = vocabulary.names
    values = np.array(["0", "1", "?"], object)[np.array(labels)]
    columns["attributes"] = [dict(zip(names, row, strict=True)) for row in values]
    located = [[{**p, "attribute": names[p["attribute"]]} for p in some] for some in places]
    for some, points in zip(located, columns.pop("keypoints", ()), strict=False):
        shown = zip(vocabulary.keypoints, points, strict=False)
        some += [{"part": name, **point} for name, point in shown if point["visible"]]
    return replace(table, columns=columns | ({"locations": located} if located else {}))


def _check_agreement(
    table: Table, answers: list[dict[str, Any]], labels: np.ndarray, vocabulary: Vocabulary
) -> None:
    questions = [question.name for question in vocabulary.questions]
    for row, texts in enumerate(to_answers(labels, vocabulary).tolist()):
        if texts != list(map(answers[row].get, questions)):
            raise table.error(
                row,
                f"`{ANSWERS}` and `attributes` disagree, by this vocabulary. Take out the column "
                "that you have not changed, with `remove_columns`.",
            )
