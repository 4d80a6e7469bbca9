"""The cells of `export csv`: 1, 0 or NA for each attribute, the class, and the locations."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..folder.export_marks import Columns
from ..schemas.labels import Labels
from ..schemas.manifest import Manifest

#: The cells for the labels 0, 1 and -1. pandas and R read NA as missing, and so does the import.
_CELLS = np.array(["0", "1", "NA"], object)


def label_cells(labels: Labels, manifest: Manifest) -> Columns:
    """The cells that `relabel` can change."""
    cells = {}
    if manifest.source.classified:
        cells["class"] = np.array([*manifest.class_names, "NA"], object)[labels.label]
    cells |= dict(zip(labels.names, _CELLS[labels.attributes].T, strict=True))
    places: list[list[dict[str, Any]]] = [[] for _ in range(len(labels))]
    for row, place in _places(labels, manifest.vocabulary.keypoints):
        places[row].append(place)
    texts = [json.dumps(some, ensure_ascii=False) if some else "" for some in places]
    return {**cells, "locations": np.array(texts, object)}


def _places(labels: Labels, keypoints: tuple[str, ...]) -> Iterator[tuple[int, dict[str, Any]]]:
    at = labels.locations
    for row, column, (x, y) in zip(at.row, at.attribute, _short(at.xy), strict=True):
        yield row, {"attribute": labels.names[column], "x": x, "y": y}
    if labels.keypoints is not None:
        shown = np.nonzero(~np.isnan(labels.keypoints[..., 0]))
        for row, column, (x, y) in zip(*shown, _short(labels.keypoints[shown]), strict=True):
            yield row, {"part": keypoints[column], "x": x, "y": y, "visible": 1}


def _short(xy: np.ndarray) -> list[list[float]]:
    """float32 values with the fewest digits that give them back."""
    return list(xy.astype(np.float32).astype(str).astype(float).tolist())
