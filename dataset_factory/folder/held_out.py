"""Scores of train images by detectors that didn't learn from them. They show true error rates."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import safetensors.numpy

from ..schemas.labels import Labels
from ..schemas.manifest import ClassRecord
from ..schemas.vocabulary import positions
from . import Folder

_FILE = "held-out.safetensors"


def detector_roles(classes: Sequence[ClassRecord], labels: Labels) -> np.ndarray:
    """(N,): each row's `ClassRecord.detector`. A row of unknown class, -1, trains detectors."""
    return np.array([*(record.detector for record in classes), "train"])[labels.label]


def held_out_extra(ids: np.ndarray, scores: np.ndarray) -> dict[str, bytes]:
    """The extra file of a config that keeps these images' `scores` (V, A)."""
    tensors = {"scores": np.ascontiguousarray(scores, np.float32)}
    return {_FILE: safetensors.numpy.save(tensors, {"ids": json.dumps(ids.tolist())})}


def held_out_rows(folder: Folder, config: str, labels: Labels) -> Labels:
    """Those of a config's train `labels`, with all its attributes, that have such scores.

    They are the ones in its extra file, those of classes that never reach a detector, and all of
    them if the scores are simulated.
    """
    record = folder.manifest.config(config)
    unused = detector_roles(folder.manifest.classes, labels) == "none"
    rows = unused | bool(record.provenance.settings.get("simulated"))
    scores = np.array(labels.scores)
    if _FILE in record.extras:
        with safetensors.safe_open(folder.path(record.extras[_FILE]), "numpy") as file:
            listed = positions(json.loads(file.metadata()["ids"]), labels.ids, "ids")
            rows[listed], scores[listed] = True, file.get_tensor("scores")
    return replace(labels, scores=scores).take(rows)
