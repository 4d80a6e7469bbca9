"""Fitting an annotator to a dataset's labels, in memory. It alone decides what a method sees."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from ...annotators.bases import check_bases
from ...annotators.contract import Progress, Settings, Training, silent
from ...annotators.features.backbone import Backbone
from ...annotators.features.cells import BACKBONE, Extractor
from ...annotators.labeller import Labeller, Prediction, Recipe
from ...annotators.registry import DEFAULT_METHOD, method_class
from ...annotators.word_vectors import phrase_vectors
from ...schemas.errors import DatasetFactoryError
from ...schemas.labels import Labels, Locations
from ...schemas.manifest import DEFAULT, ClassRecord, Manifest
from ...schemas.record import explain
from ...schemas.vocabulary import Vocabulary
from .extraction import DatasetFeatures

#: The share of the images that validates, where no class is set aside for it.
HELD_OUT = 0.2


@dataclass(frozen=True)
class Annotation:
    """A method with its settings, checked against a dataset and ready to be fitted.

    >>> job = Annotation.prepare(folder.manifest, "zsla", backbone="resnet50.tv_in1k")
    >>> features = dataset_features(folder, job.extractors)
    >>> predicted = job.run(folder.labels("walr-0.3"), features)
    """

    recipe: Recipe
    backbone: Backbone
    classes: tuple[ClassRecord, ...]
    vectors: Mapping[str, np.ndarray] | None = None
    seen_groups: tuple[int, ...] | None = None
    all_attributes: bool = False

    @classmethod
    def prepare(
        cls,
        manifest: Manifest,
        method: str = DEFAULT_METHOD,
        *,
        source: str = DEFAULT,
        backbone: str | Backbone | None = None,
        seen_groups: Iterable[int] | None = None,
        all_attributes: bool = False,
        vectors: str | Path | None = None,
        **settings: Any,
    ) -> Self:
        """`settings` are the fields of `Settings`."""
        kind = method_class(method)
        groups = None if seen_groups is None else tuple(sorted(set(seen_groups)))
        vocabulary = _vocabulary(manifest.vocabulary_of(source), groups, all_attributes)
        if compounds := [a.name for a in vocabulary.attributes if a.compound]:
            check_bases(vocabulary.select(compounds), kind.seen_per_base, method)
        if not isinstance(backbone, Backbone):
            backbone = Backbone.find(backbone or kind.backbone)
        recipe = Recipe(
            method=method,
            vocabulary=vocabulary,
            settings=_settings(method, settings),
            backbone=backbone.name,
            weights_sha256=backbone.digest,
            precision=backbone.precision,
        )
        words = _vectors(method, vocabulary, vectors)
        return cls(recipe, backbone, manifest.classes, words, groups, all_attributes)

    @property
    def extractors(self) -> dict[str, Extractor]:
        return extractors_of(self.recipe.method, self.backbone)

    def visible(self, labels: Labels) -> tuple[Labels, np.ndarray]:
        """The labels that the method may learn from, and a mask of the rows that validate."""
        settings = self.recipe.settings
        role = np.array([record.detector for record in self.classes])[labels.label]
        rows = np.flatnonzero((labels.split == "train") & (role != "none"))
        seen = labels.take(rows).select(self.recipe.vocabulary.seen)
        if len(seen) < 2 or not (seen.attributes == 1).any():
            raise DatasetFactoryError(
                f"There is too little to learn from: {len(seen)} train images may reach a "
                f"detector, with {(seen.attributes == 1).sum()} positive labels of seen attributes."
            )
        validation = role[rows] == "validation"
        if validation.all() or not validation.any():
            order = np.random.default_rng(settings.seed).permutation(len(rows))
            validation = order < max(1, round(HELD_OUT * len(rows)))
        seen = replace(
            seen,
            scores=None,
            peaks=None,
            locations=seen.locations if settings.locations else Locations.empty(),
            keypoints=seen.keypoints if settings.locations and settings.keypoints else None,
        )
        return seen, validation

    def without_positives(self, labels: Labels) -> list[str]:
        """The seen attributes that no image of the detectors' training has."""
        seen, validation = self.visible(labels)
        found = (seen.attributes[~validation] == 1).any(axis=0)
        return [name for name, some in zip(seen.names, found, strict=True) if not some]

    def training(self, labels: Labels, features: DatasetFeatures) -> Training:
        seen, validation = self.visible(labels)
        return Training(seen, features.of(seen.ids), validation, self.vectors)

    def fit(
        self, labels: Labels, features: DatasetFeatures, progress: Progress = silent
    ) -> Labeller:
        return Labeller(self.recipe).fit(self.training(labels, features), progress)

    def run(self, labels: Labels, features: DatasetFeatures, progress: Progress = silent) -> Labels:
        """Fit, and label every row of `labels`."""
        prediction = self.fit(labels, features, progress).predict(features.of(labels.ids), progress)
        return as_labels(prediction, self.recipe.vocabulary.names, labels)


def extractors_of(method: str, backbone: Backbone) -> dict[str, Extractor]:
    return {BACKBONE: backbone, **method_class(method).descriptors}


def as_labels(prediction: Prediction, names: tuple[str, ...], rows: Labels) -> Labels:
    """The same rows with predicted labels, each positive one located at its peak."""
    row, attribute = np.nonzero(prediction.labels)
    return replace(
        rows,
        names=names,
        attributes=prediction.labels,
        locations=Locations(row, attribute, prediction.peaks[row, attribute]),
        scores=prediction.scores,
        peaks=prediction.peaks,
    )


def _vocabulary(source: Vocabulary, groups: Iterable[int] | None, everything: bool) -> Vocabulary:
    """The attributes to be labelled: the compounds, and the seen ones among the others."""
    direct = [a.name for a in source.attributes if not a.compound and (a.seen or everything)]
    chosen = source if groups is None else source.with_seen_groups(groups)
    chosen = chosen.with_seen([*chosen.seen, *direct])
    if not chosen.seen:
        raise DatasetFactoryError(
            "No attribute is seen, so there is nothing to learn from. Choose some with "
            "--seen-groups, or train detectors directly with --all-attributes."
        )
    return chosen.select(a.name for a in chosen.attributes if a.compound or a.seen)


def _settings(method: str, given: Mapping[str, Any]) -> Settings:
    try:
        settings = Settings(**given)
    except ValidationError as error:
        raise DatasetFactoryError(f"Invalid option: {explain(error)}.") from error
    for name in settings.model_dump(exclude_defaults=True):
        if name != "seed" and name not in method_class(method).options:
            raise DatasetFactoryError(
                f"--{name} doesn't apply to the method {method}. Leave it out, or give "
                "--method zsla."
            )
    return settings


def _vectors(
    method: str, vocabulary: Vocabulary, path: str | Path | None
) -> dict[str, np.ndarray] | None:
    if method_class(method).needs_vectors != (path is not None):
        raise DatasetFactoryError(
            f"{method} starts from word vectors. Give a word2vec or GloVe text file with --vectors."
            if path is None
            else f"{method} uses no word vectors. Leave out --vectors."
        )
    words = [*vocabulary.adjectives, *vocabulary.parts]
    return None if path is None else dict(zip(words, phrase_vectors(path, words), strict=True))
