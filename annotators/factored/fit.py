"""One round of fitting: finders, sightings, heads and blends, each judged out of fold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from ...schemas.labels import Labels
from ...schemas.vocabulary import Vocabulary
from ..bases import Bases
from ..features.cells import Features
from ..features.colour import Palette
from .blend import Blend, best_sightings, fit_blend
from .candidates import Observer, Sightings
from .heads import Freedom, Heads, Teacher, Trials
from .marks import Marks
from .model import Context, Model, Weights
from .part_finder import Lessons

FOLDS, GROUPS = 3, 4
#: A mark belongs to a sighting at most this many cells away.
REACH = 1.5


class Verdict(NamedTuple):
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
    seen: Verdict
    novel: Verdict | None


def plan_trials(
    bases: Bases, labels: Labels, validation: np.ndarray, generator: torch.Generator
) -> Trials:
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
    return Trials(fold, FOLDS + bool(validation.any()), group, groups)


@dataclass(frozen=True)
class Fitter:
    """What stays the same from round to round.

    `given` (N, S) are the labels as they came, and `tied` is the noise model of `fit_blend`.
    """

    vocabulary: Vocabulary
    given: np.ndarray
    features: Features
    trials: Trials
    palette: Palette
    generator: torch.Generator
    tied: bool

    def fit(
        self, labels: Labels, views: Mapping[str, Freedom], advance: Callable[[int], None]
    ) -> Fit:
        """Learn from `labels`, and keep the view that best predicts the given ones."""
        bases, marks = Bases.of(self.vocabulary), Marks.of(labels, self.vocabulary)
        observers, seen = self._observe(marks, advance)
        reach = REACH / max(self.features.backbone.grid)
        teacher = Teacher(bases, labels, marks, seen, self.trials, reach)
        context = Context.fit(seen, teacher.usual, self.palette.named(self.vocabulary.adjectives))
        parts = teacher.parts()

        def attempt(view: str) -> tuple[str, Heads, list[Verdict]]:
            heads = teacher.adjectives(views[view])
            advance(1)
            return view, heads, self._judge(bases, seen, context, heads, parts)

        view, heads, verdicts = min(
            map(attempt, views), key=lambda t: sum(v.blend.loss for v in t[2])
        )
        blend = np.tile(verdicts[-1].blend.weights, (len(bases.pairs), 1))
        blend[bases.seen] = verdicts[0].blend.weights

        def model(fit: int) -> Model:
            own = (tensor[..., fit].contiguous() for tensor in (*heads[:2], *parts[:2]))
            weights = Weights._make([*own, torch.tensor(blend.T.copy()).float()])
            return Model(observers[fit], context, weights)

        novel = verdicts[1] if len(verdicts) > 1 else None
        return Fit(model(-1), model(-2), view, verdicts[0], novel)

    @cached_property
    def held_out(self) -> np.ndarray:
        """`given`, but unknown for attributes whose bases have no positives outside their group."""
        members, group = Bases.of(self.vocabulary).members, self.trials.group
        taught = (self.given == 1).any(axis=0)
        others = np.stack([members[taught & (group != g)].any(axis=0) for g in range(GROUPS)])
        testable = (others[group] | ~members).all(axis=1) & (self.trials.groups > 0)
        return np.where(testable, self.given, -1)

    def _observe(
        self, marks: Marks, advance: Callable[[int], None]
    ) -> tuple[list[Observer], Sightings]:
        """An observer without each fold and one with all, and the out-of-fold sightings."""
        fold, generator = self.trials.fold, self.generator
        lessons = Lessons.sample(self.features.backbone, marks, generator)
        observers = []
        for left_out in range(self.trials.folds + 1):
            finder = lessons.finder(fold != left_out, generator)
            observers.append(Observer(finder, self.palette, lessons.axes))
            advance(1)

        def pieces() -> Iterator[tuple[np.ndarray, Sightings]]:
            for left_out, observer in enumerate(observers):
                own = np.flatnonzero(fold == left_out)
                for start in range(0, len(own), 32):
                    rows = own[start : start + 32]
                    yield rows, observer(self.features.take(rows))[0]

        return observers, Sightings.gather(len(fold), pieces())

    def _judge(
        self, bases: Bases, seen: Sightings, context: Context, adjectives: Heads, parts: Heads
    ) -> list[Verdict]:
        """The verdict on seen attributes, and on held-out ones if there are any."""
        pairs = bases.pairs[bases.seen] - [0, bases.adjectives]
        verdicts = []
        for kind, given in enumerate([self.given, self.held_out][: 1 + (self.held_out == 1).any()]):
            cues = context.cues(seen, pairs, adjectives.logits[kind], parts.logits[kind])
            blend = fit_blend(cues, given, self.tied)
            scores, rank = best_sightings(cues, blend.weights)
            peaks = seen.xy[torch.arange(len(rank))[:, None], pairs[:, 1], rank]
            verdicts.append(Verdict(scores.numpy(), peaks.numpy(), blend))
        return verdicts
