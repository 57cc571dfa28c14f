"""The routes that mem0's clients call. They are mem0's contract, so our OpenAPI omits them."""

from collections.abc import Callable, Coroutine
from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError

from memory_api.core.chat_messages import user_text
from memory_api.core.errors import Invalid, Problem
from memory_api.core.ids import Ref
from memory_api.core.paging import PageRequest
from memory_api.core.validation import check_count, validated
from memory_api.erasure.schemas import ErasureRequest
from memory_api.interfaces.http import problems
from memory_api.interfaces.http.routing import (
    ApiRoute,
    TheCaller,
    TheServices,
    authenticated,
    batch_of,
)
from memory_api.interfaces.mem0 import filters, names, replies, schemas, selecting
from memory_api.interfaces.mem0.replies import Reply
from memory_api.memory import reads, writes
from memory_api.memory.schemas import MemoryChange, MemoryView
from memory_api.memory.search.schemas import SearchRequest
from memory_api.memory.withdrawn import erase_or_withdraw
from memory_api.runs import steps
from memory_api.runs.conversations import scopes
from memory_api.runs.conversations import service as conversations
from memory_api.runs.conversations.schemas import ConversationRequest
from memory_api.store.caller import Caller
from memory_api.store.services import Services

_JUST_NOW = timedelta(minutes=5)
_SUPPORTED = (
    "add, search, get, get_all, update, history, delete, batch_delete, delete_all, "
    "and delete_users with a user_id"
)


class _Route(ApiRoute):
    schemes = ("token", "bearer")

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answering(request: Request) -> Response:
            try:
                return await handle(request)
            except (Problem, RequestValidationError) as error:
                return await _answer(request, error)

        return answering


async def _answer(request: Request, error: Exception) -> Response:
    response = await problems.translate(request, error)
    response.headers["content-type"] = "application/json"  # Or the client ignores `detail`.
    return response


router = APIRouter(prefix="/mem0", route_class=_Route, include_in_schema=False)


@router.get("/v1/ping/")
def ping(caller: TheCaller) -> Reply:
    """No `user_email`: the clients would send it to their makers, as telemetry."""
    return {"status": "ok", "org_id": "memsteward", "project_id": str(caller.tenant.id)}


@router.post("/v3/memories/add/")
def add(body: schemas.Addition, services: TheServices, caller: TheCaller) -> Reply:
    fields = {
        "owner": body.user_id,
        "conversation": names.conversation_for(vars(body)),
        "messages": body.messages,
        "metadata": body.metadata,
        "observed_at": body.timestamp,
        "timezone": body.timezone,
    }
    request = validated(ConversationRequest, fields)
    steps.check_messages(services.settings, request.messages, strict=True)
    said = sum(bool(user_text(message)) for message in request.messages)
    is_dated = body.timestamp and body.timestamp < services.clock() - _JUST_NOW
    intake = conversations.Intake(
        is_scope=True,
        # Without a `run_id` the conversation never ends, so its words must be free to recur.
        is_afresh=said == 1 and body.run_id is None and not is_dated,
        is_live=body.infer,
        makes_statements=body.infer,
    )
    result = conversations.add(services, caller, request, intake)
    if result.results and all(each.outcome == "rejected" for each in result.results):
        writes.kept(result.results[0])
    return replies.added(result, said)


@router.post("/v3/memories/search/")
def search(body: schemas.Search, services: TheServices, caller: TheCaller) -> Reply:
    check_count("top_k", body.top_k, services.settings.max_search_results)
    owners, test = selecting.chosen(services, caller, body)
    fields = {"query": body.query, "limit": body.top_k, "rerank": body.rerank, "owners": owners}
    fields |= {"min_relevance": body.threshold, "asked_at": body.reference_date}
    hits = scopes.search(services, caller, validated(SearchRequest, fields), test) if owners else []
    found = [{**replies.memory(hit.view), "score": hit.relevance} for hit in hits]
    return {"results": selecting.projected(found, body)}


