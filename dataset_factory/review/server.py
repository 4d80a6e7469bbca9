"""Serving one session on loopback, from a thread."""

import html
import secrets
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import uvicorn

from ..folder.review_record import REVIEW
from ..schemas.errors import DatasetFactoryError, check_range
from .guard import Guard
from .routes import application
from .session import Session

LOOPBACK = "127.0.0.1"


class ReviewServer:
    """A running review page. `url` is its link, and a notebook shows it in a frame."""

    def __init__(
        self, session: Session, port: int = 0, proxy: str | None = None, frame: bool = False
    ) -> None:
        check_range(port, 0, 65535, "`port`")
        _check_proxy(proxy)
        self._session, self._frame = session, frame
        self._listener = _listen(port, session.dataset.root / REVIEW / "port")
        self.port, token = self._listener.getsockname()[1], secrets.token_urlsafe(24)
        proxy = proxy and proxy.replace("{port}", str(self.port)).removesuffix("/")
        self.url = (
            f"{proxy}/?key={token}" if proxy else f"http://{LOOPBACK}:{self.port}/?token={token}"
        )
        config = uvicorn.Config(
            Guard(application(session), token, proxy, frame),
            log_config=None,
            access_log=False,  # it would show the token
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=10,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([self._listener],), daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        """Finish the answers that are under way, and stop. The link then works no more."""
        self._server.should_exit = True
        self._thread.join()
        self._listener.close()
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        link = f'<a href="{url}" target="_blank">Open the review page in a tab</a>'
        frame = f'<iframe src="{url}" title="Review" width="100%" height="760"></iframe>'
        return f"<p>{link}</p>{frame if self._frame else ''}"


def _check_proxy(proxy: str | None) -> None:
    if proxy is None:
        return
    with suppress(ValueError):
        parts = urlsplit(proxy)
        whole = parts.scheme in ("http", "https") and parts.netloc
        if (whole or (proxy.startswith("/") and not parts.netloc)) and not {"?", "#"} & set(proxy):
            return
    raise DatasetFactoryError(
        "`proxy` must be the page's address behind the proxy, such as "
        f"https://hub.example.org/user/me/proxy/{{port}}/; got {proxy!r}."
    )


def _listen(port: int, remembered: Path) -> socket.socket:
    """Port 0 takes that of the last run if it is free: a browser keeps unsaved answers by port."""
    listener = None
    if not port:
        with suppress(OSError, ValueError, OverflowError):
            listener = socket.create_server((LOOPBACK, int(remembered.read_text())))
    try:
        listener = listener or socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise DatasetFactoryError(
            f"Port {port} can't be used: {error.strerror}. Choose another with `port`."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with suppress(OSError):  # a folder that can't be written can still be browsed
        remembered.parent.mkdir(parents=True, exist_ok=True)
        remembered.write_text(str(listener.getsockname()[1]))
    return listener
