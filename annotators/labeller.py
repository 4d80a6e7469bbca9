"""A method fitted to a vocabulary: it labels images, and is saved as one safetensors file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from pydantic import JsonValue, ValidationError
from safetensors import SafetensorError, safe_open

from ..schemas.errors import DatasetFactoryError
from ..schemas.record import Record, explain, versioned_json
from ..schemas.vocabulary import Vocabulary, positions
from .contract import Annotator, Progress, Response, Settings, Training, silent
from .features.cells import Features
from .registry import method_class
from .zsla.direct import Direct

FORMAT_VERSION = 1
#: The file's one metadata entry. With several, their order and so the file's hash would vary.
_HEADER = "dataset-factory-annotator"
_THRESHOLDS = "thresholds"


class Recipe(Record):
    """All that a saved annotator needs besides its arrays.

    `weights_sha256` is set where the backbone's weights came from a local file.
    """

    format_version: int = FORMAT_VERSION
    method: str
    vocabulary: Vocabulary
    settings: Settings
    backbone: str
    weights_sha256: str | None = None
    precision: str = "auto"


class Prediction(NamedTuple):
    """`scores` (N, A) float32, `labels` (N, A) int8 and `peaks` (N, A, 2) float32."""

    scores: np.ndarray
    labels: np.ndarray
    peaks: np.ndarray


class Labeller:
    """The recipe's method for the compound attributes, and direct detectors for any others."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        vocabulary = recipe.vocabulary
        kinds: dict[str, tuple[type[Annotator], bool]] = {
            "method": (method_class(recipe.method), True),
            "direct": (Direct, False),
        }
        self._members: dict[str, Annotator] = {
            role: kind(vocabulary.select(names), recipe.settings)
            for role, (kind, compound) in kinds.items()
            if (names := [a.name for a in vocabulary.attributes if a.compound == compound])
        }
        joined = [name for member in self._members.values() for name in member.vocabulary.names]
        self._order = positions(vocabulary.names, joined)

    @property
    def thresholds(self) -> np.ndarray:
        joined = np.concatenate([member.thresholds for member in self._members.values()])
        return joined[self._order].astype(np.float32)

    @property
    def estimate(self) -> dict[str, JsonValue] | None:
        return self._members["method"].estimate if "method" in self._members else None

    @property
    def chosen(self) -> dict[str, JsonValue]:
        """What validation chose for the method, or else for the direct detectors."""
        return next(iter(self._members.values())).chosen

    def fit(self, training: Training, progress: Progress = silent) -> Self:
        for member in self._members.values():
            labels = training.labels.select(member.vocabulary.seen)
            member.fit(replace(training, labels=labels), progress)
        return self

    def respond(self, features: Features) -> Response:
        """One batch's response. Maps are brought to the grid of the first member's."""
        scores, peaks, maps = zip(
            *(member.respond(features) for member in self._members.values()), strict=True
        )
        if len(maps) == 1:
            return Response(scores[0], peaks[0], maps[0])
        parts = scores, peaks, [_resampled(some, maps[0].shape[2:]) for some in maps]
        return Response(*(np.concatenate(part, axis=1)[:, self._order] for part in parts))

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        shape = len(features), len(self._order)
        scores, peaks = np.empty(shape, np.float32), np.empty((*shape, 2), np.float32)
        done = 0
        with progress("Labelling", len(features)) as advance:
            for batch in features.batches():
                rows = slice(done, done := done + len(batch))
                scores[rows], peaks[rows], _ = self.respond(batch)
                advance(len(batch))
        return Prediction(scores, (scores >= self.thresholds).astype(np.int8), peaks)

    def validation_scores(self, training: Training) -> np.ndarray:
        """(V, A), after `fit`: by detectors that didn't learn from the validation rows."""
        features = training.features.take(training.validation)
        scores = [member.validation_scores(features) for member in self._members.values()]
        return np.concatenate(scores, axis=1)[:, self._order]

    def to_bytes(self) -> bytes:
        arrays = {
            f"{role}.{name}": np.array(array, order="C")
            for role, member in self._members.items()
            for name, array in {**member.state(), _THRESHOLDS: member.thresholds}.items()
        }
        return safetensors.numpy.save(arrays, {_HEADER: self.recipe.model_dump_json()})

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                recipe = _recipe((file.metadata() or {}).get(_HEADER), path)
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            labeller = cls(recipe)
            for role, member in labeller._members.items():
                state = _with_prefix(f"{role}.", arrays)
                member.thresholds = state.pop(_THRESHOLDS).reshape(len(member.vocabulary.names))
                member.restore(state)
        except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
            problem = explain(error) if isinstance(error, ValidationError) else error
            raise DatasetFactoryError(f"{path} is not a whole annotator: {problem}") from error
        return labeller


def _recipe(header: str | None, path: Path) -> Recipe:
    data = versioned_json(
        header or "null", FORMAT_VERSION, path, "an annotator that `annotate` saved"
    )
    return Recipe.model_validate(data)


def _with_prefix(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}


def _resampled(maps: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    down, across = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for new, old in zip(grid, maps.shape[2:], strict=True)
    )
    return maps[:, :, down[:, None], across]
