"""Which photos the Label view offers next."""

import threading
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Literal

import numpy as np

from .view import View

#: Photos that teach the model most, the blind random sample, or the model's doubtful answers.
Kind = Literal["teach", "sample", "check"]
LENGTH = 8
#: A tab that hasn't been heard of for so many seconds gives up its photos. Browsers let a hidden
#: tab ask only once a minute.
_LEASE = 90


def waiting(
    view: View, kind: Kind, suggested: Sequence[str], doubtful: Mapping[str, Sequence[str]]
) -> np.ndarray:
    """The rows that still need the user, in the order to offer them. Some may come twice."""
    wanted = view.open.any(axis=1) & ~view.skipped
    if kind == "sample":
        return view.sample[wanted[view.sample]]
    wanted[view.sample] = False
    if kind == "check":
        rows, names = view.rows_of(doubtful), [question.name for question in view.now.questions]
        asked = [np.isin(names, doubtful[row_id]) for row_id in view.now.labels.ids[rows]]
        return rows[wanted[rows] & (view.open[rows] & np.reshape(asked, (-1, len(names)))).any(1)]
    wanted &= view.now.labels.split == "train"
    # Files are often sorted by kind, so without a model the order is shuffled.
    shuffled = np.random.default_rng(0).permutation(len(wanted))
    begun = (view.answered | view.cannot_tell).any(axis=1)
    rows = np.r_[view.rows_of(suggested), shuffled[~begun[shuffled]], shuffled[begun[shuffled]]]
    return rows[wanted[rows]]


class Leases:
    """The photos that each tab was offered, so that two tabs work on different ones."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._photos: dict[str, list[str]] = {}
        self._heard: dict[str, float] = {}

    def renew(self, tab: str) -> None:
        self._heard[tab] = time.monotonic()

    def take(
        self, tab: str, ids: Iterable[str], passed: Collection[str], holding: str | None
    ) -> list[str]:
        """The first of `ids` that no other tab has. Then theirs, those they'd reach last first."""
        with self._lock:
            self.renew(tab)
            alive = {t for t, at in list(self._heard.items()) if time.monotonic() - at < _LEASE}
            self._photos = {t: own for t, own in self._photos.items() if t in alive - {tab}}
            taken = list(chain(*self._photos.values()))
            most = 2 * (LENGTH + len(taken))
            first = list(dict.fromkeys(islice((i for i in ids if i not in passed), most)))
            shared = [row_id for row_id in reversed(taken) if row_id in first]
            found = [row_id for row_id in first if row_id not in taken][:LENGTH]
            self._photos[tab] = [holding, *found] if holding else found
            return list(dict.fromkeys([*found, *shared]))[:LENGTH]
