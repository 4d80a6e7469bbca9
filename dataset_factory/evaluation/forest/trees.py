"""Growing zero-shot trees from class signatures, a level of many trees at a time."""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from .tree_images import Images, RankedScores, Rates

#: A node has rates of its own if it has more than this many positives, and as many negatives.
FEWEST_FOR_RATES = 10
#: Where detectors are taken to be perfect, any threshold is as good as another. This one is used.
PERFECT_THRESHOLD = 0.5
#: Gains and weights below this are rounding error.
TINY = 1e-12


@dataclass(frozen=True)
class Nodes:
    """Trees as flat arrays. A leaf's `attribute` is -1. A right child follows its `left` one."""

    roots: np.ndarray
    attribute: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    value: np.ndarray

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        starts = np.cumsum([0] + [len(part.value) for part in parts[:-1]])
        arrays = {}
        for name in (field.name for field in fields(cls)):
            columns = [getattr(part, name) for part in parts]
            if name in ("roots", "left"):
                columns = [column + start for column, start in zip(columns, starts, strict=True)]
            arrays[name] = np.concatenate(columns)
        return cls(**arrays)


@dataclass(frozen=True)
class Growth:
    """How trees grow: candidates at each node, and when to stop."""

    attributes: int = 10
    thresholds: int = 7
    depth: int = 9
    least_weight: float = 0.05


def share_right(presence: np.ndarray, fpr: np.ndarray, tpr: np.ndarray) -> np.ndarray:
    """The share of a class's images that go to the right child of a split.

    `presence` is the chance that they have the attribute. `fpr` and `tpr` are the detector's false
    and true positive rates.
    """
    return presence * tpr + (1 - presence) * fpr


def presence_of(signatures: np.ndarray, flip: float) -> np.ndarray:
    """Each class's chance to have each attribute, if the share `flip` of its 1s is wrong.

    An unknown bit (-1) counts as one half.
    """
    return np.where(signatures < 0, 0.5, signatures) * (1 - flip)


