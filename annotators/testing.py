"""The contract of `Annotator` as a check that runs on anyone's class."""

import random
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..schemas.labels import Labels
from .contract import Annotator, Settings, Simulator, Training
from .features.cells import Features
from .fitted import AnnotatorSpec, FittedAnnotator
from .ranking import auroc
from .registry import method_class, method_name
from .synthetic import VOCABULARY, SyntheticTask, synthetic_task

_TRAIN, _TEST = 120, 100


def check_annotator(cls: type[Annotator] | str, *, min_auroc: float = 0.6, **settings: Any) -> None:
    """Raise an `AssertionError` that names the first promise which a method breaks.

    The method is fitted a few times to a small made-up task, so nothing is downloaded. It must
    give well-formed responses that don't depend on the batch, find seen and novel attributes, give
    the same when fitted again and when saved and loaded, leave the global random generators
    alone, and read an unknown label neither as absent nor as present.

    Args:
        cls: A subclass of `Annotator`, or anything else that `annotate` takes as `method`.
        min_auroc: The least mean AUROC on new images. Chance is 0.5.
        **settings: The method's settings, such as a short schedule.

    Example:
        >>> def test_my_method():
        ...     check_annotator(MyMethod, epochs=5)
    """
    kind = method_class(cls)
    chosen = kind.Settings(**settings)
    _require(isinstance(chosen, Settings), "`Settings` must extend `Annotator.Settings`.")
    if issubclass(kind, Simulator):
        truth = synthetic_task(Annotator, _TEST).labels.attributes  # type: ignore[type-abstract]
        _check_array("simulated scores", kind.simulate(truth, chosen)[0], truth.shape)
        return
    trial = _Trial(kind, chosen, synthetic_task(kind, _TRAIN + _TEST))
    fitted = trial.fit(trial.given)
    _check_response(fitted, trial.test_features)
    scores = fitted.predict(trial.test_features).scores
    _check_quality(fitted, scores, trial.test_labels, min_auroc)
    _check_saving(fitted, trial.test_features, scores)
    # The first fit is let off, since some libraries draw a number when they are imported.
    before = _generators(advance=True)
    again = trial.scores(trial.given)
    _require(_generators() == before, "It must leave the global random generators alone.")
    _require(np.array_equal(again, scores), "The same seed and data must give the same scores.")
    if kind.supervised:
        _check_unknown_labels(trial, scores)


@dataclass(frozen=True)
class _Trial:
    """One method on the task, whose first rows train it and whose others test it."""

    kind: type[Annotator]
    settings: Settings
    task: SyntheticTask

    @property
    def given(self) -> Labels:
        rows = np.arange(_TRAIN if self.kind.supervised else 0)
        return self.task.labels.take(rows).select(VOCABULARY.seen)

    @property
    def test_labels(self) -> Labels:
        return self.task.labels.take(np.arange(_TRAIN, _TRAIN + _TEST))

    @property
    def test_features(self) -> Features:
        return self.task.features.take(slice(_TRAIN, None))

    def fit(self, labels: Labels) -> FittedAnnotator:
        kind, task, count = self.kind, self.task, len(labels)
        training = Training(
            labels,
            task.features.take(slice(count)),
            validation=np.arange(count) % 5 == 0,
            vectors=task.vectors if kind.needs_vectors else None,
            text=None if kind.text_model == "never" else task.text,
            unlabelled=task.features.take(slice(count, _TRAIN)),
        )
        vocabulary = VOCABULARY if kind.synthesizes else VOCABULARY.select(VOCABULARY.seen)
        spec = AnnotatorSpec(
            method=method_name(kind), vocabulary=vocabulary, settings=self.settings
        )
        fitted = FittedAnnotator(spec, kind).fit(training)
        if training.validation.any():
            shape = int(training.validation.sum()), len(vocabulary.names)
            _check_array("`validation_scores`", fitted.validation_scores(training), shape)
        return fitted

    def scores(self, labels: Labels) -> np.ndarray:
        return self.fit(labels).predict(self.test_features).scores


