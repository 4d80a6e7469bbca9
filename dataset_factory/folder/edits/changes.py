"""Changes to the labels of some rows, as arrays, and what they make of those rows."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from ...schemas.answers import KEEP as KEEP
from ...schemas.answers import (
    applies,
    describe_conditions,
    explain_conflicts,
    not_applicable,
    rule_out,
    updated,
)
from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.labels import Labels, Locations
from ...schemas.vocabulary import Vocabulary


class Conflict(DatasetFactoryError):
    """A label is no longer the one that a change expected to find."""


@dataclass(frozen=True)
class LabelChanges:
    """For N rows of `default`, with its A attributes.

    `values` (N, A) int8 are the new labels, and `expected` those that must still stand. Where
    `placed` (N, A) is set, `locations` replace a label's own. `label` (N,) has new classes, and
    `keypoints` (N, K, 2) new keypoints, with NaN for those that stay. `ruled_out` (N, Q) marks the
    questions that are answered with "not applicable".
    """

    ids: np.ndarray
    values: np.ndarray
    expected: np.ndarray
    placed: np.ndarray
    locations: Locations
    label: np.ndarray
    keypoints: np.ndarray | None = None
    ruled_out: np.ndarray | None = None

    @classmethod
    def none(cls, ids: np.ndarray, attributes: int) -> Self:
        """Changes that change nothing, to be filled in."""
        values = np.full((len(ids), attributes), KEEP, np.int8)
        placed, label = np.zeros(values.shape, bool), np.full(len(ids), KEEP)
        return cls(ids, values, values.copy(), placed, Locations.empty(), label)

    def applied_to(self, old: Labels, vocabulary: Vocabulary) -> Labels:
        """`old`, which has the same rows in the same order, after the changes."""
        self._check_expected(old)
        attributes = updated(old.attributes, self.values, vocabulary)
        if self.ruled_out is not None and self.ruled_out.any():
            attributes = _ruling_out(attributes, self.ruled_out, old.ids, vocabulary)
        _check_answers(attributes, self.values, old.ids, vocabulary)
        keypoints, placed = old.keypoints, self.placed
        derived = (attributes == 1) & (old.attributes != 1)
        if keypoints is not None and self.keypoints is not None:
            moved = ~np.isclose(self.keypoints, keypoints, 0, _SAME_PLACE).all(axis=2)
            moved &= ~np.isnan(self.keypoints[..., 0])
            keypoints = np.where(moved[..., None], self.keypoints, keypoints).astype(np.float32)
            shifted = (attributes == 1) & (moved @ _marks(vocabulary).T)
            derived, placed = derived | shifted, placed | shifted
        new = self.locations
        if keypoints is not None:
            derived[new.row, new.attribute] = False
            new = _joined(new, _at_keypoints(derived, keypoints, vocabulary))
        return replace(
            old,
            attributes=attributes,
            locations=_relocated(old.locations, new, attributes == 1, placed),
            label=np.where(self.label == KEEP, old.label, self.label),
            keypoints=keypoints,
        )

    def _check_expected(self, old: Labels) -> None:
        surprising = (self.expected != KEEP) & (old.attributes != self.expected)
        if (cells := np.argwhere(surprising & (old.attributes != self.values))).size:
            named = (f"{old.names[column]!r} of {old.ids[row]}" for row, column in cells)
            raise Conflict(f"These labels were changed meanwhile: {listing(named, 3)}.")


#: Files round their coordinates. A point that has moved by less than this has not moved.
_SAME_PLACE = 1e-6


def _ruling_out(
    attributes: np.ndarray, said: np.ndarray, ids: np.ndarray, vocabulary: Vocabulary
) -> np.ndarray:
    """Store "not applicable" where `said` (N, Q), if the row's other answers allow it."""
    applying, ruled = applies(attributes, vocabulary) == 1, rule_out(attributes, said, vocabulary)
    for row, number in np.argwhere(said & (applying | ~not_applicable(ruled, vocabulary)))[:1]:
        question = vocabulary.questions[number]
        raise DatasetFactoryError(
            f"For {ids[row]}, {question.name!r} is given as not applicable, but it is asked for "
            f"{describe_conditions(question.only_for)}. Give that question another answer too. "
            "Nothing was changed."
        )
    return updated(attributes, np.where(ruled == attributes, KEEP, ruled), vocabulary)


def _check_answers(
    attributes: np.ndarray, values: np.ndarray, ids: np.ndarray, vocabulary: Vocabulary
) -> None:
    asked = np.flatnonzero((values != KEEP).any(axis=1))
    found = islice(explain_conflicts(attributes[asked], vocabulary), 3)
    if problems := [f"For {ids[asked[row]]}, {problem}." for row, problem in found]:
        raise DatasetFactoryError(f"{' '.join(problems)} Nothing was changed.")


def _marks(vocabulary: Vocabulary) -> np.ndarray:
    """(A, K) whether a keypoint marks an attribute's part."""
    marks = [vocabulary.part_keypoints.get(a.part or "", ()) for a in vocabulary.attributes]
    return np.array([[name in own for name in vocabulary.keypoints] for own in marks], bool)


def _at_keypoints(cells: np.ndarray, keypoints: np.ndarray, vocabulary: Vocabulary) -> Locations:
    """These (N, A) labels, at the visible keypoints of their parts."""
    row, attribute = np.nonzero(cells)
    cell, point = np.nonzero(_marks(vocabulary)[attribute] & ~np.isnan(keypoints[row, :, 0]))
    return Locations(row[cell], attribute[cell], keypoints[row[cell], point])


def _relocated(
    old: Locations, new: Locations, positive: np.ndarray, placed: np.ndarray
) -> Locations:
    """A point that passes to another attribute keeps its turn, which pairs it with its object."""
    new = new.where(positive[new.row, new.attribute])
    old_keys, new_keys = _keys(old), _keys(new)
    kept = ~placed[old.row, old.attribute] | np.isin(old_keys, new_keys)
    kept &= positive[old.row, old.attribute]
    new = new.where(~np.isin(new_keys, old_keys))
    turn = np.arange(len(old.row) + len(new.row))
    free = defaultdict(list)
    for index in np.flatnonzero(~kept) if len(new.row) else ():
        free[old.row[index], old.xy[index].tobytes()].append(index)
    for index in range(len(new.row)) if free else ():
        if turns := free[new.row[index], new.xy[index].tobytes()]:
            turn[len(old.row) + index] = turns.pop(0)
    both, chosen = _joined(old, new), np.append(kept, np.ones(len(new.row), bool))
    order = np.lexsort((turn, both.row))
    return both.where(order[chosen[order]])


def _joined(first: Locations, second: Locations) -> Locations:
    """Not sorted by row."""
    xy = np.concatenate([first.xy, second.xy]).astype(np.float32)
    return Locations(
        np.append(first.row, second.row), np.append(first.attribute, second.attribute), xy
    )


def _keys(at: Locations) -> np.ndarray:
    """One comparable value for each location."""
    facts = np.column_stack([at.row, at.attribute, np.round(at.xy.astype(float) / _SAME_PLACE)])
    return np.ascontiguousarray(facts, np.int32).view("V16").ravel()
