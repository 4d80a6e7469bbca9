"""Retry a Hub request after a passing failure, and explain a failure that will stay."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from huggingface_hub import constants, set_client_factory
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled, RevisionNotFoundError
from huggingface_hub.utils import _http, httpx, parse_ratelimit_headers

from ..parallel.progress import note
from ..schemas.errors import DatasetFactoryError

T = TypeVar("T")

#: Seconds before each further attempt, where the Hub names no time.
WAITS = (1, 2, 4, 8)
#: The Hub's request limits reset every five minutes. Its hourly ones are not waited for.
LONGEST_WAIT = 330
#: Seconds of silence after which a connection counts as dropped.
STALL = 300
#: A commit whose parent is no longer the head, or that met another one under way.
_OVERTAKEN = (409, 412)
#: hf_xet raises plain errors, and gives the status only in their text.
_XET_STATUS = re.compile(r"HTTP status \w+ error \((\d{3})")
LOGIN = "Log in with `hf auth login`, or set HF_TOKEN"


class HubError(DatasetFactoryError):
    """The Hub could not be reached, or refused."""


def retrying(attempt: Callable[[], T], what: str, *, patient: bool = True) -> T:
    """Call `attempt` until it succeeds. `what` completes "Could not …" in the message."""
    waits = iter(WAITS if patient else ())
    while True:
        try:
            return attempt()
        except (httpx.HTTPError, OSError, RuntimeError, ValueError) as error:
            cause = next((c for c in _chain(error) if _is_network(c)), error)
            wait, asked = next(waits, None), _wait_asked(cause)
            if wait is None or not _may_pass(cause) or asked > LONGEST_WAIT:
                raise HubError(f"Could not {what}: {_explain(cause)}") from error
            note(f"Trying again in {max(wait, asked)} s: {_problem(cause)}.")
            time.sleep(max(wait, asked))


@contextmanager
def stall_limit() -> Iterator[None]:
    """Give uploads and commits a timeout. By default the client waits for ever for an answer.

    The client makes a new session after a failed connection, so the timeout is added to its session
    factory, which may be the user's own. hf_xet has the same timeout built in.
    """
    factory = _http._GLOBAL_CLIENT_FACTORY  # the library has a setter, but no getter

    def limit(request: httpx.Request) -> None:
        given = request.extensions.get("timeout", {})
        request.extensions["timeout"] = {step: wait or STALL for step, wait in given.items()}

    def limited_session() -> httpx.Client:
        session = factory()
        session.event_hooks["request"].append(limit)
        return session

    set_client_factory(limited_session)
    try:
        yield
    finally:
        set_client_factory(factory)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _is_network(error: BaseException) -> bool:
    return isinstance(error, HfHubHTTPError | httpx.TransportError | OfflineModeIsEnabled)


def _status(error: BaseException) -> int:
    if isinstance(error, HfHubHTTPError):
        return error.response.status_code
    return int(found[1]) if (found := _XET_STATUS.search(str(error))) else 0


def _may_pass(error: BaseException) -> bool:
    if status := _status(error):
        return status >= 500 or status in (408, 429, *_OVERTAKEN)
    if isinstance(error, OfflineModeIsEnabled | httpx.UnsupportedProtocol):
        return False
    from_xet = RuntimeError | ConnectionError | TimeoutError
    return isinstance(error, httpx.TransportError | json.JSONDecodeError | from_xet)


def _wait_asked(error: BaseException) -> int:
    if not isinstance(error, HfHubHTTPError):
        return 0
    limit = parse_ratelimit_headers(error.response.headers)
    if limit is not None and limit.remaining == 0:
        return limit.reset_in_seconds
    after = error.response.headers.get("Retry-After", "")
    return int(after) if after.isdecimal() else 0


def _problem(error: BaseException) -> str:
    status = _status(error)
    if status == 429:
        return "the Hub is limiting requests (429)"
    if status in _OVERTAKEN:
        return "someone else committed to the repository meanwhile"
    if status >= 500 or status == 408:
        return f"the Hub had a server error ({status})"
    if isinstance(error, json.JSONDecodeError):
        return f"{constants.ENDPOINT} sent an answer that is not the Hub's"
    return f"the connection to {constants.ENDPOINT} failed ({str(error) or type(error).__name__})"


def _explain(error: BaseException) -> str:
    if _may_pass(error):
        when = f"in {asked} s" if (asked := _wait_asked(error)) else "later"
        return f"{_problem(error)}. Run the command again {when}; finished files are not resent."
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set. Unset it to reach the Hub."
    if isinstance(error, RevisionNotFoundError):
        return "there is no such branch, tag or commit."
    if not (status := _status(error)):
        return str(error)
    said = _reason(error)
    if status in (401, 403):
        return (
            f"the Hub refused access ({status}: {said}). {LOGIN}. The token must be valid for "
            "this repository, with write access to publish."
        )
    return f"the Hub answered {status}: {said}"


def _reason(error: BaseException) -> str:
    if not isinstance(error, HfHubHTTPError):
        return str(error)
    return error.server_message or error.response.text[:300].strip() or error.response.reason_phrase
