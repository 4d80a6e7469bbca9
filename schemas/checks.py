"""Checks between tables, classes and the manifest. Each yields the problems that it finds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .answers import conflicts, explain_conflicts, per_question
from .errors import listing
from .labels import Labels
from .manifest import Manifest
from .vocabulary import Vocabulary


def check_splits(labels: Labels, manifest: Manifest) -> Iterator[str]:
    """Unseen classes are in `test_unseen`, and no others are."""
    seen = np.array([c.seen for c in manifest.classes])[labels.label]
    known, for_unseen = labels.label >= 0, labels.split == "test_unseen"
    yield from _rows(labels, known & ~seen & ~for_unseen, "an unseen class is outside test_unseen")
    yield from _rows(labels, known & seen & for_unseen, "a seen class is in test_unseen")


def check_answers(labels: Labels, vocabulary: Vocabulary) -> Iterator[str]:
    """No row has two options of a `one` question, or an answer that its other answers rule out."""
    chosen = per_question(labels.attributes == 1, vocabulary)
    for rows in (conflicts(labels.attributes, vocabulary) & chosen).T:
        if rows.any():
            _, problem = next(explain_conflicts(labels.attributes[rows], vocabulary))
            yield from _rows(labels, rows, problem)


def check_classes(labels: Labels, manifest: Manifest) -> Iterator[str]:
    """Source labels are those of the class, where a class is defined by its attributes."""
    differs = np.zeros(len(labels), bool)
    for index in np.unique(labels.label[labels.label >= 0]):
        if (defining := manifest.classes[index].attributes) is not None:
            expected = np.isin(labels.names, [manifest.vocabulary.names[i] for i in defining])
            rows = labels.label == index
            given = labels.attributes[rows]
            differs[rows] = ((given != expected) & (given >= 0)).any(axis=1)
    yield from _rows(labels, differs, "`attributes` are not those of the class")


@dataclass
class ObjectCheck:
    """Labels against the true objects. With `noisy`, wrong `train` labels are counted instead."""

    vocabulary: Vocabulary
    noisy: bool
    objects: int = 0
    wrong: int = 0

    def __call__(self, labels: Labels, table: pa.Table) -> Iterator[str]:
        at = labels.locations
        true_row, true_attribute = self._truth(table)
        counts = np.bincount(at.row, minlength=len(labels))
        if (uneven := counts != np.bincount(true_row, minlength=len(labels))).any():
            yield from _rows(labels, uneven, "`locations` and `objects` differ in length")
            return
        located = np.zeros_like(labels.attributes)
        located[at.row, at.attribute] = 1
        unlocated = (located != (labels.attributes == 1)).any(axis=1)
        yield from _rows(labels, unlocated, "`attributes` disagree with `locations`")
        wrong = at.attribute != true_attribute
        counted = (labels.split[at.row] == "train") & self.noisy
        label = true_row * len(labels.names) + true_attribute  # objects may share one
        self.objects += len(np.unique(label[counted]))
        self.wrong += len(np.unique(label[wrong & counted]))
        yield from _rows(
            labels, np.unique(at.row[wrong & ~counted]), "labels disagree with `objects`"
        )

    def _truth(self, table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """The row and the attribute of each true label, in the order of `locations`."""
        rows = pc.list_parent_indices(table["objects"]).to_numpy()
        if "object_details" in table.column_names:
            true = pc.struct_field(pc.list_flatten(table["object_details"]), "attributes")
            return rows[pc.list_parent_indices(true).to_numpy()], pc.list_flatten(true).to_numpy()
        objects = pc.list_flatten(table["objects"])
        index = {(a.adjective, a.part): i for i, a in enumerate(self.vocabulary.attributes)}
        pairs = zip(
            *(pc.struct_field(objects, f).to_pylist() for f in ("color", "shape")), strict=True
        )
        return rows, np.array([index.get(pair, -1) for pair in pairs])


def check_rate(recorded: float | None, realised: float) -> Iterator[str]:
    if recorded is None or abs(recorded - realised) > 1e-9:
        yield f"the recorded WALR is {recorded}, but the realised one is {realised:.6f}"


def fingerprints(labels: Labels, with_labels: bool) -> Iterator[tuple[str, int]]:
    """Each row's id with a hash of its split and class, and perhaps of its labels."""
    at = labels.locations
    bounds = np.searchsorted(at.row, np.arange(len(labels) + 1))
    for row, name in enumerate(labels.ids):
        facts: tuple[object, ...] = (labels.split[row], labels.label[row])
        if with_labels:
            own = slice(bounds[row], bounds[row + 1])
            facts += (
                labels.attributes[row].tobytes(),
                at.attribute[own].tobytes(),
                at.xy[own].tobytes(),
            )
        yield name, hash(facts)


def check_same_rows(
    found: Mapping[str, int], expected: Mapping[str, int], complete: bool
) -> Iterator[str]:
    """A config's `fingerprints` against those that its parent implies: all of them, or some."""
    if complete and (lacking := [name for name in expected if name not in found]):
        yield f"rows of its parent are missing: {listing(lacking, 3)}"
    if differing := [name for name, mark in found.items() if expected.get(name) != mark]:
        yield f"rows don't follow from its parent: {listing(differing, 3)}"


def _rows(labels: Labels, which: np.ndarray, problem: str) -> Iterator[str]:
    if len(ids := labels.ids[which]):
        yield f"{problem} in {listing(ids, 3)}"
