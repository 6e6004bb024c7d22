"""The token that every request but a health check must carry."""

from base64 import b64decode
from dataclasses import dataclass
from hmac import compare_digest

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass(frozen=True, repr=False)
class RequireToken:
    """Middleware, so that no route can be left out and a stranger's body is never read."""

    app: ASGIApp
    token: bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (
            scope["type"] == "lifespan"
            or scope["path"] == "/health"
            or compare_digest(_given(scope), self.token)
        ):
            return await self.app(scope, receive, send)
        # A browser answers the Basic challenge by asking for a password.
        challenge = 'Basic realm="fuserec", charset="UTF-8"' if scope["path"] == "/" else "Bearer"
        problem = {"detail": "Send the server's token as 'Authorization: Bearer TOKEN', or as the password."}
        await JSONResponse(problem, 401, {"WWW-Authenticate": challenge})(scope, receive, send)


def _given(scope: Scope) -> bytes:
    headers: dict[bytes, bytes] = dict(scope["headers"])
    scheme, _, value = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return value
    try:
        return b64decode(value).partition(b":")[2] if scheme.lower() == b"basic" else b""
    except ValueError:
        return b""
