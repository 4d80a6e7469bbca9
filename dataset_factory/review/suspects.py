"""The audit's suspects, as one for each doubtful answer, with the answer to put in its place."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..pages import results
from ..schemas.answers import KEEP, to_answers, updated
from ..schemas.manifest import DEFAULT
from ..schemas.questions import Question
from .view import View

#: Below this, over a hundred answers would be checked for each wrong one.
LEAST_PROBABILITY = 0.01
Points = list[list[float]]


class Suspect(NamedTuple):
    """The answer `kept` is wrong with this `probability`.

    `changed` is the likeliest other answer, and `advised` says whether it is more likely right
    than wrong. `marks` are where the doubted labels sit, and `points` where the new ones would.
    """

    id: str
    question: str
    kept: str
    changed: str | None
    advised: bool
    probability: float
    marks: Points
    points: dict[str, Points]


def open_suspects(view: View) -> list[Suspect] | None:
    """Those that nobody has changed, reviewed or skipped since. None before any audit."""
    now = view.now
    if not (audit := results.result(now.folder.manifest.config(DEFAULT), "audit")):
        return None
    places = {
        name: (number, column)
        for number, question in enumerate(now.questions)
        for name, column in zip(question.attributes, question.columns, strict=True)
    }
    doubted = defaultdict(list)
    for entry in audit.get("suspects", ()):
        if (row := now.rows.get(entry["id"])) is None or entry["attribute"] not in places:
            continue
        number, column = places[entry["attribute"]]
        unchanged = now.labels.attributes[row, column] == entry["given"]
        waiting = not (view.reviewed[row, number] or view.skipped[row])
        if unchanged and waiting and entry["probability"] >= LEAST_PROBABILITY:
            doubted[row, number].append(entry)
    found = (_suspect(view, row, now.questions[at], own) for (row, at), own in doubted.items())
    return [suspect for suspect in found if suspect]


def _suspect(
    view: View, row: int, question: Question, entries: Sequence[Mapping[str, Any]]
) -> Suspect | None:
    """One mistake is often listed twice, as one option present and another absent."""
    labels, vocabulary = view.now.labels.take(np.array([row])), view.now.vocabulary
    if question.kind == "one" and not (entries := [e for e in entries if e["given"] == 1]):
        return None
    advised = [entry for entry in entries if entry["suggested"] != entry["given"]]
    said, marks, points = np.full_like(labels.attributes, KEEP), [], {}
    for entry in advised or entries[:1]:
        column = labels.names.index(entry["attribute"])
        said[0, column] = 1 - entry["given"]
        marks += (located := labels.locations.xy[labels.locations.attribute == column].tolist())
        if (instead := entry.get("instead")) in question.attributes:
            said[0, labels.names.index(instead)] = 1
            if labels.attributes[0, labels.names.index(instead)] != 1:
                points[instead] = located
    both = np.r_[labels.attributes, updated(labels.attributes, said, vocabulary)]
    kept, changed = to_answers(both, vocabulary)[:, view.now.questions.index(question)]
    probability = max(entry["probability"] for entry in entries)
    advises = bool(advised) and changed is not None
    return Suspect(labels.ids[0], question.name, kept, changed, advises, probability, marks, points)
