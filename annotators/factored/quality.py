"""Thresholds for attributes that have no labels, and an estimate of how good their labels are."""

import numpy as np
from pydantic import JsonValue

from ..ranking import auroc
from .local.blend import Blend

#: An attribute's expected F1 is drawn to the common one as if by this many positives.
PRIOR_POSITIVES = 15
#: The fewest positives for which a held-out attribute is scored.
MIN_POSITIVES = 5


def f1_thresholds(scores: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(A,): the cuts that give the best expected F1, if `scores` (N, A) are true probabilities.

    The best cut is half the F1 that it gives, so a few rounds of that rule find it. An attribute
    that hardly occurs in these images gets the cut of the `seen` ones (a mask or indices) together.
    """
    common = _half_f1(scores[:, seen].reshape(-1, 1), 1.0, 1e-3)
    return _half_f1(scores, 2 * common[0], PRIOR_POSITIVES).astype(np.float32)


def _half_f1(scores: np.ndarray, prior: float, positives: float) -> np.ndarray:
    cut, expected = np.full(scores.shape[1], prior / 2), scores.sum(axis=0, dtype=np.float64)
    for _ in range(12):
        chosen = scores >= cut
        hits = (scores * chosen).sum(axis=0, dtype=np.float64)
        cut = (hits + prior * positives) / (chosen.sum(axis=0) + expected + 2 * positives)
    return cut.clip(0.02, 0.5)


def estimate_quality(
    scores: np.ndarray, given: np.ndarray, blend: Blend
) -> dict[str, JsonValue] | None:
    """The quality of seen attributes' `scores` (N, S), made without their own labels `given`.

    Wrong labels make good scores look bad, so the measures are corrected for the blend's rates.
    """
    scored = ((given == 1).sum(axis=0) >= MIN_POSITIVES) & (given == 0).any(axis=0)
    if not scored.any():
        return None
    chosen = (scores >= f1_thresholds(scores, scored))[:, scored]
    scores, given = scores[:, scored], given[:, scored]
    raw, corrected = auroc(scores, given), _true_auroc(scores, given, blend)
    truth, chosen = np.where(given >= 0, blend.posterior(scores, given), 0), chosen & (given >= 0)
    hits, claimed, actual = (x.sum(axis=0) for x in (truth * chosen, chosen, truth))
    return {
        "mauroc": float(corrected.mean()),
        "mauroc_error": float(corrected.std(ddof=1) / len(raw) ** 0.5) if len(raw) > 1 else None,
        "mauroc_as_labelled": float(raw.mean()),
        "precision": float(np.mean(hits / np.maximum(claimed, 1))),
        "recall": float(np.mean(hits / np.maximum(actual, 1e-9))),
        "f1": float(np.mean(2 * hits / np.maximum(claimed + actual, 1e-9))),
        "wrong_label_rate": blend.rate / (1 - blend.stray),
        "attributes": int(scored.sum()),
        "images": int((given >= 0).any(axis=1).sum()),
    }


def _true_auroc(scores: np.ndarray, given: np.ndarray, blend: Blend) -> np.ndarray:
    """The AUROC when each label counts as a positive by its posterior, and else as a negative."""
    areas = []
    for values, labels in zip(scores.T, given.T, strict=True):
        values, labels = values[labels >= 0], labels[labels >= 0]
        truth, level = blend.posterior(values, labels), np.unique(values, return_inverse=True)[1]
        positive, negative = np.bincount(level, truth), np.bincount(level, 1 - truth)
        wins = positive @ (negative.cumsum() - negative / 2)
        areas.append(wins / max(positive.sum() * negative.sum(), 1e-9))
    return np.array(areas)
