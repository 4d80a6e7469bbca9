"""Who may ask: the holder of the token, on this machine, through a tunnel or a named proxy."""

import re
import secrets
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

#: Jupyter takes `token` for its own, so behind a proxy ours is called `key`.
TOKEN_NAMES = ("key", "token")
#: With any port, since an SSH tunnel's need not be ours. Other names could be rebound to loopback.
_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = [
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class Guard:
    """Refuses other requests. The token is no cookie, which every port of localhost would get.

    Args:
        proxy: The address at which a proxy serves the page. Proxies differ in the Host that they
            pass on, so any is then taken.
        frame: Let other pages show this one in a frame.
    """

    def __init__(self, app: ASGIApp, token: str, proxy: str | None, frame: bool) -> None:
        self._app, self._token = app, token.encode()
        self._proxy = None if proxy is None else urlsplit(proxy)
        self._headers = _HEADERS if frame else [*_HEADERS, (b"x-frame-options", b"DENY")]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *self._headers]
            await send(message)

        request, app = Request(scope), self._app
        if refusal := self._refusal(request):
            app = _refusing(request, refusal)
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> str | None:
        host = request.headers.get("host", "")
        origins = {f"http://{host}"}
        if self._proxy is not None:
            origins |= {f"https://{host}", f"{self._proxy.scheme}://{self._proxy.netloc}".lower()}
        elif not _HOST.fullmatch(host):
            return "This page answers only as localhost. Behind a proxy, start it with --proxy."
        if request.headers.get("origin", f"http://{host}") not in origins:
            return "Requests from other sites are refused."
        given = next(filter(None, map(request.query_params.get, TOKEN_NAMES)), "")
        if not secrets.compare_digest(given.encode(), self._token):
            return "Open the link that `dataset-factory review` printed. Each run has a new one."
        return None


def _refusing(request: Request, reason: str) -> Response:
    """The page's script reads JSON, and a person who opened the link reads text."""
    if request.method == "POST":
        return JSONResponse({"error": reason}, 403)
    return PlainTextResponse(reason, 403)
