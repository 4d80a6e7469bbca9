"""Joining a method's scores with a fine-tuned network's, as far as held-out photos support it."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit

from ..logistic import probabilities
from .targets import Targets

#: The shares that the network may get. The method always keeps a say.
SHARES = np.linspace(0, 0.8, 9)
#: How far a question's share is expected to lie from that of all questions together.
SPREAD = 0.15
#: By how many standard errors the held-out loss must fall: of all questions, or else of one.
SURE_OVERALL, SURE_ALONE = 1.0, 3.0


class Opinions(NamedTuple):
    """On the same photos, the method's `scores` (N, A) and the network's `logits` (N, T)."""

    scores: np.ndarray
    logits: np.ndarray


class Join(NamedTuple):
    """The `Targets`, and for each its share of the network's logit and an offset."""

    columns: np.ndarray
    question: np.ndarray
    exclusive: np.ndarray
    shares: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(
        cls, targets: Targets, shares: np.ndarray | float, typical: Opinions, pinned: np.ndarray
    ) -> Self:
        """With offsets that keep the `pinned` answers (T,) as common on `typical` photos as before.

        There the network only changes which photos get an answer. It can't make "blue" more common
        because somebody labelled mostly blue photos.
        """
        zeros = np.zeros(len(targets.columns), np.float32)
        join = cls(*targets, zeros + np.float32(shares), zeros)
        wanted = join._logits(typical.scores.mean(axis=0, keepdims=True))[0]
        for _ in range(25 if pinned.any() else 0):
            found = join._logits(join.scores(typical).mean(axis=0, keepdims=True))[0]
            join = join._replace(offsets=join.offsets + (wanted - found) * pinned)
        return join

    @property
    def targets(self) -> Targets:
        return Targets(self.columns, self.question, self.exclusive)

    def scores(self, opinions: Opinions) -> np.ndarray:
        """(N, A). The attributes in which the network has no share keep the method's scores."""
        scores, groups = opinions.scores.copy(), self.targets.groups
        mixed = (1 - self.shares) * self._logits(scores) + self.shares * opinions.logits
        joined = probabilities(mixed + self.offsets, groups)
        for group in groups:
            joined[:, group] *= scores[:, self.columns[group]].sum(axis=1, keepdims=True)
        scores[:, self.columns[self.shares > 0]] = joined[:, self.shares > 0].clip(0, 1)
        return scores

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        own = scores[:, self.columns].clip(1e-5, 1 - 1e-5)
        return np.where(self.exclusive, np.log(own), logit(own))


def supported_shares(
    targets: Targets,
    held_out: Opinions,
    labels: np.ndarray,
    typical: Opinions,
    pinned: np.ndarray,
    promising: bool = False,
) -> np.ndarray:
    """(T,) the network's share in each target, from held-out photos and their `labels` (V, T).

    A few photos say little about one question, so each question's share is drawn to the one that
    is best for all. That is 0 unless the network surely helps. Where it was `promising` before
    any training, it need only help at all.
    """
    joins = (Join.of(targets, share, typical, pinned) for share in SHARES)
    losses = np.stack([_losses(targets, join.scores(held_out), labels) for join in joins])
    gains = losses[0] - losses
    middle = gains[len(SHARES) // 3]
    helps = _standard_errors(middle.sum(axis=1)) > (0 if promising else SURE_OVERALL)
    common = SHARES[gains.sum(axis=(1, 2)).argmax()] if helps else 0
    merit = gains.sum(axis=1) - np.square((SHARES[:, None] - common) / SPREAD) / 2
    shares = SHARES[merit.argmax(axis=0)] * (helps | (_standard_errors(middle) > SURE_ALONE))
    return shares[np.unique(targets.question, return_inverse=True)[1]].astype(np.float32)


def _losses(targets: Targets, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(V, Q) log losses. They are capped, so that one wrong label doesn't decide."""
    own = scores[:, targets.columns]
    chance = np.select([labels == 1, (labels == 0) & ~targets.exclusive], [own, 1 - own], 1)
    return targets.by_question(-np.log(0.01 + 0.99 * chance))


def _standard_errors(gains: np.ndarray) -> np.ndarray:
    """How many standard errors the mean over the photos lies above 0."""
    return gains.mean(axis=0) / (gains.std(axis=0) / np.sqrt(len(gains)) + 1e-9)
