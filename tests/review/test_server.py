import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psutil
import pytest

import dataset_factory as df
from dataset_factory.folder import features
from support.browser import until
from support.reviewing import (
    LABELLED,
    MARKUP,
    NAMES,
    ROWS,
    TESTED,
    answer,
    ask,
    labels_of,
    request,
    truth,
)


def test_requests_without_the_token_or_from_elsewhere_are_refused(link, discs):
    before = (discs / "manifest.json").read_bytes()
    calls = [
        ("/", None),
        ("/photo", None),
        ("/api/queue", None),
        ("/api/answer", answer("30", [1])),
    ]
    for path, body in calls:
        for wrong in (
            {"token": None},
            {"token": "é" * 32},
            {"headers": {"Origin": "http://example.invalid"}},
            {"headers": {"Origin": "http://127.0.0.1:1"}},
            {"headers": {"Origin": "null"}},
            {"headers": {"Host": "example.invalid"}},
            {"headers": {"Host": "localhost.example.invalid"}},
        ):
            assert request(link, path, body, **wrong)[0] == 403, (path, wrong)
    assert (discs / "manifest.json").read_bytes() == before


def test_a_tunnel_may_have_another_port(link):
    headers = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert request(link, "/api/answer", answer("30", truth(30)), headers)[0] == 200


def test_only_the_datasets_photos_are_served(link, discs):
    (discs.parent / "secret.png").write_bytes(b"secret")
    for path in ("/manifest.json", "/../secret.png", "/%2e%2e/secret.png", "/photo/../README.md"):
        assert request(link, path)[0] == 404
    for name in ("../secret.png", str(discs.parent / "secret.png"), "manifest.json"):
        status, content = request(link, "/photo", id=name)
        assert status == 400 and "has no photo" in content["error"]
    assert request(link, "/photo", id="30")[1].startswith(b"\x89PNG")


def test_bad_answers_are_named_and_change_nothing(link, discs):
    for body, cause in (
        (answer("30", [1, 1]), "colour::red"),
        (answer("30", [2]), "value"),
        (answer("nobody", [1]), "nobody"),
        ({"cells": []}, "cells"),
    ):
        status, content = request(link, "/api/answer", body)
        assert status == 400 and cause in content["error"]
    assert not df.Folder.open(discs).manifest.history


def test_two_tabs_and_a_command_overwrite_nothing(link, discs):
    def send(row_id, colour):
        values = [int(colour == column) for column in range(3)]
        return request(link, "/api/answer", answer(row_id, values))[0]

    with ThreadPoolExecutor(4) as pool:
        removing = pool.submit(df.remove, discs, ["50"])
        statuses = list(pool.map(send, ["30", "30", "31", "32"], [0, 1, 1, 2]))
        removing.result()
    assert sorted(statuses) == [200, 200, 200, 409]
    assert labels_of(discs, "30")[statuses.index(200)] == 1
    assert [labels_of(discs, row_id)[:3] for row_id in ("31", "32")] == [[0, 1, 0], [0, 0, 1]]
    assert ask(link, "browse")["total"] == ROWS - 1
    df.validate(discs)


def test_undo_never_takes_back_someone_elses_edit(link, discs):
    entry = ask(link, "answer", answer("30", truth(30)))["entry"]
    df.remove(discs, ["50"])
    assert request(link, "/api/undo", {"entry": entry})[0] == 400
    df.undo(discs)
    ask(link, "undo", {"entry": entry})
    assert labels_of(discs, "30") == [-1] * 4 and not df.Folder.open(discs).reviewed()


def test_answers_given_while_the_photos_are_read_dont_stop_the_first_model(link, monkeypatch):
    images, passes = features.dataset_images, []

    def interrupted(*arguments):
        passes.append(row_id := str(30 + len(passes)))
        ask(link, "answer", answer(row_id, truth(row_id)))
        return images(*arguments)

    monkeypatch.setattr(features, "dataset_images", interrupted)
    ask(link, "retrain", {})
    until(lambda: ask(link, "status")["training"]["runs"])
    assert ask(link, "status")["training"]["error"] is None and len(passes) == 1
    assert ask(link, "row", id="40")["guess"][:3] == truth(40)[:3]


def test_filters_give_the_rows_that_match(link):
    def ids(**query):
        return {int(row["id"]) for row in ask(link, "browse", **query)["rows"]}

    ask(link, "answer", answer("30", truth(30)))
    assert "no scores yet" in request(link, "/api/browse", low=0.5)[1]["error"]
    assert ids(label=1, split="test_seen") == set(range(ROWS - TESTED + 1, ROWS, 2))
    assert ids(attribute=NAMES[0], origin="given") == set(range(3, LABELLED, 3))
    assert ids(origin="reviewed") == {30}
    assert ids(origin="none") == set(range(LABELLED, ROWS)) - {30}
    ask(link, "retrain", {})
    until(lambda: ask(link, "status")["training"]["runs"])
    assert ids(attribute=NAMES[2], origin="model") == set(range(LABELLED + 2, ROWS, 3))
    scores = [
        row["scores"][3] for row in ask(link, "browse", attribute=MARKUP, value="any")["rows"]
    ]
    assert scores == sorted(scores, reverse=True)
    assert ids(attribute=NAMES[2], value="any", low=0.5) == set(range(2, ROWS, 3))
    until(lambda: not ask(link, "browse", duplicates="true")["searching"])
    assert ids(duplicates="true") == {ROWS - 1, ROWS - 1 - 2 * TESTED}


def test_the_command_listens_on_loopback_and_a_kill_loses_no_confirmed_answer(discs):
    command = [sys.executable, "-m", "dataset_factory", "review", discs, "--json"]
    confirmed = []

    def label(link):
        for number in range(LABELLED, ROWS):
            ask(link, "answer", answer(str(number), truth(number)))
            confirmed.append(str(number))

    with subprocess.Popen(command, stdout=subprocess.PIPE) as server, ThreadPoolExecutor() as pool:
        try:
            link = json.loads(server.stdout.readline())["url"]
            listening = [tuple(c.laddr) for c in psutil.Process(server.pid).net_connections()]
            assert listening == [("127.0.0.1", urlsplit(link).port)]
            with pytest.raises(df.DatasetFactoryError, match="Choose another with `port`"):
                df.review(discs, urlsplit(link).port)
            labelling = pool.submit(label, link)
            until(lambda: len(confirmed) >= 4 or labelling.done())
        finally:
            server.kill()
    assert len(confirmed) >= 4
    assert all(labels_of(discs, row_id) == truth(row_id) for row_id in confirmed)
    assert set(confirmed) <= set(df.Folder.open(discs).reviewed())
    df.validate(discs)
