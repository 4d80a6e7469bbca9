"""One run of a sweep: corrupt the labels, fit an annotator on them, and score what it labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from ..annotators.features.extraction import DatasetFeatures
from ..annotators.noise import corrupt
from ..evaluation.attributes import score_attributes
from ..evaluation.gzsl import score_gzsl
from ..labelling.job import Annotation
from ..schemas.labels import Labels
from ..schemas.metrics import QUALITY
from ..schemas.record import Record
from .class_signatures import row_signatures


class Point(NamedTuple):
    """`seed` draws the noise and seeds the annotator and the GZSL methods."""

    method: str
    kind: str
    walr: float
    seed: int

    @property
    def plain(self) -> "Point":
        """Without noise, every kind is the same run."""
        return self if self.walr else self._replace(kind="uniform")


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
    map: float | None
    kind: str


class GzslPlan(NamedTuple):
    """How H is measured. `rows` are the train rows and the tested ones."""

    methods: tuple[str | type, ...]
    settings: Mapping[str, Any]
    signatures: str
    protocol: str
    device: str
    rows: Labels


@dataclass(frozen=True)
class Experiment:
    """All that the runs share. It holds no path, so it can be sent to another machine.

    `jobs` and `features` are by method, and `pooled` (rows, D) serves the `gzsl` plan.
    """

    clean: Labels
    scored_splits: tuple[str, ...]
    jobs: Mapping[str, Annotation]
    features: Mapping[str, DatasetFeatures]
    gzsl: GzslPlan | None = None
    pooled: np.ndarray | None = None

    def __call__(self, point: Point) -> Run:
        job = self.jobs[point.method].with_seed(point.seed)
        noisy = corrupt(self.clean, point.walr, point.seed, point.kind, job.source).labels
        predicted = job.run(noisy, self.features[point.method])
        truth = self.clean.take(np.isin(self.clean.split, self.scored_splits))
        novel = score_attributes(predicted, truth, job.spec.vocabulary.seen).novel
        return Run(
            **point._asdict(),
            **novel.model_dump(include=set(QUALITY)),
            harmonic=self._harmonic(predicted, job, point.seed),
        )

    def _harmonic(self, predicted: Labels, job: Annotation, seed: int) -> float | None:
        if (plan := self.gzsl) is None or self.pooled is None:
            return None
        seen = np.array([record.seen for record in job.classes])
        scores = score_gzsl(
            self.pooled,
            plan.rows.label,
            plan.rows.split,
            row_signatures(predicted, job.spec.vocabulary, seen, plan.signatures, plan.protocol),
            methods=plan.methods,
            settings=plan.settings,
            seeds=1,
            seed=seed,
            device=plan.device,
            workers=1,
        )
        return fmean(result.harmonic for result in scores.values())
