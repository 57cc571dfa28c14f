"""One memory, run, context or cached copy, with its lineage."""

from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response

from memory_api.core import chat_messages
from memory_api.core.ids import parse_uuid
from memory_api.governance import owners
from memory_api.governance.record_lineage import lineage_of
from memory_api.interfaces.console.admin.lineage_graph import draw
from memory_api.interfaces.console.admin.routing import ThePage, admin_router, show
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import reads as memories
from memory_api.runs import reads as runs
from memory_api.runs.contexts import reads as contexts
from memory_api.runs.timeline import timeline

router = admin_router()

_REVISIONS_PER_PAGE = 10


@router.get("/memories/{memory_id}")
def show_memory(
    memory_id: str, request: Request, page: ThePage, services: TheServices, caller: TheCaller
) -> Response:
    memory = memories.get(services, caller, memory_id, as_use=False)
    history = memories.history(
        services, caller, memory_id, replace(page, limit=_REVISIONS_PER_PAGE)
    )
    lineage = draw(lineage_of(services, caller, "memory", memory_id))
    return show(request, "memory", memory=memory, history=history, lineage=lineage)


@router.get("/runs")
def show_runs(
    request: Request, page: ThePage, services: TheServices, caller: TheCaller, owner: str = ""
) -> Response:
    name = owners.describe(services, caller, parse_uuid(owner)).owner if owner else None
    found = runs.list_runs(services, caller, runs.Listing(owner=name), page)
    return show(request, "runs", runs=found, owner_name=name, owner_id=owner)


@router.get("/runs/{run_id}")
def show_run(
    run_id: str, request: Request, page: ThePage, services: TheServices, caller: TheCaller
) -> Response:
    moments, next_cursor = timeline(services, caller, run_id, page)
    return show(
        request,
        "run",
        run=runs.get(services, caller, run_id, None),
        moments=moments,
        next_cursor=next_cursor,
        lineage=draw(lineage_of(services, caller, "run", run_id)),
        role_of=chat_messages.role_of,
        parts_of=chat_messages.parts_of,
        tool_calls_of=chat_messages.tool_calls_of,
    )


@router.get("/contexts/{context_id}")
def show_context(
    context_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    lineage = draw(lineage_of(services, caller, "context", context_id))
    context = contexts.get(services, caller, context_id)
    return show(request, "context", context=context, lineage=lineage)


@router.get("/cache/{entry_id}")
def show_cached_copy(
    entry_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    return show(request, "cache", lineage=draw(lineage_of(services, caller, "cache", entry_id)))
