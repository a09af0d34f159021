"""Keeping other sites out.

Any page that the user has open can send requests to a loopback port, and can read the replies if it points
a name of its own at that address. The first shows in Origin, and the second in Host.
"""

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

LOOPBACK = "127.0.0.1"


class OwnPageOnly:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        allowed = host in self.hosts and headers.get("origin") in (None, f"http://{host}")
        app = self.app if allowed else PlainTextResponse("The explorer answers only its own page.", 403)
        await app(scope, receive, send)
