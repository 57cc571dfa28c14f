"""Guard /v1: a route made by `api_router` cannot be reached without a key."""

from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Iterator
from contextlib import asynccontextmanager
from functools import partial, wraps
from inspect import iscoroutinefunction
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core import json_text
from memory_api.core.errors import Forbidden, Invalid, Unauthenticated, field_path
from memory_api.core.paging import PageRequest
from memory_api.core.validation import check_count
from memory_api.governance.audit.service import record_refusal
from memory_api.governance.identity import authentication
from memory_api.governance.sso import bearer
from memory_api.interfaces.http import bodies
from memory_api.store import idempotency
from memory_api.store.caller import Caller
from memory_api.store.services import Services

_LONGEST_IDEMPOTENCY_KEY = 256
_USED_BY_MODEL = "Memsteward-Used-By-Model"


class _AnyText(PathConvertor):
    """For `{key:text}`. A plain `path` drops a final newline, which would make two keys one."""

    regex = "(?s:.*)"


register_url_convertor("text", _AnyText())


class _CheckedRequest(Request):
    """Hands FastAPI the body that has already been read and parsed."""

    def __init__(self, request: Request, body: bytes, document: Any) -> None:
        super().__init__(request.scope, request.receive)
        self._checked = body, document

    async def body(self) -> bytes:
        return self._checked[0]

    async def json(self) -> Any:
        return self._checked[1]


class ApiRoute(APIRoute):
    """Authenticates before it reads the body, so a caller with no key costs next to nothing."""

    schemes: tuple[str, ...] = ("bearer",)

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, _in_one_thread(endpoint), **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        parameters = set(_query_parameters(self.dependant))

        async def guarded(request: Request) -> Response:
            caller = await authenticated(request, self.schemes)
            _check_query(request, parameters)
            services = await _services(request)
            body = await bodies.read_body(request, services.settings.max_body_bytes)
            async with request.app.state.tenant_limits.taken(caller.tenant.id, body):
                checked = await self._with_body(request, body)
                request.state.caller = await _with_idempotency_key(caller, checked)
                async with auditing_refusals(request, self.name):
                    return _uncached(await handle(checked))

        return guarded

    async def _with_body(self, request: Request, body: bytes) -> Request:
        settings, document = (await _services(request)).settings, None
        if body and self.body_field:
            # Whatever it was sent as: `curl -d` calls JSON a form, and no cookie is at stake here.
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            document = await bodies.parsed(json_text.parse_json, body, settings.max_json_depth)
        return _CheckedRequest(request, body, document)


def _in_one_thread(endpoint: Callable[..., Any]) -> Callable[..., Any]:
    """FastAPI would take a plain function's reply to a second thread, just to check its type."""
    if iscoroutinefunction(endpoint):
        return endpoint

    @wraps(endpoint)
    async def waiting(**arguments: Any) -> Any:
        return await run_in_threadpool(partial(endpoint, **arguments))

    return waiting


async def authenticated(request: Request, schemes: Collection[str] = ApiRoute.schemes) -> Caller:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() not in schemes or not secret.strip():
        raise Unauthenticated
    services, secret = await _services(request), secret.strip()
    if bearer.is_jwt(secret):
        tenant = request.headers.get(bearer.TENANT_HEADER)
        caller = await bearer.authenticate(services, request.app.state.discovery, secret, tenant)
    else:
        caller = await run_in_threadpool(authentication.authenticate, services, secret)
    request.app.state.throttle.admit(caller.key_chain[-1])
    # It only takes rights away, so any value counts.
    return caller.used_by_model() if _USED_BY_MODEL in request.headers else caller


@asynccontextmanager
async def auditing_refusals(request: Request, operation: str) -> AsyncIterator[None]:
    try:
        yield
    except Forbidden:
        services, caller = await _services(request), await _caller(request)
        await run_in_threadpool(record_refusal, services, caller, operation)
        raise


def api_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], route_class=ApiRoute)


def batch_of(field: str) -> Any:
    """A dependency that counts a batch before a model is made of each of its items."""

    async def count(request: Request) -> None:
        document = await request.json()
        if isinstance(document, dict) and isinstance(items := document.get(field), list):
            check_count(field, len(items), (await _services(request)).settings.max_batch_items)

    return Depends(count)


def _query_parameters(dependant: Dependant) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for dependency in dependant.dependencies:
        yield from _query_parameters(dependency)


def _check_query(request: Request, known: set[str]) -> None:
    for name in request.query_params:
        if name not in known:
            raise Invalid.field(field_path([name]), "unknown query parameter")
        if len(request.query_params.getlist(name)) > 1:
            raise Invalid.field(name, "may be given only once")


async def _with_idempotency_key(caller: Caller, request: Request) -> Caller:
    key = request.headers.get("idempotency-key")
    if key is None or request.method != "POST":
        return caller
    if not 1 <= len(key) <= _LONGEST_IDEMPOTENCY_KEY:
        raise Invalid.field("Idempotency-Key", f"use 1 to {_LONGEST_IDEMPOTENCY_KEY} characters")
    return idempotency.claiming(caller, key, request.scope["path"], await request.json())


def _uncached(response: Response) -> Response:
    # A copy in a proxy or a browser would be one that erasure cannot reach.
    response.headers["Cache-Control"] = "no-store"
    return response


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


async def _page_request(
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    cursor: Annotated[str | None, Query(max_length=1024)] = None,
) -> PageRequest:
    return PageRequest(limit, cursor)


TheServices = Annotated[Services, Depends(_services)]
TheCaller = Annotated[Caller, Depends(_caller)]
Paging = Annotated[PageRequest, Depends(_page_request)]
