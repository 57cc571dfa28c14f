"""Correct, replace, pin, confirm or unarchive one memory."""

from collections.abc import Callable
from typing import Any, Literal

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core.errors import Invalid, Problem
from memory_api.core.ids import Ref
from memory_api.core.json_text import parse_json
from memory_api.core.validation import validated
from memory_api.interfaces.console import forms
from memory_api.interfaces.console.admin.routing import ADMIN, admin_router, go_to, show
from memory_api.interfaces.console.mistakes import Mistake, by_field
from memory_api.interfaces.console.routing import Fields, TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import archive, outdating, reads, review, writes
from memory_api.memory.schemas import MemoryChange, Outdating

router = admin_router("/memories/{memory_id}")

Mark = Literal["pin", "unpin", "restore", "confirm", "unarchive"]

_NOTICES = {
    "pin": "It is pinned, so every context for its owner starts with it.",
    "unpin": "It is no longer pinned.",
    "restore": "It is current again.",
    "confirm": "It is confirmed. An agent’s change to it now needs review.",
    "unarchive": "It is back in search.",
}


@router.get("/correct")
def show_correction(
    memory_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    return show(request, "correct", memory=reads.get(services, caller, memory_id, as_use=False))


@router.post("/correct")
def correct(
    memory_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    page = f"{_page_of(memory_id)}/correct"
    try:
        change = validated(MemoryChange, _correction(form, services.settings.max_json_depth))
        kept = writes.kept(writes.change(services, caller, memory_id, change))
    except forms.REFUSALS as refusal:
        return forms.refused(request, page, _explained(refusal, "content"))
    if kept.status == "pending":
        notice = "The write policy holds the correction for review. Decide on it below."
    elif any(reason.action == "redact" for reason in kept.reasons):
        notice = "It is corrected, less what the write policy took out."
    else:
        notice = "It is corrected."
    return go_to(request, f"/memories/{kept.id}", notice)


@router.post("/outdate")
def outdate(
    memory_id: str, request: Request, form: TheForm, services: TheServices, caller: TheCaller
) -> Response:
    page = f"{_page_of(memory_id)}/correct"
    fields = {
        "content": form.get("successor", "").strip() or None,
        "revision": forms.revision_in(form.get("revision", "")),
    }
    try:
        outdating.outdate(services, caller, memory_id, validated(Outdating, fields))
    except forms.REFUSALS as refusal:
        return forms.refused(request, page, _explained(refusal, "successor"))
    return go_to(request, f"/memories/{memory_id}", "It is marked as out of date.")


@router.post("/mark/{mark}")
def set_mark(
    memory_id: str,
    mark: Mark,
    request: Request,
    form: TheForm,
    services: TheServices,
    caller: TheCaller,
) -> Response:
    page, revision = _page_of(memory_id), forms.revision_in(form.get("revision", ""))

    def change(**fields: Any) -> None:
        asked = MemoryChange(expected_revision=revision, **fields)
        writes.kept(writes.change(services, caller, memory_id, asked))

    actions: dict[Mark, Callable[[], object]] = {
        "pin": lambda: change(pinned=True),
        "unpin": lambda: change(pinned=False),
        "restore": lambda: change(superseded_by=None),
        "confirm": lambda: review.confirm(services, caller, memory_id, revision),
        "unarchive": lambda: archive.unarchive(services, caller, memory_id),
    }
    try:
        actions[mark]()
    except forms.REFUSALS as refusal:
        return forms.refused(request, page, refusal)
    return go_to(request, f"/memories/{memory_id}", _NOTICES[mark])


def _page_of(memory_id: str) -> str:
    return f"{ADMIN}/memories/{Ref.parse(memory_id, 'mem').public('mem')}"


def _correction(form: Fields, max_depth: int) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "expected_revision": forms.revision_in(form.get("revision", "")),
        "content": form.get("content", "").strip(),
        "purge_history": "purge" in form,
    }
    if "unsourced" in form:
        fields["provenance"] = {"ref": None}
    if "value" in form:
        try:
            fields["value"] = parse_json(form["value"].strip().encode() or b"null", max_depth)
        except Invalid:
            raise Mistake("value", "This is not JSON. Check its quotes and commas.") from None
    if not fields["content"] and fields.get("value") is None:
        raise Mistake("content", "Write what it should say. To remove it, erase it instead.")
    return fields


def _explained(refusal: Problem, field: str) -> Problem:
    """What is wrong with the memory's `content`, beside the field that gave it."""
    if refusal.code == "policy_rejected":
        why = " ".join(r["detail"] for r in refusal.extra["reasons"] if r["action"] == "reject")
        return Mistake(field, f"The write policy refuses this text. {why}")
    message = by_field(refusal, ["content"]).get("content")
    return Mistake(field, message) if message else refusal
