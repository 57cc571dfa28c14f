"""Carry a posted form to the page that follows it, so that every post ends in a redirect.

A route that saves answers with `pages.redirect`, one that is refused with `refused`, and one that
only searches or previews with `carried`. The page then finds what was typed in `TheForm`, and its
template in `form` and `errors`, which `ui.entry` and `ui.checkbox` show.

The fields travel in the address, sealed for one page under the browser's own cookie. So Back and
a second tab work, the server stores nothing, and no log or history holds a readable word.
"""

import json
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from urllib.parse import urlsplit

from pydantic import BaseModel
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import Message, Receive, Scope, Send

from memory_api.core.crypto import primitives
from memory_api.core.errors import Conflict, Invalid, Problem, TooLarge
from memory_api.core.validation import validated
from memory_api.interfaces.console import mistakes

Fields = ImmutableMultiDict[str, str]

REFUSALS = (Conflict, Invalid, TooLarge)  # What a person can mend in the form.

_PARAMETER = "form"
_SECRETS = ("csrf_token", "key", "client_secret")
_LONGEST_ADDRESS = 3500  # A proxy such as nginx allows a reply 4 KB of headers.


def refused(
    request: Request, page: str, problem: Problem, status: int = 0, /, **wording: str
) -> Response:
    """Back to the form at `page`. `wording` replaces the message for a field."""
    errors = mistakes.by_field(problem, request.state.form)
    errors = {name: wording.get(name, message) for name, message in errors.items()}
    return _sent_to(request, page, request.state.form, errors, status or problem.status)


def carried(request: Request, page: str, fields: Mapping[str, str] | None = None) -> Response:
    """On to `page`, with the posted fields or else these."""
    return _sent_to(request, page, request.state.form if fields is None else Fields(fields), {})


def searched(request: Request, model: type[BaseModel], name: str) -> Response:
    """Back to the same page, with the one field of a search, or with what is wrong with it."""
    try:
        asked = validated(model, {name: request.state.form.get(name, "").strip()})
    except REFUSALS as refusal:
        return refused(request, request.url.path, refusal)
    return carried(request, request.url.path, {name: getattr(asked, name)})


def link(request: Request, page: str, /, **fields: str) -> str:
    """An address at which `page` finds these fields."""
    return _address(request, page, Fields(fields), {}, 200)


def revision_in(given: str) -> int:
    """The revision that the page showed. A decision must never fall on one that came later."""
    if not (given.isdecimal() and len(given) < 10):
        raise Invalid("This form is out of date. Open the page again.")
    return int(given)


def receive(request: Request, cookie: str) -> None:
    """What was sealed for another page or sign-in, as a bookmark's was, leaves the form blank."""
    state = request.state
    state.form_key = primitives.derive(cookie.encode(), "carried forms")
    state.form, state.errors, state.status = Fields(), {}, 200
    if request.method == "GET" and (given := request.query_params.get(_PARAMETER)):
        try:
            box = urlsafe_b64decode(f"{given}==")
            packed = primitives.unseal(state.form_key, box, request.url.path.encode())
        except (ValueError, primitives.BrokenSeal):
            return
        pairs, state.errors, state.status = json.loads(zlib.decompress(packed))
        state.form = Fields([(name, value) for name, value in pairs])


def _sent_to(
    request: Request, page: str, fields: Fields, errors: dict[str, str], status: int = 200
) -> Response:
    address = _address(request, page, fields, errors, status)
    return RedirectResponse(address, 303) if len(address) <= _LONGEST_ADDRESS else _Forward(address)


def _address(
    request: Request, page: str, fields: Fields, errors: dict[str, str], status: int
) -> str:
    pairs = [pair for pair in fields.multi_items() if pair[0] not in _SECRETS]
    packed = zlib.compress(json.dumps([pairs, errors, status], ensure_ascii=False).encode())
    parts = urlsplit(page)
    box = primitives.seal(request.state.form_key, packed, parts.path.encode())
    sealed = f"{_PARAMETER}={urlsafe_b64encode(box).decode().rstrip('=')}"
    return parts._replace(query="&".join(filter(None, [parts.query, sealed]))).geturl()


class _Forward(Response):
    """Answers with the page itself, where its address is too long to send a browser to."""

    def __init__(self, address: str) -> None:
        super().__init__()
        self._address = urlsplit(address)

    async def __call__(self, scope: Scope, _receive: Receive, send: Send) -> None:
        async def no_body() -> Message:
            return {"type": "http.request"}

        same = ("type", "asgi", "http_version", "scheme", "server", "client", "root_path")
        asked = {name: scope[name] for name in same if name in scope} | {
            "method": "GET",
            "path": self._address.path,
            "query_string": self._address.query.encode(),
            "headers": [pair for pair in scope["headers"] if not pair[0].startswith(b"content-")],
        }
        await scope["app"](asked, no_body, send)
