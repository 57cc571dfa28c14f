"""Erasures: a preview first, then the erasure, then its progress and receipt."""

from functools import partial
from typing import Literal

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Invalid, NotFound
from memory_api.core.ids import Ref, parse_uuid
from memory_api.core.validation import validated
from memory_api.erasure import service as erasures
from memory_api.erasure.schemas import ErasureRequest, Mentions
from memory_api.governance.owners import describe
from memory_api.interfaces.console import mistakes
from memory_api.interfaces.console.admin.routing import (
    ThePage,
    admin_router,
    go_to,
    show,
)
from memory_api.interfaces.console.pages import attachment
from memory_api.interfaces.console.routing import TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import reads as memories
from memory_api.memory.withdrawn import erase_or_withdraw
from memory_api.runs import reads as runs
from memory_api.store.caller import Caller
from memory_api.store.services import Services

router = admin_router()

Target = Literal["owners", "memories", "runs"]

_MEMORIES_SHOWN = 100


@router.get("/erasures")
def show_erasures(
    request: Request,
    page: ThePage,
    services: TheServices,
    caller: TheCaller,
    unfinished: bool = False,
) -> Response:
    found = erasures.list_erasures(
        services, caller, page, erasures.ErasureFilter(unfinished=unfinished)
    )
    return show(request, "erasures", erasures=found, unfinished=unfinished)


@router.get("/erasures/{erasure_id}")
def show_erasure(
    erasure_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    return show(request, "erasure", erasure=erasures.get(services, caller, parse_uuid(erasure_id)))


@router.get("/erasures/{erasure_id}/receipt")
def download_erasure_receipt(erasure_id: str, services: TheServices, caller: TheCaller) -> Response:
    receipt = erasures.get(services, caller, parse_uuid(erasure_id)).receipt
    if receipt is None:
        raise NotFound
    return Response(receipt, media_type="application/jwt", headers=attachment("receipt.jwt"))


@router.get("/owners/{space_id}/erase-mention")
def show_mention_form(
    space_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    owner = describe(services, caller, parse_uuid(space_id)).owner
    return show(request, "erase_mention", owner=owner, space_id=space_id, plan=None)


@router.post("/owners/{space_id}/erase-mention")
def erase_mention(
    space_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    """The preview is posted too, so that the text is in no address."""
    owner = describe(services, caller, parse_uuid(space_id)).owner
    page = partial(show, request, "erase_mention", owner=owner, space_id=space_id)
    try:
        mentions = validated(Mentions, {"owner": owner, "text": form.get("text", "")})
    except Invalid as refusal:
        return page(status=422, errors=mistakes.by_field(refusal, form), plan=None)
    asked = ErasureRequest(mentions=mentions, dry_run="confirm" not in form)
    erasure = erase_or_withdraw(services, caller, asked)
    if not asked.dry_run:
        return go_to(request, f"/erasures/{erasure.id}")
    shown = memories.inspect(services, caller, (erasure.memory_ids or [])[:_MEMORIES_SHOWN])
    return page(plan=erasure, memories=list(shown.values()))


@router.get("/{target}/{target_id}/erase")
def preview_erasure(
    target: Target, target_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    asked = _asked(services, caller, target, target_id)
    plan = erasures.erase(services, caller, asked.model_copy(update={"dry_run": True}))
    if target == "memories":
        memory = memories.get(services, caller, target_id, as_use=False)
        title = memory.content or memory.key or "Saved data"
    else:
        title = asked.owner or runs.get(services, caller, target_id, None).task
    return show(request, "erase", target=target, target_id=target_id, title=title, plan=plan)


@router.post("/{target}/{target_id}/erase")
def erase(
    target: Target, target_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    erasure = erase_or_withdraw(services, caller, _asked(services, caller, target, target_id))
    return go_to(request, f"/erasures/{erasure.id}")


def _asked(services: Services, caller: Caller, target: Target, target_id: str) -> ErasureRequest:
    if target == "owners":
        return ErasureRequest(owner=describe(services, caller, parse_uuid(target_id)).owner)
    if target == "runs":
        return ErasureRequest(run_id=Ref.parse(target_id, "run").public("run"))
    return ErasureRequest(memory_ids=[Ref.parse(target_id, "mem").public("mem")])
