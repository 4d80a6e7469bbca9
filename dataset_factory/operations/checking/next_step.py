"""The cheapest next step toward a dataset that is shown to be right enough."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...evaluation.error_rates import Tally
from ...schemas.accuracy import Accuracy
from ...schemas.errors import counted
from .comparison import Comparison
from .doubts import chances_wrong

#: Until so many photos are labelled, one that teaches is worth more than one that measures.
TEACH_FIRST = 40


class NextStep(NamedTuple):
    """The fields of `Accuracy` with these names."""

    next: str
    advice: str
    answers_left: int | None = None


def first_sample(questions: int) -> int:
    """A size that shows the overall accuracy. With many questions, each photo tells more."""
    return int(np.clip(10 * round(16 / questions**0.5), 30, 100))


def largest_sample(compared: Comparison) -> int:
    """The photos that are in the sample, or could still be drawn for it."""
    return int((compared.asked | ~compared.has_answer).any(axis=1).sum())


def next_step(compared: Comparison, found: Accuracy, tallies: Mapping[int, Tally]) -> NextStep:
    goal = f"the dataset is at least {found.target:.0%} right"
    if compared.has_answer.all():
        return NextStep("done", "Every question has a given answer on every photo.", 0)
    size = int(compared.asked.any(axis=1).sum())
    first, most = first_sample(len(found.questions)), largest_sample(compared)
    left, grow = _answers_left(compared, found, tallies, size)
    if found.to_label:
        advice = (
            f"Answer the sample's {counted(len(found.to_label), 'open photo')} in order, without "
            "looking at the model's guesses: in `review`, or in a label file for `relabel`."
        )
        return NextStep("sample", advice, left)
    if left == 0:
        return NextStep("done", f"With 95% confidence, {goal}. `fill` writes it.", 0)
    if left is not None and not grow:
        advice = (
            f"About {counted(left, 'more answer')}, the most doubtful first, would show that "
            f"{goal}. `suggest --doubtful` names them."
        )
        return NextStep("check", advice, left)
    if not size and most > TEACH_FIRST and compared.has_answer.any(axis=1).sum() < TEACH_FIRST:
        advice = (
            f"Label about {TEACH_FIRST} photos that `suggest` names, to teach the model. Then "
            f"`accuracy --sample {min(first, most - TEACH_FIRST)}` draws the photos that measure "
            "it."
        )
        return NextStep("teach", advice)
    if found.skipped and left is None:
        return NextStep("sample", f"Answer the {counted(len(found.skipped), 'skipped photo')}.")
    command = f"`accuracy --sample {min(max(2 * size, first), most)}`"
    if left is None:
        return NextStep("sample", f"To measure it, {command} draws random photos to answer.")
    advice = f"A larger sample is the quickest way to show that {goal}: {command}."
    return NextStep("sample", advice, left)


def _answers_left(
    compared: Comparison, found: Accuracy, tallies: Mapping[int, Tally], size: int
) -> tuple[int | None, bool]:
    """The fewest answers that show the target is met, and whether they double the sample.

    Checking a doubtful answer raises the interval, and a larger sample narrows it.
    """
    whole = found.dataset
    if whole.accuracy is None or whole.low is None:
        return None, True
    if whole.low >= found.target:
        return 0, False
    total = compared.has_answer.sum() + sum(tally.answers.sum() for tally in tallies.values())
    chances = chances_wrong(compared, tallies)
    mended = np.cumsum(-np.sort(-chances[~np.isnan(chances)]))

    def to_check(low: float) -> int:
        return min(int(np.searchsorted(mended, (found.target - low) * total)) + 1, len(mended))

    narrower = whole.accuracy - (whole.accuracy - whole.low) / np.sqrt(2)
    by_growing = int(compared.asked.sum()) + to_check(narrower)
    return min((to_check(whole.low), False), (by_growing, True))
