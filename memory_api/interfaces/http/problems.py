"""Turn every error into an RFC 9457 problem, without repeating what the caller sent."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memory_api.core.errors import Problem
from memory_api.core.logs import log_failure
from memory_api.core.validation import invalid

MEDIA_TYPE = "application/problem+json"
TRANSLATED = (Problem, RequestValidationError, HTTPException)

STATUS_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


class ProblemReply(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str
    title: str
    status: int
    code: str
    detail: str


def problem_response(status: int, code: str, detail: str, **extra: Any) -> JSONResponse:
    body = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": code,
        "detail": detail,
    }
    return JSONResponse({**extra, **body}, status, STATUS_HEADERS.get(status), MEDIA_TYPE)


def install(app: FastAPI) -> None:
    for error_type in TRANSLATED:
        app.add_exception_handler(error_type, translate)
    app.add_middleware(_LastResort)


async def translate(_request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        error = invalid(error.errors(), skip=1)
    if isinstance(error, Problem):
        return problem_response(error.status, error.code, error.detail, **error.extra)
    assert isinstance(error, HTTPException)
    status = HTTPStatus(error.status_code)
    response = problem_response(status, status.name.lower(), f"{status.description}.")
    response.headers.update(error.headers or {})
    return response


class _LastResort:
    """Keeps an unexpected error from the server's own log, which would print its message."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def watching(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self._app(scope, receive, watching)
        except Exception as error:
            if scope["type"] != "http":
                raise
            log_failure("A request", error)
            if not started:
                detail = "The service failed. Its log says where."
                await problem_response(500, "internal_error", detail)(scope, receive, send)
