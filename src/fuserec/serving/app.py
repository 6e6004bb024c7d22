"""The application: its guards and its life."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from os import PathLike
from pathlib import Path

from fastapi import FastAPI
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import Route

from fuserec.serving.guard import RequireToken, clean_token
from fuserec.serving.live import LiveModel
from fuserec.serving.metrics import Metrics, Timed
from fuserec.serving.problems import HANDLERS
from fuserec.serving.routes import add_routes
from fuserec.serving.schemas import MOST_BYTES, Problem
from fuserec.version import __version__

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def create_app(
    model: str | PathLike[str],
    token: str | None = None,
    reload_seconds: float = 1.0,
    approximate: float | None = None,
) -> FastAPI:
    """An ASGI application for a saved model.

    Args:
        model: The folder of a saved model.
        token: What every request must carry, less any whitespace around it. With none, only the names of
            this machine are answered.
        reload_seconds: How often to look for a new model.
        approximate: The recall to give `Recommender.indexed`. By default the search is exact.
    """
    token = clean_token(token)
    live = LiveModel(Path(model), approximate, reload_seconds)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        following = asyncio.create_task(live.follow())
        yield
        following.cancel()

    app = FastAPI(
        title="fuserec",
        version=__version__,
        lifespan=lifespan,
        max_body_size=MOST_BYTES,
        docs_url=None,  # both load scripts from elsewhere
        redoc_url=None,
        responses={"4XX": {"model": Problem}},
        exception_handlers=HANDLERS,
    )
    add_routes(app, live)
    app.state.model = live
    app.state.metrics = Metrics(live, {route.path for route in app.routes if isinstance(route, Route)})
    if token:
        app.add_middleware(RequireToken, token.encode())
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
        schema["paths"]["/health"]["get"]["security"] = []
    else:  # or a web page could point its own name at this machine, and read the histories
        hosts = [f"[{name}]" if ":" in name else name for name in LOOPBACK]
        app.add_middleware(TrustedHostMiddleware, hosts)
    app.add_middleware(Timed, app.state.metrics)
    return app
