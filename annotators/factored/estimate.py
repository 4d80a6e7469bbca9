"""How good the labels are, measured on validation rows that had no say in the model."""

from typing import NamedTuple

import numpy as np
from pydantic import JsonValue
from scipy.special import logit

from ..logistic import ErrorRates
from .cross_validation import Predictions
from .local.rounds import NOISY
from .thresholds import f1_thresholds

#: The fewest validation images, and the fewest positives and negatives among them for an
#: attribute to count. For novel attributes, the fewest held-out ones that must count.
MIN_IMAGES, MIN_LABELS, MIN_ATTRIBUTES = 20, 3, 3
#: The fewest classes, where whole ones validate.
MIN_CLASSES = 3
#: An mAP or an F1 with a larger standard error than this is withheld, with these keys.
MAX_ERROR = 0.04
_WITHHELD = {"mAP": ("map", "map_error"), "F1": ("f1", "f1_error", "precision", "recall")}
#: The estimate is for the novel attributes that at least this share of the images have.
RARE = 0.005
#: Train images may lack them by design, so they count as at most this much rarer than seen ones.
RAREST = 0.25
_RESAMPLES = 100


class Estimate(NamedTuple):
    """The `measures`, and the `reason` if any of them are withheld."""

    measures: dict[str, JsonValue] | None
    reason: str | None = None


def too_few_classes(classes: np.ndarray, validation: np.ndarray) -> Estimate | None:
    """The refusal, if the validation rows are whole `classes` (N,) and too few to stand for any."""
    held_out = np.unique(classes[validation])
    if 0 < len(held_out) < MIN_CLASSES and not np.isin(classes[~validation], held_out).any():
        reason = f"It takes {MIN_CLASSES} validation classes, and there are {len(held_out)}."
        return Estimate(None, reason) if validation.sum() >= MIN_IMAGES else None
    return None


def estimate_quality(
    predicted: Predictions,
    given: np.ndarray,
    validation: np.ndarray,
    rates: ErrorRates,
    novel_shares: np.ndarray,
    abstains: np.ndarray | bool = False,
) -> Estimate:
    """The quality of the predictions for the rows in the mask `validation`, by labels (N, S).

    `novel_shares` are the shares of images that each novel attribute is expected in. If there are
    any, the seen attributes were held out and stand for them, which adds to the error. The
    attributes in the mask `abstains` (S,) get no labels.
    """
    novel = len(novel_shares) > 0
    if validation.sum() < MIN_IMAGES:
        return Estimate(
            None,
            f"It takes {MIN_IMAGES} labelled images that are set aside for validation, and there "
            f"are {validation.sum()}. Label more images.",
        )
    given = given[validation]
    truth, rate = _unbiased(given, (predicted.best >= 0).any(axis=0), rates)
    fewer = np.minimum(*((x * (given >= 0)).sum(axis=0) for x in (truth, 1 - truth)))
    counted = predicted.testable & (fewer >= MIN_LABELS)
    if counted.sum() < (needed := MIN_ATTRIBUTES if novel else 1):
        others = ", and with their adjective and part in other seen ones" if novel else ""
        return Estimate(
            None,
            f"It takes {needed} of the seen attributes with {MIN_LABELS} positive and {MIN_LABELS} "
            f"negative labels among the {len(given)} validation images{others}. "
            f"There are {counted.sum()}.",
        )
    cuts = f1_thresholds(predicted.scores[~validation], counted)[counted]
    scores, best = (x[validation][:, counted] for x in predicted[:2])
    given, chosen = given[:, counted], np.where(best >= 0, best == 1, scores >= cuts)
    chosen &= ~(abstains & counted)[counted]
    truth, known = truth[:, counted], given >= 0
    judge = _Judge(
        scores,
        chosen,
        known,
        _rarity((truth * known).sum(axis=0) / known.sum(axis=0), novel_shares),
    )
    measures = judge(truth, np.ones(len(given)))
    errors = _errors(judge, truth, measures, novel)
    means = dict(zip(_MEASURES, measures.mean(axis=1).clip(0, 1).tolist(), strict=True))
    found: dict[str, JsonValue] = {
        **means,
        "mauroc_error": errors["mauroc"],
        "map_error": errors["map"],
        "f1_error": errors["f1"],
        "mauroc_as_labelled": float(judge(given == 1, np.ones(len(given)))[0].mean()),
        "wrong_label_rate": rate,
        "of": "novel" if novel else "seen",
        "attributes": int(counted.sum()),
        "images": int((given >= 0).any(axis=1).sum()),
    }
    if not (vague := [name for name in _WITHHELD if errors[name.lower()] > MAX_ERROR]):
        return Estimate(found)
    return Estimate(
        found | dict.fromkeys(key for name in vague for key in _WITHHELD[name]),
        f"There is no estimate of {' or '.join(vague)}: the standard error would be "
        f"{' and '.join(format(errors[name.lower()], '.2f') for name in vague)}. "
        f"Label more images{' or attributes' if novel else ''}.",
    )


