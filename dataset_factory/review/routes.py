"""The page's addresses. A photo is asked for by its row's id, so no request names a file."""

import secrets
from collections.abc import Callable
from typing import Literal, TypeVar

from pydantic import Field, ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from ..folder.edits.cells import Cell, Conflict
from ..pages.templating import template
from ..schemas.errors import DatasetFactoryError
from ..schemas.record import Record, explain
from .browsing import Filter
from .guard import Guard
from .session import Session

Asked = TypeVar("Asked", bound=Record)


class Nothing(Record):
    pass


class Photo(Record):
    id: str
    edge: int = Field(default=1600, ge=16, le=4096)


class Change(Record):
    """A cell's new value. `expected` is the value that the page showed."""

    id: str
    attribute: str
    value: Literal[-1, 0, 1]
    expected: Literal[-1, 0, 1]
    points: list[tuple[float, float]] | None = None


class Answer(Record):
    cells: list[Change] = Field(min_length=1)


class Undo(Record):
    entry: str


def application(session: Session, token: str) -> ASGIApp:
    """The server of one session."""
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
        content, kind = session.dataset.photo(asked.id, asked.edge)
        return Response(content, media_type=kind, headers={"cache-control": "private, max-age=600"})

    def answer(asked: Answer) -> object:
        return {"entry": session.answer([Cell(**dict(change)) for change in asked.cells])}

    routes = [
        _route("GET", "/", Nothing, home),
        _route("GET", "/photo", Photo, photo),
        _route("GET", "/api/status", Nothing, lambda _: session.status()),
        _route("GET", "/api/queue", Nothing, lambda _: session.queue()),
        _route("GET", "/api/row", Photo, lambda asked: session.row(asked.id)),
        _route("GET", "/api/suspects", Nothing, lambda _: session.suspects()),
        _route("GET", "/api/browse", Filter, session.browse),
        _route("POST", "/api/answer", Answer, answer),
        _route("POST", "/api/undo", Undo, lambda asked: session.undo(asked.entry)),
        _route("POST", "/api/skip", Photo, lambda asked: session.skip(asked.id)),
        _route("POST", "/api/retrain", Nothing, lambda _: session.training.start()),
        _route("POST", "/api/audit", Nothing, lambda _: session.auditing.start()),
    ]
    return Guard(Starlette(routes=routes), token)


def _route(method: str, path: str, form: type[Asked], respond: Callable[[Asked], object]) -> Route:
    """Read a request as `form`, answer it on a thread, and turn mistakes into messages."""

    async def endpoint(request: Request) -> Response:
        try:
            if request.method == "POST":
                asked = form.model_validate_json(await request.body())
            else:
                query = {k: v for k, v in request.query_params.items() if k != "token"}
                asked = form.model_validate(query)
        except ValidationError as error:
            return JSONResponse({"error": explain(error)}, 400)
        try:
            result = await run_in_threadpool(respond, asked)
        except Conflict as error:
            return JSONResponse({"error": str(error)}, 409)
        except DatasetFactoryError as error:
            return JSONResponse({"error": str(error)}, 400)
        except OSError as error:
            return JSONResponse({"error": f"The dataset can't be reached: {error.strerror}."}, 500)
        if isinstance(result, Response):
            return result
        content = to_json(result, inf_nan_mode="null")
        return Response(content, 200, {"cache-control": "no-store"}, "application/json")

    return Route(path, endpoint, methods=[method])
