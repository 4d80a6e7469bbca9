import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

import dataset_factory as df
from dataset_factory.review.routes import REQUEST_BYTES
from support.browser import until
from support.review_page import Served
from support.review_shapes import GIVEN, PHOTOS, guess, name_of, stored
from support.reviewing import LABELLED, MODELS, ROWS, TESTED, answer, ask, request, send

PHOTO = name_of(30)
SYNC = {"tab": "tab", "requests": [answer(PHOTO, colour="red")]}


@pytest.fixture
def link(shapes):
    yield (served := Served(shapes)).url
    served.stop()


def page_headers(link):
    with closing(HTTPConnection(urlsplit(link).netloc)) as connection:
        connection.request("GET", f"/?{urlsplit(link).query}")
        return connection.getresponse().headers


def test_requests_without_the_token_or_from_elsewhere_are_refused(link, shapes):
    for path, body in [("/", None), ("/photo", None), ("/api/list", {}), ("/api/sync", SYNC)]:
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
    assert not stored(shapes)[PHOTO]
    tunnelled = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert request(link, "/api/sync", SYNC, tunnelled)[0] == 200


def test_a_proxy_and_a_frame_are_let_in_only_on_request_and_with_the_token(shapes):
    with df.review(shapes, wait=False) as plain:
        assert page_headers(plain.url)["x-frame-options"] == "DENY"
        assert "<iframe" not in plain._repr_html_()
    proxy = "https://hub.example.invalid/user/me/proxy/{port}/"
    with df.review(shapes, proxy=proxy, frame=True, wait=False) as server:
        start, token = server.url.split("?key=")
        assert start == proxy.format(port=server.port) and "<iframe" in server._repr_html_()
        link = f"http://127.0.0.1:{server.port}/?token={token}"
        assert "x-frame-options" not in page_headers(link)
        hub = {"Host": "hub.example.invalid", "Origin": "https://hub.example.invalid"}
        assert request(link, "/api/list", {}, hub, token="jupyter's own", key=token)[0] == 200
        assert request(link, "/api/list", {}, hub, token=None)[0] == 403
        assert request(link, "/api/list", {}, hub | {"Origin": "https://other.invalid"})[0] == 403
    with pytest.raises(df.DatasetFactoryError, match="`proxy` must be the page's address"):
        df.review(shapes, proxy="hub.example.invalid")


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_request_is_refused_before_it_ends(link, chunked):
    parts, size = urlsplit(link), REQUEST_BYTES + 1
    framing = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {size}"
    head = f"POST /api/sync?{parts.query} HTTP/1.1\r\nHost: {parts.netloc}\r\n{framing}\r\n\r\n"
    with socket.create_connection((parts.hostname, parts.port), timeout=60) as connection:
        connection.sendall(head.encode() + (b"%x\r\n" % size + b" " * size if chunked else b""))
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_only_the_datasets_photos_are_served(link, shapes):
    (shapes.parent / "secret.png").write_bytes(b"secret")
    for path in ("/manifest.json", "/../secret.png", "/%2e%2e/secret.png", "/photo/../README.md"):
        assert request(link, path)[0] == 404
    for name in ("../secret.png", str(shapes.parent / "secret.png"), "manifest.json"):
        assert "has no photo" in request(link, "/photo", id=name)[1]["error"]
    assert request(link, "/photo", id=PHOTO)[1].startswith(b"\x89PNG")


def test_two_tabs_and_a_command_overwrite_nothing(link, shapes):
    photos, colours = map(name_of, (30, 30, 31, 32)), ("red", "green", "green", "blue")
    with ThreadPoolExecutor(4) as pool:
        removing = pool.submit(df.remove, shapes, [name_of(50)])
        refused = list(pool.map(lambda p, c: send(link, answer(p, colour=c)), photos, colours))
        removing.result()
    assert sorted(map(bool, refused)) == [False, False, False, True]
    found = [stored(shapes)[name_of(number)]["colour"] for number in (30, 31, 32)]
    assert found == [colours[refused.index({})], "green", "blue"]
    assert len(ask(link, "list")["ids"]) == PHOTOS - 1
    df.validate(shapes)


def test_filters_give_the_photos_that_match(link):
    def numbers(**query):
        return [int(photo[1:4]) for photo in ask(link, "list", **query)["ids"]]

    send(link, answer(name_of(30), colour="blue"))
    send(link, answer(name_of(31), colour=""))
    send(link, answer(name_of(32), skip=True))
    assert numbers(question="colour", answer="red", origin="given") == [0, 3]
    assert [numbers(origin=o) for o in ("reviewed", "cannot_tell", "skipped")] == [[30], [31], [32]]
    assert set(numbers(origin="none")) == set(range(GIVEN, PHOTOS)) - {30, 31}
    assert set(numbers(question="colour", answer="blue")) == {*range(2, PHOTOS, 3), 30}
    grouped = numbers(question="number", origin="unchecked", grouped=True)
    assert grouped == [*sorted(range(GIVEN, PHOTOS), key=lambda n: n % 12), *range(GIVEN)]
    assert not {0, 2, 4} & set(numbers(question="width", grouped=True))
    assert "colour" in request(link, "/api/list", {"question": "color"})[1]["error"]


def test_the_model_is_fitted_again_after_ten_photos(link):
    def fits():
        return ask(link, "sync", tab="tab")["status"]["jobs"]["fit"]

    for photo in map(name_of, range(30, 40)):
        assert fits() == {"running": False, "runs": 1, "error": None}
        send(link, answer(photo, **guess(photo)))
    until(lambda: fits()["runs"] == 2)


def test_the_command_fits_in_another_process_and_a_kill_loses_no_saved_answer(discs):
    options = ["--json", "--text-model", "none", "--backbone", MODELS["backbone"]]
    command = [sys.executable, "-m", "dataset_factory", "review", discs, *options]
    saved = []

    def label(link):
        for photo in map(str, range(LABELLED, ROWS - TESTED)):
            assert not send(link, answer(photo, colour="red"))
            saved.append(photo)

    with subprocess.Popen(command, stdout=subprocess.PIPE) as server, ThreadPoolExecutor() as pool:
        try:
            link, process = json.loads(server.stdout.readline())["url"], psutil.Process(server.pid)
            listening = [tuple(c.laddr) for c in process.net_connections()]
            assert listening == [("127.0.0.1", urlsplit(link).port)]
            with pytest.raises(df.DatasetFactoryError, match="Choose another with `port`"):
                df.review(discs, urlsplit(link).port)
            until(lambda: ask(link, "sync", tab="t")["status"]["jobs"]["measure"]["runs"], 600)
            until(lambda: ask(link, "sync", tab="t")["status"]["jobs"]["fit"]["runs"], 600)
            assert ask(link, "photos", ids=["40"])["photos"][0]["guesses"][0] == "green"
            assert not any("libtorch" in part.path for part in process.memory_maps())
            workers, labelling = process.children(), pool.submit(label, link)
            until(lambda: len(saved) >= 4 or labelling.done())
        finally:
            server.kill()
    assert len(saved) >= 4 and all(stored(discs)[photo]["colour"] == "red" for photo in saved)
    until(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    df.validate(discs)
    with df.review(discs, wait=False) as again:
        assert again.port == urlsplit(link).port and again.url != link
