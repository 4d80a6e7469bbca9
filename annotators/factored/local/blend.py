"""From the heads' logits to a calibrated probability, by a few weights that all attributes share.

A candidate shows an attribute if it has the adjective and is the part:

    p = σ(cues of the adjective · w) × σ(cues of the part · v)

and an image has the attribute as surely as its best candidate does. Labels may be wrong: a true
positive loses its label at `rate`, and a true negative gets one at `stray`. A share of the stray
labels land only where the photo shows something similar. Fitting those three too keeps wrong
labels from flattening the probabilities.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit

from ...audit import MOST_STRAY

#: The cues, in order: the adjective's logit, its named colour at the place and over the parts, and
#: 1; then the part's logit, the candidate's log strength, and 1.
ADJECTIVE_CUES = 4
_PRIOR = np.array([1, 0.1, 0.1, 0, 0.5, 0.5, 1])
_BOUNDS = [(0.05, 20), (0, 5), (0, 5), (-30, 30), (0, 20), (0, 20), (-30, 30)]
#: Confused labels look like doubt, which is a second minimum of the loss. So the search for them
#: starts from sharp weights and many errors, and ends with the `Blend`'s three rates.
_CONFUSED = np.r_[3, 0.1, 0.1, 2, 1.5, 1.5, 5, 0.3, 0.24, 0.9]
#: How hard the weights are drawn to the prior, and the rate to 0, in nats.
_WEIGHT_PENALTY, _RATE_PENALTY = 0.5, 10.0
#: Most wrong labels were moved, so false ones are drawn to this share of lost ones, this hard.
#: Labellers who merely disagree on hard cases then lower the probabilities, as they should.
_LANDING, _LANDING_PENALTY = 0.8, 100.0
#: The most labels of each kind to fit to.
_SAMPLE = 8000


class Blend(NamedTuple):
    """`wrong` is the larger of the shares of positives that are lost and that are false, `similar`
    the share of false ones that come from look-alikes, and `loss` the mean cross-entropy of the
    labels that it was fitted to."""

    weights: np.ndarray
    rate: float
    stray: float
    similar: float
    wrong: float
    loss: float


def candidate_scores(cues: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Probabilities (..., K) from cues (7, ..., K) and weights that broadcast to them."""
    terms = cues * weights
    return terms[:ADJECTIVE_CUES].sum(0).sigmoid() * terms[ADJECTIVE_CUES:].sum(0).sigmoid()


def best_candidates(cues: torch.Tensor, weights: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """The highest probability, and its candidate's rank, under one set of weights."""
    shaped = torch.tensor(weights, dtype=torch.float32).view(-1, *[1] * (cues.ndim - 1))
    return candidate_scores(cues, shaped).max(dim=-1)


def fit_blend(cues: torch.Tensor, given: np.ndarray, exposure: np.ndarray | None = None) -> Blend:
    """From out-of-fold `cues` (7, N, S, K) and labels (N, S), with -1 for those to leave out.

    Without each label's `exposure` (N, S) to look-alikes, wrong labels are taken to fall evenly.
    """
    picked, weight = _sample(given.ravel())
    cues, truth = cues.flatten(1, 2)[:, picked], given.ravel()[picked] == 1
    common = float(weight[truth].sum() + 1) / float(weight.sum() + 2)
    exposed = np.ones(len(picked)) if exposure is None else exposure.ravel()[picked]
    point = np.r_[_PRIOR, 0.1, 0.1, 0] if exposure is None else _CONFUSED
    for _ in range(2):
        rank = best_candidates(cues, point[:-3])[1]
        best = cues[:, np.arange(len(rank)), rank].double().numpy()
        found = minimize(
            _objective,
            point,
            (best, truth, weight, common, exposed),
            "L-BFGS-B",
            jac=True,
            bounds=[*_BOUNDS, (1e-3, 0.8), (1e-3, 0.9), (0, 0.99)],
            options={"maxiter": 50, "ftol": 1e-6},
        )
        point = found.x
    (rate, landing, similar), loss = point[-3:].tolist(), float(found.fun) / 100
    return Blend(point[:-3], rate, landing * common, similar, max(rate, landing), loss)


def _sample(given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Known labels, and how many each stands for."""
    rng, picked, weights = np.random.default_rng(0), [], []
    for value in (0, 1):
        every = np.flatnonzero(given == value)
        picked.append(np.sort(rng.permutation(every)[:_SAMPLE]))
        weights.append(np.full(len(picked[-1]), max(len(every) / _SAMPLE, 1)))
    return np.concatenate(picked), np.concatenate(weights)


def _objective(
    point: np.ndarray,
    cues: np.ndarray,
    truth: np.ndarray,
    weight: np.ndarray,
    common: float,
    exposure: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The penalised cross-entropy per 100 labels, and its gradient."""
    weights, (rate, landing, similar), n = point[:-3], point[-3:], ADJECTIVE_CUES
    adjective, part = expit(weights[:n] @ cues[:n]), expit(weights[n:] @ cues[n:])
    p, reach = adjective * part, common * (1 + similar * (exposure - 1))
    stray = np.minimum(landing * reach, MOST_STRAY)
    positive = stray + (1 - rate - stray) * p
    likelihood = np.where(truth, positive, 1 - positive)
    pull = np.where(truth, -weight, weight) / likelihood
    inner, by_stray = pull * (1 - rate - stray) * p, pull * (1 - p) * (stray < MOST_STRAY)
    by_weights = np.r_[cues[:n] @ (inner * (1 - adjective)), cues[n:] @ (inner * (1 - part))]
    away, gap = weights - _PRIOR, landing - _LANDING * rate
    loss = -weight @ np.log(likelihood) + _WEIGHT_PENALTY * away @ away / 2 + _RATE_PENALTY * rate
    loss += _LANDING_PENALTY * gap**2 / 2
    gradient = np.r_[
        by_weights + _WEIGHT_PENALTY * away,
        _RATE_PENALTY - pull @ p - _LANDING_PENALTY * gap * _LANDING,
        by_stray @ reach + _LANDING_PENALTY * gap,
        by_stray @ (exposure - 1) * landing * common,
    ]
    scale = 100 / max(weight.sum(), 1)
    return loss * scale, gradient * scale
