"""A config's class means and label counts, summed over its shards."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from ..schemas.columns import MODEL_LABEL
from ..schemas.labels import to_matrix
from ..schemas.manifest import FileRecord, LabelCounts
from .class_matrix import ClassMeans
from .reader import Folder
from .shard_cache import Arrays, cached


def tally(
    folder: Folder,
    splits: Mapping[str, Iterable[FileRecord]],
    columns: Sequence[str],
    width: int,
    keep: bool,
) -> tuple[np.ndarray, LabelCounts]:
    """With `keep`, each shard's sums are cached, so that an edit reads only those that it wrote."""
    means = ClassMeans(len(folder.manifest.classes), width)
    wanted = [name for name in ("label", "attributes", "origin") if name in columns]
    labelled, known, model = dict.fromkeys(splits, 0), 0, 0
    for split, files in splits.items():
        for file in files:
            compute = partial(_sums, folder, file, wanted, width)
            sums = cached(folder.root, file, "sums", compute) if keep else compute()
            means.positive[sums["classes"]] += sums["positive"]
            means.known[sums["classes"]] += sums["known"]
            rows, labels, guesses = sums["counts"].tolist()
            labelled[split], known, model = labelled[split] + rows, known + labels, model + guesses
    if "scores" in columns and "origin" not in columns:
        model = known
    return means.matrix, LabelCounts(labelled_rows=labelled, known=known, model=model)


def _sums(folder: Folder, file: FileRecord, columns: Sequence[str], width: int) -> Arrays:
    """`counts` are the shard's labelled rows, its known labels, and those of a model."""
    means, counts = ClassMeans(len(folder.manifest.classes), width), np.zeros(3, np.int64)
    for table in folder.shard(file, columns):
        attributes = to_matrix(table["attributes"])
        means.add(table["label"].to_numpy(), attributes)
        per_row = (attributes >= 0).sum(axis=1)
        model = (to_matrix(table["origin"]) == MODEL_LABEL).sum() if "origin" in columns else 0
        counts += [np.count_nonzero(per_row), per_row.sum(), model]
    classes = np.flatnonzero(means.known.any(axis=1))
    positive, known = (sums[classes].astype(np.int32) for sums in (means.positive, means.known))
    return {"classes": classes, "positive": positive, "known": known, "counts": counts}
