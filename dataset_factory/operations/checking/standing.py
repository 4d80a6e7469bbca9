"""Where a dataset stands: how right the model is, and what to do next."""

import math
from collections import Counter
from typing import Any

import numpy as np

from ...evaluation.error_rates import (
    CANNOT_TELL,
    RIGHT,
    UNCHECKED,
    WRONG,
    Tally,
    clustering_of,
    error_rate,
)
from ...folder import Folder
from ...schemas.accuracy import Accuracy, Confusion, QuestionAccuracy, Share
from ...schemas.answers import to_answers
from ...schemas.labels import Labels
from .comparison import Comparison
from .next_step import next_step

_CONFUSIONS = 3
#: Precision and recall need this many checked answers.
_FEWEST_FOR_YES = 5


def standing(folder: Folder, model: str | Labels | None = None, target: float = 0.95) -> Accuracy:
    """Estimate how many of a model's answers are right, and advise what to do next.

    `model` is a config's name, a model's labels or None, as in `Comparison.of`.
    """
    found = measure(Comparison.of(folder, model), target)
    return found.replace(config=model) if isinstance(model, str) else found


def measure(compared: Comparison, target: float = 0.95) -> Accuracy:
    questions, tallies = {}, {}
    for number, question in enumerate(compared.vocabulary.questions):
        tally, drawn = compared.tally(number), compared.weights[number].drawn
        facts = QuestionAccuracy(
            unchecked=int(compared.unchecked[:, number].sum()),
            checked=int(tally.checked.sum()) if tally else 0,
            cannot_tell=int((compared.found[drawn, number] == CANNOT_TELL).sum()),
            reason=compared.why_no_figure(number, tally),
        )
        if tally and not facts.reason:
            facts, tallies[number] = facts.replace(**_figures(compared, number, tally)), tally
        questions[question.name] = facts
    waiting = compared.waiting
    found = Accuracy(
        questions=questions,
        to_label=[row for row in waiting if row not in compared.skipped],
        skipped=[row for row in waiting if row in compared.skipped],
        target=target,
        **(totals(compared, tallies) if tallies else {}),
    )
    return found.replace(**next_step(compared, found, tallies)._asdict())


def share_right(tally: Tally, lost: float, clustering: float = 1.0) -> Share:
    """Estimate the share of right answers, with its interval. `error_rate` does the statistics.

    `lost` is the share of the sample that was removed from the dataset, beyond what chance
    explains. Those answers may be all right or all wrong, so they widen the interval.
    """
    wrong = error_rate(tally, clustering)
    return Share(
        accuracy=1 - wrong.value,
        low=(1 - wrong.high) * (1 - lost),
        high=1 - wrong.low * (1 - lost),
        checked=int(tally.checked.sum()),
    )


def _figures(compared: Comparison, number: int, tally: Tally) -> dict[str, Any]:
    found = {
        **dict(share_right(tally, compared.weights[number].lost)),
        "gaps": int(compared.gaps(number).sum()),
        "to_halve": _to_halve(
            int(compared.weights[number].drawn.sum()), int(compared.unchecked[:, number].sum())
        ),
    }
    if (question := compared.vocabulary.questions[number]).kind != "yes_no":
        return found | {"confusions": _confusions(compared, number)}
    says_yes = compared.guessed[:, question.columns[0]] == 1
    shares = {"precision": compared.tally(number, says_yes), "recall": _of_yes(compared, number)}
    return found | {
        name: share_right(own, compared.weights[number].lost)
        for name, own in shares.items()
        if own and own.checked.sum() >= _FEWEST_FOR_YES and own.answers.sum() > 0
    }


def _of_yes(compared: Comparison, number: int) -> Tally:
    """Tally the answers from which the recall of a yes-or-no question is estimated.

    Recall is the model's accuracy on the photos whose true answer is yes. We don't know which
    unchecked photos those are, so the sample estimates how many there are. To do that, a checked
    photo whose answer is no is counted as "can't tell", which `Tally` already leaves out of the
    error rate.
    """
    (column,), weights = compared.vocabulary.questions[number].columns, compared.weights[number]
    rows = ~np.isnan(compared.doubt[:, number])
    found, doubt = compared.found[rows, number], compared.doubt[rows, number]
    is_yes, says_yes = (x[rows, column] == 1 for x in (compared.given.attributes, compared.guessed))
    missed = doubt[~says_yes].sum() / (np.where(says_yes, 1 - doubt, doubt).sum() + 1e-9)
    found = np.where(is_yes | (found == UNCHECKED), found, CANNOT_TELL)
    unchecked, alike = compared.unchecked[rows, number], np.full(len(found), missed)
    return Tally.of(
        alike, unchecked, found, weights.weight[rows], weights.drawn[rows], compared.refitted
    )


def _confusions(compared: Comparison, number: int) -> list[Confusion]:
    rows = compared.weights[number].drawn & (compared.found[:, number] == WRONG)
    answers, guesses = (
        to_answers(labels[rows], compared.vocabulary)[:, number]
        for labels in (compared.given.attributes, compared.guessed)
    )
    pairs = Counter(pair for pair in zip(answers, guesses, strict=True) if all(pair))
    return [Confusion(answer=a, guess=g, count=n) for (a, g), n in pairs.most_common(_CONFUSIONS)]


def _to_halve(drawn: int, left: int) -> int:
    """How many more answers must be checked to halve the width of the interval.

    `drawn` answers are in the sample, and `left` are unchecked. The variance is proportional to 1 /
    drawn + 1 / left. In a small dataset no larger sample divides that by four, and the result is
    all of `left`.
    """
    room = (drawn + left) ** 2 - 16 * drawn * left
    if room < 0 or drawn > left:
        return left
    return math.ceil((drawn + left - math.sqrt(room)) / 2 - drawn)


def totals(compared: Comparison, tallies: dict[int, Tally]) -> dict[str, Any]:
    numbers, tally = list(tallies), Tally.joined(list(tallies.values()))
    found, own = compared.found[:, numbers], [compared.weights[number] for number in numbers]
    told = np.isin(found, (RIGHT, WRONG)) & ~np.isnan(compared.doubt[:, numbers])
    photos = (told & np.transpose([weights.drawn for weights in own])).any(axis=1)
    usual = [t.wrong.sum() / t.checked.sum() for t in tallies.values()]
    weight = np.transpose([weights.weight for weights in own]) * told
    clustering = clustering_of((found[photos] == WRONG) - np.array(usual), weight[photos])
    overall = share_right(tally, max(weights.lost for weights in own), clustering)
    sums = {"overall": overall, "photos": int(photos.sum())}
    if len(tallies) < compared.unchecked.any(axis=0).sum():
        return sums
    by_model = tally.answers.sum() / (tally.answers.sum() + compared.has_answer.sum())
    bounds = {key: getattr(overall, key) for key in ("accuracy", "low", "high")}
    whole = overall.replace(**{key: 1 - by_model * (1 - value) for key, value in bounds.items()})
    return sums | {"dataset": whole}
