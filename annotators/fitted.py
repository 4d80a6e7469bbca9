"""A method fitted to a vocabulary. It reads features, and is saved as one safetensors file."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.numpy
from pydantic import JsonValue, SerializeAsAny, ValidationError
from safetensors import SafetensorError, safe_open

from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import Labels
from ..schemas.model_answers import decide, with_evidence
from ..schemas.record import Record, explain, versioned_json
from ..schemas.vocabulary import Vocabulary, positions
from . import one_of
from .bases import has_evidence
from .contract import Annotator, Progress, Response, Settings, Training, silent
from .features.backbone import Backbone
from .features.cells import Extractor, Features, joined_fields, object_extractors
from .fine_tuning.joining import Opinions
from .fine_tuning.tuned import FINE_TUNED, FineTuned, TunedBackbone
from .fine_tuning.view import View
from .own_methods import trusted_class
from .registry import annotator_class

FORMAT_VERSION = 3
#: The file's one metadata entry. With several, their order and so the file's hash would vary.
_HEADER = "dataset-factory-annotator"
_THRESHOLDS = "thresholds"


class AnnotatorSpec(Record):
    """All that a saved annotator needs besides its arrays.

    A SHA-256 is set where a model's weights came from a local file. With `pairs_only`, attributes
    that are no pairs have direct detectors. `at_most_one` has what is left of the `one_of` groups
    that the vocabulary holds only in part. Formats 1 and 2 have `text_model_enlarged`: they gave
    the text model every image at 224 pixels, whatever its own size. `white` is the value that was
    white in the photos that it learned from, if they had over 8 bits a channel. With `of_objects`
    it learned from views of objects, and not from whole photos. Without `shortcuts`, its
    networks take none of those that `Pretrained` describes.
    """

    format_version: int = FORMAT_VERSION
    method: str
    vocabulary: Vocabulary
    at_most_one: tuple[tuple[str, ...], ...] = ()
    settings: SerializeAsAny[Settings]
    pairs_only: bool = True
    backbone: str | None = None
    weights_sha256: str | None = None
    text_model: str | None = None
    text_model_sha256: str | None = None
    text_model_enlarged: bool = False
    precision: str = "auto"
    shortcuts: bool = False
    white: float | None = None
    of_objects: bool = False
    fine_tuned_view: View | None = None


class Prediction(NamedTuple):
    """`scores` (N, A) float32, `labels` (N, A) int8, and `peaks` (N, A, 2) float32 or None."""

    scores: np.ndarray
    labels: np.ndarray
    peaks: np.ndarray | None

    @classmethod
    def joined(cls, parts: Sequence[Self], width: int) -> Self:
        """The predictions of successive batches as one. With no batch, it has no rows."""
        if not parts:
            return cls(np.empty((0, width), np.float32), np.empty((0, width), np.int8), None)
        return cls(*joined_fields(parts))


class FittedAnnotator:
    """A method, with what holds for all: `one_of` groups, and -1 where there is no evidence.

    Args:
        spec: The vocabulary, the settings and the names of the pretrained models.
        kind: The method's class.

    Example:
        >>> fitted = FittedAnnotator.load(Path("annotator.safetensors"))
        >>> scores, labels, peaks = fitted.predict(features)
    """

    def __init__(self, spec: AnnotatorSpec, kind: type[Annotator]) -> None:
        self.spec, self.kind = spec, kind
        self.tuned: FineTuned | None = None
        vocabulary = spec.vocabulary
        direct = [a.name for a in vocabulary.attributes if spec.pairs_only and not a.compound]
        self._members: dict[str, Annotator] = {}
        if own := [name for name in vocabulary.names if name not in direct]:
            self._members["method"] = kind(vocabulary.select(own), spec.settings)
        if direct:
            from .zsla.direct import Direct

            settings = _those_of(Direct, spec.settings.model_dump())
            self._members["direct"] = Direct(vocabulary.select(direct), settings)
        self._order = positions(vocabulary.names, [*own, *direct])
        self._whole_groups = vocabulary.one_of_columns
        self._cut_groups = [positions(group, vocabulary.names) for group in spec.at_most_one]

    @property
    def annotator(self) -> Annotator:
        """The method, or the direct detectors if it has no attribute of its own."""
        return next(iter(self._members.values()))

    @property
    def thresholds(self) -> np.ndarray:
        joined = np.concatenate([member.thresholds for member in self._members.values()])
        return joined[self._order].astype(np.float32)

    @property
    def corrected(self) -> np.ndarray:
        return np.concatenate([member.corrected for member in self._members.values()])[self._order]

    @property
    def estimate(self) -> dict[str, JsonValue] | None:
        return self.annotator.estimate

    @property
    def no_estimate(self) -> str | None:
        return self.annotator.no_estimate or (None if self.estimate else "This method makes none.")

    @property
    def without_evidence(self) -> tuple[str, ...]:
        """The attributes whose labels are always -1."""
        return tuple(compress(self.spec.vocabulary.names, np.isnan(self.thresholds)))

    def fit(self, training: Training, progress: Progress = silent) -> Self:
        for member in self._members.values():
            labels = training.labels.select(member.vocabulary.seen)
            member.fit(replace(training, labels=labels), progress)
            if np.shape(getattr(member, "thresholds", ())) != (len(member.vocabulary.names),):
                raise DatasetFactoryError(
                    f"`fit` of {self.spec.method} must set `thresholds`, one for each attribute."
                )
            if member.supervised and (training.text is None or not member.uses_text):
                evident = has_evidence(member.vocabulary, labels.attributes, member.synthesizes)
                member.thresholds = np.where(evident, member.thresholds, np.float32("nan"))
        if not self.annotator.uses_text:
            self.spec = self.spec.replace(text_model=None, text_model_sha256=None)
        return self

    def add(self, tuned: FineTuned) -> None:
        """From now on, join the method's scores with those of a fine-tuned backbone."""
        self.tuned, self.spec = tuned, self.spec.replace(fine_tuned_view=tuned.view)

    def tuned_extractors(self, backbone: Backbone | None) -> dict[str, Extractor]:
        """The source of the features that a fine-tuned annotator reads besides its method's."""
        if self.tuned is None or backbone is None:
            return {}
        return {FINE_TUNED: TunedBackbone.of(backbone, self.tuned.view, self.tuned.changed)}

    def extractors(
        self, backbone: Backbone | None, text_model: Extractor | None
    ) -> dict[str, Extractor]:
        """The sources of all features that `respond` reads."""
        own = self.kind.extractors(backbone, text_model if self.spec.text_model else None)
        return own | object_extractors(self.spec.of_objects) | self.tuned_extractors(backbone)

    def respond(self, features: Features) -> Response:
        """One batch's response. Maps are brought to the grid of the first member's."""
        return self._together([m.respond(features) for m in self._members.values()], features)

    def _together(self, responses: Sequence[Response], features: Features) -> Response:
        scores, peaks, maps = zip(*responses, strict=True)
        if len(maps) > 1 and maps[0] is not None:
            maps = maps[0], _resampled(maps[1], maps[0].shape[2:])
        if not all(np.isfinite(some).all() for some in scores):
            raise DatasetFactoryError(
                f"The method {self.spec.method} gives scores that are no numbers. It may need "
                "more labels, or labels with locations."
            )
        found = (None if some[0] is None else self._joined(some) for some in (peaks, maps))
        chances = self._normalized(self._joined(scores).astype(np.float32))
        if self.tuned:
            opinions = Opinions(chances, features[FINE_TUNED].means())
            chances = self._normalized(self.tuned.join.scores(opinions))
        return Response(chances, *found)

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        shape, members = (len(features), len(self._order)), self._members.values()
        scores, peaks, done = np.empty(shape, np.float32), None, 0
        with progress("Labelling", len(features)) as advance:
            for batch in features.batches(min(member.at_once for member in members)):
                rows = slice(done, done := done + len(batch))
                response = self._together([m.respond_without_maps(batch) for m in members], batch)
                scores[rows] = response.scores
                if response.peaks is not None:
                    peaks = np.empty((*shape, 2), np.float32) if peaks is None else peaks
                    peaks[rows] = response.peaks
                advance(len(batch))
        return Prediction(scores, self.decide(scores), peaks)

    def widened(self, seen: Labels) -> np.ndarray:
        """(N, A) from the labels of the seen attributes. The others are unknown."""
        wide = np.full((len(seen), len(self._order)), -1, np.int8)
        wide[:, positions(seen.names, self.spec.vocabulary.names)] = seen.attributes
        return wide

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """The labels (N, A) for these scores."""
        return decide(scores, self.spec.vocabulary, self.thresholds, self._cut_groups)

    def validation_scores(self, training: Training) -> np.ndarray:
        """(V, A), after `fit`: by detectors that didn't learn from the validation rows. A
        fine-tuned backbone did, and so has no part in these."""
        if not training.validation.any():
            return np.empty((0, len(self._order)), np.float32)
        features = training.features.take(training.validation)
        scores = [member.validation_scores(features) for member in self._members.values()]
        return self._normalized(self._joined(scores))

    def _joined(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)[:, self._order]

    def _normalized(self, scores: np.ndarray) -> np.ndarray:
        if not (groups := [*self._whole_groups, *self._cut_groups]):
            return scores
        thresholds, grouped, scores = self.thresholds, np.concatenate(groups), scores.copy()
        scores[:, grouped[np.isnan(thresholds[grouped])]] = 0
        whole = with_evidence(self._whole_groups, thresholds)
        return one_of.normalize(scores, whole, self._cut_groups)

    def to_bytes(self) -> bytes:
        states = {
            role: {**member.state(), _THRESHOLDS: member.thresholds}
            for role, member in self._members.items()
        }
        states[FINE_TUNED] = self.tuned.state() if self.tuned else {}
        arrays = {
            f"{role}.{name}": np.array(array, order="C")
            for role, state in states.items()
            for name, array in state.items()
        }
        return safetensors.numpy.save(arrays, {_HEADER: self.spec.model_dump_json()})

    @staticmethod
    def is_saved_at(path: Path) -> bool:
        """Whether there is a saved annotator at this path."""
        with suppress(SafetensorError, OSError), safe_open(path, "numpy") as file:
            return _HEADER in (file.metadata() or {})
        return False

    @classmethod
    def load(cls, path: Path, method: str | type | None = None) -> Self:
        """`method` is needed for a file that was fitted elsewhere by a class outside the table."""
        try:
            with safe_open(path, "numpy") as file:
                header = (file.metadata() or {}).get(_HEADER, "null")
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            data = versioned_json(
                header, FORMAT_VERSION, path, "an annotator that `annotate` saved"
            )
            name = str(data["method"])
            kind = annotator_class(method) if method else trusted_class(name, path.read_bytes())
            fitted = cls(_spec(data, kind), kind)
            for role, member in fitted._members.items():
                state = _with_prefix(f"{role}.", arrays)
                member.thresholds = state.pop(_THRESHOLDS).reshape(len(member.vocabulary.names))
                member.restore(state)
            if view := fitted.spec.fine_tuned_view:
                fitted.add(FineTuned.restore(view, _with_prefix(f"{FINE_TUNED}.", arrays)))
        except (SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
            problem = explain(error) if isinstance(error, ValidationError) else error
            raise DatasetFactoryError(f"{path} is not a whole annotator: {problem}") from error
        return fitted


def _spec(data: dict[str, Any], kind: type[Annotator]) -> AnnotatorSpec:
    """Format 1 stored the settings of all methods together, and its `auto` never took int8."""
    given, first = dict(data["settings"]), data["format_version"] == 1
    settings = _those_of(kind, given) if first else kind.Settings(**given)
    if data["format_version"] < 3:
        data = {**data, "text_model_enlarged": True}
    if first and data.get("precision", "auto") == "auto":
        data = {**data, "precision": "float"}
    return AnnotatorSpec(**{**data, "settings": settings, "format_version": FORMAT_VERSION})


def _those_of(kind: type[Annotator], settings: Mapping[str, Any]) -> Settings:
    return kind.Settings(**{k: v for k, v in settings.items() if k in kind.Settings.model_fields})


def _with_prefix(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}


def _resampled(maps: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    down, across = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for new, old in zip(grid, maps.shape[2:], strict=True)
    )
    return maps[:, :, down[:, None], across]
