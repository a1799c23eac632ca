"""The web application: its routes, and the guards in front of them."""

import logging
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Literal, TypeVar

from pydantic import ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from gramwalk.errors import GramwalkError
from gramwalk.explorer.arithmetic import arithmetic, examples
from gramwalk.explorer.corpus import Corpus
from gramwalk.explorer.measuring import card_of, describe, k_curve
from gramwalk.explorer.queries import HeldOutQuery, ModelQuery, PairQuery, Upload, WalkQuery
from gramwalk.explorer.shelf import MAX_UPLOAD, Shelf
from gramwalk.explorer.walking import walk_on

Q = TypeVar("Q", bound=ModelQuery)

HOSTS = ["127.0.0.1", "localhost", "[::1]"]
MAX_QUERY = 1 << 20  # bytes
PAGE = {
    "/": ("index.html", "text/html"),
    "/app.js": ("app.js", "text/javascript"),
    "/app.css": ("app.css", "text/css"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Readiness(logging.Handler):
    """How far start-up has got. The only thing that the engine logs is that it is compiling."""

    state: Literal["starting", "compiling", "ready"] = "starting"

    def emit(self, record: logging.LogRecord) -> None:
        if self.state == "starting":
            self.state = "compiling"


def application(shelf: Shelf, readiness: Readiness) -> Starlette:
    async def start(request: Request) -> object:
        corpora = list(map(card_of, shelf.standing.values()))
        return {"state": readiness.state, "corpora": corpora, "max_upload": MAX_UPLOAD}

    async def upload(request: Request) -> object:
        details = Upload.model_validate(dict(request.query_params))
        return card_of(await run_in_threadpool(shelf.add, details, await request.body()))

    def question(name: str, kind: type[Q], answer: Callable[[Corpus, Q], object]) -> Route:
        async def ask(request: Request) -> object:
            query = kind.model_validate_json(await request.body())
            return await run_in_threadpool(answer, shelf[query.corpus], query)

        return _api_route(name, ask, MAX_QUERY)

    routes = [
        *(_file_route(path, name, media_type) for path, (name, media_type) in PAGE.items()),
        _api_route("start", start, MAX_QUERY),
        _api_route("upload", upload, MAX_UPLOAD),
        question("model", HeldOutQuery, describe),
        question("curve", HeldOutQuery, k_curve),
        question("walk", WalkQuery, walk_on),
        question("arithmetic", PairQuery, arithmetic),
        question("examples", PairQuery, examples),
    ]
    return Starlette(routes=routes, middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=HOSTS)])


def _file_route(path: str, name: str, media_type: str) -> Route:
    content = (files(__package__) / "static" / name).read_bytes()
    return Route(path, Response(content, media_type=media_type, headers=HEADERS), methods=["GET"])


def _api_route(name: str, answer: Callable[[Request], Awaitable[object]], max_body_size: int) -> Route:
    """A POST route that answers in JSON, or with an error status and a sentence for the user."""

    async def endpoint(request: Request) -> Response:
        own_origin = f"http://{request.headers['host']}"
        if request.headers.get("origin", own_origin) != own_origin:
            return PlainTextResponse("Only the explorer's own page may ask this server.", 403, HEADERS)
        try:
            content = to_json(await answer(request), inf_nan_mode="null")
        except GramwalkError as error:
            return PlainTextResponse(str(error), 400, HEADERS)
        except ValidationError as error:
            first = error.errors()[0]
            return PlainTextResponse(
                f"Bad {'.'.join(map(str, first['loc'])) or 'request'}: {first['msg']}.", 400, HEADERS
            )
        return Response(content, media_type="application/json", headers=HEADERS)

    return Route(f"/api/{name}", endpoint, methods=["POST"], max_body_size=max_body_size)
