"""Fitting a method to labels, for `annotate` and `Labeller`. This decides what the method sees."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..annotators.contract import Annotator, Progress, Training, silent
from ..annotators.features.backbone import Backbone
from ..annotators.features.cells import BACKBONE, Cells, Extractor, Features, object_extractors
from ..annotators.features.extraction import DatasetFeatures
from ..annotators.features.text_model import TextModel
from ..annotators.fitted import AnnotatorSpec, FittedAnnotator, Prediction
from ..annotators.learning_rows import MOST_ROWS, learning_rows
from ..annotators.registry import DEFAULT_METHOD, annotator_class, method_name
from ..folder import Folder
from ..folder.features import dataset_features, pooled_features, stored_features
from ..folder.held_out import detector_roles
from ..folder.row_ids import dataset_ids
from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import Labels, Locations
from ..schemas.manifest import DEFAULT, ClassRecord, Manifest
from ..schemas.model_answers import for_training
from ..schemas.vocabulary import Vocabulary
from . import choices

#: With objects from fewer photos than this, single objects are set aside to validate.
FEWEST_PHOTOS = 4


@dataclass(frozen=True)
class Annotation:
    """A method with its settings, checked against a vocabulary and ready to be fitted.

    It holds no path of a dataset, so it can be sent to another process. `source` has all the
    attributes of the labels that it learns from.

    >>> job = Annotation.prepare(folder.manifest, "zsla", backbone="resnet50.tv_in1k")
    >>> predicted = job.run(folder.labels("walr-0.3"), job.features(folder))
    """

    kind: type[Annotator]
    spec: AnnotatorSpec
    source: Vocabulary
    classes: tuple[ClassRecord, ...]
    backbone: Backbone | None = None
    text_model: TextModel | None = None
    vectors: Mapping[str, np.ndarray] | None = None
    fine_tune: bool = False
    fine_tune_steps: int | None = None

    @classmethod
    def prepare(
        cls,
        manifest: Manifest,
        method: str | type = DEFAULT_METHOD,
        *,
        source: str = DEFAULT,
        seen: Iterable[str] | None = None,
        seen_groups: Iterable[int] | None = None,
        all_attributes: bool = False,
        **options: Any,
    ) -> Self:
        """A job for a dataset. It takes the options of `annotate`, and as `seen` the attributes
        to learn from."""
        kind, given = annotator_class(method), manifest.vocabulary_of(source)
        given = given if seen is None else given.with_seen(seen)
        return cls.of(
            _with_seen(given, seen_groups, all_attributes, kind.synthesizes),
            kind,
            classes=manifest.classes,
            columns=manifest.config(DEFAULT).columns,
            rendered=choices.is_rendered(manifest),
            white=manifest.source.white,
            of_objects=manifest.of_objects,
            **options,
        )

    @classmethod
    def of(
        cls,
        given: Vocabulary,
        method: str | type = DEFAULT_METHOD,
        *,
        classes: tuple[ClassRecord, ...] = (),
        columns: Collection[str] = ("image",),
        rendered: bool = False,
        white: float | None = None,
        of_objects: bool = False,
        fine_tune: bool = False,
        fine_tune_steps: int | None = None,
        backbone: str | Path | Backbone | None = None,
        weights: str | Path | None = None,
        text_model: str | Path = "auto",
        vectors: str | Path | None = None,
        device: str = "auto",
        precision: str = "auto",
        settings: Mapping[str, Any] | None = None,
        **more_settings: Any,
    ) -> Self:
        """A job for any photos, by default without classes. Nothing is downloaded or loaded."""
        kind = annotator_class(method)
        chosen = choices.choose_settings(kind, {**more_settings, **(settings or {})})
        if not isinstance(backbone, Backbone):
            backbone = choices.choose_backbone(columns, kind, backbone, weights, device, precision)
        text = choices.choose_text_model(rendered, kind, given, text_model, device, precision)
        choices.check_fine_tuning(kind, backbone, fine_tune, fine_tune_steps)
        spec = AnnotatorSpec(
            method=method_name(kind),
            settings=chosen,
            pairs_only=kind.pairs_only,
            white=white,
            of_objects=of_objects,
            backbone=backbone.name if backbone else None,
            weights_sha256=backbone.digest if backbone else None,
            text_model=text.name if text else None,
            text_model_sha256=text.digest if text else None,
            precision=backbone.precision if backbone else precision,
            shortcuts=any(model and model.shortcuts for model in (backbone, text)),
            **_attributes(kind, given, text is not None),
        )
        words = choices.choose_vectors(kind, spec.vocabulary, vectors)
        return cls(kind, spec, given, classes, backbone, text, words, fine_tune, fine_tune_steps)

    def with_seen(self, names: Iterable[str]) -> Self:
        """The same job, learning from these attributes."""
        source = self.source.with_seen(names)
        attributes = _attributes(self.kind, source, self.text_model is not None)
        return replace(self, source=source, spec=self.spec.replace(**attributes))

    def with_seed(self, seed: int) -> Self:
        settings = self.spec.settings.replace(seed=seed)
        return replace(self, spec=self.spec.replace(settings=settings))

    @property
    def extractors(self) -> dict[str, Extractor]:
        text = self.text_model
        if text is not None:
            own = FittedAnnotator(self.spec, self.kind).annotator.vocabulary
            text = replace(text, prompts=tuple(self.kind.prompts(own)))
        return self.kind.extractors(self.backbone, text) | object_extractors(self.spec.of_objects)

    def features(self, folder: Folder, ray: str | None = None) -> DatasetFeatures:
        """All that the method reads of a dataset's images, from its cache as far as possible."""
        if not self.kind.pooled or self.text_model or self.kind.descriptors:
            return dataset_features(folder, self.extractors, ray)
        ids = dataset_ids(folder)
        if self.backbone:
            vectors = pooled_features(folder, self.backbone, ids, ray)
        else:
            vectors = stored_features(folder, ids)
        cells = Cells(vectors[:, None, None], np.arange(len(ids)))
        return DatasetFeatures(ids, Features({BACKBONE: cells}))

    def visible(self, labels: Labels) -> tuple[Labels, np.ndarray]:
        """The labels that the method may learn from, and a mask of the rows that validate."""
        settings = self.spec.settings
        seen = labels.take(self.reachable(labels)).select(self.source.seen)
        seen = replace(
            seen,
            attributes=for_training(seen.attributes, self.source),
            scores=None,
            peaks=None,
            locations=seen.locations if settings.locations else Locations.empty(),
            keypoints=seen.keypoints if settings.locations and settings.keypoints else None,
        )
        drawn = learning_rows(seen.attributes, MOST_ROWS, settings.seed, seen.photo)
        seen = seen.take(drawn & self.kind.supervised)
        positives = (seen.attributes == 1).sum()
        if self.text_model is None and self.kind.supervised and (len(seen) < 2 or not positives):
            hint = " Label some, or use a `text_model`." if self.kind.text_model != "never" else ""
            raise DatasetFactoryError(
                f"There is too little to learn from: {len(seen)} labelled train images may reach "
                f"a detector, with {positives} positive labels of seen attributes.{hint}"
            )
        return seen, self._validation(seen)

    def without_positives(self, labels: Labels) -> list[str]:
        """The seen attributes that no image of the detectors' training has."""
        seen, _ = self.visible(labels)
        found = (seen.attributes == 1).any(axis=0)
        return list(compress(seen.names, ~found)) if self.kind.supervised else []

    def training(self, labels: Labels, features: DatasetFeatures) -> Training:
        seen, validation = self.visible(labels)
        labelled = set(seen.ids)
        others = features.of(i for i in labels.ids[self.reachable(labels)] if i not in labelled)
        text = features.text if self.text_model else None
        return Training(seen, features.of(seen.ids), validation, self.vectors, text, others)

    def fit(
        self, labels: Labels, features: DatasetFeatures, progress: Progress = silent
    ) -> FittedAnnotator:
        return FittedAnnotator(self.spec, self.kind).fit(self.training(labels, features), progress)

    def run(self, labels: Labels, features: DatasetFeatures, progress: Progress = silent) -> Labels:
        """Fit, and label every row of `labels`."""
        prediction = self.fit(labels, features, progress).predict(features.of(labels.ids), progress)
        return as_labels(prediction, self.spec.vocabulary.names, labels)

    def reachable(self, labels: Labels) -> np.ndarray:
        """(N,) the rows whose photos the method may look at, labelled or not."""
        return (labels.split == "train") & (detector_roles(self.classes, labels) != "none")

    def _validation(self, seen: Labels) -> np.ndarray:
        rng = np.random.default_rng(self.spec.settings.seed)
        if len(seen) < 2:
            return np.zeros(len(seen), bool)
        # Held-out classes stand for unseen ones. Without those, new images are of known classes.
        any_unseen = not all(record.seen for record in self.classes)
        set_aside = (detector_roles(self.classes, seen) == "validation") & any_unseen
        photos = seen.photo_numbers(FEWEST_PHOTOS)  # the objects of a photo stay together
        first = np.unique(photos, return_index=True)[1]
        return self.kind.validation_rows(seen.label[first], set_aside[first], rng)[photos]


