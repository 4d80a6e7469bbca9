"""The model's answers that are most worth a look."""

from collections.abc import Mapping

import numpy as np

from ...evaluation.error_rates import UNCHECKED, Tally, chances_of_error
from ...folder import Folder
from ...schemas.labels import Labels
from .comparison import Comparison


def chances_wrong(compared: Comparison, tallies: Mapping[int, Tally]) -> np.ndarray:
    """(N, Q) the probability that an unchecked answer is wrong, and NaN for all others.

    Questions differ in how far the model's confidence can be trusted. Those that have one of the
    `tallies` are corrected by it.
    """
    chances = compared.doubt.copy()
    for number, tally in tallies.items():
        chances[:, number] = chances_of_error(tally, chances[:, number])
    return np.where(compared.unchecked & (compared.found == UNCHECKED), chances, np.nan)


def most_doubtful(folder: Folder, model: str | Labels, count: int) -> dict[str, list[str]]:
    """Up to `count` photos, each with the questions to answer on it. See `Comparison.of`."""
    return ranked(Comparison.of(folder, model), count)


def ranked(
    compared: Comparison, count: int, among: np.ndarray | None = None
) -> dict[str, list[str]]:
    """The photos in the order of their most doubtful answer.

    Each has the questions that are as doubtful as the last photo's. With `among` (N, Q), each has
    all of its questions that are marked there.
    """
    questions = compared.vocabulary.questions
    tallies = {number: compared.tally(number) for number in range(len(questions))}
    usable = {n: t for n, t in tallies.items() if t and not compared.why_no_figure(n, t)}
    chances = np.nan_to_num(chances_wrong(compared, usable), nan=-1)
    if among is not None:
        unanswered = among & (compared.found == UNCHECKED)
        chances = np.where(unanswered, np.where(chances < 0, 1, chances), -1)
    chances[np.isin(compared.given.ids, list(compared.skipped))] = -1
    worst, raw = chances.max(axis=1), np.nan_to_num(compared.doubt) * (chances >= 0)
    rows = np.lexsort((-raw.max(axis=1), -worst))[: min(count, (worst >= 0).sum())]
    least = 0 if among is not None or not len(rows) else worst[rows[-1]]
    return {
        compared.given.ids[row]: [
            questions[number].name
            for number in np.argsort(-chances[row], kind="stable")
            if chances[row, number] >= least
        ]
        for row in rows
    }
