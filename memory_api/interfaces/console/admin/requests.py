"""Users' requests: filing one for someone, and an admin's answer."""

from typing import Literal
from uuid import UUID

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import StaleRevision
from memory_api.core.ids import parse_uuid
from memory_api.core.validation import validated
from memory_api.governance import erasure_preview, owners
from memory_api.governance.requests import reads, service
from memory_api.governance.requests.schemas import NewRequest, RequestDecline, RequestView
from memory_api.interfaces.console import forms, pages
from memory_api.interfaces.console.admin.people import known, unknown_name
from memory_api.interfaces.console.admin.routing import ADMIN, ThePage, admin_router, go_to, show
from memory_api.interfaces.console.mistakes import WHOLE_FORM, Mistake
from memory_api.interfaces.console.routing import TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import reads as memories
from memory_api.store.caller import Caller
from memory_api.store.services import Services

router = admin_router("/requests")

_STALE = (
    "The memory has changed since this was asked, so nothing was done. Read it below: "
    "the correction destroys this text too."
)
_NEAR_NAMES = 5


@router.get("")
def show_requests(
    request: Request,
    page: ThePage,
    services: TheServices,
    caller: TheCaller,
    status: Literal["open", "overdue", "completed", "declined", "all"] = "open",
    owner: UUID | None = None,
) -> Response:
    if status == "open" and owner is None:
        found = reads.list_open(services, caller, page)
    elif status == "overdue":
        found = reads.list_requests(services, caller, None, True, page, owner)
    else:
        wanted = None if status == "all" else status
        found = reads.list_requests(services, caller, wanted, None, page, owner)
    named = memories.inspect(services, caller, {r.memory_id for r in found.items if r.memory_id})
    person = known(services, caller, owner)
    return show(
        request, "requests", found=found, named=named, tab=status, owner_id=owner, person=person
    )


@router.get("/new")
def show_request_form(
    request: Request,
    services: TheServices,
    caller: TheCaller,
    owner: UUID | None = None,
    memory: str | None = None,
) -> Response:
    named = memories.get(services, caller, memory, as_use=False) if memory else None
    person = owners.describe(services, caller, owner) if owner else None
    return show(request, "new_request", person=person, owner_id=owner, memory=named)


@router.post("/new")
def file_request(
    request: Request,
    form: TheForm,
    services: TheServices,
    caller: TheCaller,
    owner: UUID | None = None,
    memory: str | None = None,
) -> Response:
    """By id where the person was picked: not every name survives a text box."""
    back = pages.address(request.url.path, owner=owner, memory=memory)
    picked = parse_uuid(form["person"]) if "person" in form else owner
    name = owners.describe(services, caller, picked).owner if picked else None
    fields = {
        "type": form.get("type", ""),
        "owner": name or form.get("owner", "").strip(),
        "memory_id": memory,
        "content": form.get("content", "").strip() or None,
    }
    try:
        asked = validated(NewRequest, fields)
        if asked.type == "correction" and not asked.content:
            raise Mistake("content", "Write what is right, as they gave it.")
        if asked.owner and not picked and "anyway" not in form:
            _require_known(services, caller, asked.owner)
        filed = service.file(services, caller, asked)
    except forms.REFUSALS as refusal:
        return forms.refused(request, back, refusal)
    return go_to(request, f"/requests/{filed.id}", "The request is filed. Nothing is changed yet.")


@router.get("/{request_id}")
def show_request(
    request_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    asked = reads.get(services, caller, parse_uuid(request_id))
    named = memories.inspect(services, caller, filter(None, [asked.memory_id]))
    changing = [id_ for id_, m in named.items() if m.pending_revision not in (None, m.revision)]
    waiting = memories.waiting(services, caller, changing) if changing else {}
    return show(
        request,
        "request",
        asked=asked,
        memory=next(iter(named.values()), None),
        waiting=next(iter(waiting.values()), None),
        preview=_preview(services, caller, asked, bool(named)),
    )


@router.post("/{request_id}/complete")
def complete_request(
    request_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    id_, wording = parse_uuid(request_id), form.get("content")
    page, shown = f"{ADMIN}/requests/{id_}", form.get("expected_revision")
    try:
        if wording is not None and not wording.strip():
            raise Mistake("content", "Write the corrected text, or decline the request.")
        revision = forms.revision_in(shown) if shown else None
        service.complete(services, caller, id_, wording, revision, form.get("seen"))
    except StaleRevision as refusal:
        return forms.refused(request, page, Mistake(WHOLE_FORM, _STALE), refusal.status)
    except forms.REFUSALS as refusal:
        return forms.refused(request, page, refusal)
    return go_to(request, f"/requests/{id_}", "The request is completed.")


@router.post("/{request_id}/decline")
def decline_request(
    request_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    id_ = parse_uuid(request_id)
    try:
        asked = validated(RequestDecline, {"reason": form.get("reason", "").strip() or None})
        service.decline(services, caller, id_, asked.reason)
    except forms.REFUSALS as refusal:
        return forms.refused(request, f"{ADMIN}/requests/{id_}", refusal)
    return go_to(request, f"/requests/{id_}", "The request is declined.")


def _require_known(services: Services, caller: Caller, name: str) -> None:
    """A request under a misspelt name would be completed with nothing done."""
    found = owners.search(services, caller, owners.OwnerSearch(query=name, limit=_NEAR_NAMES))
    near = [person.owner for person in found.items]
    if name not in near:
        raise unknown_name(near)


def _preview(
    services: Services, caller: Caller, asked: RequestView, has_memory: bool
) -> erasure_preview.Preview | None:
    if asked.status == "open" and asked.type == "erasure":
        return service.preview(services, caller, asked.id)
    if asked.status == "open" and asked.type == "correction" and asked.memory_id and has_memory:
        return erasure_preview.of_memory(services, caller, asked.memory_id)
    return None