def as_labels(prediction: Prediction, names: tuple[str, ...], rows: Labels) -> Labels:
    """The same rows with predicted labels, each positive one located at its peak if it has one."""
    scores, labels, peaks = prediction
    row, attribute = np.nonzero(labels == 1)
    at = Locations.empty() if peaks is None else Locations(row, attribute, peaks[row, attribute])
    return replace(rows, names=names, attributes=labels, locations=at, scores=scores, peaks=peaks)


def _with_seen(
    source: Vocabulary, groups: Iterable[int] | None, everything: bool, synthesizes: bool
) -> Vocabulary:
    """`groups` choose among the pairs. `everything` adds all that can't be synthesized."""
    chosen = source if groups is None else source.with_seen_groups(groups)
    plain = [a.name for a in source.attributes if not a.compound and (a.seen or everything)]
    return source.with_seen(
        source.names if everything and not synthesizes else [*chosen.seen, *plain]
    )


def _attributes(kind: type[Annotator], source: Vocabulary, with_text: bool) -> dict[str, Any]:
    """The spec's fields that follow from the seen attributes."""
    vocabulary = choices.choose_attributes(kind, source, with_text)
    kept = set(vocabulary.names)
    cut = ([n for n in group if n in kept] for group in source.one_of if not kept >= set(group))
    return {"vocabulary": vocabulary, "at_most_one": [group for group in cut if len(group) > 1]}
