"""One run of the review page: what it shows next, and what becomes of its answers."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..editing import edit
from ..exports.label_studio import controls
from ..folder.edits.cells import Cell, set_cells
from ..schemas.errors import check_seed
from ..schemas.guesses import Guesses
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from . import curve
from .background import Background
from .browsing import PAGE, Filter, matching_rows
from .dataset import LiveDataset, Snapshot
from .learner import Learner, Model
from .suspects import open_suspects

QUEUE = 8
#: Every so many photos is a random one, for the curve.
RANDOM_EVERY = 4
RETRAIN_EVERY = 10


class Session:
    """`models` holds the options of `suggest` that choose the backbone and the text model."""

    def __init__(self, path: str | Path, models: Mapping[str, Any], seed: int) -> None:
        check_seed(seed)
        self.dataset = LiveDataset(path)
        self._models, self._seed = models, seed
        self._learner = Learner(self.dataset, models, seed)
        self._skipped: set[str] = set()
        self._answers = 0
        self._last: _View | None = None
        self.training = Background(self._learner.fit)
        self.auditing = Background(self._audit)
        self._copies = Background(self._find_copies)

    def description(self) -> dict[str, Any]:
        """What doesn't change as photos are labelled. The first visit starts the training."""
        self.training.start_once()
        now = self.dataset.now()
        manifest = now.folder.manifest
        return {
            "title": manifest.source.title,
            "attributes": now.labels.names,
            "questions": [question._asdict() for question in controls(now.vocabulary)],
            "classes": manifest.class_names if manifest.source.classified else (),
            "splits": list(manifest.config(DEFAULT).splits),
        }

    def status(self) -> dict[str, Any]:
        view = self._view()
        return {
            "attributes": view.now.labels.names,
            "labelled": view.labelled_count,
            "train": int(view.train.sum()),
            "sample": len(view.sample),
            "smallest_sample": curve.SMALLEST_SAMPLE,
            "curve": [point._asdict() for point in view.points],
            "training": self.training.status(),
            "auditing": self.auditing.status(),
            "copies": self._copies.status(),
        }

    def queue(self) -> list[dict[str, Any]]:
        """The next photos to label: suggested ones, with random ones among them."""
        view = self._view()
        now, skipped = view.now, list(view.skipped)
        incomplete = (
            view.train & (now.labels.attributes < 0).any(axis=1) & ~now.reviewed.any(axis=1)
        )
        waiting = (view.train & ~view.labelled) | incomplete
        waiting[skipped] = False
        suggested = [now.rows[i] for i in view.model.suggested if i in now.rows]
        random = [row for row in view.order if not view.labelled[row]]
        others = [*view.order, *np.flatnonzero(waiting)[:QUEUE]]
        rows = []
        for turn in range(QUEUE):
            first = random if (view.labelled_count + turn) % RANDOM_EVERY == 0 else suggested
            row = next((r for r in (*first, *suggested, *random, *others) if waiting[r]), None)
            if row is not None:
                waiting[row] = False
                rows.append(row)
        return [view.record(row) for row in rows]

    def row(self, row_id: str) -> dict[str, Any]:
        view = self._view()
        return view.record(view.now.row_of(row_id))

    def browse(self, asked: Filter) -> dict[str, Any]:
        if asked.duplicates:
            self._copies.start_once()
        searching = asked.duplicates and not self._copies.runs
        view, copies = self._view(), self._copies.result or []
        rows = matching_rows(view.now, view.guesses, asked, copies)
        group = {row_id: number for number, ids in enumerate(copies, 1) for row_id in ids}
        shown = [view.record(row) for row in rows[asked.page * PAGE :][:PAGE]]
        return {
            "total": len(rows),
            "searching": searching,
            "pages": -(-len(rows) // PAGE),
            "rows": [{**record, "copy": group.get(record["id"])} for record in shown],
        }

    def suspects(self) -> list[dict[str, Any]] | None:
        """Those that still await an answer, or None if the labels have not been audited."""
        view = self._view()
        found = open_suspects(view.now)
        return found and [{**s, "row": view.record(view.now.rows[s["id"]])} for s in found]

    def answer(self, cells: Sequence[Cell]) -> str | None:
        """Commit an answer as reviewed, and give its entry in the history."""
        with edit(self.dataset.root) as editor:
            entry = set_cells(editor, cells, reviewed=True)
        self._answers += 1
        if self._answers % RETRAIN_EVERY == 0:
            self.training.start()
        return entry.id if entry else None

    def undo(self, entry: str) -> None:
        from ..operations.undo import undo

        undo(self.dataset.root, entry=entry)

    def skip(self, row_id: str) -> None:
        """Offer this photo no more until the server starts again."""
        self._skipped = self._skipped | {row_id}

    def _view(self) -> "_View":
        state = _State(self.dataset.now(), self._learner.model, self._skipped)
        view = self._last
        if view is None or any(a is not b for a, b in zip(view.state, state, strict=True)):
            view = self._last = _View(state, self._learner)
        return view

    def _audit(self) -> None:
        from ..operations.audit import audit

        self.dataset.consistent(lambda _: audit(self.dataset.root, **self._models, seed=self._seed))

    def _find_copies(self) -> Sequence[Sequence[str]]:
        from ..operations.duplicates import duplicates

        return self.dataset.consistent(lambda _: duplicates(self.dataset.root).groups)


class _State(NamedTuple):
    now: Snapshot
    model: Model
    skipped: set[str]


class _View:
    """What follows from one commit and one model, each part worked out when first needed."""

    def __init__(self, state: _State, learner: Learner) -> None:
        self.state, self._learner = state, learner
        self.now, self.model = state.now, state.model
        self.skipped = {self.now.rows[i] for i in state.skipped if i in self.now.rows}
        self.train = self.now.labels.split == "train"
        self.labelled = curve.labelled_rows(self.now.labels.attributes)
        self.labelled_count = int((self.labelled & self.train).sum())

    @cached_property
    def guesses(self) -> Guesses:
        return Guesses.of(self.model.predicted, self.now.labels)

    @cached_property
    def order(self) -> list[int]:
        return [self.now.rows[i] for i in self._learner.random_order(self.now.labels)]

    @cached_property
    def sample(self) -> Labels:
        rows = curve.random_sample(self.order, self.labelled, self.skipped)
        return self.now.labels.take(np.array(rows, np.int64))

    @cached_property
    def points(self) -> list[curve.Point]:
        return self._learner.curve.points(self.sample)

    def record(self, row: int) -> dict[str, Any]:
        """A row as the page gets it. Lists have an entry for each attribute."""
        labels = self.now.labels
        located = labels.locations.take(np.array([row]))
        return {
            "id": labels.ids[row],
            "label": int(labels.label[row]),
            "split": labels.split[row],
            "given": labels.attributes[row].tolist(),
            "reviewed": np.flatnonzero(self.now.reviewed[row]).tolist(),
            "guess": self.guesses.labels[row].tolist(),
            "scores": self.guesses.scores[row].astype(float).round(5).tolist(),
            "points": list(zip(located.attribute.tolist(), located.xy.tolist(), strict=True)),
        }
