"""Routes for recall: search, namespaces, contexts and profiles."""

from typing import Annotated

from fastapi import Query

from memory_api.core.paging import Page
from memory_api.core.validation import Name, Timezone
from memory_api.interfaces.http.routing import Paging, TheCaller, TheServices, api_router
from memory_api.interfaces.rest.memories import NamespaceQuery, parse_namespace
from memory_api.memory.search import namespaces
from memory_api.memory.search import service as searches
from memory_api.memory.search.schemas import SearchRequest, SearchResult, SearchResults
from memory_api.runs.contexts import reads
from memory_api.runs.contexts import service as contexts
from memory_api.runs.contexts.schemas import (
    PROFILE_TOKENS,
    Budget,
    ContextRequest,
    ContextView,
    ProfileRequest,
    ProfileView,
)

router = api_router("Recall")


@router.post("/search")
def search(body: SearchRequest, services: TheServices, caller: TheCaller) -> SearchResults:
    """The owners' memories that best answer the query, of those that this key may read."""
    hits = searches.search(services, caller, body)
    return SearchResults(
        results=[
            SearchResult(
                memory=hit.view, score=hit.score, relevance=hit.relevance, passage=hit.passage
            )
            for hit in hits
        ]
    )


@router.get("/namespaces")
def list_namespaces(
    services: TheServices,
    caller: TheCaller,
    page: Paging,
    owner: Annotated[Name | None, Query()] = None,
    prefix: NamespaceQuery = None,
) -> Page[namespaces.NamespaceView]:
    """The namespaces in which this key can read an active memory, oldest first."""
    labels = parse_namespace("prefix", prefix) or []
    return namespaces.list_namespaces(services, caller, owner, labels, page)


@router.post("/context")
def build_context(body: ContextRequest, services: TheServices, caller: TheCaller) -> ContextView:
    """One text within `max_tokens`: the best memories and, with `run_id`, where the run stands."""
    return contexts.build(services, caller, body)


@router.get("/profile")
def get_profile(
    services: TheServices,
    caller: TheCaller,
    owner: Annotated[Name, Query()],
    max_tokens: Annotated[Budget, Query()] = PROFILE_TOKENS,
    timezone: Annotated[Timezone | None, Query()] = None,
) -> ProfileView:
    """Pinned memories, then current lasting statements, for a system prompt."""
    wanted = ProfileRequest(owner=owner, max_tokens=max_tokens, timezone=timezone)
    return contexts.profile(services, caller, wanted)


@router.get("/contexts")
def list_owners_contexts(
    owner: Name, page: Paging, services: TheServices, caller: TheCaller
) -> Page[ContextView]:
    """What models were shown for an owner, newest first. Admins only."""
    return reads.of_owner(services, caller, owner, page)


@router.get("/contexts/{context_id}")
def get_context(context_id: str, services: TheServices, caller: TheCaller) -> ContextView:
    """What a model was shown, if this key can read all of its memories and open its run."""
    return reads.get(services, caller, context_id)


@router.get("/runs/{run_id}/contexts")
def list_contexts(
    run_id: str, services: TheServices, caller: TheCaller, page: Paging
) -> Page[ContextView]:
    """Newest first."""
    return reads.of_run(services, caller, run_id, page)
