from collections.abc import Iterable
from typing import Unpack

from memsteward.binding import listing, operation
from memsteward.fields import MemoryChange, MemoryFields, Names, NewMemory, Time, listed
from memsteward.models import Kind, Lineage, Memory, MemoryStatus, Rejection, WriteResult, Written
from memsteward.plans import Call, Pages, Plan, fetch, given, in_query, pages, path


class Memories:
    @operation
    def remember(
        self,
        owner: str,
        content: str = "",
        *,
        idempotency_key: str | None = None,
        **fields: Unpack[MemoryFields],
    ) -> Plan[Written]:
        """Write one memory. Raises `Rejected`; `outcome` tells whether it waits for review."""
        body = {"owner": owner, "content": content, **fields}
        return fetch(Written, Call("POST", "/v1/memories", body, idempotency_key=idempotency_key))

    @operation
    def remember_many(
        self, memories: Iterable[NewMemory], *, idempotency_key: str | None = None
    ) -> Plan[list[WriteResult]]:
        """Write one batch, in order. A rejected item raises nothing, and has no `memory`."""
        body = {"memories": list(memories)}
        reply = yield Call("POST", "/v1/memories/batch", body, idempotency_key=idempotency_key)
        return [WriteResult.model_validate(result) for result in reply.json()["results"]]

    @operation
    def get_memory(self, memory_id: str) -> Plan[Memory]:
        return fetch(Memory, Call("GET", path("/v1/memories/{}", memory_id)))

    @listing
    def list_memories(
        self,
        owner: str | None = None,
        *,
        key: str | None = None,
        namespace: Names | None = None,
        kind: Kind | None = None,
        tag: str | None = None,
        status: MemoryStatus | None = None,
        as_of: Time | None = None,
        archived: bool | None = None,
        pinned: bool | None = None,
        superseded: bool | None = None,
        subject: str | None = None,
        provenance_ref: str | None = None,
        expires_before: Time | None = None,
        without_kind: Kind | None = None,
        run_id: str | None = None,
        superseded_by: str | None = None,
        page_size: int | None = None,
    ) -> Pages[Memory]:
        """Newest first. Without `owner`, `subject` and `provenance_ref` need an admin."""
        query = given(owner=owner, key=key, kind=kind, tag=tag, status=status, as_of=as_of)
        query |= given(archived=archived, namespace=in_query(namespace))
        query |= given(pinned=pinned, superseded=superseded, without_kind=without_kind)
        query |= given(
            subject=subject, provenance_ref=provenance_ref, expires_before=expires_before
        )
        query |= given(run_id=run_id, superseded_by=superseded_by)
        return pages(Memory, "/v1/memories", page_size, **query)

    @operation
    def correct(
        self, memory_id: str, expected_revision: int, **changes: Unpack[MemoryChange]
    ) -> Plan[Written]:
        """Make the next revision. What is left out stays as it is."""
        body = {"expected_revision": expected_revision, **changes}
        # A repeat would meet its own revision, and report it as someone else's change.
        call = Call("PATCH", path("/v1/memories/{}", memory_id), body, repeatable=False)
        return fetch(Written, call)

    @listing
    def history(self, memory_id: str, *, page_size: int | None = None) -> Pages[Memory]:
        """A memory's revisions, newest first."""
        return pages(Memory, path("/v1/memories/{}/history", memory_id), page_size)

    @operation
    def lineage(self, memory_id: str) -> Plan[Lineage]:
        return fetch(Lineage, Call("GET", path("/v1/memories/{}/lineage", memory_id)))

    @operation
    def unarchive(self, memory_id: str) -> Plan[Memory]:
        """Put an archived memory back into search."""
        return fetch(Memory, Call("POST", path("/v1/memories/{}/unarchive", memory_id)))

    @operation
    def summarize(
        self, owner: str, memory_ids: Names, *, max_tokens: int | None = None
    ) -> Plan[Written]:
        body = given(owner=owner, memory_ids=listed(memory_ids), max_tokens=max_tokens)
        return fetch(Written, Call("POST", "/v1/summaries", body))

    @listing
    def list_reviews(
        self, owner: str | None = None, *, due: bool = False, page_size: int | None = None
    ) -> Pages[Memory]:
        """The revisions that wait for a decision, or those that are `due` for a second look."""
        return pages(Memory, "/v1/reviews", page_size, owner=owner, due=due)

    @operation
    def approve(self, memory_id: str, revision: int | None = None) -> Plan[Memory]:
        return fetch(Memory, _verdict("approve", memory_id, revision))

    @operation
    def reject(self, memory_id: str, revision: int | None = None) -> Plan[Rejection]:
        return fetch(Rejection, _verdict("reject", memory_id, revision))

    @operation
    def confirm(self, memory_id: str, revision: int | None = None) -> Plan[Memory]:
        return fetch(Memory, _verdict("confirm", memory_id, revision))

    @operation
    def outdate(
        self, memory_id: str, content: str | None = None, *, revision: int | None = None
    ) -> Plan[Memory]:
        """Mark it as no longer true. `content` is what is true now."""
        body = given(content=content, revision=revision)
        return fetch(Memory, Call("POST", path("/v1/memories/{}/outdate", memory_id), body))


def _verdict(verdict: str, memory_id: str, revision: int | None) -> Call:
    return Call("POST", path("/v1/memories/{}/{}", memory_id, verdict), given(revision=revision))
