"""The page's addresses. A photo is asked for by its row's id, so no request names a file."""

import secrets
from collections.abc import Callable
from typing import Literal, TypeVar

from pydantic import Field, ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from ..pages.templating import template
from ..schemas.errors import DatasetFactoryError
from ..schemas.record import Record, explain
from . import forms, queues
from .browsing import Filter
from .guard import TOKEN_NAMES
from .session import Session

Asked = TypeVar("Asked", bound=Record)
#: The page's largest requests, for a grid of photos with long names, stay below a tenth of this.
REQUEST_BYTES = 8 << 20
_MOST_PHOTOS = 1000


class Nothing(Record):
    pass


class Photo(Record):
    id: str
    edge: int = Field(default=1600, ge=16, le=4096)
    whole: bool = False


class Photos(Record):
    ids: list[str] = Field(max_length=_MOST_PHOTOS)


class Sync(Record):
    tab: forms.Name
    requests: list[forms.Request] = Field(default=[], max_length=100)
    showing: list[str] = Field(default=[], max_length=_MOST_PHOTOS)


class Queue(Record):
    tab: forms.Name
    kind: queues.Kind | None = None
    passed: list[str] = Field(default=[], max_length=_MOST_PHOTOS)
    holding: str | None = None


class Start(Record):
    job: Literal["fit", "audit"]


class Target(Record):
    target: float = Field(gt=0, lt=1)


class SampleSize(Record):
    size: int = Field(ge=1, le=100_000)


def application(session: Session) -> Starlette:
    """The server of one session, without its guard."""
    page = template(__package__, "review.html")

    def home(_: Nothing) -> Response:
        nonce = secrets.token_urlsafe(16)
        policy = (
            f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; "
            "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
        )
        html = page.render(nonce=nonce, data=session.description())
        headers = {"content-security-policy": policy, "cache-control": "no-store"}
        return HTMLResponse(html, headers=headers)

    def photo(asked: Photo) -> Response:
        content, kind = session.dataset.photo(asked.id, asked.edge, asked.whole)
        return Response(content, media_type=kind, headers={"cache-control": "private, max-age=600"})

    return Starlette(
        routes=[
            _route("/", Nothing, home),
            _route("/photo", Photo, photo),
            _route("/api/sync", Sync, lambda asked: session.sync(**dict(asked))),
            _route("/api/photos", Photos, lambda a: {"photos": session.view().photos(a.ids)}),
            _route("/api/queue", Queue, lambda asked: session.queue(**dict(asked))),
            _route("/api/list", Filter, session.listing),
            _route("/api/suspects", Nothing, lambda _: session.suspects()),
            _route("/api/start", Start, lambda asked: session.jobs[asked.job].start()),
            _route("/api/target", Target, lambda asked: session.set_target(asked.target)),
            _route("/api/sample", SampleSize, lambda asked: session.grow_sample(asked.size)),
        ]
    )


def _route(path: str, form: type[Asked], respond: Callable[[Asked], object]) -> Route:
    """Read a request as `form`, answer it on a thread, and turn mistakes into messages.

    The page drops a request that gets 400 or 413, and keeps any other to send it again.
    """
    posted = path.startswith("/api/")

    async def endpoint(request: Request) -> Response:
        query = {k: v for k, v in request.query_params.items() if k not in TOKEN_NAMES}
        try:
            if (body := await _body(request)) is None:
                return _error(f"A request may have at most {REQUEST_BYTES >> 20} MB.", 413)
            asked = form.model_validate_json(body) if posted else form.model_validate(query)
        except ValidationError as error:
            return _error(explain(error), 400)
        except ClientDisconnect:
            return _error("The request was cut off.", 408)
        try:
            result = await run_in_threadpool(respond, asked)
        except DatasetFactoryError as error:
            return _error(str(error), 409)
        except OSError as error:
            return _error(f"The dataset can't be reached: {error.strerror}.", 500)
        if isinstance(result, Response):
            return result
        content = to_json(result or {}, inf_nan_mode="null")
        return Response(content, 200, {"cache-control": "no-store"}, "application/json")

    return Route(path, endpoint, methods=["POST" if posted else "GET"])


async def _body(request: Request) -> bytes | None:
    """None if it is too long. No more of it is then read."""
    if int(request.headers.get("content-length", 0)) > REQUEST_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        if len(body := body + chunk) > REQUEST_BYTES:
            return None
    return bytes(body)


def _error(message: str, status: int) -> Response:
    return JSONResponse({"error": message}, status)
