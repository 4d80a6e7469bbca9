"""One run of a sweep: corrupt the labels, fit an annotator on them, and score what it labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ...annotators.noise import corrupt
from ...evaluation.attributes import score_attributes
from ...evaluation.gzsl import score_gzsl
from ...folder.class_matrix import ClassMeans
from ...schemas.labels import Labels
from ...schemas.record import Record
from ..annotation.extraction import DatasetFeatures
from ..annotation.job import Annotation


class Point(NamedTuple):
    """`seed` draws the noise and seeds the annotator and the GZSL methods."""

    method: str
    walr: float
    seed: int


class Run(Record):
    """Means over the novel attributes, and H in percent as a mean over the GZSL methods."""

    method: str
    walr: float
    seed: int
    mauroc: float | None
    map50: float | None
    mla: float | None
    f1: float | None
    harmonic: float | None


@dataclass(frozen=True)
class Experiment:
    """All that the runs share. It holds no path, so it can be sent to another machine.

    `jobs` and `features` are by method, and `pooled` (rows, D) serves the `gzsl` methods.
    """

    clean: Labels
    scored_splits: tuple[str, ...]
    jobs: Mapping[str, Annotation]
    features: Mapping[str, DatasetFeatures]
    gzsl: tuple[str, ...] = ()
    pooled: np.ndarray | None = None

    def __call__(self, point: Point) -> Run:
        job = _seeded(self.jobs[point.method], point.seed)
        noisy = corrupt(self.clean, point.walr, point.seed).labels
        predicted = job.run(noisy, self.features[point.method])
        truth = self.clean.take(np.isin(self.clean.split, self.scored_splits))
        novel = score_attributes(predicted, truth, job.recipe.vocabulary.seen).novel
        return Run(
            **point._asdict(),
            **novel.model_dump(include={"mauroc", "map50", "mla", "f1"}),
            harmonic=self._harmonic(predicted, len(job.classes), point.seed),
        )

    def _harmonic(self, labels: Labels, classes: int, seed: int) -> float | None:
        if self.pooled is None:
            return None
        means = ClassMeans(classes, len(labels.names))
        means.add(labels.label, labels.attributes)
        task = self.pooled, labels.label, labels.split, means.matrix
        scores = score_gzsl(*task, methods=self.gzsl, seeds=1, seed=seed, workers=1)
        return fmean(result.harmonic for result in scores.values())


def _seeded(job: Annotation, seed: int) -> Annotation:
    return replace(job, recipe=job.recipe.replace(settings=job.recipe.settings.replace(seed=seed)))
