"""Carrying out the user's actions, undoing them and redoing them."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..editing import commit, locked
from ..folder import Editor, Folder
from ..folder.edits.changes import LabelChanges
from ..folder.edits.labels import change_labels
from ..folder.edits.step import Step
from ..folder.review_record import Action, ReviewRecord
from ..schemas.errors import counted
from .dataset import LiveDataset, Snapshot
from .forms import Answer, PhotoAnswers, Request, Reverse
from .working_copy import Problems, WorkingCopy

#: Undo reaches back until the actions have changed so many photos in all.
PHOTOS_KEPT = 5000
_REQUESTS_KEPT = 5000


class Choices(NamedTuple):
    """The actions that a tab's Undo and Redo would take."""

    undo: Action | None
    redo: Action | None


def carry_out(dataset: LiveDataset, requests: Sequence[Request]) -> dict[str, Problems]:
    """Apply requests in order, as one commit. Gives, by request, the photos that it left alone."""
    with locked(dataset.root) as folder:
        now, record = dataset.now(), ReviewRecord.read(folder)
        first = WorkingCopy(now, record, _ids(requests, record))
        photos, received = first.copy(), dict(record.received)
        for request in (request for request in requests if request.id not in received):
            if isinstance(request, Answer):
                record, received[request.id] = _answer(request, photos, record, now)
            else:
                record, received[request.id] = _reverse(request, photos, record, now)
        record = record.replace(received=dict(list(received.items())[-_REQUESTS_KEPT:]))
        _store(folder, photos.marked(record), *photos.label_changes(first))
    return {request.id: received[request.id] for request in requests}


def choices(record: ReviewRecord, now: Snapshot, tab: str) -> Choices:
    """A tab undoes its own last action, whatever other tabs did.

    A tab that has none, such as a new one after a restart, goes on from the last of any tab.
    """
    done, undone = (
        [action for action in actions if action.vocabulary == now.digest]
        for actions in (record.done, record.undone)
    )
    own_done, own_undone = ([a for a in actions if a.tab == tab] for actions in (done, undone))
    undoable, redoable = own_done or done, own_undone if own_done else own_undone or undone
    return Choices(undoable[-1] if undoable else None, redoable[-1] if redoable else None)


def _store(
    folder: Folder, record: ReviewRecord, changes: LabelChanges, reviewed: np.ndarray
) -> None:
    if not len(changes.ids):
        return record.write(folder)
    step = Step(editor := Editor(folder.root, folder.manifest))
    changed = change_labels(step, changes, reviewed)
    entry = step.finish("review", "Reviewed", len(changes.ids), changed.labels)
    with record.replace(commit=entry.id).written_with_commit(folder):
        return commit(editor)


def _ids(requests: Sequence[Request], record: ReviewRecord) -> list[str]:
    """The photos that the requests may change."""
    named = {request.action for request in requests if isinstance(request, Reverse)}
    earlier = [i for a in (*record.done, *record.undone) if a.id in named for i in a.photos]
    return earlier + [photo.id for r in requests if isinstance(r, Answer) for photo in r.photos]


def _answer(
    request: Answer, photos: WorkingCopy, record: ReviewRecord, now: Snapshot
) -> tuple[ReviewRecord, Problems]:
    """Even an action that changes nothing is recorded, so that undo takes no earlier one for it."""
    before = photos.copy()
    problems = photos.answer(request.photos)
    taken = [photo for photo in request.photos if photo.id not in problems]
    action = Action(
        id=request.id,
        tab=request.tab,
        name=_name(taken) if taken else f"{_name(request.photos)} (not saved)",
        place=request.place,
        vocabulary=now.digest,
        photos=photos.changes_since(before),
    )
    undone = [other for other in record.undone if other.tab != request.tab]
    return record.replace(done=_latest([*record.done, action]), undone=undone), problems


def _reverse(
    request: Reverse, photos: WorkingCopy, record: ReviewRecord, now: Snapshot
) -> tuple[ReviewRecord, Problems]:
    redo = request.kind == "redo"
    source, target = ("undone", "done") if redo else ("done", "undone")
    actions: tuple[Action, ...] = getattr(record, source)
    action = next(
        (a for a in actions if (a.id, a.vocabulary) == (request.action, now.digest)), None
    )
    if action is None:
        return record, {"": f"that action is no longer there to {request.kind}"}
    problems = photos.restore(action.photos, forward=redo)
    moved = action if redo else action.replace(tab=request.tab)
    lists = {
        source: [other for other in actions if other is not action],
        target: _latest([*getattr(record, target), moved]),
    }
    return record.replace(**lists), problems


def _latest(actions: Sequence[Action]) -> Sequence[Action]:
    sizes = accumulate(len(action.photos) or 1 for action in reversed(actions))
    return actions[-sum(size <= PHOTOS_KEPT for size in sizes) :]


def _name(photos: Sequence[PhotoAnswers]) -> str:
    """Such as "colour: red for 17.jpg", "colour for 12 photos" or "the skip of 17.jpg"."""
    whom = photos[0].id if len(photos) == 1 else counted(len(photos), "photo")
    answers = {pair for photo in photos for pair in photo.answers.items()}
    questions = {question for question, _ in answers}
    if not answers:
        return f"the skip of {whom}" if photos[0].skip else f"the points on {whom}"
    if len(answers) == 1:
        ((question, text),) = answers
        return f"{question}: " + (text or "can't tell") + f" for {whom}"
    what = questions.pop() if len(questions) == 1 else counted(len(questions), "answer")
    return f"{what} for {whom}"
