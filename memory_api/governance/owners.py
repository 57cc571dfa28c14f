"""An admin's view of the owners for whom anything is kept, and of those whom others name."""

from typing import NamedTuple
from uuid import UUID

from pydantic import BaseModel, Field

from memory_api.core.errors import Forbidden, NotFound
from memory_api.core.paging import Page, PageRequest
from memory_api.core.validation import Name, Strict
from memory_api.erasure.retry import use_case
from memory_api.governance.near_names import containing, near_names
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction

_BATCH = 200


class OwnerSummary(BaseModel):
    owner: str
    memories: int


class Person(OwnerSummary):
    mentioned_in: int = Field(description="Other owners' memories that name them in `subjects`.")


class OwnerSearch(Strict):
    query: Name = Field(description="Any parts of a name, in any case, with or without accents.")
    limit: int = Field(default=50, ge=1, le=500)


class OwnerMatches(BaseModel):
    items: list[Person]
    has_more: bool


class ErasedFrom(NamedTuple):
    names: dict[UUID, str | None]  # By space. None for one of whom nothing is left.
    total: int


@use_case
def list_owners(services: Services, caller: Caller, page: PageRequest) -> Page[OwnerSummary]:
    caller.require_role("admin")
    with services.transaction(caller) as tx:
        tx.admit(None)
        rows, cursor = queries.overview.owners_with_records(tx, page)
        found = queries.owners.opened(tx, list(rows))
        counts = queries.overview.memory_counts(tx, list(found))
        tx.audit("owner.list", owners=len(found))
    items = [OwnerSummary(owner=s.owner, memories=counts.get(s.id, 0)) for s in found.values()]
    return Page(items=items, next_cursor=cursor)


@use_case
def search(services: Services, caller: Caller, asked: OwnerSearch) -> OwnerMatches:
    """Opens every name, since no index of their parts may exist. Linear in their number."""
    caller.require_role("admin")
    with services.transaction(caller) as tx:
        tx.admit(None)
        names = queries.people.names(tx)
        matching = containing(asked.query, names) or near_names(asked.query, names)
        found: list[Person] = []
        # In batches, since a name may be left of someone whose records are all hidden.
        for start in range(0, len(matching), _BATCH):
            found += _people(tx, matching[start : start + _BATCH])
            if len(found) > asked.limit:
                break
        tx.audit("owner.search", owners=len(found[: asked.limit]))
    return OwnerMatches(items=found[: asked.limit], has_more=len(found) > asked.limit)


@use_case
def describe(services: Services, caller: Caller, space_id: UUID) -> Person:
    caller.require_role("admin")
    with services.transaction(caller) as tx:
        tx.admit(None)
        space = queries.owners.named(tx, [space_id]).get(space_id)
        name = space.owner if space else queries.people.subject_named(tx, space_id)
        if not (found := name and _people(tx, [name])):
            queries.owners.require_intact_names(tx, [space_id])
            raise NotFound
        tx.audit("owner.read", [str(space_id)])
    return found[0]


@use_case
def of_erasures(
    services: Services, caller: Caller, erasure_ids: list[UUID], most: int
) -> dict[UUID, ErasedFrom]:
    """The first few owners of each."""
    caller.require_role("admin")
    with services.transaction(caller) as tx:
        tx.admit(None)
        spaces = {e.id: e.spaces or [] for e in queries.erasures.by_id(tx, erasure_ids)}
        shown = {space for each in spaces.values() for space in each[:most]}
        kept = queries.owners.named(tx, queries.overview.with_live_records(tx, list(shown)))
    return {
        id_: ErasedFrom({s: kept[s].owner if s in kept else None for s in each[:most]}, len(each))
        for id_, each in spaces.items()
    }


def _people(tx: Transaction, names: list[str]) -> list[Person]:
    """Someone whose records are all hidden is named only while a hold keeps them."""
    spaces = {tx.keys.space_id(name): name for name in names}
    mentions = queries.people.mention_counts(tx, spaces)
    counts = queries.overview.memory_counts(tx, list(spaces))
    known = queries.overview.with_live_records(tx, list(spaces)) | queries.holds.held_spaces(tx)
    return [
        Person(owner=name, memories=counts.get(id_, 0), mentioned_in=mentions.get(id_, 0))
        for id_, name in spaces.items()
        if id_ in known or id_ in mentions
    ]


@use_case
def timezone_of(services: Services, caller: Caller, owner: str) -> str:
    """That of their latest conversation to give one, or else UTC."""
    if not caller.grant.governs(owner):
        raise Forbidden("Only an admin or the owner may read this.")
    space = caller.space_to_read(owner)
    with services.transaction(caller, space) as tx:
        return queries.owners.timezones(tx, [space.id])().get(space.id, "UTC")
