"""The busiest route, answered before FastAPI's routing.

Through the routing, `benchmarks/serving.py` gets 47% fewer requests a second under load.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl

from pydantic import ValidationError
from starlette.responses import Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from fuserec.serving.guard import route_path
from fuserec.serving.schemas import ForList


@dataclass(frozen=True)
class FastPath:
    """A malformed query goes the long way, and so gets the same error as on any other route."""

    app: ASGIApp
    route: BaseRoute
    answer: Callable[[ForList], Awaitable[Response]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or route_path(scope) != "/recommend":
            return await self.app(scope, receive, send)
        query = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
        try:
            question = ForList.model_validate(dict(query))
        except ValidationError:
            return await self.app(scope, receive, send)
        scope["route"] = self.route
        response = await self.answer(question)
        await response(scope, receive, send)
