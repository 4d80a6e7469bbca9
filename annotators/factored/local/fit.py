"""One round of fitting: finders, candidates, heads and blends, each judged out of fold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch

from ....schemas.labels import Labels
from ....schemas.vocabulary import Vocabulary
from ...bases import Bases
from ...features.cells import Features
from ...features.colour import Palette
from ..folds import CrossValidationPlan
from .blend import Blend, best_candidates, fit_blend
from .candidates import CandidateExtractor, Candidates
from .heads import Heads, HeadTrainer, PriorScales
from .marks import Marks
from .model import CueStatistics, LocalModel, Weights
from .part_finder import PartTrainingCells

#: A mark belongs to a candidate at most this many cells away.
REACH = 1.5


class OutOfFoldScores(NamedTuple):
    """Out-of-fold `scores` (N, S) and `peaks` (N, S, 2) of the seen attributes, by their blend.

    `exposure` (N, S) is there if the blend allows for labels that were given to look-alikes.
    """

    scores: np.ndarray
    peaks: np.ndarray
    blend: Blend
    exposure: np.ndarray | None


@dataclass(frozen=True)
class Round:
    """Every fit of a plan, under the best `view`.

    `candidates` come from finders that left out their image, and `extractor` has the finder that
    left out none. `novel` judges the seen attributes as if they were novel, where any can be.
    """

    bases: Bases
    plan: CrossValidationPlan
    extractor: CandidateExtractor
    candidates: Candidates
    statistics: CueStatistics
    view: str
    adjectives: Heads
    parts: Heads
    seen: OutOfFoldScores
    novel: OutOfFoldScores | None

    def model(self, attribute_fold: int, fold: int) -> LocalModel:
        """The model of one of the plan's fits."""
        kept = self.plan.without(np.zeros(len(self.bases.seen)), attribute_fold) == 0
        blend = np.tile((self.novel or self.seen).blend.weights, (len(self.bases.pairs), 1))
        blend[self.bases.seen[kept]] = self.seen.blend.weights
        fit = int(self.plan.fit(attribute_fold, fold))
        own = (t[..., fit].contiguous() for t in (*self.adjectives[:2], *self.parts[:2]))
        weights = Weights._make([*own, torch.tensor(blend.T.copy()).float()])
        return LocalModel(self.extractor, self.statistics, weights)

    def scores(self, attribute_fold: int, columns: np.ndarray) -> np.ndarray:
        """(N, columns): out-of-fold scores by the fits that left out this fold of attributes."""
        scores = np.empty((len(self.plan.fold), len(columns)), np.float32)
        for fold, rows in _batches(self.plan, 128):
            model, candidates = self.model(attribute_fold, fold), self.candidates.take(rows)
            scores[rows] = model.candidate_scores(candidates, self.bases, columns).amax(2).numpy()
        return scores


