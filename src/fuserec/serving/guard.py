"""The token that every request but a health check must carry."""

from base64 import b64decode
from dataclasses import dataclass
from hmac import compare_digest

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from fuserec.errors import FuserecError
from fuserec.serving.problems import problem


def clean_token(token: str | None) -> str | None:
    """The token without the whitespace around it, which a secrets file adds and no header can carry.

    Args:
        token: As the user gave it. An empty one is none.
    """
    if not token:
        return None
    if token.isspace():
        raise FuserecError("The token is only whitespace. Set a secret, or leave the token out.")
    return token.strip()


def route_path(scope: Scope) -> str:
    """The path that the router will match, which is without any prefix of a proxy.

    Args:
        scope: That of a request.
    """
    path: str = scope["path"]
    prefix = scope.get("root_path", "")
    return path.removeprefix(prefix) if path == prefix or path.startswith(f"{prefix}/") else path


@dataclass(frozen=True, repr=False)
class RequireToken:
    """Middleware, so that no route can be left out and a stranger's body is never read."""

    app: ASGIApp
    token: bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        path = route_path(scope)
        if path == "/health" or compare_digest(_given_token(scope), self.token):
            return await self.app(scope, receive, send)
        # A browser answers the Basic challenge by asking for a password.
        challenge = 'Basic realm="fuserec", charset="UTF-8"' if path in ("", "/") else "Bearer"
        message = "Send the server's token as 'Authorization: Bearer TOKEN', or as the password."
        await problem(Request(scope), message, 401, {"WWW-Authenticate": challenge})(scope, receive, send)


def _given_token(scope: Scope) -> bytes:
    headers: dict[bytes, bytes] = dict(scope["headers"])
    scheme, _, value = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return value
    if scheme.lower() != b"basic":
        return b""
    try:
        _, _, password = b64decode(value).partition(b":")
    except ValueError:
        return b""
    return password.strip()  # the client may read the same secrets file
