"""One run of the review page: what it is told, and the work that goes on behind it."""

import hashlib
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numpy as np

from ..annotators.registry import DEFAULT_METHOD
from ..folder import FolderLike
from ..folder.review_record import RECORD, ReviewRecord
from ..parallel.processes import Resident
from ..schemas.accuracy import Accuracy
from ..schemas.answers import BETWEEN, MAYBE, describe_conditions
from ..schemas.errors import DatasetFactoryError, check_seed
from ..schemas.labels import Labels
from ..schemas.manifest import DEFAULT
from ..schemas.questions import NONE_OF_THESE, NOT_APPLICABLE, conditional_questions
from . import actions, queues
from .background import Background
from .browsing import Filter, matching_rows
from .dataset import LiveDataset, Snapshot
from .forms import Request
from .learner import Learner, Model, Standing
from .suspects import open_suspects
from .view import View

#: The model is fitted again once the answers of so many photos have changed.
REFIT_AFTER = 10


class Session:
    """`models` holds the options of `annotate` that choose the backbone and the text model."""

    def __init__(self, path: FolderLike, models: Mapping[str, Any], seed: int) -> None:
        check_seed(seed)
        self.dataset, self.target, self._seed = LiveDataset(path), 0.95, seed
        self._worker = partial(Resident, partial(Learner, self.dataset.root, models, seed))
        self._workers = {"fit": self._worker(), "search": self._worker()}
        self._model, self._leases, self._lock = Model(), queues.Leases(), threading.Lock()
        self._view: View | None = None
        self._record_stamp: object = None
        self._fitted: Snapshot | None = None
        self._measured: View | None = None
        self._query: tuple[str | None, str | None] = (None, None)
        self.jobs: dict[str, Background[Any]] = {
            "fit": Background(self._fit),
            "measure": Background(lambda: self._workers["fit"].call("measure", self.target)),
            "search": Background(self._search),
            "audit": Background(partial(self._once, "audit")),
            "copies": Background(partial(self._once, "copies")),
        }
        self.view()  # a damaged record is refused before the page opens

    def close(self) -> None:
        for worker in list(self._workers.values()):
            worker.close()

    def view(self) -> View:
        """The latest state, whoever changed it."""
        with self._lock:
            stamp, now, last = self._stamp_of_record(), self.dataset.now(), self._view
            if last and last.now is now and stamp == self._record_stamp:
                if last.predicted is self._model.predicted:
                    return last
                record = last.record
            else:
                record = ReviewRecord.read(now.folder)
            self._view, self._record_stamp = View(now, record, self._model.predicted, last), stamp
            return self._view

    def description(self) -> dict[str, Any]:
        """What doesn't change as photos are labelled."""
        now = self.dataset.now()
        manifest, questions = now.folder.manifest, now.questions
        ordered = [q for q in questions if not q.only_for] + conditional_questions(questions)
        words = ("NOT_APPLICABLE", "NONE_OF_THESE", "BETWEEN", "MAYBE")
        return {
            "title": manifest.source.title,
            "objects": manifest.of_objects,
            "dataset": hashlib.sha256(bytes(self.dataset.root.resolve())).hexdigest()[:16],
            "vocabulary": now.digest,
            "questions": [
                {**vars(q), "condition": describe_conditions(q.only_for)} for q in questions
            ],
            "order": [questions.index(question) for question in ordered],
            "words": dict(zip(words, (NOT_APPLICABLE, NONE_OF_THESE, BETWEEN, MAYBE), strict=True)),
            "classes": manifest.class_names if manifest.source.classified else (),
            "splits": list(manifest.config(DEFAULT).splits),
            "runs": {name: job.runs for name, job in self.jobs.items()},
        }

    def sync(self, tab: str, requests: Sequence[Request], showing: Sequence[str]) -> dict[str, Any]:
        """Store a tab's actions, and tell it how things stand after them."""
        problems = actions.carry_out(self.dataset, requests) if requests else {}
        self._leases.renew(tab)
        view = self.view()
        self._keep_up(view)
        ids = [*showing, *(p.id for r in requests if r.kind == "answer" for p in r.photos)]
        return {"problems": problems, "photos": view.photos(ids), "status": self._status(view, tab)}

    def queue(
        self, tab: str, kind: queues.Kind | None, passed: Sequence[str], holding: str | None
    ) -> dict[str, Any]:
        """The next photos to label. Without a `kind`, from the queue that helps most now."""
        view, standing = self.view(), self._standing
        doubtful = standing.doubtful if standing else {}
        waiting = partial(queues.waiting, view, suggested=self._model.suggested, doubtful=doubtful)
        if kind is None:
            checking = standing and standing.accuracy.next == "check"
            kind = "sample" if len(waiting("sample")) else "check" if checking else "teach"
        ids = self._leases.take(tab, view.now.labels.ids[waiting(kind)], set(passed), holding)
        asks = doubtful if kind == "check" else {}
        return {"kind": kind, "photos": [p | {"asks": asks.get(p["id"])} for p in view.photos(ids)]}

    def listing(self, asked: Filter) -> dict[str, Any]:
        """The ids of all photos that pass. `waiting` says why there are none yet."""
        order: Sequence[str] | None = None
        copies: dict[str, int] = {}
        if asked.phrase or asked.like:
            query, job = (asked.phrase, asked.like), self.jobs["search"]
            if job.result is None or job.result[0] != query:
                return self._await(job, "Searching…", query)
            order = job.result[1]
        if asked.duplicates:
            if (groups := self.jobs["copies"].result) is None:
                return self._await(self.jobs["copies"], "Looking for duplicates…", self._query)
            copies = {row_id: number for number, ids in enumerate(groups, 1) for row_id in ids}
            order = list(copies) if order is None else [i for i in order if i in copies]
        view = self.view()
        ids = view.now.labels.ids[matching_rows(view, asked, order)].tolist()
        return {"ids": ids, "copies": copies, "waiting": None}

    def suspects(self) -> dict[str, Any]:
        """The first visit starts an audit, if there has been none."""
        view = self.view()
        if (found := open_suspects(view)) is None:
            self.jobs["audit"].start_once()
        return {
            "audited": found is not None,
            "suspects": [suspect._asdict() for suspect in found or ()],
            "photos": view.photos([suspect.id for suspect in found or ()]),
        }

    def set_target(self, target: float) -> None:
        self.target, self._measured = target, None

    def grow_sample(self, size: int) -> None:
        from ..operations.checking.sampling import draw

        draw(self.dataset.root, size, self._model.predicted, self._seed)

    @property
    def _standing(self) -> Standing | None:
        return self.jobs["measure"].result

    def _status(self, view: View, tab: str) -> dict[str, Any]:
        choices = actions.choices(view.record, view.now, tab)._asdict()
        found = self._standing.accuracy if self._standing else None
        return {
            **{k: a and a.model_dump(include={"id", "name", "place"}) for k, a in choices.items()},
            "vocabulary": view.now.digest,
            "photos": len(view.now.labels),
            "answered": int(view.answered.any(axis=1).sum()),
            "sample": len(view.sample),
            "sample_left": len(queues.waiting(view, "sample", (), {})),
            "target": self.target,
            "standing": found and _told(found),
            "jobs": {name: job.status() for name, job in self.jobs.items()},
        }

    def _keep_up(self, view: View) -> None:
        """Fit and measure again, if enough has changed."""
        if self._measured is view:
            return
        if self._fitted is None or _changed_photos(self._fitted, view.now) >= REFIT_AFTER:
            self._fitted = view.now
            self.jobs["fit"].start()
        self._measured = view
        self.jobs["measure"].start()

    def _fit(self) -> None:
        if self._model.predicted is None:  # these serve until the first fit is done
            self._model = Model(self.dataset.consistent(_stored_guesses))
        self._model = self._workers["fit"].call("fit")

    def _search(self) -> tuple[object, list[str]]:
        query = self._query
        return query, self._workers["search"].call("search", *query)

    def _once(self, method: str) -> Any:
        with closing(self._worker()) as self._workers[method]:
            return self._workers[method].call(method)

    def _await(self, job: Background[Any], text: str, query: Any) -> dict[str, Any]:
        """Start the work that a listing needs, or give the error that it has just ended with."""
        if query == self._query and not job.running and (error := job.error):
            job.error = None
            raise DatasetFactoryError(error)
        if query != self._query or not job.running:
            self._query = query
            job.start()
        return {"ids": [], "copies": {}, "waiting": text}

    def _stamp_of_record(self) -> object:
        with suppress(FileNotFoundError):
            found = (self.dataset.root / RECORD).stat()
            return found.st_ino, found.st_mtime_ns, found.st_size
        return None


def _told(found: Accuracy) -> dict[str, Any]:
    header, rows = found.table()
    return {
        **found.model_dump(include={"next", "answers_left"}),
        "sentence": found.sentence,
        "dataset": found.dataset.accuracy and f"{found.dataset.percent} ({found.dataset.interval})",
        "header": header,
        "rows": rows,
    }


def _changed_photos(old: Snapshot, new: Snapshot) -> float:
    if old.digest != new.digest or len(old.labels) != len(new.labels):
        return np.inf
    return (old.labels.attributes != new.labels.attributes).any(axis=1).sum()


def _stored_guesses(now: Snapshot) -> Labels | None:
    """The default annotator's config, if there is one."""
    config = now.folder.manifest.configs.get(DEFAULT_METHOD)
    scored = config and "scores" in config.columns
    return now.folder.labels(DEFAULT_METHOD, places=False) if scored else None
