"""The audit log: filtered, verified and downloaded."""

import json
from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from memory_api.core.errors import Invalid
from memory_api.core.validation import Label, Time, validated
from memory_api.governance.audit import csv_export, verification
from memory_api.governance.audit import service as audit_log
from memory_api.interfaces.console import forms, mistakes, pages
from memory_api.interfaces.console.admin.people import known
from memory_api.interfaces.console.admin.routing import ThePage, admin_router, go_to, show
from memory_api.interfaces.console.formats import minute
from memory_api.interfaces.console.routing import TheForm
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory.schemas import Outcome

router = admin_router("/audit")

_LINES_SHOWN = 50
_LONGEST_FILTER = 300  # Longer than any that is allowed, and short enough for an address.


class _Filters(BaseModel):
    owner: UUID | None = None
    outcome: Outcome | None = None
    action: Label | None = None
    record_id: Label | None = None
    key_id: UUID | None = None
    since: Time | None = None
    through: Time | None = None  # A day, which is included.


@router.get("")
def show_audit_log(
    request: Request, page: ThePage, services: TheServices, caller: TheCaller
) -> Response:
    given = _given(request.query_params)
    try:
        wanted = _wanted(given)
    except Invalid as refusal:
        errors = mistakes.by_field(refusal, _Filters.model_fields.keys() - {"owner"})
        return show(
            request, "audit", status=422, given=given, entries=None, person=None, errors=errors
        )
    entries = audit_log.list_entries(services, caller, wanted, page)
    person = known(services, caller, wanted.space)
    return show(request, "audit", given=given, entries=entries, person=person)


@router.post("")
def filter_audit_log(request: Request, form: TheForm, caller: TheCaller) -> Response:
    """Posted, so that the address holds the owner's id in place of their name."""
    given, name = _given(form), form.get("name", "").strip()
    if name:
        given["owner"] = str(caller.space_to_read(name).id)
    page = pages.address(request.url.path, **{k: v[:_LONGEST_FILTER] for k, v in given.items()})
    return forms.carried(request, page, {"name": name}) if name else pages.redirect(request, page)


@router.get("/download")
def download_audit_log(request: Request, services: TheServices, caller: TheCaller) -> Response:
    return StreamingResponse(
        csv_export.export(services, caller, _wanted(_given(request.query_params))),
        media_type="text/csv",
        headers=pages.attachment("audit.csv"),
    )


@router.post("/verify")
def verify_audit_log(request: Request, services: TheServices, caller: TheCaller) -> Response:
    report = verification.verify_own(services, caller)
    lists = {"Faults": report.faults, "Known gaps": report.acknowledged}
    lists["Trimmed"] = [report.trim_note] if report.trim_note else []
    shown = {
        "at": minute(services.clock()),
        "entries": report.entries,
        "sequence": report.head.sequence,
        "link": report.head.link.hex(),
        "lists": {name: [all_[:_LINES_SHOWN], len(all_)] for name, all_ in lists.items() if all_},
    }
    return forms.carried(request, request.url.path, {"report": json.dumps(shown)})


@router.get("/verify")
def show_verification(request: Request, form: TheForm) -> Response:
    if "report" not in form:
        return go_to(request, "/audit")
    return show(request, "verification", report=json.loads(form["report"]))


def _given(fields: Mapping[str, str]) -> dict[str, str]:
    values = {name: fields.get(name, "").strip() for name in _Filters.model_fields}
    return {name: value for name, value in values.items() if value}


def _wanted(given: dict[str, str]) -> audit_log.AuditFilter:
    asked = validated(_Filters, given)
    try:
        until = asked.through + timedelta(days=1) if asked.through else None
    except OverflowError:
        until = None
    return audit_log.AuditFilter(
        asked.action, asked.record_id, asked.key_id, asked.since, until, asked.owner, asked.outcome
    )
