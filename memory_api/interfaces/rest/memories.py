"""Routes that write, read, change and review memories."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import TypeAdapter, ValidationError

from memory_api.core.errors import Invalid
from memory_api.core.paging import Page
from memory_api.core.validation import Label, Name, RecordId, Reference, Time
from memory_api.interfaces.http.etags import IfMatch, etag, require_match
from memory_api.interfaces.http.routing import Paging, TheCaller, TheServices, api_router, batch_of
from memory_api.memory import archive, outdating, reads, review, writes
from memory_api.memory.reads import LineageView, lineage_of
from memory_api.memory.schemas import (
    BatchWrite,
    MemoryChange,
    MemoryView,
    MemoryWrite,
    Namespace,
    Outdating,
    Rejection,
    ReviewRequest,
    WriteResult,
    WriteResults,
)
from memory_api.store.tables.memories import Kind, Status

router = api_router("Memories")

OTHER_OUTCOMES: dict[int | str, dict[str, object]] = {
    200: {"model": WriteResult, "description": "An equal memory is stored already."},
    202: {"model": WriteResult, "description": "Kept as pending, for review."},
}


# A JSON list, since a namespace's labels may hold any separator.
NamespaceQuery = Annotated[
    str | None, Query(description='A JSON list, such as `["notes","work"]`.')
]


_ACROSS_OWNERS = "Without `owner`, for admins only."
_NAMESPACE: TypeAdapter[list[str]] = TypeAdapter(Namespace)


def parse_namespace(field: str, text: str | None) -> list[str] | None:
    try:
        return None if text is None else _NAMESPACE.validate_json(text, strict=True)
    except ValidationError:
        raise Invalid.field(field, "must be a namespace, as a JSON list of strings") from None


def answer(result: WriteResult, response: Response, *, stored: int = 201) -> WriteResult:
    """A single write's reply, with the status of its outcome."""
    _tag(response, writes.kept(result))
    response.status_code = {"stored": stored, "review": 202, "duplicate": 200}[result.outcome]
    return result


def _tag(response: Response, memory: MemoryView) -> MemoryView:
    response.headers["ETag"] = etag(memory.revision)
    return memory


@router.post("/memories", status_code=201, responses=OTHER_OUTCOMES)
def write_memory(
    body: MemoryWrite, response: Response, services: TheServices, caller: TheCaller
) -> WriteResult:
    """Write one memory through the write policy."""
    return answer(writes.write_one(services, caller, body), response)


@router.post("/memories/batch", dependencies=[batch_of("memories")])
def write_memories(body: BatchWrite, services: TheServices, caller: TheCaller) -> WriteResults:
    """Write many, in order. An invalid or forbidden item fails them all."""
    return WriteResults(results=writes.write_batch(services, caller, body.memories))


@router.get("/memories")
def list_memories(
    page: Paging,
    services: TheServices,
    caller: TheCaller,
    owner: Annotated[Name | None, Query()] = None,
    key: Annotated[Reference | None, Query()] = None,
    kind: Kind | None = None,
    tag: Annotated[Label | None, Query()] = None,
    status: Status = "active",
    as_of: Annotated[Time | None, Query()] = None,
    archived: bool | None = None,
    namespace: NamespaceQuery = None,
    pinned: bool | None = None,
    superseded: bool | None = None,
    subject: Annotated[Name | None, Query(description=_ACROSS_OWNERS)] = None,
    provenance_ref: Annotated[Reference | None, Query(description=_ACROSS_OWNERS)] = None,
    expires_before: Annotated[Time | None, Query()] = None,
    without_kind: Kind | None = None,
    run_id: Annotated[RecordId | None, Query(description="For an admin or the owner.")] = None,
    superseded_by: Annotated[
        RecordId | None, Query(description="For an admin or the owner.")
    ] = None,
) -> Page[MemoryView]:
    """Newest first. `as_of` gives the revisions that were current then."""
    labels = parse_namespace("namespace", namespace)
    listing = reads.Listing(
        owner,
        key,
        kind,
        tag,
        status,
        as_of,
        archived,
        labels,
        pinned=pinned,
        superseded=superseded,
        subject=subject,
        provenance_ref=provenance_ref,
        expires_before=expires_before,
        without_kind=without_kind,
        run_id=run_id,
        superseded_by=superseded_by,
    )
    return reads.list_memories(services, caller, listing, page)


@router.get("/memories/{memory_id}")
def get_memory(
    memory_id: str, response: Response, services: TheServices, caller: TheCaller
) -> MemoryView:
    return _tag(response, reads.get(services, caller, memory_id))


@router.patch("/memories/{memory_id}", responses={202: OTHER_OUTCOMES[202]})
def change_memory(
    memory_id: str,
    body: MemoryChange,
    response: Response,
    services: TheServices,
    caller: TheCaller,
    if_match: IfMatch = None,
) -> WriteResult:
    """Make the next revision, through the write policy."""
    require_match(if_match, body.expected_revision)
    return answer(writes.change(services, caller, memory_id, body), response, stored=200)


@router.get("/memories/{memory_id}/history")
def get_history(
    memory_id: str, page: Paging, services: TheServices, caller: TheCaller
) -> Page[MemoryView]:
    """Its revisions, newest first."""
    return reads.history(services, caller, memory_id, page)


@router.get("/memories/{memory_id}/lineage")
def get_lineage(memory_id: str, services: TheServices, caller: TheCaller) -> LineageView:
    return lineage_of(services, caller, memory_id)


@router.post("/memories/{memory_id}/approve")
def approve_memory(
    memory_id: str, services: TheServices, caller: TheCaller, body: ReviewRequest | None = None
) -> MemoryView:
    """Make the pending revision active and confirmed, or bring a withdrawn memory back."""
    return review.approve(services, caller, memory_id, body.revision if body else None)


@router.post("/memories/{memory_id}/reject")
def reject_memory(
    memory_id: str, services: TheServices, caller: TheCaller, body: ReviewRequest | None = None
) -> Rejection:
    """Destroy the pending revision alone, or erase a withdrawn memory."""
    return review.reject(services, caller, memory_id, body.revision if body else None)


@router.post("/memories/{memory_id}/confirm")
def confirm_memory(
    memory_id: str, services: TheServices, caller: TheCaller, body: ReviewRequest | None = None
) -> MemoryView:
    """Vouch for the current revision. An agent's change to it then needs review."""
    return review.confirm(services, caller, memory_id, body.revision if body else None)


@router.post("/memories/{memory_id}/outdate")
def outdate_memory(
    memory_id: str, services: TheServices, caller: TheCaller, body: Outdating | None = None
) -> MemoryView:
    """Mark it as no longer true. To undo that, `PATCH` it with `"superseded_by": null`."""
    return outdating.outdate(services, caller, memory_id, body or Outdating())


@router.post("/memories/{memory_id}/unarchive")
def unarchive_memory(memory_id: str, services: TheServices, caller: TheCaller) -> MemoryView:
    """Put an archived memory back into search. Its time until archiving starts afresh."""
    return archive.unarchive(services, caller, memory_id)


@router.get("/reviews")
def list_reviews(
    page: Paging,
    services: TheServices,
    caller: TheCaller,
    owner: Annotated[Name | None, Query()] = None,
    due: bool = False,
) -> Page[MemoryView]:
    """The revisions that wait for this admin's or owner's decision.

    With `due`, the active memories whose `review_at` has come instead.
    """
    return reads.list_reviews(services, caller, owner, page, due=due)
