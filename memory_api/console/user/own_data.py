"""Download everything, delete one memory, or erase everything. Each is filed as a request."""

from starlette.requests import Request
from starlette.responses import Response

from memory_api.console import pages
from memory_api.console.routing import TheForm, console_router
from memory_api.console.user import explaining
from memory_api.console.user.memories import own_memory, some_of
from memory_api.erasure import service as erasures
from memory_api.erasure.schemas import ErasureRequest
from memory_api.export import service as exports
from memory_api.export.routes import JsonLines
from memory_api.identity.caller import Caller
from memory_api.lineage.service import lineage_of
from memory_api.requests import filing
from memory_api.requests.schemas import NewRequest
from memory_api.steward import Steward
from memory_api.web.routing import TheCaller, TheSteward

router = console_router("user")


@router.get("/data")
def show_data(request: Request) -> Response:
    return pages.render(request, "user/data.html")


@router.post("/data/download")
def download_own_data(steward: TheSteward, caller: TheCaller) -> Response:
    lines = exports.export(steward, caller, caller.grant.principal)
    filing.file(steward, caller, NewRequest(type="export"))
    return JsonLines(lines, headers=pages.attachment("my-data.jsonl"))


@router.get("/data/erase")
def show_erasure(request: Request, steward: TheSteward, caller: TheCaller) -> Response:
    return _erasure_page(request, steward, caller, 200)


@router.post("/data/erase")
def erase_own_data(
    request: Request, form: TheForm, steward: TheSteward, caller: TheCaller
) -> Response:
    if "understood" not in form:
        return _erasure_page(request, steward, caller, 422)
    filed = filing.file(steward, caller, NewRequest(type="erasure"))
    return pages.redirect(request, f"/console/requests/{filed.id}")


@router.get("/memories/{memory_id}/delete")
def show_deletion(
    memory_id: str, request: Request, steward: TheSteward, caller: TheCaller
) -> Response:
    memory = own_memory(steward, caller, memory_id)
    plan = erasures.erase(steward, caller, ErasureRequest(memory_ids=[memory.id], dry_run=True))
    itself = "summaries" if memory.kind == "summary" else "memories"
    others = plan.counts.model_copy(update={itself: getattr(plan.counts, itself) - 1})
    return pages.render(
        request,
        "user/delete.html",
        memory=memory,
        others=explaining.erased(others),
        derived=some_of(steward, caller, lineage_of(steward, caller, memory.id).derived),
    )


@router.post("/memories/{memory_id}/delete")
def delete_own_memory(
    memory_id: str, request: Request, steward: TheSteward, caller: TheCaller
) -> Response:
    memory = own_memory(steward, caller, memory_id)
    filed = filing.file(steward, caller, NewRequest(type="erasure", memory_id=memory.id))
    return pages.redirect(request, f"/console/requests/{filed.id}")


def _erasure_page(request: Request, steward: Steward, caller: Caller, status: int) -> Response:
    everything = ErasureRequest(owner=caller.grant.principal, dry_run=True)
    doomed = explaining.erased(erasures.erase(steward, caller, everything).counts)
    return pages.render(
        request, "user/erase.html", status=status, doomed=doomed, unticked=status != 200
    )
