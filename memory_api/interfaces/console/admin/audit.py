"""The audit log: filtered, verified and downloaded."""

from datetime import timedelta
from uuid import UUID

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from memory_api.core.errors import Invalid
from memory_api.core.validation import Label, Time, validated
from memory_api.governance.audit import csv_export, verification
from memory_api.governance.audit import service as audit_log
from memory_api.interfaces.console import mistakes
from memory_api.interfaces.console.admin.routing import ThePage, admin_router, show
from memory_api.interfaces.console.pages import attachment
from memory_api.interfaces.http.routing import TheCaller, TheServices

router = admin_router("/audit")


class _Filters(BaseModel):
    action: Label | None = None
    record_id: Label | None = None
    key_id: UUID | None = None
    since: Time | None = None
    through: Time | None = None  # A day, which is included.


@router.get("")
def show_audit_log(
    request: Request, page: ThePage, services: TheServices, caller: TheCaller
) -> Response:
    given = _given(request)
    try:
        wanted = _wanted(given)
    except Invalid as refusal:
        errors = mistakes.by_field(refusal, _Filters.model_fields)
        return show(request, "audit", status=422, given=given, entries=None, errors=errors)
    entries = audit_log.list_entries(services, caller, wanted, page)
    return show(request, "audit", given=given, entries=entries)


@router.get("/download")
def download_audit_log(request: Request, services: TheServices, caller: TheCaller) -> Response:
    return StreamingResponse(
        csv_export.export(services, caller, _wanted(_given(request))),
        media_type="text/csv",
        headers=attachment("audit.csv"),
    )


@router.post("/verify")
def verify_audit_log(request: Request, services: TheServices, caller: TheCaller) -> Response:
    return show(request, "verification", report=verification.verify_own(services, caller))


def _given(request: Request) -> dict[str, str]:
    values = {name: request.query_params.get(name, "").strip() for name in _Filters.model_fields}
    return {name: value for name, value in values.items() if value}


def _wanted(given: dict[str, str]) -> audit_log.AuditFilter:
    asked = validated(_Filters, given)
    try:
        until = asked.through + timedelta(days=1) if asked.through else None
    except OverflowError:
        until = None
    return audit_log.AuditFilter(asked.action, asked.record_id, asked.key_id, asked.since, until)
