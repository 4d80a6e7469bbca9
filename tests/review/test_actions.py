"""The record of actions: applying them once, undoing, redoing, and outliving a kill."""

from uuid import uuid4

import numpy as np
import pytest
from pydantic import TypeAdapter

import dataset_factory as df
from dataset_factory.folder import transaction
from dataset_factory.folder.review_record import ReviewRecord
from dataset_factory.review.actions import carry_out, choices
from dataset_factory.review.dataset import LiveDataset
from dataset_factory.review.forms import Request
from support.review_shapes import QUESTIONS, VOCABULARY, name_of, stored
from support.reviewing import answer

PHOTO = name_of(30)


def do(path, *actions):
    requests = TypeAdapter(list[Request]).validate_python(actions)
    return list(carry_out(LiveDataset(path), requests).values())


def reverse(action, kind="undo"):
    return {"kind": kind, "id": uuid4().hex, "tab": action["tab"], "action": action["id"]}


def record_of(path):
    return ReviewRecord.read(df.Folder.open(path))


def everything(path):
    folder, record = df.Folder.open(path), record_of(path)
    labels = folder.labels()
    points = sorted(zip(*(x.tolist() for x in vars(labels.locations).values()), strict=True))
    return labels.attributes.tolist(), points, folder.reviewed(), record.skipped, record.cannot_tell


@pytest.mark.parametrize("seed", range(2))
def test_undo_and_redo_go_through_exactly_the_earlier_states(shapes, seed):
    rng, states, actions = np.random.default_rng(seed), [everything(shapes)], []
    for _ in range(6):
        batch = [_any_action(rng, shapes) for _ in range(3)]
        do(shapes, *batch)
        actions.append(batch)
        states.append(everything(shapes))
    assert states[-1] != states[0]
    for batch, state in zip(actions[::-1], states[-2::-1], strict=True):
        assert not any(do(shapes, *map(reverse, batch[::-1]))) and everything(shapes) == state
    do(shapes, *(reverse(action, "redo") for batch in actions for action in batch))
    assert everything(shapes) == states[-1]
    df.validate(shapes)


def _any_action(rng, path):
    photo = name_of(rng.choice([1, 30]))
    question = VOCABULARY.question(QUESTIONS[rng.choice([0, 1, 1, 2, 2, 4])])
    seen = {name: text.replace("can't tell", "") for name, text in stored(path)[photo].items()}
    action = answer(photo, seen, **{question.name: str(rng.choice([*question.options, ""]))})
    action["photos"][0]["points"] = {question.attributes[0]: [rng.random(2).tolist()]}
    return answer(photo, skip=True) if rng.random() < 0.15 else action


def test_a_request_that_is_sent_again_gets_the_same_reply_and_is_not_applied_again(shapes):
    red, late = answer(PHOTO, colour="red"), answer(PHOTO, colour="blue")
    replies = do(shapes, red, late)
    assert replies == [{}, {PHOTO: "its colour was changed to “red” meanwhile"}]
    do(shapes, reverse(red))
    assert do(shapes, red, late) == replies and stored(shapes)[PHOTO] == {}


def test_undo_leaves_what_others_changed_since_and_a_refused_action_undoes_nothing(shapes):
    mine = answer(PHOTO, colour="red", number="two")
    theirs = answer(PHOTO, {"colour": "red"}, "other tab", colour="blue")
    refused = answer(PHOTO, {"colour": "red"}, colour="green")
    do(shapes, mine, theirs, refused)
    df.remove(shapes, [name_of(50)])
    assert choices(record_of(shapes), LiveDataset(shapes).now(), "tab").undo.id == refused["id"]
    left = do(shapes, reverse(refused), reverse(mine))
    assert left == [{}, {PHOTO: "its colour has been changed since"}]
    assert stored(shapes)[PHOTO] == {"colour": "blue"} and name_of(50) not in stored(shapes)


def test_bad_answers_are_named_and_change_nothing(shapes):
    bad = [answer(PHOTO, colour="pink"), answer("nobody", colour="red"), answer(PHOTO, size="big")]
    bad.append(answer(PHOTO, bar="no", width="thin"))
    for problems, cause in zip(do(shapes, *bad), ("pink", "nobody", "size", "only"), strict=True):
        assert cause in str(problems.values())
    assert not df.Folder.open(shapes).manifest.history


@pytest.mark.parametrize("committed", [False, True])
def test_a_failure_leaves_the_record_and_the_dataset_in_step(shapes, monkeypatch, committed):
    def interrupted(*arguments, commit=transaction.commit):
        if committed:
            commit(*arguments)
        raise OSError

    action = answer(PHOTO, colour="red", bar="")
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(transaction, "commit", interrupted)
        do(shapes, action)
    whole = {"colour": "red", "bar": "can't tell"}
    assert stored(shapes)[PHOTO] == (whole if committed else {})
    do(shapes, answer(name_of(31), colour="red"), action)
    assert stored(shapes)[PHOTO] == whole and len(record_of(shapes).done) == 2


def test_purge_keeps_the_marks_of_what_is_left_and_no_old_name(shapes):
    gone = name_of(31)
    do(
        shapes,
        answer(PHOTO, colour=""),
        answer(name_of(32), colour="red"),
        answer(PHOTO, skip=True),
    )
    do(shapes, answer(gone, colour="", bar="yes"), answer(gone, bar="no"), answer(gone, skip=True))
    df.remove(shapes, [gone])
    df.rename(shapes, "colour::red", "colour::pink")
    df.purge(shapes)
    kept = b"".join(file.read_bytes() for file in (shapes / ".dataset-factory/review").iterdir())
    assert gone.encode() not in kept and b"red" not in kept
    record = record_of(shapes)
    assert (record.skipped, record.cannot_tell) == ({PHOTO}, {PHOTO: ("colour",)})


def test_an_answer_that_is_saved_while_the_fitting_process_starts_doesnt_stop_it(
    shapes, monkeypatch
):
    def after_an_answer(folder, *arguments):
        monkeypatch.setattr(df.Folder, "shard", shard)
        do(shapes, answer(PHOTO, colour="red"))
        return shard(folder, *arguments)

    shard = df.Folder.shard
    monkeypatch.setattr(df.Folder, "shard", after_an_answer)
    now = LiveDataset(shapes).now()
    assert now.labels.attributes[now.rows[PHOTO], 0] == 1
