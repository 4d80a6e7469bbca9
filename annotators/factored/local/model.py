"""The fitted local model: from a batch of images to scores, peaks and maps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

from ...bases import Bases
from ...contract import Response
from ...features.cells import Features, joined_fields
from ...features.colour import Palette
from .blend import candidate_scores
from .candidates import ROOT, CandidateExtractor, Candidates
from .part_finder import PartFinder

#: What is worked out for so many images stays in the CPU's cache.
_BATCH = 32


class CueStatistics(NamedTuple):
    """What turns candidates into cues, besides the heads.

    `usual` (P,) is the strength of a true candidate. `named` (bins, adjectives) says how well each
    colour bin fits an adjective's name, and `named_means` (2, adjectives) how much is usually seen.
    """

    usual: torch.Tensor
    named: torch.Tensor
    named_means: torch.Tensor

    @classmethod
    def fit(cls, candidates: Candidates, usual: torch.Tensor, named: torch.Tensor) -> Self:
        means = [amount[:, :, 0].mean((0, 1)) for amount in _named_amounts(candidates, named)]
        return cls(usual, named, torch.stack(means))

    def cues(
        self, candidates: Candidates, pairs: np.ndarray, adjective: torch.Tensor, part: torch.Tensor
    ) -> torch.Tensor:
        """(7, N, A, K) for A `pairs` of adjective and part, from the heads' logits (N, A, K)."""
        word, place = pairs.T
        named = (
            (amount - mean).transpose(2, 3)[:, place, word]
            for amount, mean in zip(
                _named_amounts(candidates, self.named), self.named_means, strict=True
            )
        )
        strength = (candidates.strength / self.usual[:, None]).clamp(min=1e-4).log()[:, place]
        # Empty places can never win.
        there = (candidates.strength > 0)[:, place]
        adjective, one = adjective.masked_fill(~there, -1e3), torch.ones(1)
        return torch.stack(torch.broadcast_tensors(adjective, *named, one, part, strength, one))


class Weights(NamedTuple):
    """The heads of adjectives and parts, as in `Heads`, and each attribute's `blend` (7, A)."""

    adjective_slopes: torch.Tensor
    adjective_bias: torch.Tensor
    part_slopes: torch.Tensor
    part_bias: torch.Tensor
    blend: torch.Tensor


@dataclass(frozen=True)
class LocalModel:
    extractor: CandidateExtractor
    statistics: CueStatistics
    weights: Weights

    def respond(self, features: Features, bases: Bases, with_maps: bool = True) -> Response:
        parts = [self._respond(batch, bases, with_maps) for batch in features.batches(_BATCH)]
        return Response(*joined_fields(parts))

    def _respond(self, features: Features, bases: Bases, with_maps: bool) -> Response:
        candidates, around = self.extractor(features)
        each = self.candidate_scores(candidates, bases, np.arange(len(bases.pairs)))
        place = bases.pairs[:, 1] - bases.adjectives
        scores, rank = each.max(dim=2)
        peaks = candidates.xy[torch.arange(len(rank))[:, None], place, rank].clamp(0, 1)
        if not with_maps:
            return Response(scores.numpy(), peaks.numpy())
        maps = _maps(each, around, place).unflatten(2, features.backbone.grid)
        return Response(scores.numpy(), peaks.numpy(), maps.numpy())

    def candidate_scores(
        self, candidates: Candidates, bases: Bases, columns: np.ndarray
    ) -> torch.Tensor:
        """(N, A, K): the probability that each candidate shows each attribute in `columns`."""
        pairs, weights = bases.pairs[columns] - [0, bases.adjectives], self.weights
        word, place = pairs.T
        adjective = candidates.dot(weights.adjective_slopes) + weights.adjective_bias[:, None]
        part = candidates.dot(weights.part_slopes) + weights.part_bias[:, None]
        logits = adjective.transpose(2, 3)[:, place, word], part.transpose(2, 3)[:, place, place]
        cues = self.statistics.cues(candidates, pairs, *logits)
        return candidate_scores(cues, weights.blend[:, None, columns, None])

    def state(self) -> dict[str, np.ndarray]:
        tensors = {
            "palette": self.extractor.palette.centres,
            "axes": self.extractor.axes,
            **self.extractor.finder._asdict(),
            **self.statistics._asdict(),
            **self.weights._asdict(),
        }
        return {name: tensor.contiguous().numpy() for name, tensor in tensors.items()}

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray]) -> Self:
        def tensors(*names: str) -> list[torch.Tensor]:
            return [torch.tensor(state[name]) for name in names]

        centres, axes = tensors("palette", "axes")
        extractor = CandidateExtractor(
            PartFinder(*tensors(*PartFinder._fields)), Palette(centres), axes
        )
        return cls(
            extractor,
            CueStatistics(*tensors(*CueStatistics._fields)),
            Weights(*tensors(*Weights._fields)),
        )


def _named_amounts(candidates: Candidates, named: torch.Tensor) -> list[torch.Tensor]:
    """The log share of each adjective's named colour: at each place, and over the parts."""
    place, part, whole = (
        candidates.views[f"{reach}_colour"].pow(1 / ROOT) @ named
        for reach in ("place", "part", "whole")
    )
    return [(place + 0.01).log(), (part + whole + 0.01).log()]


def _maps(each: torch.Tensor, around: torch.Tensor, part: np.ndarray) -> torch.Tensor:
    """(n, A, cells): every candidate's heat, scaled to peak at its probability."""
    shapes = around / around.amax(3, keepdim=True).clamp(min=1e-30)
    maps = torch.empty(*each.shape[:2], around.shape[3])
    for index in np.unique(part):
        own = np.flatnonzero(part == index)
        maps[:, own] = each[:, own] @ shapes[:, index]
    return maps.minimum(each.amax(2, keepdim=True))
