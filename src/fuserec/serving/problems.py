"""Errors: as JSON for a program, and as a plain page for a browser."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from fuserec.errors import FuserecError
from fuserec.serving.answers import status_of
from fuserec.serving.page.rendering import HEADERS, problem_page


def problem(
    request: Request, message: str, status: int, headers: Mapping[str, str] | None = None
) -> Response:
    """The answer to a request that cannot be met.

    Args:
        request: Its `Accept` header tells a browser from a program.
        message: The reason.
        status: That of the response.
        headers: Any that the status calls for.
    """
    detail = message[:1000].encode(errors="replace").decode()  # a field's name may hold a lone surrogate
    if not _is_browser(request):
        return JSONResponse({"detail": detail}, status, headers)
    home = f"{request.scope.get('root_path', '')}/"
    return HTMLResponse(problem_page(detail, home), status, {**HEADERS, **(headers or {})})


def _is_browser(request: Request) -> bool:
    """Java's own client also asks for HTML first, but no program asks for XHTML."""
    return "application/xhtml+xml" in request.headers.get("accept", "")


async def _malformed(request: Request, error: RequestValidationError) -> Response:
    """Without the input that FastAPI would echo, which may be large or not valid JSON."""
    if request.method == "POST" and "json" not in request.headers.get("content-type", "").lower():
        return problem(
            request, "Send the body as JSON, with the header 'Content-Type: application/json'.", 422
        )
    if _is_browser(request):
        first = error.errors()[0]
        name = first["loc"][:2][-1]
        return problem(request, f"The address has a problem with “{name}”. {first['msg']}.", 422)
    reasons = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:5])
    return problem(request, "; ".join(reasons), 422)


async def _refused(request: Request, error: FuserecError) -> Response:
    return problem(request, str(error), status_of(error))


async def _unroutable(request: Request, error: HTTPException) -> Response:
    is_missing = error.status_code == 404 and _is_browser(request)
    message = "There is no page at this address." if is_missing else error.detail
    return problem(request, message, error.status_code, error.headers)


HANDLERS: dict[Any, Any] = {
    RequestValidationError: _malformed,
    FuserecError: _refused,
    HTTPException: _unroutable,
}
