"""What the forest reads from a dataset folder: scores, signatures and validation images."""

import json
from collections.abc import Sequence

import numpy as np

from ..folder import Folder
from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from .arrays import binary_signatures, check_choice
from .forest_protocol import ForestTask, Scored
from .inputs import HELD_OUT_FILE, attribute_signatures


def forest_task(
    folder: Folder,
    config: str,
    names: Sequence[str] | None = None,
    truth: str = DEFAULT,
    threshold: float | None = None,
    validate_on: str = "train",
) -> tuple[ForestTask, Scored]:
    """The task that a config's scores of some attributes set, and its test images."""
    labels = folder.labels(config)
    labels = labels.select(names or labels.names)
    if labels.scores is None:
        raise DatasetFactoryError(f"Config {config!r} has no scores. Run `annotate` first.")
    scored = Scored(labels.scores, labels.label)
    test = scored.take(labels.split == "test_unseen")
    if len(unseen := np.unique(test.labels)) < 2:
        raise DatasetFactoryError(
            f"The forest needs images of 2 or more unseen classes, and there are {len(unseen)}."
        )
    matrix = attribute_signatures(folder, truth, labels.names)
    if threshold is not None and not np.nanmin(matrix) <= threshold < np.nanmax(matrix):
        raise DatasetFactoryError(
            f"The threshold {threshold} gives every class the same bits. The signatures run from "
            f"{np.nanmin(matrix):g} to {np.nanmax(matrix):g}."
        )
    validation = _validation(folder, config, labels, validate_on)
    true_labels = folder.labels(truth).align(labels.ids[validation]).select(labels.names)
    signatures = binary_signatures(matrix, threshold)
    return ForestTask(signatures, unseen, scored.take(validation), true_labels.attributes), test


def untrained_rows(folder: Folder, config: str, labels: Labels) -> np.ndarray:
    """The mask of the train rows that the config's detectors were not fitted on."""
    record, train = folder.manifest.config(config), labels.split == "train"
    if HELD_OUT_FILE in record.extras:
        held = set(json.loads(folder.path(record.extras[HELD_OUT_FILE]).read_bytes()))
        return np.array([key in held for key in labels.ids])
    if record.provenance.settings.get("simulated"):
        return train
    role = np.array([c.detector for c in folder.manifest.classes])[labels.label]
    only_validated = (
        record.provenance.settings.get("trained_on_validation") is False
        and (role[train] == "train").any()
    )
    return train & ((role == "none") | ((role == "validation") & only_validated))


def _validation(folder: Folder, config: str, labels: Labels, split: str) -> np.ndarray:
    """The mask of the rows on which the detectors' error rates are measured."""
    check_choice(split, ("train", "test_seen"), "split to validate on called")
    rows = untrained_rows(folder, config, labels) if split == "train" else labels.split == split
    if rows.any():
        return rows
    raise DatasetFactoryError(
        f"The detectors of {config!r} learned from every train image, and error rates must come "
        "from others. Give --validate-on test_seen: the forest is scored on test_unseen alone."
        if split == "train"
        else "There are no test_seen images to validate on."
    )
