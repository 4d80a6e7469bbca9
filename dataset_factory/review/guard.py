"""Who may ask: the holder of the token, on this machine or through a tunnel to it."""

import re
import secrets

from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

#: With any port, since an SSH tunnel's need not be ours. Other names could be rebound to loopback.
_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = [
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class Guard:
    """Refuses other requests. The token is no cookie, which every port of localhost would get."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        refusal = self._refusal(Request(scope))
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> str | None:
        host = request.headers.get("host", "")
        if not _HOST.fullmatch(host):
            return "This page answers only as localhost or 127.0.0.1."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "Requests from other sites are refused."
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token):
            return "Open the link that `dataset-factory review` printed. Each run has a new one."
        return None
