"""One memory, run, context or cached copy, with its lineage."""

from dataclasses import replace
from datetime import date
from typing import Annotated

from fastapi import Query
from starlette.requests import Request
from starlette.responses import Response

from memory_api.core import chat_messages
from memory_api.core.ids import parse_uuid
from memory_api.core.paging import Page, PageRequest
from memory_api.governance import owners
from memory_api.governance.record_lineage import lineage_of
from memory_api.interfaces.console.admin.lineage_graph import draw
from memory_api.interfaces.console.admin.memories import with_successors
from memory_api.interfaces.console.admin.routing import ThePage, admin_router, end_of, show
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.memory import proposals
from memory_api.memory import reads as memories
from memory_api.runs import reads as runs
from memory_api.runs.contexts import reads as contexts
from memory_api.runs.timeline import timeline

router = admin_router()

_REVISIONS_PER_PAGE = 10
_REPLACED_SHOWN = 10
_MEMORIES_SHOWN = 200


@router.get("/memories/{memory_id}")
def show_memory(
    memory_id: str, request: Request, page: ThePage, services: TheServices, caller: TheCaller
) -> Response:
    memory = memories.get(services, caller, memory_id, as_use=False)
    history = memories.history(
        services, caller, memory_id, replace(page, limit=_REVISIONS_PER_PAGE)
    )
    lineage = draw(lineage_of(services, caller, "memory", memory_id))
    replaced = memories.Listing(owner=memory.owner, superseded_by=memory.id)
    newer = memories.inspect(services, caller, filter(None, [memory.superseded_by]))
    waiting = memories.waiting(services, caller, [memory.id]) if memory.pending_revision else {}
    return show(
        request,
        "memory",
        memory=memory,
        history=history,
        lineage=lineage,
        waiting=waiting.get(memory.id),
        proposal=proposals.of(services, caller, [*waiting.values()]).get(memory.id),
        successor=next(iter(newer.values()), None),
        replaced=memories.list_memories(services, caller, replaced, PageRequest(_REPLACED_SHOWN)),
    )


@router.get("/runs")
def show_runs(
    request: Request,
    page: ThePage,
    services: TheServices,
    caller: TheCaller,
    owner: str = "",
    through: date | None = None,
) -> Response:
    name = owners.describe(services, caller, parse_uuid(owner)).owner if owner else None
    found = runs.list_runs(
        services, caller, runs.Listing(name, expires_before=end_of(through)), page
    )
    return show(request, "runs", runs=found, owner_name=name, owner_id=owner, through=through)


@router.get("/runs/{run_id}")
def show_run(
    run_id: str,
    request: Request,
    page: ThePage,
    services: TheServices,
    caller: TheCaller,
    message: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
) -> Response:
    moments, next_cursor = timeline(services, caller, run_id, page, message)
    listing = memories.Listing(run_id=run_id)
    return show(
        request,
        "run",
        run=runs.get(services, caller, run_id, None),
        moments=moments,
        made=memories.list_memories(services, caller, listing, PageRequest(_MEMORIES_SHOWN)),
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
    ids = context.memory_ids[:_MEMORIES_SHOWN]
    found = memories.inspect(services, caller, ids)
    shown = Page(items=[found[id_] for id_ in ids if id_ in found], next_cursor=None)
    listed = with_successors(services, caller, shown)
    return show(request, "context", context=context, lineage=lineage, **listed)


@router.get("/cache/{entry_id}")
def show_cached_copy(
    entry_id: str, request: Request, services: TheServices, caller: TheCaller
) -> Response:
    return show(request, "cache", lineage=draw(lineage_of(services, caller, "cache", entry_id)))
