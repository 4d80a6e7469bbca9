"""The pictures of a report as plain data: which rows are shown, and what is marked on each.

Attributes are given by their column in the config.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from ..folder import Folder
from ..folder.annotated import RESPONSES_FILE, scored_rows
from ..folder.stored_photos import rows_by_id
from ..folder.true_objects import ObjectLabels
from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.measurements import Suspect
from . import results
from .config_view import suggestion
from .pictures import pixels_uri, spread

Tile = dict[str, Any]

GALLERY_IMAGES = 640
TOP_IMAGES = 5
_VEIL = 150
#: Of the right labels, and again of the wrong ones.
_POINTS_SHOWN = 5


def gallery_ids(labels: Labels) -> list[str]:
    """A few rows of each class, `train` rows first, since only they can have noise."""
    classes = np.unique(labels.label)
    each = max(1, min(GALLERY_IMAGES // len(classes), max(4, 48 // len(classes))))
    shown = classes[spread(len(classes), GALLERY_IMAGES)]
    return [name for index in shown for name in labels.ids[labels.label == index][:each]]


class Tiles:
    """The tiles of one config. `source` holds the labels that it is compared with, if any."""

    def __init__(self, folder: Folder, name: str, labels: Labels, source: Labels | None) -> None:
        self._folder, self._name, self.labels, self._source = folder, name, labels, source
        self._config = folder.manifest.config(name)
        self._row = {row_id: row for row, row_id in enumerate(labels.ids)}
        self._objects = ObjectLabels(folder.manifest, name)

    def gallery(self, ids: Sequence[str]) -> list[Tile]:
        wanted = "objects", "object_details", "bbox"
        columns = [column for column in wanted if column in self._config.columns]
        found = {row["id"]: row for row in rows_by_id(self._folder, self._name, ids, columns)}
        return [self._marked(found[row_id]) for row_id in ids if row_id in found]

    def top(self, pictured: bool) -> list[dict[str, Any]]:
        """Each novel attribute's best-scoring rows, with the detector's response where kept."""
        labels, manifest = self.labels, self._folder.manifest
        if (scores := labels.scores) is None:
            return []
        novel = set(manifest.vocabulary_of(self._name).novel)
        rows = scored_rows(manifest, labels)
        maps = self._responses() if pictured and not manifest.of_objects else {}

        def tile(row: int, column: int) -> Tile:
            response = maps.get((labels.ids[row], column))
            lacking = " · no response map" if maps and response is None else ""
            return {
                "id": labels.ids[row],
                "note": f"score {scores[row, column]:.2f}{lacking}",
                "wrong": bool(self._truth[row, column] == 0),
                "map": None if response is None else _spotlight(response),
            }

        def best(column: int) -> np.ndarray:
            return rows[np.argsort(-scores[rows, column], kind="stable")[:TOP_IMAGES]]

        return [
            {"attribute": column, "tiles": [tile(row, column) for row in best(column)]}
            for column, name in enumerate(labels.names)
            if name in novel
        ]

    def suspects(self) -> list[Tile]:
        found = audit.suspects if (audit := self._config.measured.audit) else ()
        return [self._suspect(suspect) for suspect in found if suspect.id in self._row]

    def wrong_rows(self) -> np.ndarray:
        """(N,) Whether a row has a wrong or a missing label."""
        given, truth = self.labels.attributes, self._truth
        return np.any((given >= 0) & (truth >= 0) & (given != truth), axis=1)

    @cached_property
    def _truth(self) -> np.ndarray:
        """What the labels should be: 1, 0, or -1 where nothing says."""
        labels, manifest = self.labels, self._folder.manifest
        truth = np.full_like(labels.attributes, -1)
        if self._source is not None and self._name != DEFAULT:
            known = [name for name in labels.names if name in self._source.names]
            columns = np.isin(labels.names, known)
            truth[:, columns] = self._source.select(known).align(labels.ids).attributes
            return truth
        for index, record in enumerate(manifest.classes):
            if record.attributes is not None:
                names = [manifest.vocabulary.names[i] for i in record.attributes]
                truth[labels.label == index] = np.isin(labels.names, names)
        return truth

    def _marked(self, found: Mapping[str, Any]) -> Tile:
        row = self._row[found["id"]]
        given, truth = self.labels.attributes[row], self._truth[row]
        states = {
            "wrong": (given == 1) & (truth == 0),
            "missed": (given == 0) & (truth == 1),
            "right": (given == 1) & (truth != 0),
        }
        labels = {state: np.flatnonzero(at).tolist() for state, at in states.items() if at.any()}
        shown = [(state, c) for state, columns in labels.items() for c in columns[:_POINTS_SHOWN]]
        boxed = "objects" in found and self._config.provenance.kind != "annotation"
        return {
            "id": found["id"],
            "label": int(self.labels.label[row]),
            "note": self.labels.split[row],
            "labels": labels,
            "boxes": list(self._boxes(found, row)),
            "points": [] if boxed else [p for s, c in shown for p in self._points(row, c, s)],
        }

    def _located(self, row: int) -> slice:
        return slice(*np.searchsorted(self.labels.locations.row, [row, row + 1]))

    def _boxes(self, found: Mapping[str, Any], row: int) -> Iterator[list[Any]]:
        if "bbox" in found and not self._folder.manifest.of_objects:  # theirs is in the picture
            yield [*(round(side) for side in found["bbox"]), "", "right"]
        if objects := found.get("objects"):
            located = self.labels.locations.attribute[self._located(row)].tolist()
            names = self._objects(objects, located, found.get("object_details"))
            for item, (given, true) in zip(objects, names, strict=True):
                if not true:  # a hidden part
                    continue
                if given == true:
                    yield [*item["bbox"], true, "right"]
                else:
                    yield [*item["bbox"], f"{true}, labelled {given}", "wrong"]

    def _points(self, row: int, column: int, state: str) -> list[list[Any]]:
        if self._folder.manifest.of_objects:  # their pictures show more than the model saw
            return []
        at, own = self.labels.locations, self._located(row)
        xy = at.xy[own][at.attribute[own] == column][:1].astype(float).round(3).tolist()
        return [[x, y, column, state] for x, y in xy]

    def _responses(self) -> dict[tuple[str, int], np.ndarray]:
        """The stored response maps, by id and column."""
        if (file := self._config.extras.get(RESPONSES_FILE)) is None:
            return {}
        try:
            with safe_open(self._folder.path(file), "np") as stored:
                ids, maps = json.loads(stored.metadata()["ids"]), stored.get_tensor("maps")
        except SafetensorError as error:
            raise DatasetFactoryError(f"{file.path} can't be read: {error}") from error
        return {
            (row_id, column): maps[column, rank]
            for column, ranked in enumerate(ids)
            for rank, row_id in enumerate(ranked)
        }

    def _suspect(self, suspect: Suspect) -> Tile:
        row, column = self._row[suspect.id], self.labels.names.index(suspect.attribute)
        return {
            "id": suspect.id,
            "note": f"wrong with probability {results.figure(suspect.probability, 2)}",
            "suggestion": suggestion(suspect),
            "labels": {"wrong" if suspect.given == 1 else "missed": [column]},
            "points": self._points(row, column, "wrong"),
        }


def _spotlight(response: np.ndarray) -> str:
    """A black veil that clears where the response is strong, scaled to the map's own range."""
    level = (response - response.min()) / max(int(np.ptp(response)), 1)
    opacity = (_VEIL * (1 - level)).round().astype(np.uint8)
    return pixels_uri(np.stack([np.zeros_like(opacity), opacity], axis=-1))
