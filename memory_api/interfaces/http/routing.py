"""Guard /v1: a route made by `api_router` cannot be reached without a key."""

from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor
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
from memory_api.interfaces.http.endpoints import Endpoint
from memory_api.store import idempotency
from memory_api.store.caller import Caller
from memory_api.store.services import Services

_LONGEST_IDEMPOTENCY_KEY = 256
_USED_BY_MODEL = "Memsteward-Used-By-Model"


class _AnyText(PathConvertor):
    """For `{key:text}`. A plain `path` drops a final newline, which would make two keys one."""

    regex = "(?s:.*)"


register_url_convertor("text", _AnyText())


class ApiRoute(APIRoute):
    """Answers in one visit to a thread, so its function and dependencies are no coroutines.

    It authenticates before it reads the body, so a caller with no key costs next to nothing. Only
    a key that was accepted lately, with a small body, is checked in that same visit instead.
    """

    schemes: tuple[str, ...] = ("bearer",)

    @cached_property
    def handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.get_route_handler()

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint = Endpoint(self, {_services: _services_of, _caller: _caller_of})

        async def guarded(request: Request) -> Response:
            state, secret, caller = request.app.state, _secret(request, self.schemes), None
            if bodies.is_small(request) and (holder := state.recent_keys.holder(secret)):
                state.throttle.admit(holder.key_id)
                tenant_id = holder.tenant_id
            else:
                caller = await authenticated(request, self.schemes)
                _check_query(request, endpoint.query_names)
                tenant_id = caller.tenant.id
            body = await bodies.read_body(request, state.services.settings.max_body_bytes)
            async with state.tenant_limits.taken(tenant_id, body):
                try:
                    return await run_in_threadpool(answer, request, body, caller or secret)
                except Unauthenticated:
                    state.recent_keys.forget(secret)
                    raise

        def answer(request: Request, body: bytes, caller: Caller | str) -> Response:
            services = _services_of(request)
            if isinstance(caller, str):
                caller = _as_used(request, authentication.authenticate(services, caller))
                _check_query(request, endpoint.query_names)
            request.state.body, request.state.document = body, None
            if body and self.body_field:
                # Whatever it was sent as: `curl -d` calls JSON a form, and no cookie is at stake.
                depth = services.settings.max_json_depth
                request.state.document = json_text.parse_json(body, depth)
            request.state.caller = caller = _with_idempotency_key(caller, request)
            try:
                return _uncached(endpoint.answer(request))
            except Forbidden:
                record_refusal(services, caller, self.name)
                raise

        return guarded


async def authenticated(request: Request, schemes: Collection[str] = ApiRoute.schemes) -> Caller:
    services, secret, state = _services_of(request), _secret(request, schemes), request.app.state
    if bearer.is_jwt(secret):
        tenant = request.headers.get(bearer.TENANT_HEADER)
        caller = await bearer.authenticate(services, state.discovery, secret, tenant)
    else:
        caller = await run_in_threadpool(authentication.authenticate, services, secret)
        state.recent_keys.note(secret, caller)
    state.throttle.admit(caller.key_chain[-1])
    return _as_used(request, caller)


def _secret(request: Request, schemes: Collection[str]) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() not in schemes or not secret.strip():
        raise Unauthenticated
    return secret.strip()


def _as_used(request: Request, caller: Caller) -> Caller:
    # It only takes rights away, so any value counts.
    return caller.used_by_model() if _USED_BY_MODEL in request.headers else caller


@asynccontextmanager
async def auditing_refusals(request: Request, operation: str) -> AsyncIterator[None]:
    try:
        yield
    except Forbidden:
        services, caller = _services_of(request), _caller_of(request)
        await run_in_threadpool(record_refusal, services, caller, operation)
        raise


def api_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], route_class=ApiRoute)


def batch_of(field: str) -> Any:
    """A dependency that counts a batch before a model is made of each of its items."""

    def count(request: Request) -> None:
        document = request.state.document
        if isinstance(document, dict) and isinstance(items := document.get(field), list):
            check_count(field, len(items), _services_of(request).settings.max_batch_items)

    return Depends(count)


def _check_query(request: Request, known: set[str]) -> None:
    for name in request.query_params:
        if name not in known:
            raise Invalid.field(field_path([name]), "unknown query parameter")
        if len(request.query_params.getlist(name)) > 1:
            raise Invalid.field(name, "may be given only once")


def _with_idempotency_key(caller: Caller, request: Request) -> Caller:
    key = request.headers.get("idempotency-key")
    if key is None or request.method != "POST":
        return caller
    if not 1 <= len(key) <= _LONGEST_IDEMPOTENCY_KEY:
        raise Invalid.field("Idempotency-Key", f"use 1 to {_LONGEST_IDEMPOTENCY_KEY} characters")
    return idempotency.claiming(caller, key, request.scope["path"], request.state.document)


def _uncached(response: Response) -> Response:
    # A copy in a proxy or a browser would be one that erasure cannot reach.
    response.headers["Cache-Control"] = "no-store"
    return response


def _services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


def _caller_of(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


# On the console's routes, FastAPI would take a plain function to a thread.
async def _services(request: Request) -> Services:
    return _services_of(request)


async def _caller(request: Request) -> Caller:
    return _caller_of(request)


def _page_request(
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    cursor: Annotated[str | None, Query(max_length=1024)] = None,
) -> PageRequest:
    return PageRequest(limit, cursor)


TheServices = Annotated[Services, Depends(_services)]
TheCaller = Annotated[Caller, Depends(_caller)]
Paging = Annotated[PageRequest, Depends(_page_request)]
