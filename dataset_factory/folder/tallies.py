"""A config's class means and label counts, summed over its shards."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from ..schemas.answers import answered, per_question
from ..schemas.columns import MODEL_LABEL
from ..schemas.labels import to_matrix
from ..schemas.manifest import FileRecord, LabelCounts
from ..schemas.vocabulary import Vocabulary
from .answer_column import AnswerColumn
from .class_matrix import ClassMeans
from .reader import Folder
from .shard_cache import Arrays, cached


def tally(
    folder: Folder,
    splits: Mapping[str, Iterable[FileRecord]],
    columns: Sequence[str],
    vocabulary: Vocabulary,
    keep: bool,
) -> tuple[np.ndarray, LabelCounts]:
    """With `keep`, each shard's sums are cached, so that an edit reads only those that it wrote."""
    means = ClassMeans(len(folder.manifest.classes), len(vocabulary.attributes))
    wanted = [name for name in ("label", "attributes", "origin") if name in columns]
    labelled, totals = dict.fromkeys(splits, 0), np.zeros(4, np.int64)
    kind = f"sums_{AnswerColumn(vocabulary).key}"
    for split, files in splits.items():
        for file in files:
            compute = partial(_sums, folder, file, wanted, vocabulary)
            sums = cached(folder.root, file, kind, compute) if keep else compute()
            means.positive[sums["classes"]] += sums["positive"]
            means.known[sums["classes"]] += sums["known"]
            labelled[split] += int(sums["counts"][0])
            totals += sums["counts"][1:]
    known, answers, model, model_answers = totals.tolist()
    if "scores" in columns and "origin" not in columns:
        model, model_answers = known, answers
    return means.matrix, LabelCounts(
        labelled_rows=labelled,
        known=known,
        model=model,
        answers=answers,
        model_answers=model_answers,
    )


def _sums(
    folder: Folder, file: FileRecord, columns: Sequence[str], vocabulary: Vocabulary
) -> Arrays:
    """`counts` are the shard's labelled rows, its labels and answers, and those of a model."""
    means = ClassMeans(len(folder.manifest.classes), len(vocabulary.attributes))
    counts = np.zeros(5, np.int64)
    for table in folder.shard(file, columns):
        attributes = to_matrix(table["attributes"])
        means.add(table["label"].to_numpy(), attributes)
        labels, answers = attributes >= 0, answered(attributes, vocabulary)
        counts[:3] += [labels.any(axis=1).sum(), labels.sum(), answers.sum()]
        if "origin" in columns:
            model = to_matrix(table["origin"]) == MODEL_LABEL
            counts[3:] += [model.sum(), (answers & per_question(model, vocabulary)).sum()]
    classes = np.flatnonzero(means.known.any(axis=1))
    positive, known = (sums[classes].astype(np.int32) for sums in (means.positive, means.known))
    return {"classes": classes, "positive": positive, "known": known, "counts": counts}
