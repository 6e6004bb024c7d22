"""The busiest route, answered before FastAPI's routing.

Through the routing, `benchmarks/serving.py` gets 47% fewer requests a second under load.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import get_origin
from urllib.parse import parse_qs

from pydantic import ValidationError
from starlette.responses import Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from fuserec.errors import FuserecError
from fuserec.serving.guard import route_path
from fuserec.serving.schemas import ForList

_REPEATABLE = {name for name, field in ForList.model_fields.items() if get_origin(field.annotation) is tuple}


@dataclass(frozen=True)
class FastPath:
    """A bad query goes the long way, and so gets the same error as on any other route."""

    app: ASGIApp
    route: BaseRoute
    answer: Callable[[ForList], Awaitable[Response]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or route_path(scope) != "/recommend":
            return await self.app(scope, receive, send)
        query = parse_qs(scope["query_string"].decode("latin-1"), keep_blank_values=True)
        fields = {name: values if name in _REPEATABLE else values[-1] for name, values in query.items()}
        try:
            response = await self.answer(ForList.model_validate(fields))
        except (ValidationError, FuserecError):
            return await self.app(scope, receive, send)
        scope["route"] = self.route
        await response(scope, receive, send)
