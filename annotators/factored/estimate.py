"""How good the labels are, measured on validation rows that had no say in the model."""

from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from .cross_validation import Predictions
from .likelihood import ErrorRates
from .local.rounds import NOISY
from .thresholds import f1_thresholds

#: The fewest validation images, and the fewest positives and negatives among them for an
#: attribute to count. For novel attributes, the fewest held-out ones that must count.
MIN_IMAGES, MIN_LABELS, MIN_ATTRIBUTES = 20, 3, 3
#: An F1 with a larger standard error than this is withheld.
MAX_F1_ERROR = 0.04
_RESAMPLES = 100


class Estimate(NamedTuple):
    """The `measures`, and the `reason` if they or their F1 are withheld."""

    measures: dict[str, JsonValue] | None
    reason: str | None = None


def estimate_quality(
    predicted: Predictions,
    given: np.ndarray,
    validation: np.ndarray,
    rates: ErrorRates,
    novel: bool,
) -> Estimate:
    """The quality of the predictions for the rows in the mask `validation`, by labels (N, S).

    With `novel`, the attributes were held out and stand for others, which adds to the error.
    """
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
    truth, judge = truth[:, counted], _Judge(scores, chosen, given >= 0)
    measures = judge(truth, np.ones(len(given)))
    errors = _errors(judge, truth, measures, novel)
    means = dict(zip(_MEASURES, measures.mean(axis=1).clip(0, 1).tolist(), strict=True))
    found: dict[str, JsonValue] = {
        **means,
        "mauroc_error": errors["mauroc"],
        "f1_error": errors["f1"],
        "mauroc_as_labelled": float(judge(given == 1, np.ones(len(given)))[0].mean()),
        "wrong_label_rate": rate,
        "of": "novel" if novel else "seen",
        "attributes": int(counted.sum()),
        "images": int((given >= 0).any(axis=1).sum()),
    }
    if errors["f1"] <= MAX_F1_ERROR:
        return Estimate(found)
    return Estimate(
        {**found, **dict.fromkeys(_MEASURES[1:]), "f1_error": None},
        f"mAP and F1 are withheld, since F1's standard error would be {errors['f1']:.2f}. Label "
        f"more images{' or attributes' if novel else ''}.",
    )


def _unbiased(
    given: np.ndarray, grouped: np.ndarray, rates: ErrorRates
) -> tuple[np.ndarray, float]:
    """Labels (V, S) whose expectation is the truth, and the rate of wrong labels that this assumes.

    They owe nothing to the scores, so scores that know nothing gain nothing. Natarajan et al.,
    "Learning with Noisy Labels", NeurIPS 2013.
    """
    lost = np.where(grouped, rates.swapped, rates.lost)
    share = (given == 1).sum(axis=0) / (given >= 0).sum(axis=0).clip(1)
    stray = np.where(grouped, rates.swapped * share.mean(), rates.stray)
    lost, stray = (np.where(lost > NOISY, x, 0) for x in (lost, np.minimum(stray, 0.7 * share)))
    return ((given == 1) - stray) / (1 - lost - stray).clip(0.1), float(np.mean(lost / (1 - stray)))


_MEASURES = "mauroc", "map", "f1", "precision", "recall"


class _Judge:
    """The `_MEASURES` of fixed predictions (V, S), for soft labels and weighted images."""

    def __init__(self, scores: np.ndarray, chosen: np.ndarray, known: np.ndarray) -> None:
        ranks = [np.unique(-column, return_inverse=True)[1] for column in scores.T]
        self._cells = np.stack(ranks, axis=1) * scores.shape[1] + np.arange(scores.shape[1])
        self._chosen, self._known = chosen, known

    def __call__(self, truth: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """(5, S), with NaN for an attribute that lacks positives or negatives."""
        weights = self._known * counts[:, None]
        present, every = (
            np.bincount(self._cells.ravel(), x.ravel(), x.size).reshape(x.shape)
            for x in (weights * truth, weights)
        )
        absent, actual = every - present, present.sum(axis=0)
        actual[(actual < 0.5) | (absent.sum(axis=0) < 0.5)] = np.nan
        above = present.cumsum(axis=0)
        hits, claimed = ((weights * x).sum(axis=0) for x in (truth * self._chosen, self._chosen))
        return np.stack(
            [
                (absent * (above - present / 2)).sum(axis=0) / (actual * absent.sum(axis=0)),
                (present * above / every.cumsum(axis=0).clip(1)).sum(axis=0) / actual,
                2 * hits / (claimed + actual),
                hits / claimed.clip(1),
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
