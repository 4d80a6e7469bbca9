"""One logistic head per adjective and per part, which reads candidates.

An adjective's head is shared by all parts, which is what carries it to novel attributes. Each
head is fitted many times at once, leaving out a fold of images and a fold of attributes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from ....schemas.labels import Labels
from ...bases import Bases
from ..folds import CrossValidationPlan
from .batched_fits import fit_logistic
from .candidates import VIEWS, Candidates
from .marks import Marks, located

#: How far a head may rely on each view: the spread of its logits under the prior.
PriorScales = Mapping[str, float]
PART_SCALES: PriorScales = {"place_look": 2.0}
#: Candidates of less weight teach nothing.
FAINT = 0.03
#: Negatives are sampled down to this many, or to twice the positives.
NEGATIVES = 3000


class Heads(NamedTuple):
    """Every fit's `weights` (D, H, fits) on the views end to end, and `bias` (P, H, fits) by part.

    `logits` (2, N, S, K) are those of the seen attributes by fits that left out the image: one that
    learned from the attribute's labels, and one that didn't.
    """

    weights: torch.Tensor
    bias: torch.Tensor
    logits: torch.Tensor


class Examples(NamedTuple):
    """Candidates, by image, part and rank, to fit one head to. `own` numbers their attributes."""

    row: torch.Tensor
    part: torch.Tensor
    rank: torch.Tensor
    own: torch.Tensor
    target: torch.Tensor
    weight: torch.Tensor
    attribute_fold: torch.Tensor


class HeadTrainer:
    """Fits heads to the seen `labels`. A mark belongs to a candidate within `reach` of it."""

    def __init__(
        self,
        bases: Bases,
        labels: Labels,
        marks: Marks,
        candidates: Candidates,
        plan: CrossValidationPlan,
        reach: float,
    ) -> None:
        self._bases, self._candidates, self._plan, self._marks = bases, candidates, plan, marks
        self._adjective, self._part = (bases.pairs[bases.seen] - [0, bases.adjectives]).T
        self._reach = reach
        self._given = torch.tensor(labels.attributes)
        self._marked = candidates.near(marks.points, np.arange(len(marks.keyed)), reach)
        self._assigned = candidates.near(labels.locations, self._part, reach)
        self._assigned[:, :, 0] |= (self._given == 1) & ~torch.from_numpy(located(labels))
        #: (P,): the usual strength of a true candidate.
        self.usual = _usual_strength(candidates.strength, self._marked)
        self._belief = (candidates.strength / self.usual[:, None]).clamp(max=1).square()
        self._means, self._spreads = _moments(candidates)

    def adjectives(self, scales: PriorScales) -> Heads:
        owners = [np.flatnonzero(self._adjective == a) for a in range(self._bases.adjectives)]
        return self._fit([self._adjective_examples(own) for own in owners], owners, scales)

    def parts(self) -> Heads:
        owners = [np.flatnonzero(self._part == p) for p in range(len(self.usual))]
        examples = [self._part_examples(part, own) for part, own in enumerate(owners)]
        return self._fit(examples, owners, PART_SCALES, offsets=False)

    def _adjective_examples(self, own: np.ndarray) -> Examples:
        """A positive label teaches the candidate at its location; a negative one teaches all."""
        given, belief = self._given[:, own, None], self._belief[:, self._part[own]]
        target = self._assigned[:, own]
        weight = belief * (given == 0) + belief.clamp(min=0.3) * target
        weight = weight / weight.sum(2, keepdim=True).clamp(min=1).sqrt()
        row, column, rank = (weight > FAINT).nonzero().T
        part = torch.from_numpy(self._part[own])[column]
        fold = torch.from_numpy(self._plan.attribute_fold[own])[column]
        at = row, column, rank
        return Examples(row, part, rank, column, target[at].float(), weight[at], fold)

    def _part_examples(self, part: int, own: np.ndarray) -> Examples:
        """A candidate is true if it is at a keypoint or, lacking those, at a positive label.

        A strong one at no label at all may be a novel attribute, so it is no negative.
        """
        assigned = self._assigned[:, own]
        fold = torch.full(self._belief[:, part].shape, -1)
        if self._marks.keyed[part]:
            target = self._marked[:, part]
            weight = torch.from_numpy(self._marks.trust[:, part, None]).expand(target.shape)
        else:
            target = assigned.any(1)
            points = self._marks.points
            anywhere = replace(points, attribute=np.zeros_like(points.attribute))
            taken = self._candidates.near(anywhere, np.array([part]), self._reach)[:, 0]
            weight = (1 - self._belief[:, part]).square().maximum(taken | target)
            weight *= (self._given[:, own, None] >= 0).any(1)
            if len(own):
                folds = torch.from_numpy(self._plan.attribute_fold[own])
                fold = torch.where(target, folds[assigned.byte().argmax(1)], -1)
        row, rank = ((self._belief[:, part] > FAINT**2) & (weight > 0)).nonzero().T
        at, zeros = (row, rank), torch.zeros_like(row)
        return Examples(row, zeros + part, rank, zeros, target[at].float(), weight[at], fold[at])

    def _fit(
        self,
        examples: Sequence[Examples],
        owners: Sequence[np.ndarray],
        scales: PriorScales,
        offsets: bool = True,
    ) -> Heads:
        (rows, parts, most), plan = self._belief.shape, self._plan
        weights = torch.zeros(sum(VIEWS.values()), len(owners), plan.fits)
        bias = torch.zeros(parts, len(owners), plan.fits)
        logits = torch.zeros(2, rows, len(self._part), most)
        for head, (some, own) in enumerate(zip(examples, owners, strict=True)):
            slopes, own_bias, shared = self._solve(
                _thinned(some), scales, len(own) if offsets else 0
            )
            by_part = shared - self._means @ slopes
            if offsets:
                by_part[self._part[own]] += own_bias
            weights[:, head], bias[:, head] = slopes, by_part
            for attribute, part in zip(own, self._part[own], strict=True):
                found = self._candidates.of_part(part).dot(slopes)[:, 0] + by_part[part]
                for kind, fold in enumerate([plan.attribute_folds, plan.attribute_fold[attribute]]):
                    logits[kind, :, attribute] = found[
                        np.arange(rows), :, plan.fit(fold, plan.fold)
                    ]
        return Heads(weights, bias, logits)

    def _solve(
        self, examples: Examples, scales: PriorScales, offsets: int
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """For every fit: slopes (D, fits), a bias for each attribute, and the shared bias."""
        at = examples.row, examples.part, examples.rank
        scale = torch.cat(
            [torch.full((n,), scales.get(v, 0) / self._spreads[v]) for v, n in VIEWS.items()]
        )
        used = scale > 0
        views = torch.cat([self._candidates.view(v)[at] for v in VIEWS if v in scales], dim=1)
        views.sub_(self._means[:, used][examples.part]).mul_(scale[used])
        own = 0.5 * (examples.own[:, None] == torch.arange(offsets))
        design = functional.pad(torch.cat([views, own], dim=1), (0, 1), value=1)
        admitted = self._plan.admits(examples.row.numpy(), examples.attribute_fold.numpy())
        weights = examples.weight[:, None] * torch.from_numpy(admitted)
        penalty = functional.pad(torch.ones(design.shape[1] - 1), (0, 1), value=0.05)
        solved = fit_logistic(design, examples.target, weights, penalty)
        slopes = torch.zeros(len(scale), solved.shape[1])
        slopes[used] = solved[: views.shape[1]] * scale[used, None]
        return slopes, 0.5 * solved[views.shape[1] : -1], solved[-1]


def _thinned(examples: Examples) -> Examples:
    """The positives, and evenly spaced negatives that weigh as much as all of them did."""
    negative = examples.target == 0
    share = max(NEGATIVES, 2 * int((~negative).sum())) / max(int(negative.sum()), 1)
    if share >= 1:
        return examples
    # Multiples of the golden ratio fall evenly, and in step with no order of rows.
    kept = ~negative | (torch.arange(len(negative)).double() * 0.6180339887 % 1 < share)
    weight = torch.where(negative, examples.weight / share, examples.weight)
    return Examples(*(column[kept] for column in examples._replace(weight=weight)))


def _usual_strength(strength: torch.Tensor, marked: torch.Tensor) -> torch.Tensor:
    typical = strength[:, :, 0].mean(0)
    return ((strength * marked).sum((0, 2)) + typical) / (marked.sum((0, 2)) + 1)


def _moments(candidates: Candidates) -> tuple[torch.Tensor, dict[str, float]]:
    """The mean (P, D) of each part's strongest candidates, and each view's spread round it.

    Colours are centred alike for all parts: a part that is always black must read as black.
    """
    means, spreads = [], {}
    weight = candidates.strength[:, :, 0, None]
    weight = weight / weight.sum(0)
    for name in VIEWS:
        values = candidates.view(name)[:, :, 0]
        mean = (weight * values).sum(0)
        spread = (weight * (values - mean).square()).sum((0, 2)).mean().sqrt()
        spreads[name] = float(spread) + 1e-3
        means.append(mean.mean(0).expand_as(mean) if name.endswith("colour") else mean)
    return torch.cat(means, dim=1), spreads