def _unbiased(
    given: np.ndarray, grouped: np.ndarray, rates: ErrorRates
) -> tuple[np.ndarray, float]:
    """Labels (V, S) whose expectation is the truth, and the share that seem wrong.

    They owe nothing to the scores, so scores that know nothing gain nothing. Natarajan et al.,
    "Learning with Noisy Labels", NeurIPS 2013.
    """
    lost = np.where(grouped, rates.swapped, rates.lost)
    share = (given == 1).sum(axis=0) / (given >= 0).sum(axis=0).clip(1)
    stray = np.where(grouped, rates.swapped * share.mean(), rates.stray)
    wrong = np.maximum(lost, stray / max(share.mean(), 1e-3))
    lost, stray = (np.where(wrong > NOISY, x, 0) for x in (lost, np.minimum(stray, 0.7 * share)))
    return ((given == 1) - stray) / (1 - lost - stray).clip(0.1), float(wrong.mean())


def _rarity(held_out: np.ndarray, novel: np.ndarray) -> float:
    """How much rarer the novel attributes are than the held-out ones, as a ratio of odds up to 1.

    People label common attributes, and with the same ROC curve a rarer one has a lower precision.
    """
    if not len(novel):
        return 1.0
    odds = (
        logit(novel[novel >= min(RARE, novel.max())].clip(1e-4, 0.99)).mean()
        - logit(held_out).mean()
    )
    return float(np.exp(odds).clip(RAREST, 1))


_MEASURES = "mauroc", "map", "f1", "precision", "recall"


class _Judge:
    """The `_MEASURES` of fixed predictions (V, S), for soft labels and weighted images.

    A positive counts `rarity` times as much as a negative.
    """

    def __init__(
        self, scores: np.ndarray, chosen: np.ndarray, known: np.ndarray, rarity: float
    ) -> None:
        ranks = [np.unique(-column, return_inverse=True)[1] for column in scores.T]
        self._cells = np.stack(ranks, axis=1) * scores.shape[1] + np.arange(scores.shape[1])
        self._chosen, self._known, self._rarity = chosen, known, rarity

    def __call__(self, truth: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """(5, S), with NaN for an attribute that lacks positives or negatives."""
        weights = self._known * counts[:, None]
        weighed = weights * truth * self._rarity, weights * (1 - truth)
        present, absent = (
            np.bincount(self._cells.ravel(), x.ravel(), x.size).reshape(x.shape) for x in weighed
        )
        actual, above = present.sum(axis=0), present.cumsum(axis=0)
        actual[(actual < self._rarity / 2) | (absent.sum(axis=0) < 0.5)] = np.nan
        hits, misses = ((x * self._chosen).sum(axis=0) for x in weighed)
        return np.stack(
            [
                (absent * (above - present / 2)).sum(axis=0) / (actual * absent.sum(axis=0)),
                (present * above / (above + absent.cumsum(axis=0)).clip(1e-6)).sum(axis=0) / actual,
                2 * hits / (hits + misses + actual),
                hits / (hits + misses).clip(1e-6),
                hits / actual,
            ]
        )


def _errors(
    judge: _Judge, truth: np.ndarray, measures: np.ndarray, novel: bool
) -> dict[str, float]:
    """Standard errors of the means: by resampling the images, and from the attributes' spread."""
    rows = len(truth)
    resampled = np.random.default_rng(0).multinomial(rows, np.full(rows, 1 / rows), _RESAMPLES)
    shifts = [np.nan_to_num(judge(truth, counts) - measures).mean(axis=1) for counts in resampled]
    variance = np.mean(np.square(shifts), axis=0)
    if novel:
        variance += measures.var(axis=1, ddof=1) / measures.shape[1]
    return dict(zip(_MEASURES, np.sqrt(variance).tolist(), strict=True))
