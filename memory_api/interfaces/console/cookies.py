"""The console's cookies, and the tokens that tie a form to the browser that was shown it."""

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.crypto import primitives

SIGN_IN = "memsteward_sign_in"
VISIT = "memsteward_visit"  # Stands in for a sign-in, on the forms that lead to one.
NOTICE = "memsteward_notice"
WANTED = "memsteward_wanted"  # The page that led to the sign-in.
CHOSEN_ZONE = "memsteward_chosen_zone"
BROWSER_ZONE = "memsteward_browser_zone"  # Set by console.js.


def public_url(request: Request) -> str:
    """The address at which browsers reach the service, with no final slash."""
    configured: str | None = request.app.state.services.settings.public_url
    return configured or f"{request.url.scheme}://{request.url.netloc}"


def read(request: Request, name: str) -> str:
    return request.cookies.get(_full_name(request, name), "")


def write(
    request: Request, response: Response, name: str, value: str, max_age: int | None = None
) -> None:
    """Without `max_age`, it lasts until the browser closes."""
    secure = _is_secure(request)
    response.set_cookie(
        _full_name(request, name),
        value,
        max_age=max_age,
        path="/" if secure else "/console",
        secure=secure,
        httponly=True,
        samesite="lax",  # Strict would withhold it from someone who follows a link here.
    )


def clear(request: Request, response: Response, name: str) -> None:
    write(request, response, name, "", max_age=0)


def csrf_token(cookie: str) -> str:
    return primitives.keyed_hash(primitives.derive(cookie.encode(), "forms"), b"csrf").hex()


def _is_secure(request: Request) -> bool:
    return public_url(request).startswith("https:")


def _full_name(request: Request, name: str) -> str:
    # The prefix keeps a sibling domain from planting a cookie of its own. It needs the path "/".
    return f"__Host-{name}" if _is_secure(request) else name