@router.post("/v3/memories/")
def get_all(
    body: schemas.Listing,
    request: Request,
    services: TheServices,
    caller: TheCaller,
    page: Annotated[int, Query(ge=1, lt=2**31)] = 1,
    page_size: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Reply:
    owners, test = selecting.chosen(services, caller, body)
    shown = slice((page - 1) * page_size, page * page_size)
    hits, count = scopes.listing(services, caller, owners, test, shown) if owners else ([], 0)
    url = request.url
    if public := services.settings.public_url:
        url = type(url)(public.rstrip("/") + url.path)
    links = [str(url.include_query_params(page=page + n, page_size=page_size)) for n in (-1, 1)]
    return {
        "count": count,
        "previous": links[0] if page > 1 else None,
        "next": links[1] if shown.stop < count else None,
        "results": selecting.projected([replies.memory(hit.view) for hit in hits], body),
    }


@router.get("/v1/memories/{memory_id}/")
def get(memory_id: str, services: TheServices, caller: TheCaller) -> Reply:
    return replies.memory(reads.get(services, caller, memory_id))


@router.put("/v1/memories/{memory_id}/")
def update(
    memory_id: str,
    body: schemas.Update,
    response: Response,
    services: TheServices,
    caller: TheCaller,
) -> Reply:
    current = reads.get(services, caller, memory_id)
    changed: dict[str, Any] = {} if body.text is None else {"content": body.text, "value": None}
    if body.metadata is not None:
        is_imported = names.ids_in(current.provenance.episode) is None
        changed["metadata"] = (names.ids_of(current) if is_imported else {}) | body.metadata
    if body.timestamp:
        changed["observed_at"] = body.timestamp
    if not changed:
        raise Invalid.field("body", "give text, metadata or timestamp")
    change = validated(MemoryChange, {"expected_revision": current.revision, **changed})
    result = writes.change(services, caller, memory_id, change)
    reply = replies.memory(writes.kept(result))
    if reply["status"] == "pending":
        response.status_code, reply["message"] = 202, replies.IN_REVIEW
    return {**reply, "text": reply["memory"]}


@router.get("/v1/memories/{memory_id}/history/")
def history(memory_id: str, services: TheServices, caller: TheCaller) -> list[Reply]:
    revisions, cursor = list[MemoryView](), None
    while True:
        page = reads.history(services, caller, memory_id, PageRequest(500, cursor))
        revisions += [view for view in page.items if view.status != "pending"]
        if not (cursor := page.next_cursor):
            return replies.history(revisions[::-1])


@router.delete("/v1/memories/{memory_id}/")
def delete(
    memory_id: str, services: TheServices, caller: TheCaller, delete_linked: bool = False
) -> Reply:
    if delete_linked:
        raise schemas.unsupported("delete_linked", "delete the superseded memories by their ids")
    Ref.parse(memory_id, "mem")
    return replies.deleted(
        erase_or_withdraw(services, caller, ErasureRequest(memory_ids=[memory_id]))
    )


@router.delete("/v1/batch/", dependencies=[batch_of("memories")])
def batch_delete(body: schemas.Batch, services: TheServices, caller: TheCaller) -> Reply:
    request = validated(ErasureRequest, {"memory_ids": [m.memory_id for m in body.memories]})
    return replies.deleted(erase_or_withdraw(services, caller, request))


@router.delete("/v1/memories/")
def delete_all(
    services: TheServices,
    caller: TheCaller,
    user_id: str | None = None,
    agent_id: str | None = None,
    app_id: str | None = None,
    run_id: str | None = None,
    in_filters: Annotated[str | None, Query(alias="filters", max_length=8192)] = None,
) -> Reply:
    query = {"user_id": user_id, "agent_id": agent_id, "app_id": app_id, "run_id": run_id}
    return _cleared(services, caller, schemas.Clearing.of_query({**query, "filters": in_filters}))


@router.delete("/v2/entities/user/{user_id:text}/")
def delete_user(user_id: str, services: TheServices, caller: TheCaller) -> Reply:
    return _cleared(services, caller, validated(schemas.Clearing, {"user_id": user_id}))


def _cleared(services: Services, caller: Caller, asked: schemas.Clearing) -> Reply:
    ids = names.ids_among(vars(asked))
    matches = filters.all_of([filters.read(ids)] if ids else []).test
    cleared = scopes.clear(
        services,
        caller,
        asked.user_id,
        lambda view: matches(names.ids_of(view)),
        lambda conversation: matches(names.ids_in(conversation) or {}),
    )
    return {**replies.deleted(cleared.erasure), "conversations": cleared.conversations}


async def refuse(request: Request) -> Response:
    """A plain route, so that no fault of its query or body hides that the call is unsupported."""
    await authenticated(request, _Route.schemes)
    return await _answer(request, schemas.unsupported("This call", f"use {_SUPPORTED}"))
