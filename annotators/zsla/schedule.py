"""When training stops, and which snapshot of the weights is kept."""

import math
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from ..contract import Progress

T = TypeVar("T")

#: A smaller gain in the validation score doesn't prolong training.
MIN_GAIN = 0.001


class Schedule(NamedTuple):
    """At most `steps` steps, validated after each `every`.

    Training stops early after `patience` validations without a gain, unless that is None.
    """

    steps: int
    every: int
    patience: int | None


class Outcome(NamedTuple, Generic[T]):
    """The best snapshot, the step at which it was taken, and the steps that were run."""

    best: T
    kept: int
    ran: int


def keep_best(
    step: Callable[[], None],
    snapshot: Callable[[], T],
    score: Callable[[T], float],
    schedule: Schedule,
    progress: Progress,
    description: str,
) -> Outcome[T]:
    """Train, and return the snapshot with the highest score. Of equal ones, the last is kept."""
    best: tuple[T, int] | None = None
    highest = mark = -math.inf
    done = stale = 0
    with progress(description, schedule.steps) as advance:
        while done < schedule.steps and stale != schedule.patience:
            steps = min(schedule.every, schedule.steps - done)
            for _ in range(steps):
                step()
            done += steps
            value = score(taken := snapshot())
            if best is None or value >= highest:
                best, highest = (taken, done), value
            mark, stale = (value, 0) if value > mark + MIN_GAIN else (mark, stale + 1)
            advance(steps)
        advance(schedule.steps - done)
    assert best is not None
    return Outcome(*best, done)
