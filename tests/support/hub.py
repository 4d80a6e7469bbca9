"""A Hugging Face Hub stand-in on loopback, which can be told to fail, and how to point at it."""

import os
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from .hub_routes import TOKEN, Call, Routes, refusal

#: Close the connection without acting, or after acting but before answering; or never answer.
DROP, DROP_ANSWER, STALL = "drop", "drop answer", "stall"


class Hub(ThreadingHTTPServer):
    """`calls` holds every request, and `repos` the repositories by name."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = Routes(self.url)
        self.repos, self.calls, self.faults = self.routes.repos, [], []
        self.lock = threading.RLock()

    def fail(self, request, fault, times=1):
        """Meet requests that match "METHOD path" with a status, a drop or a function's effect."""
        self.faults += [(request, fault)] * times

    def seen(self, request):
        return [call for call in self.calls if re.search(request, f"{call.method} {call.path}")]

    def uploaded(self):
        """The bytes of large files in `calls`, as they came over the wire."""
        return sum(len(call.body) for call in self.seen("POST /xet/|PUT /storage"))

    def answer(self, call):
        with self.lock:
            self.calls.append(call)
            due = (f for f in self.faults if re.search(f[0], f"{call.method} {call.path}"))
            if fault := next(due, None):
                self.faults.remove(fault)
                fault = fault[1]() if callable(fault[1]) else fault[1]
            if isinstance(fault, int):
                return refusal(
                    fault, "Made to fail", **({"Retry-After": "7"} if fault == 429 else {})
                )
            if fault == STALL:
                return STALL
            reply = None if fault == DROP else self.routes.answer(call)
            return None if fault == DROP_ANSWER else reply

    def environment(self, home):
        """For a child process. `datasets` would otherwise report each load to another host."""
        return {
            "HF_ENDPOINT": self.url,
            "HF_TOKEN": TOKEN,
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_HUB_DISABLE_XET": "0",
            "HF_XET_CACHE": str(home / "xet"),
            "HF_XET_LOG_DEST": os.devnull,
            "HF_XET_CLIENT_RETRY_BASE_DELAY": "1ms",
            "HF_XET_TELEMETRY_ENABLED": "0",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        url, headers = urlsplit(self.path), {k.lower(): v for k, v in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        reply = self.server.answer(Call(self.command, url.path, parse_qs(url.query), headers, body))
        if reply == STALL:
            self.rfile.read(1)  # until the client hangs up
        if reply in (None, STALL):
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.content), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.content)

    def handle(self):
        with suppress(ConnectionError):  # a client that was killed
            super().handle()

    do_GET = do_HEAD = do_POST = do_PUT = _serve

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()


@contextmanager
def pointed_at(hub, home):
    """Send this process and its children to the stand-in, with caches under `home`.

    Both libraries read their settings at import, so those are patched too. A request for any
    other address fails before it is sent. `hf_xet` has a client of its own, which goes where the
    stand-in's tokens say.
    """
    import datasets.config
    import huggingface_hub
    from huggingface_hub import constants
    from huggingface_hub.utils import _cache_assets, _http, _xet

    strays = []

    def guard(request):
        if not str(request.url).startswith(f"{hub.url}/"):
            strays.append(request.url)
            raise AssertionError(f"{request.url} is not the stand-in")

    def guarded_client():
        client = _http.default_client_factory()
        client.event_hooks["request"].insert(0, guard)
        return client

    with pytest.MonkeyPatch.context() as patch:
        for name, value in hub.environment(home).items():
            patch.setenv(name, value)
        for module, name, value in [
            (constants, "ENDPOINT", hub.url),
            (
                constants,
                "HUGGINGFACE_CO_URL_TEMPLATE",
                hub.url + "/{repo_id}/resolve/{revision}/{filename}",
            ),
            (constants, "HF_HUB_CACHE", str(home / "hub")),
            (constants, "HF_TOKEN_PATH", str(home / "token")),
            (constants, "HF_HUB_DISABLE_XET", False),
            (constants, "HF_HUB_OFFLINE", False),
            (_cache_assets, "HF_ASSETS_CACHE", str(home / "assets")),
            (datasets.config, "HF_ENDPOINT", hub.url),
            (datasets.config, "HF_HUB_OFFLINE", False),
            (datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False),
            (datasets.config, "USE_PARQUET_EXPORT", False),
        ]:
            patch.setattr(module, name, value)
        huggingface_hub.set_client_factory(guarded_client)
        _xet.abort_xet_session()  # the next one reads the environment again
        try:
            yield
        finally:
            huggingface_hub.set_client_factory(_http.default_client_factory)
            _xet.abort_xet_session()
    assert not strays
