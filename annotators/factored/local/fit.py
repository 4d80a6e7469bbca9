"""One round of fitting: finders, candidates, heads and blends, each judged out of fold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from ....schemas.labels import Labels
from ....schemas.vocabulary import Vocabulary
from ...bases import Bases
from ...features.cells import Features
from ...features.colour import Palette
from .blend import Blend, best_candidates, fit_blend
from .candidates import CandidateExtractor, Candidates
from .heads import CrossValidationPlan, Heads, HeadTrainer, PriorScales
from .marks import Marks
from .model import CueStatistics, Model, Weights
from .part_finder import PartTrainingCells

FOLDS, GROUPS = 3, 4
#: A mark belongs to a candidate at most this many cells away.
REACH = 1.5


class OutOfFoldScores(NamedTuple):
    """Out-of-fold `scores` (N, S) and `peaks` (N, S, 2) of the seen attributes, by their blend."""

    scores: np.ndarray
    peaks: np.ndarray
    blend: Blend


class Fit(NamedTuple):
    """`model` learned from every image, and `twin` from all but the last fold.

    `novel` judges the seen attributes as if they were novel. It is None if none can be.
    """

    model: Model
    twin: Model
    view: str
    seen: OutOfFoldScores
    novel: OutOfFoldScores | None


def plan_folds(
    bases: Bases, labels: Labels, validation: np.ndarray, generator: torch.Generator
) -> CrossValidationPlan:
    """Folds of whole classes if there are enough, and groups that share few bases.

    The `validation` images, if there are any, make one more fold: the last.
    """
    train = np.flatnonzero(~validation)
    unit = np.unique(labels.label[train], return_inverse=True)[1]
    if np.bincount(unit).max() > len(train) / (2 * FOLDS):
        unit = np.arange(len(train))
    fold = np.full(len(labels), FOLDS)
    fold[train] = torch.randperm(unit.max() + 1, generator=generator).numpy()[unit] % FOLDS
    groups = GROUPS if len(bases.seen) < len(bases.pairs) else 0
    group, used = np.zeros(len(bases.seen), np.int64), np.zeros((len(bases), max(groups, 1)))
    for attribute, pair in enumerate(bases.pairs[bases.seen]):
        group[attribute] = used[pair].sum(axis=0).argmin()
        used[pair, group[attribute]] += 1
    return CrossValidationPlan(fold, FOLDS + bool(validation.any()), group, groups)


@dataclass(frozen=True)
class Fitter:
    """What stays the same from round to round.

    `given` (N, S) are the labels as they came, and `tied` is the noise model of `fit_blend`.
    """

    vocabulary: Vocabulary
    given: np.ndarray
    features: Features
    plan: CrossValidationPlan
    palette: Palette
    generator: torch.Generator
    tied: bool

    def fit(
        self, labels: Labels, views: Mapping[str, PriorScales], advance: Callable[[int], None]
    ) -> Fit:
        """Learn from `labels`, and keep the view that best predicts the given ones."""
        bases, marks = Bases.of(self.vocabulary), Marks.of(labels, self.vocabulary)
        extractors, candidates = self._extract(marks, advance)
        reach = REACH / max(self.features.backbone.grid)
        trainer = HeadTrainer(bases, labels, marks, candidates, self.plan, reach)
        statistics = CueStatistics.fit(
            candidates, trainer.usual, self.palette.named(self.vocabulary.adjectives)
        )
        parts = trainer.parts()

        def attempt(view: str) -> tuple[str, Heads, list[OutOfFoldScores]]:
            heads = trainer.adjectives(views[view])
            advance(1)
            return view, heads, self._score(bases, candidates, statistics, heads, parts)

        view, heads, scored = min(
            map(attempt, views), key=lambda t: sum(v.blend.loss for v in t[2])
        )
        blend = np.tile(scored[-1].blend.weights, (len(bases.pairs), 1))
        blend[bases.seen] = scored[0].blend.weights

        def model(fit: int) -> Model:
            own = (tensor[..., fit].contiguous() for tensor in (*heads[:2], *parts[:2]))
            weights = Weights._make([*own, torch.tensor(blend.T.copy()).float()])
            return Model(extractors[fit], statistics, weights)

        novel = scored[1] if len(scored) > 1 else None
        return Fit(model(-1), model(-2), view, scored[0], novel)

    @cached_property
    def held_out(self) -> np.ndarray:
        """`given`, but unknown for attributes whose bases have no positives outside their group."""
        members, group = Bases.of(self.vocabulary).members, self.plan.group
        taught = (self.given == 1).any(axis=0)
        others = np.stack([members[taught & (group != g)].any(axis=0) for g in range(GROUPS)])
        testable = (others[group] | ~members).all(axis=1) & (self.plan.groups > 0)
        return np.where(testable, self.given, -1)

    def _extract(
        self, marks: Marks, advance: Callable[[int], None]
    ) -> tuple[list[CandidateExtractor], Candidates]:
        """An extractor without each fold and one with all, and the out-of-fold candidates."""
        fold, generator = self.plan.fold, self.generator
        cells = PartTrainingCells.sample(self.features.backbone, marks, generator)
        extractors = []
        for left_out in range(self.plan.folds + 1):
            finder = cells.finder(fold != left_out, generator)
            extractors.append(CandidateExtractor(finder, self.palette, cells.axes))
            advance(1)

        def pieces() -> Iterator[tuple[np.ndarray, Candidates]]:
            for left_out, extractor in enumerate(extractors):
                own = np.flatnonzero(fold == left_out)
                for start in range(0, len(own), 32):
                    rows = own[start : start + 32]
                    yield rows, extractor(self.features.take(rows))[0]

        return extractors, Candidates.gather(len(fold), pieces())

    def _score(
        self,
        bases: Bases,
        candidates: Candidates,
        statistics: CueStatistics,
        adjectives: Heads,
        parts: Heads,
    ) -> list[OutOfFoldScores]:
        """The out-of-fold scores of seen attributes, and on held-out ones if there are any."""
        pairs = bases.pairs[bases.seen] - [0, bases.adjectives]
        scored = []
        for kind, given in enumerate([self.given, self.held_out][: 1 + (self.held_out == 1).any()]):
            cues = statistics.cues(candidates, pairs, adjectives.logits[kind], parts.logits[kind])
            blend = fit_blend(cues, given, self.tied)
            scores, rank = best_candidates(cues, blend.weights)
            peaks = candidates.xy[torch.arange(len(rank))[:, None], pairs[:, 1], rank]
            scored.append(OutOfFoldScores(scores.numpy(), peaks.numpy(), blend))
        return scored
