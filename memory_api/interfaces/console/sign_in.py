"""Routes that sign in to the console with a link or a key, and sign out."""

from datetime import datetime

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Forbidden, Unauthenticated
from memory_api.core.validation import Name, Strict
from memory_api.governance import sign_ins
from memory_api.interfaces.console import cookies, forms, pages
from memory_api.interfaces.console.mistakes import Mistake
from memory_api.interfaces.console.routing import TheForm, console_router, open_router
from memory_api.interfaces.http.routing import TheCaller, TheServices, api_router

api = api_router("Console")
public = open_router()
private = console_router("user", "admin")


class LinkRequest(Strict):
    owner: Name


class NewLink(BaseModel):
    url: str = Field(description="Works once. Whoever has it can act as the owner.")
    expires_at: datetime


@api.post("/console-links", status_code=201)
def create_console_link(
    body: LinkRequest, request: Request, services: TheServices, caller: TheCaller
) -> NewLink:
    """Make a single-use link that shows an owner their memories."""
    link = sign_ins.make_link(services, caller, body.owner)
    url = f"{cookies.public_url(request)}/console/link/{link.secret}"
    return NewLink(url=url, expires_at=link.expires_at)


@public.api_route("/link/{secret}", methods=["GET", "HEAD"])
def show_link(secret: str, request: Request, services: TheServices) -> Response:
    try:
        sign_ins.check_link(services, secret)
    except Unauthenticated:
        return pages.render(request, "link_spent.html", status=410)
    return pages.render(request, "link.html")


@public.post("/link/{secret}")
def spend_link(secret: str, request: Request, services: TheServices) -> Response:
    try:
        return pages.signed_in(request, sign_ins.spend_link(services, secret))
    except Unauthenticated:
        return pages.render(request, "link_spent.html", status=410)


@public.get("/sign-in")
def show_sign_in(request: Request) -> Response:
    return pages.render(request, "sign_in.html")


@public.post("/sign-in")
def sign_in(request: Request, form: TheForm, services: TheServices) -> Response:
    try:
        ticket = sign_ins.start_with_key(services, form.get("key", "").strip())
    except Unauthenticated:
        error = "That key is not valid. It may have expired or been revoked."
        return forms.refused(request, request.url.path, Mistake("key", error), 401)
    except Forbidden as refusal:
        return forms.refused(request, request.url.path, Mistake("key", refusal.detail), 403)
    return pages.signed_in(request, ticket)


@private.post("/sign-out")
def sign_out(request: Request, services: TheServices, caller: TheCaller) -> Response:
    sign_ins.end(services, caller)
    response = pages.redirect(request, "/console/sign-in", "You are signed out.")
    cookies.clear(request, response, cookies.SIGN_IN)
    return response
