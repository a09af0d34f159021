"""The explorer's routes and its socket. No route takes a path, so none can be made to read a file."""

import secrets
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, QueryParams
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from bocage.apps.explorer.downloads import DOWNLOADS
from bocage.apps.explorer.page import render
from bocage.apps.explorer.saved_work import SavedWork
from bocage.apps.explorer.session import Session
from bocage.apps.explorer.state import Refusal, State, Work
from bocage.apps.web import assets
from bocage.errors import BocageError
from bocage.views.language.wording import Wording

LOOPBACK = "127.0.0.1"
MOST_BYTES = 16 << 20
_FOLDER = Path(__file__).parent
_WITHOUT_DATA = ("/explorer.css", "/explorer.js")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class OwnPageOnly:
    """Keeps other sites out.

    Any page that the user has open can send requests to a loopback port, and can read the replies if it
    points a name of its own at that address. The first shows in Origin, and the second in Host.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        allowed = host in self.hosts and headers.get("origin") in (None, f"http://{host}")
        app = self.app if allowed else PlainTextResponse("The explorer answers only its own page.", 403)
        await app(scope, receive, send)


class SecretRequired:
    """Keeps other accounts out, since any of them can connect to a loopback port.

    The secret travels in the address. A cookie would be sent to every other port of the machine as well.
    """

    def __init__(self, app: ASGIApp, secret: str, refusal: str) -> None:
        self.app, self.secret = app, secret.encode()
        self.refusal = PlainTextResponse(refusal, 403, _HEADERS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = QueryParams(scope["query_string"]).get("token", "").encode()
        allowed = scope["path"] in _WITHOUT_DATA or secrets.compare_digest(given, self.secret)
        await (self.app if allowed else self.refusal)(scope, receive, send)


def _fixed(path: str, content: str, media_type: str) -> Route:
    async def send(request: Request) -> Response:
        return Response(content, headers=_HEADERS, media_type=media_type)

    return Route(path, send)


def _posted(path: str, kind: type, answer: Callable[[Any], bytes], words: Wording) -> Route:
    """`answer` is given the request's body, as a `kind`."""

    async def send(request: Request) -> Response:
        try:
            given: Any = msgspec.json.decode(await request.body(), type=kind)
            content = await run_in_threadpool(answer, given)
            return Response(content, headers=_HEADERS, media_type="application/octet-stream")
        except Refusal as error:
            message = str(error)
        except BocageError as error:
            message = words.say("That cannot be done. {reason}", reason=error)
        except (msgspec.DecodeError, UnicodeError, ClientDisconnect):
            message = words.say("That is beyond what the explorer can do.")
        return PlainTextResponse(message, 400, _HEADERS)

    return Route(path, send, methods=["POST"], max_body_size=MOST_BYTES)


def application(session: Session, saved: SavedWork, port: int, secret: str) -> Starlette:
    words = session.words

    def view(state: State) -> bytes:
        return msgspec.json.encode(session.view(state), enc_hook=lambda number: number.item())

    def load(nothing: None) -> bytes:
        return msgspec.json.encode({name: work for name in session.starts if (work := saved.load(name))})

    def save(work: Work) -> bytes:
        try:
            saved.save(work)
        except OSError as error:
            message = words.say(
                "Your work cannot be saved in {folder}, so a reload would lose it.", folder=saved.folder
            )
            raise Refusal(message) from error
        return b""

    routes = [
        _fixed("/", render(session), "text/html"),
        _fixed("/explorer.css", assets.styles(_FOLDER), "text/css"),
        _fixed("/explorer.js", assets.script(_FOLDER), "text/javascript"),
        _posted("/view", State, view, words),
        _posted("/load", type(None), load, words),
        _posted("/save", Work, save, words),
        *(_posted(f"/{kind}", State, partial(session.download, kind=kind), words) for kind in DOWNLOADS),
    ]
    refusal = words.say("Open the whole address that bocage explore printed. It changes at each start.")
    guards = [Middleware(OwnPageOnly, port=port), Middleware(SecretRequired, secret=secret, refusal=refusal)]
    return Starlette(routes=routes, middleware=guards)


class Explorer:
    """Listens on loopback from the moment that it is made: at `port` or, if that is taken, at a free one.

    Work is saved in `folder`, by default the user's own.
    """

    def __init__(self, session: Session, port: int = 0, folder: Path | None = None) -> None:
        try:
            self.socket = socket.create_server((LOOPBACK, port))
        except OSError:
            self.socket = socket.create_server((LOOPBACK, 0))
        # Connections inherit this. Without it a reply's body waits 40 ms for its headers to be acknowledged.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.port = self.socket.getsockname()[1]
        self.secret = secrets.token_hex(24)
        self.url = f"http://{LOOPBACK}:{self.port}/?token={self.secret}"
        app = application(session, SavedWork(session.identity, folder), self.port, self.secret)
        self._server = uvicorn.Server(
            uvicorn.Config(app, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=1)
        )

    def serve(self) -> None:
        """Until Ctrl-C or `stop`."""
        with self.socket:
            self._server.run([self.socket])

    def stop(self) -> None:
        self._server.should_exit = True