def _check_response(fitted: FittedAnnotator, features: Features) -> None:
    shape, annotator = (7, len(fitted.spec.vocabulary.names)), fitted.annotator
    scores, peaks, maps = annotator.respond(features.take(slice(shape[0])))
    _check_array("`scores`", scores, shape)
    if peaks is not None:
        _check_array("`peaks`", peaks, (*shape, 2))
    if maps is not None:
        _require(np.ndim(maps) == 4, "`maps` must be (images, attributes, rows, columns).")
        _check_array("`maps`", maps, (*shape, *maps.shape[2:]))
    alone = annotator.respond(features.take(slice(3, 4))).scores
    _require(np.allclose(alone, scores[3:4], atol=1e-4), "A score must not depend on its batch.")
    plain = annotator.respond_without_maps(features.take(slice(shape[0]))).scores
    _require(np.allclose(plain, scores, atol=1e-4), "`respond_without_maps` must score alike.")


def _check_quality(
    fitted: FittedAnnotator, scores: np.ndarray, truth: Labels, least: float
) -> None:
    vocabulary = fitted.spec.vocabulary
    areas = auroc(scores, truth.select(vocabulary.names).attributes)
    for title, names in ("seen", vocabulary.seen), ("novel", vocabulary.novel):
        if names and (mean := areas[np.isin(vocabulary.names, names)].mean()) < least:
            raise AssertionError(f"The {title} attributes' AUROC is {mean:.2f}, under {least}.")


def _check_saving(fitted: FittedAnnotator, features: Features, scores: np.ndarray) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "annotator.safetensors")).write_bytes(fitted.to_bytes())
        try:
            found = FittedAnnotator.load(file, fitted.kind).predict(features).scores
        except Exception as error:
            raise AssertionError(f"`restore` must take up all that `fit` made: {error}") from error
    _require(np.array_equal(found, scores), "It must give the same scores after `restore`.")


def _check_unknown_labels(trial: _Trial, scores: np.ndarray) -> None:
    """Hide most labels of one value. They are misread if that does all the harm of a flip.

    A method that learns only from positives can't tell unknown from absent, and takes no harm.
    """
    given, truth = trial.given, trial.test_labels.select(VOCABULARY.seen).attributes
    seen = np.isin(VOCABULARY.names, VOCABULARY.seen) if trial.kind.synthesizes else slice(None)
    most = np.random.default_rng(0).random(given.attributes.shape) < 0.7
    for value, misreading in (0, "present"), (1, "absent"):
        hidden = most & (given.attributes == value)
        unknown, flipped = (trial.scores(_with(given, hidden, new)) for new in (-1, 1 - value))
        right = [np.abs(s[:, seen][truth == value] - (1 - value)).mean() for s in (flipped, scores)]
        misread = np.array_equal(unknown, flipped) and right[0] < 0.7 * right[1]
        _require(not misread, f"An unknown label (-1) must not be read as {misreading}.")


def _with(labels: Labels, where: np.ndarray, value: int) -> Labels:
    at = labels.locations
    attributes = np.where(where, value, labels.attributes).astype(np.int8)
    return replace(labels, attributes=attributes, locations=at.where(~where[at.row, at.attribute]))


def _check_array(what: str, values: np.ndarray, shape: tuple[int, ...]) -> None:
    _require(isinstance(values, np.ndarray), f"{what} must be a NumPy array.")
    _require(values.shape == shape, f"{what} must have the shape {shape}, not {values.shape}.")
    _require(((values >= 0) & (values <= 1)).all(), f"{what} must run from 0 to 1.")


def _generators(advance: bool = False) -> list[object]:
    """Their states. A step ahead shows up a method that seeds them alike in every fit."""
    import torch

    if advance:
        _ = torch.rand(1), np.random.random(), random.random()  # noqa: NPY002
    _, words, place, *_ = np.random.get_state()  # noqa: NPY002
    return [torch.get_rng_state().tolist(), np.array(words).tolist(), place, random.getstate()]


def _require(holds: object, promise: str) -> None:
    if not holds:
        raise AssertionError(promise)
