"""`review`: serve the page until interrupted."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..folder import FolderLike
from .server import ReviewServer
from .session import Session


def review(
    path: FolderLike,
    port: int = 0,
    *,
    proxy: str | None = None,
    frame: bool = False,
    wait: bool = True,
    text_model: str | Path = "auto",
    backbone: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    seed: int = 0,
    on_ready: Callable[[str], object] = print,
) -> ReviewServer | None:
    """Label, check and browse a dataset's photos in the browser, until Ctrl-C.

    Args:
        path: A dataset folder with images. Answers go into its `default` config.
        port: The port on loopback. 0 takes a free one, if it can that of the last run.
        proxy: The page's address behind a proxy such as JupyterHub's, with {port} for the port:
            https://hub.example.org/user/me/proxy/{port}/. The token is still required.
        frame: Let the page be shown in a frame, such as a notebook's.
        wait: With False, return at once with the running server, which has `url` and `stop()`.
        text_model, backbone, weights, device: The models behind the guesses, as for `annotate`.
        seed: Seeds the model and the random sample.
        on_ready: Is given the page's link, which holds the token.

    Command (Label):
        dataset-factory review DIR

    Example:
        >>> dataset_factory.review("photos-dataset", port=8000)
        >>> page = dataset_factory.review("photos-dataset", frame=True, wait=False)
    """
    models = {"text_model": text_model, "backbone": backbone, "weights": weights, "device": device}
    server = ReviewServer(Session(path, models, seed), port, proxy, frame)
    if not wait:
        on_ready(server.url)
        return server
    with server, suppress(KeyboardInterrupt):
        on_ready(server.url)
        while True:
            time.sleep(60)
    return None