@dataclass(frozen=True)
class Fitter:
    """What stays the same from round to round.

    `given` (N, S) are the labels as they came, unknown in the plan's last fold. `exposure` (N, S)
    says which of them could have been given to a look-alike, if labellers seem to have done that.
    """

    vocabulary: Vocabulary
    given: np.ndarray
    features: Features
    plan: CrossValidationPlan
    palette: Palette
    generator: torch.Generator
    effort: float = 1.0
    exposure: np.ndarray | None = None

    def rough(self) -> Self:
        """For a round that only prepares the next: brief, and with no attribute held out."""
        plan = replace(self.plan, attribute_fold=0 * self.plan.attribute_fold, attribute_folds=0)
        return replace(self, plan=plan, effort=0.5)

    def fit(
        self, labels: Labels, views: Mapping[str, PriorScales], advance: Callable[[int], None]
    ) -> Round:
        """Learn from `labels`, and keep the view that best predicts the given ones."""
        bases, marks = Bases.of(self.vocabulary), Marks.of(labels, self.vocabulary)
        extractor, candidates = self._extract(marks, advance)
        trainer = HeadTrainer(bases, labels, marks, candidates, self.plan, self._reach)
        statistics = CueStatistics.fit(
            candidates, trainer.usual, self.palette.named(self.vocabulary.adjectives)
        )
        parts = trainer.parts()

        def attempt(view: str) -> Round:
            heads = trainer.adjectives(views[view])
            advance(1)
            scores = self._score(bases, candidates, statistics, heads, parts)
            return Round(
                bases, self.plan, extractor, candidates, statistics, view, heads, parts, *scores
            )

        return min(
            map(attempt, views), key=lambda r: r.seen.blend.loss + (r.novel or r.seen).blend.loss
        )

    def rescored(self, last: Round) -> Round:
        """The same round, with blends that allow for this fitter's `exposure`."""
        heads = last.adjectives, last.parts
        seen, novel = self._score(last.bases, last.candidates, last.statistics, *heads)
        return replace(last, seen=seen, novel=novel)

    def refit(self, last: Round, labels: Labels, scales: PriorScales) -> LocalModel:
        """The model that learns from the labels of all rows, with the choices of a round."""
        marks, plan = Marks.of(labels, self.vocabulary), self.plan.whole()
        cells = PartTrainingCells.sample(self.features.backbone, marks, self.generator)
        finder = cells.finder(np.ones(len(labels), bool), self.generator)
        trainer = HeadTrainer(last.bases, labels, marks, last.candidates, plan, self._reach)
        return replace(
            last,
            plan=plan,
            extractor=replace(last.extractor, finder=finder),
            adjectives=trainer.adjectives(scales),
            parts=trainer.parts(),
        ).model(0, 0)

    @property
    def _reach(self) -> float:
        return REACH / max(self.features.backbone.grid)

    def _extract(
        self, marks: Marks, advance: Callable[[int], None]
    ) -> tuple[CandidateExtractor, Candidates]:
        """The extractor that learns from every fold, and the out-of-fold candidates."""
        taught = np.flatnonzero(self.plan.fold < self.plan.folds)
        backbone, generator = self.features.backbone.take(taught), self.generator
        cells = PartTrainingCells.sample(backbone, marks.take(taught), generator)
        extractors = []
        for left_out in range(self.plan.folds + 1):
            finder = cells.finder(self.plan.fold[taught] != left_out, generator, self.effort)
            extractors.append(CandidateExtractor(finder, self.palette, cells.axes))
            advance(1)
        del cells
        pieces = (
            (rows, extractors[fold](self.features.take(rows))[0])
            for fold, rows in _batches(self.plan, 32)
        )
        return extractors[-1], Candidates.gather(len(self.plan.fold), pieces)

    def _score(
        self,
        bases: Bases,
        candidates: Candidates,
        statistics: CueStatistics,
        adjectives: Heads,
        parts: Heads,
    ) -> tuple[OutOfFoldScores, OutOfFoldScores | None]:
        """The out-of-fold scores of seen attributes, and of held-out ones if there are any."""
        pairs = bases.pairs[bases.seen] - [0, bases.adjectives]

        def score(kind: int, given: np.ndarray) -> OutOfFoldScores:
            cues = statistics.cues(candidates, pairs, adjectives.logits[kind], parts.logits[kind])
            blend = fit_blend(cues, given, self.exposure)
            scores, rank = best_candidates(cues, blend.weights)
            peaks = candidates.xy[torch.arange(len(rank))[:, None], pairs[:, 1], rank]
            return OutOfFoldScores(scores.numpy(), peaks.numpy(), blend, self.exposure)

        held_out = np.where(self.plan.derivable(bases, self.given), self.given, -1)
        return score(0, self.given), score(1, held_out) if (held_out == 1).any() else None


def _batches(plan: CrossValidationPlan, size: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each fold with its rows, a few at a time."""
    for fold in range(plan.folds + 1):
        own = np.flatnonzero(plan.fold == fold)
        for start in range(0, len(own), size):
            yield fold, own[start : start + size]