def information_gain(node: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The gain in nats of a split, for one class against the rest.

    `node` and `right` each hold the weight of the other classes, and then that of the class.
    """
    gain = _weighted_entropy(node) - _weighted_entropy(right) - _weighted_entropy(node - right)
    return gain / np.maximum(node.sum(axis=0), TINY)


def _weighted_entropy(weights: np.ndarray) -> np.ndarray:
    rest, own = np.maximum(weights, 1e-300)
    total = rest + own
    return total * np.log(total) - rest * np.log(rest) - own * np.log(own)


@dataclass(frozen=True)
class ForestData:
    """What a forest learns from. `ranked` has the validation rows and then those of the shots."""

    method: str
    presence: np.ndarray
    ranked: RankedScores
    validation: Images
    shot_labels: np.ndarray
    rates: Rates
    signature_weight: float


class Level(NamedTuple):
    """The nodes at one depth: each class's weight (nodes, K), and the images that got there."""

    weights: np.ndarray
    validation: Images
    shots: Images
    parent_shot_share: np.ndarray


class TreeGrower:
    """Grows trees for the class `target` against the rest."""

    def __init__(
        self, data: ForestData, target: int, growth: Growth, rng: np.random.Generator
    ) -> None:
        self._data, self._growth, self._rng = data, growth, rng
        self._is_target = np.arange(len(data.presence)) == target
        self._sides = np.stack([~self._is_target, self._is_target])

    def grow(self, trees: int) -> Nodes:
        level, found, count = self._roots(trees), [], 0
        for depth in range(self._growth.depth + 1):
            size = len(level.weights)
            count += size
            attribute, left = np.full(size, -1), np.zeros(size, np.int64)
            threshold = np.zeros(size, np.float32)
            value, shot_share, growing = self._assess(level)
            found.append((attribute, threshold, left, value))
            if depth == self._growth.depth or not growing.any():
                break
            nodes, chosen, cuts, rates = self._best_splits(level, np.flatnonzero(growing))
            attribute[nodes], left[nodes] = chosen, count + 2 * np.arange(len(nodes))
            threshold[nodes] = self._thresholds(chosen, cuts)
            level = self._children(level, nodes, chosen, cuts, rates, shot_share)
        return Nodes(np.arange(trees), *map(np.concatenate, zip(*found, strict=True)))

    def _roots(self, trees: int) -> Level:
        e = self._data
        shot_ranks = e.ranked.ranks[:, e.validation.ranks.shape[1] :]
        return Level(
            np.ones((trees, len(e.presence))),
            e.validation.at_roots(trees, descend=e.method == "propagated"),
            Images.of(shot_ranks, self._is_target[e.shot_labels]).at_roots(trees),
            np.zeros(trees),
        )

    def _assess(self, level: Level) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each node's value, the target's share of its shots, and whether it may be split."""
        e, size = self._data, len(level.weights)
        weights = self._sides @ level.weights.T
        nowhere = np.zeros((size, 1), np.int64)
        shots = level.shots.counts(nowhere, np.zeros((size, 1, 0)))[1][..., 0, 0]
        total, shot_total = weights.sum(axis=0), shots.sum(axis=0)
        # A node that no shot reaches keeps its parent's estimate.
        shot_share = np.where(
            shot_total > 0, shots[1] / np.maximum(shot_total, 1), level.parent_shot_share
        )
        value = self._blend(weights[1] / np.maximum(total, TINY), shot_share)
        weight = self._blend(total / len(e.presence), shot_total / max(len(e.shot_labels), 1))
        mixed = self._blend(weights.min(axis=0), shots.min(axis=0)) > TINY
        return value, shot_share, mixed & (weight > self._growth.least_weight)

    def _best_splits(self, level: Level, growing: np.ndarray) -> tuple[np.ndarray, ...]:
        """The nodes that gain by a split, and its attribute, cut and rates (2, nodes) for each."""
        e = self._data
        validation, shots = level.validation.only(growing), level.shots.only(growing)
        attributes, cuts = self._candidates(validation, len(growing))
        rates = self._rates(validation, attributes, cuts)
        weights = level.weights[growing] * self._sides[:, None]
        total = weights.sum(axis=2)[..., None, None]
        present = np.take_along_axis(weights @ e.presence, attributes[None], axis=2)[..., None]
        gain = information_gain(
            total, total * share_right(present / np.maximum(total, 1e-300), *rates)
        )
        if e.signature_weight < 1:
            above, here = shots.counts(attributes, cuts)
            gain = self._blend(gain, information_gain(here, above))
        gain = gain.reshape(len(growing), -1)
        split = np.flatnonzero(gain.max(axis=1) > TINY)
        m, t = np.unravel_index(gain[split].argmax(axis=1), cuts.shape[1:])
        return growing[split], attributes[split, m], cuts[split, m, t], rates[:, split, m, t]

    def _candidates(self, validation: Images, nodes: int) -> tuple[np.ndarray, np.ndarray]:
        """Distinct attributes (nodes, m), and cuts (nodes, m, t) at validation images' scores."""
        e, growth = self._data, self._growth
        order = self._rng.random((nodes, e.presence.shape[1]), np.float32).argsort(axis=1)
        attributes = order[:, : growth.attributes]
        if e.method == "signature":
            return attributes, e.ranked.cuts_at(PERFECT_THRESHOLD)[attributes][..., None]
        rows = validation.rows_at(self._rng.random((*attributes.shape, growth.thresholds)))
        return attributes, validation.ranks[attributes[..., None], rows]

    def _rates(self, validation: Images, attributes: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """(2, nodes, m, t): the FPR and TPR of each candidate."""
        if self._data.method == "signature":
            return np.stack([np.zeros(cuts.shape), np.ones(cuts.shape)])
        overall = self._data.rates.at(attributes, cuts)
        if self._data.method == "roc":
            return overall
        above, here = validation.counts(attributes, cuts)
        return np.where((here > FEWEST_FOR_RATES).all(axis=0), above / np.maximum(here, 1), overall)

    def _thresholds(self, attributes: np.ndarray, cuts: np.ndarray) -> np.ndarray | float:
        if self._data.method == "signature":
            return PERFECT_THRESHOLD
        return self._data.ranked.thresholds(attributes, cuts)

    def _children(
        self,
        level: Level,
        nodes: np.ndarray,
        attributes: np.ndarray,
        cuts: np.ndarray,
        rates: np.ndarray,
        shot_share: np.ndarray,
    ) -> Level:
        right = share_right(self._data.presence.T[attributes], *rates[..., None])
        weights = level.weights[nodes, None] * np.stack([1 - right, right], axis=1)
        return Level(
            weights.reshape(-1, len(self._is_target)),
            level.validation.only(nodes).divided(attributes, cuts),
            level.shots.only(nodes).divided(attributes, cuts),
            shot_share[nodes].repeat(2),
        )

    def _blend(self, of_signatures: np.ndarray, of_shots: np.ndarray) -> np.ndarray:
        weight = self._data.signature_weight
        return weight * of_signatures + (1 - weight) * of_shots
