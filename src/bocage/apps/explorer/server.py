"""The explorer's routes and its socket. No route takes a path, so none can be made to read a file."""

import secrets
import socket
from collections.abc import Callable
from pathlib import Path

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

from bocage.apps.explorer.page import render
from bocage.apps.explorer.session import Session
from bocage.apps.explorer.state import State
from bocage.apps.web import assets
from bocage.errors import BocageError

LOOPBACK = "127.0.0.1"
MOST_BYTES = 1 << 20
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


def _posted(path: str, answer: Callable[[State], bytes], media_type: str) -> Route:
    async def send(request: Request) -> Response:
        try:
            state = msgspec.json.decode(await request.body(), type=State)
            return Response(await run_in_threadpool(answer, state), headers=_HEADERS, media_type=media_type)
        except (BocageError, msgspec.DecodeError, UnicodeError, ClientDisconnect) as error:
            return PlainTextResponse(str(error), 400, _HEADERS)

    return Route(path, send, methods=["POST"], max_body_size=MOST_BYTES)


def _view(session: Session, state: State) -> bytes:
    return msgspec.json.encode(session.view(state), enc_hook=lambda number: number.item())


def application(session: Session, port: int, secret: str) -> Starlette:
    routes = [
        _fixed("/", render(session), "text/html"),
        _fixed("/explorer.css", assets.styles(_FOLDER), "text/css"),
        _fixed("/explorer.js", assets.script(_FOLDER), "text/javascript"),
        _posted("/view", lambda state: _view(session, state), "application/json"),
        _posted("/model", lambda state: session.download(state, "model"), "application/octet-stream"),
        _posted("/report", lambda state: session.download(state, "report"), "application/octet-stream"),
    ]
    refusal = session.words.say(
        "Open the whole address that bocage explore printed. It changes at each start."
    )
    guards = [Middleware(OwnPageOnly, port=port), Middleware(SecretRequired, secret=secret, refusal=refusal)]
    return Starlette(routes=routes, middleware=guards)


class Explorer:
    """Listens on loopback from the moment that it is made: at `port` or, if that is taken, at a free one."""

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            self.socket = socket.create_server((LOOPBACK, port))
        except OSError:
            self.socket = socket.create_server((LOOPBACK, 0))
        # Connections inherit this. Without it a reply's body waits 40 ms for its headers to be acknowledged.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.port = self.socket.getsockname()[1]
        self.secret = secrets.token_hex(24)
        self.url = f"http://{LOOPBACK}:{self.port}/?token={self.secret}"
        app = application(session, self.port, self.secret)
        self._server = uvicorn.Server(
            uvicorn.Config(app, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=1)
        )

    def serve(self) -> None:
        """Until Ctrl-C or `stop`."""
        with self.socket:
            self._server.run([self.socket])

    def stop(self) -> None:
        self._server.should_exit = True
