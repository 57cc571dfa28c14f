"""Download or erase all of one's data, and choose the time zone of its dates."""

from typing import get_args
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Invalid
from memory_api.core.validation import zone_names
from memory_api.erasure.schemas import ErasureRequest
from memory_api.governance import erasure_preview
from memory_api.governance.export import formats
from memory_api.governance.requests import service
from memory_api.governance.requests.schemas import NewRequest
from memory_api.interfaces.console import cookies, forms, pages
from memory_api.interfaces.console.mistakes import Mistake
from memory_api.interfaces.console.routing import TheForm, console_router
from memory_api.interfaces.console.user import rendering
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.interfaces.rest.requests import export_file

_PAGE = "/console/data"
_A_YEAR = 365 * 86_400

router = console_router("user", prefix="/data")


@router.get("")
def show_data(request: Request) -> Response:
    places = {name for name in zone_names() if "/" in name and not name.startswith("Etc/")}
    names = sorted({*places, "UTC", rendering.timezone(request)})
    zones = [(name, name.replace("_", " ").replace("/", ": ")) for name in names]
    return rendering.render(request, "data.html", zones=zones)


@router.post("/download")
def download_own_data(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    wanted = form.get("format", "html")
    if not (format := next((each for each in get_args(formats.Format) if each == wanted), None)):
        raise Invalid("Choose one of the downloads that are offered.")
    owner, timezone = caller.grant.principal, rendering.timezone(request)
    chunks = formats.export(services, caller, owner, format, timezone=timezone)
    service.file(services, caller, NewRequest(type="export"))
    return export_file(chunks, "my-data", format)


@router.post("/timezone")
def choose_timezone(request: Request, form: TheForm) -> Response:
    if "change" in form:  # The list of places is long, and few need it.
        return forms.carried(request, f"{_PAGE}#dates")
    if (name := form.get("timezone", "")) not in zone_names():
        return rendering.refused(request, _PAGE, Mistake("timezone", "Choose a place in the list."))
    response = pages.redirect(request, _PAGE, "Dates are now shown in that time zone.")
    cookies.write(request, response, cookies.CHOSEN_ZONE, quote(name, safe=""), _A_YEAR)
    return response


@router.get("/erase")
def show_erasure(request: Request, services: TheServices, caller: TheCaller) -> Response:
    preview = erasure_preview.preview(
        services, caller, ErasureRequest(owner=caller.grant.principal)
    )
    return rendering.render(request, "erase.html", preview=preview)


@router.post("/erase")
def erase_own_data(
    request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    if "understood" not in form:
        unticked = Mistake("understood", "Tick the box to go on. Nothing has been deleted.")
        return rendering.refused(request, request.url.path, unticked)
    filed = service.file(services, caller, NewRequest(type="erasure"))
    return pages.redirect(request, f"/console/requests/{filed.id}")
