"""What the forest reads from a dataset folder: scores, signatures and validation images."""

from collections.abc import Sequence

import numpy as np

from ..evaluation.arrays import binary_signatures
from ..evaluation.forest_protocol import ForestTask, Scored
from ..evaluation.signatures import protocol_rows
from ..folder import Folder
from ..folder.held_out import held_out_rows
from ..schemas.errors import DatasetFactoryError, check_choice
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from .class_signatures import config_signatures


def forest_task(
    folder: Folder,
    config: str,
    names: Sequence[str] | None = None,
    truth: str = DEFAULT,
    threshold: float | None = None,
    validate_on: str = "train",
    protocol: str = "strict",
) -> tuple[ForestTask, Scored]:
    """The task that a config's scores of some attributes set, and its test images."""
    whole = folder.labels(config)
    labels = whole.select(names or whole.names)
    if labels.scores is None:
        raise DatasetFactoryError(f"Config {config!r} has no scores. Run `annotate` first.")
    _, tested = protocol_rows(labels.ids, labels.label, labels.split, protocol)
    test = Scored(labels.scores, labels.label).take(tested & (labels.split == "test_unseen"))
    if len(unseen := np.unique(test.labels)) < 2:
        raise DatasetFactoryError(
            f"The forest needs test images of 2 or more unseen classes, and has {len(unseen)}."
        )
    matrix, _ = config_signatures(folder, truth, labels.names, "labels", protocol)
    if threshold is not None and not np.nanmin(matrix) <= threshold < np.nanmax(matrix):
        raise DatasetFactoryError(
            f"The threshold {threshold} gives every class the same bits. The signatures run from "
            f"{np.nanmin(matrix):g} to {np.nanmax(matrix):g}."
        )
    validation = _validation(folder, config, whole, validate_on).select(labels.names)
    true_labels = folder.labels(truth).align(validation.ids).select(labels.names)
    signatures = binary_signatures(matrix, threshold)
    scored = Scored(np.asarray(validation.scores), validation.label)
    return ForestTask(signatures, unseen, scored, true_labels.attributes), test


def _validation(folder: Folder, config: str, labels: Labels, split: str) -> Labels:
    """The rows on which the detectors' error rates are measured."""
    check_choice(split, ("train", "test_seen"), "split to validate on called")
    rows = labels.take(labels.split == split)
    if split == "train" and folder.manifest.config(config).provenance.kind == "imported":
        raise DatasetFactoryError(
            f"The model behind {config!r} may have learned from any train image, and error rates "
            'must come from others. Give `validate_on="test_seen"`.'
        )
    if split == "train":
        rows = held_out_rows(folder, config, rows)
    if len(rows := rows.take(rows.label >= 0)):
        return rows
    raise DatasetFactoryError(
        f"The detectors of {config!r} learned from every train image, and error rates must come "
        'from others. Give `validate_on="test_seen"`: the forest is scored on test_unseen alone.'
        if split == "train"
        else "There are no test_seen images to validate on."
    )
