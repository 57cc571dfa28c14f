"""Read one memory, its history or its lineage, or list memories."""

from collections.abc import Iterable
from uuid import UUID

from pydantic import BaseModel

from memory_api.core.errors import Invalid
from memory_api.core.ids import Ref
from memory_api.core.paging import Page, PageRequest
from memory_api.erasure.retry import use_case
from memory_api.memory import usage, views
from memory_api.memory.schemas import MemoryView
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.queries.listings import Listing as Listing
from memory_api.store.queries.readable import READABLE
from memory_api.store.services import Services
from retention.mentions import Mention


@use_case
def get(services: Services, caller: Caller, memory_id: str, *, as_use: bool = True) -> MemoryView:
    """A use puts off the rules that count idleness. A person's inspection is not one."""
    with services.transaction(caller) as tx:
        space, version = queries.memories.load_current(tx, Ref.parse(memory_id, "mem"))
        if as_use:
            usage.note_use(tx, {space.id: space}, [version.memory])
            if version.memory.watches_use:  # Its deadlines have moved.
                space, version = queries.memories.load_current(tx, version.memory.ref)
        tx.audit("memory.read", [memory_id])
        return views.view(tx, space, version)


@use_case
def inspect(services: Services, caller: Caller, memory_ids: Iterable[str]) -> dict[str, MemoryView]:
    """Those that the caller can read. Looking one over is not a use that puts off its expiry."""
    refs = [Ref.parse(memory_id, "mem") for memory_id in memory_ids]
    if not refs:
        return {}
    with services.transaction(caller) as tx:
        reach = queries.owners.in_reach(tx, {ref.space for ref in refs})
        found = queries.memories.current_versions(tx, (ref for ref in refs if ref.space in reach))
        shown = {view.id: view for view in views.views(tx, reach, list(found.values()))}
        tx.audit("memory.read", shown)
    return shown


@use_case
def waiting(services: Services, caller: Caller, memory_ids: Iterable[str]) -> dict[str, MemoryView]:
    """For each of these that has one, the revision that waits for review."""
    caller.require_role("admin")
    refs = [Ref.parse(memory_id, "mem") for memory_id in memory_ids]
    with services.transaction(caller) as tx:
        reach = queries.owners.in_reach(tx, {ref.space for ref in refs})
        found = queries.memories.readable_memories(tx, [ref for ref in refs if ref.space in reach])
        versions = [
            version
            for memory in found.values()
            if memory.pending_revision
            if (version := queries.memories.version(tx, memory, memory.pending_revision))
        ]
        shown = {view.id: view for view in views.views(tx, reach, versions)}
        tx.audit("memory.read", shown)
    return shown


@use_case
def mentioning(services: Services, caller: Caller, owner: str, text: str) -> list[str]:
    """The ids of those with the text in any revision, indexed or not, newest first. Opens all."""
    caller.require_role("admin")
    space, mention = caller.space_to_read(owner), Mention(text)
    with services.transaction(caller, space) as tx:
        every = queries.kept_records.records(tx, "memory", space.id)
        opened = queries.kept_records.opened(tx, "memory", every)
        refs = {row.ref for row, sealed in opened if mention.is_in([*sealed["fields"].values()])}
        readable = queries.memories.readable_memories(tx, refs)
    return [ref.public("mem") for ref in sorted(readable, reverse=True)]


@use_case
def history(
    services: Services, caller: Caller, memory_id: str, page: PageRequest
) -> Page[MemoryView]:
    """Newest first."""
    before = None if page.cursor is None else page.position(int)[0]
    with services.transaction(caller) as tx:
        space, memory = queries.memories.load(tx, Ref.parse(memory_id, "mem"))
        found = queries.memories.history(tx, memory.ref, before, page.limit + 1)
        shown, cursor = page.cut(found, lambda version: [version.revision.number])
        tx.audit("memory.history", [memory_id])
        return Page(items=views.views(tx, {space.id: space}, shown), next_cursor=cursor)


@use_case
def list_memories(
    services: Services, caller: Caller, listing: Listing, page: PageRequest
) -> Page[MemoryView]:
    """Newest first. With no owner, from all in the caller's reach."""
    if listing.as_of and listing.status == "pending":
        raise Invalid.field("as_of", "lists active revisions only")
    if listing.namespace is not None and listing.owner is None:
        raise Invalid.field("namespace", "needs an owner")
    across_owners = (listing.subject or listing.provenance_ref) and listing.owner is None
    # A link may lead to a run or a successor that other callers must not know of.
    is_owner = listing.owner is not None and caller.grant.speaks_for(listing.owner)
    if across_owners or ((listing.run_id or listing.superseded_by) and not is_owner):
        caller.require_role("admin")
    after = () if page.cursor is None else page.position(int, UUID)
    with services.transaction(caller) as tx:
        if listing.run_id and not caller.is_admin:
            queries.runs.find(tx, listing.run_id, or_own=True)
        if listing.superseded_by and not caller.is_admin:
            queries.memories.load(tx, Ref.parse(listing.superseded_by, "mem"))
        if listing.owner is None:
            reach = queries.owners.admit_whole_reach(tx)
        else:
            space = caller.space_to_read(listing.owner)
            tx.admit(reach := [space.id])
        found = queries.listings.memories(tx, listing, reach, after, page.limit + 1)
        shown, cursor = page.cut(found, lambda version: [version.memory.id, version.memory.space])
        if listing.owner is None:
            owners = queries.owners.named(tx, (version.memory.space for version in shown))
        else:
            owners = {space.id: space}
        items = views.views(tx, owners, shown)
        if listing.key and not listing.as_of:
            usage.note_use(tx, owners, (v.memory for v in shown if v.memory.space in owners))
        tx.audit("memory.list", (item.id for item in items))
    return Page(items=items, next_cursor=cursor)


@use_case
def list_reviews(
    services: Services, caller: Caller, owner: str | None, page: PageRequest, *, due: bool = False
) -> Page[MemoryView]:
    """The revisions that wait for this caller's decision, or are `due` for a second look."""
    caller.require_role("admin", "user")
    if not caller.is_admin:
        owner = caller.space_to_write(owner or caller.grant.principal).owner
    listing = Listing(owner=owner, status="active" if due else "pending", review_due=due)
    return list_memories(services, caller, listing, page)


class LineageView(BaseModel):
    sources: list[str]
    derived: list[str]
    read_by_runs: list[str]


@use_case
def lineage_of(services: Services, caller: Caller, memory_id: str) -> LineageView:
    with services.transaction(caller) as tx:
        _, memory = queries.memories.load(tx, Ref.parse(memory_id, "mem"))
        sources = {
            link.source
            for link in queries.lineage.into(tx, [memory.ref])
            if link.source_type == "memory" and link.revision == memory.revision
        }
        onward = queries.lineage.out_of(tx, [memory.ref])
        derived = {link.ref for link in onward if link.record_type == "memory"}
        runs = {link.ref for link in onward if link.record_type == "run"}
        visible = READABLE["memory"](tx, sources | derived)
        visible_runs = READABLE["run"](tx, runs) if runs else ()
        tx.audit("memory.lineage", [memory_id])
    return LineageView(
        sources=[ref.public("mem") for ref in sorted(sources) if ref in visible],
        derived=[ref.public("mem") for ref in sorted(derived) if ref in visible],
        read_by_runs=[ref.public("run") for ref in sorted(visible_runs)],
    )
