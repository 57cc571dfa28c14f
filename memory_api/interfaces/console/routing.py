"""Guard /console: check sign-ins and forms, and turn errors into pages."""

import hmac
import secrets
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, ClassVar
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Forbidden, Invalid, Problem, Unauthenticated
from memory_api.core.logs import log_failure
from memory_api.core.settings import Settings
from memory_api.core.validation import invalid
from memory_api.governance import sign_ins
from memory_api.governance.policies import documents
from memory_api.interfaces.console import cookies, forms, mistakes, pages
from memory_api.interfaces.console.forms import Fields as Fields
from memory_api.interfaces.http import bodies
from memory_api.interfaces.http.routing import auditing_refusals
from policies.access import Role

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",  # A link's secret is in its address.
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex",
}
_READING = ("GET", "HEAD")
_MOST_FIELDS = 2000
_PUBLIC_BODY_BYTES = 16 * 1024


class ConsoleRoute(APIRoute):
    roles: ClassVar[tuple[Role, ...]] = ()  # Who must be signed in. None: it is open to all.

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()
        serve = self._serve_signed_in if self.roles else self._serve_public

        async def guarded(request: Request) -> Response:
            try:
                response = await serve(request, handle)
            except Exception as error:
                response = _explained(request, error)
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return guarded

    async def _serve_signed_in(self, request: Request, handle: Handler) -> Response:
        services, secret = request.app.state.services, cookies.read(request, cookies.SIGN_IN)
        if not secret:
            raise Unauthenticated
        receipt = self.path.endswith("/receipts/{erasure_id}")
        caller = await run_in_threadpool(sign_ins.resume, services, secret, for_receipt=receipt)
        request.app.state.throttle.admit(caller.key_chain[-1])
        request.state.caller = caller
        body = await bodies.read_body(request, _largest_form(services.settings))
        async with request.app.state.tenant_limits.taken(caller.tenant.id, body):
            await _check_form(request, secret, body)
            async with auditing_refusals(request, self.name):
                if caller.grant.role not in self.roles:
                    raise Forbidden(f"This page is for {self.roles[0]}s.")
                return await handle(request)

    async def _serve_public(self, request: Request, handle: Handler) -> Response:
        known = cookies.read(request, cookies.VISIT)
        visit = known or secrets.token_urlsafe(32)
        await _check_form(request, visit, await bodies.read_body(request, _PUBLIC_BODY_BYTES))
        response = await handle(request)
        if not known and response.media_type == "text/html":
            cookies.write(request, response, cookies.VISIT, visit)
        return response


def console_router(*roles: Role, prefix: str = "") -> APIRouter:
    """For pages that need a sign-in with one of these roles. `TheCaller` is whoever has it."""
    if not roles:
        raise ValueError("Name a role, or use open_router")
    return _router(type("SignedInRoute", (ConsoleRoute,), {"roles": roles}), prefix)


def open_router(prefix: str = "") -> APIRouter:
    """For the pages that lead to a sign-in. Their forms need a CSRF token too."""
    return _router(ConsoleRoute, prefix)


def _router(route_class: type[APIRoute], prefix: str) -> APIRouter:
    return APIRouter(prefix=f"/console{prefix}", route_class=route_class, include_in_schema=False)


def _largest_form(settings: Settings) -> int:
    """Room for the longest text, with every byte escaped. Decoding takes 70 times the size."""
    longest = max(settings.max_content_bytes, documents.MOST_BYTES)
    return min(settings.max_body_bytes, 4 * longest)


async def _check_form(request: Request, cookie: str, body: bytes) -> None:
    token = request.state.csrf_token = cookies.csrf_token(cookie)
    forms.receive(request, cookie)
    if request.method in _READING:
        return
    form = request.state.form = await bodies.parsed(_parse_form, body)
    if not hmac.compare_digest(form.get("csrf_token", "").encode(), token.encode()):
        raise Forbidden(
            "This form is out of date, or cookies are blocked. Go back, reload the page and retry."
        )


def _parse_form(body: bytes) -> Fields:
    try:
        pairs = parse_qsl(
            body.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MOST_FIELDS
        )
    except ValueError:
        raise Invalid("The form could not be read.") from None
    # Browsers send every line break as CR LF, whatever was typed.
    return Fields([(name, value.replace("\r\n", "\n")) for name, value in pairs])


def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = invalid(error.errors(), skip=1)
    if isinstance(error, Unauthenticated) and request.method in _READING:
        return pages.to_sign_in(request)
    if isinstance(error, Problem):
        return pages.error_page(request, error.status, mistakes.in_words(error))
    log_failure("A console page", error)
    return pages.error_page(request, 500)


async def _form(request: Request) -> Fields:
    form: Fields = request.state.form
    return form


# The posted fields, once the CSRF token has been checked. On a GET, those that were carried to it.
TheForm = Annotated[Fields, Depends(_form)]
