"""`review`: serve the page until interrupted."""

import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn

from ..schemas.errors import DatasetFactoryError, check_range
from .routes import application
from .session import Session

LOOPBACK = "127.0.0.1"


def review(
    path: str | Path,
    port: int = 0,
    *,
    text_model: str | Path = "auto",
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    seed: int = 0,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Label, check and browse a dataset's photos in the browser, until Ctrl-C.

    Args:
        path: A dataset folder with images. Answers go into its `default` config.
        port: The port on loopback. 0 takes a free one.
        text_model, backbone, weights, device: The models behind the guesses, as for `annotate`.
        seed: Seeds the model and the random photos on which its quality is estimated.
        on_ready: Is given the page's link, which holds the token.

    Command (Label):
        dataset-factory review DIR

    Example:
        >>> dataset_factory.review("photos-dataset", port=8000)
    """
    models = {"text_model": text_model, "backbone": backbone, "weights": weights, "device": device}
    with serving(Session(path, models, seed), port) as link, suppress(KeyboardInterrupt):
        on_ready(link)
        while True:
            time.sleep(60)


@contextmanager
def serving(session: Session, port: int = 0) -> Iterator[str]:
    """Serve a session from a thread, and yield its link. Answers under way are finished."""
    check_range(port, 0, 65535, "`port`")
    token = secrets.token_urlsafe(24)
    config = uvicorn.Config(
        application(session, token),
        log_config=None,
        access_log=False,  # it would show the token
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=10,
    )
    server = uvicorn.Server(config)
    with _listen(port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        link = f"http://{LOOPBACK}:{listener.getsockname()[1]}/?token={token}"
        thread.start()
        try:
            yield link
        finally:
            server.should_exit = True
            thread.join()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise DatasetFactoryError(
            f"Port {port} can't be used: {error.strerror}. Choose another with `port`."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
