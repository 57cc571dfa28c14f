"""Place, list and release holds. `erasure.destroy` is what obeys them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated
from uuid import UUID, uuid4

from pydantic import BaseModel, Field

from memory_api.core.errors import Conflict, Damaged, NotFound
from memory_api.core.paging import Page, PageRequest
from memory_api.core.validation import Name, Strict
from memory_api.erasure.retry import use_case
from memory_api.governance.near_names import near_names
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller
from memory_api.store.services import Services
from memory_api.store.tables.governance import Hold
from memory_api.store.transaction import Transaction


class UnknownOwner(Conflict):
    """owner: nothing is kept under this name. See `near_matches`, or send `confirm=true`."""

    code = "unknown_owner"


class HoldRequest(Strict):
    owner: Name
    reason: Annotated[str, Field(min_length=1, max_length=4096)]


class HoldView(BaseModel):
    id: UUID
    owner: str | None = Field(description="Null once released.")
    reason: str | None = Field(description="Null once released, or if replayed from the ledger.")
    created_at: datetime
    released_at: datetime | None


@use_case
def place(
    services: Services, caller: Caller, request: HoldRequest, *, confirm: bool = False
) -> HoldView:
    caller.require_role("admin")
    space = caller.space_to_write(request.owner)

    def perform() -> HoldView:
        with services.transaction(caller, space) as tx:
            # Waits for any destruction under way, so none can follow the reply.
            tx.lock([space.id])
            queries.audit.lock(tx, "trim", shared=True)
            # A hold on a misspelt name would protect nothing, and nobody would know.
            if not (confirm or queries.owners.is_known(tx, space.id)):
                names = (known.owner for known in queries.owners.everyone(tx))
                raise UnknownOwner(near_matches=near_names(request.owner, names))
            hold = Hold.new(
                tenant_id=tx.tenant.id, id=uuid4(), held_space=space.id, created_at=tx.now
            )
            details = tx.keys.seal_setting(request.model_dump(), hold.place)
            hold = hold.changed(sealed_details=details)
            tx.add(hold)
            tx.write_to_ledger("hold", hold=hold.id, space=space.id)
            tx.audit("hold.place", [str(hold.id)])
            idempotency.save(tx, str(hold.id))
            return _views(tx, [hold])[0]

    return idempotency.once(
        services, caller, perform, lambda tx, saved: _views(tx, [_load(tx, UUID(saved))])[0]
    )


@use_case
def list_holds(
    services: Services, caller: Caller, page: PageRequest, owner: str | None, *, released: bool
) -> Page[HoldView]:
    caller.require_role("admin")
    space = None if owner is None else caller.space_to_read(owner).id
    with services.transaction(caller) as tx:
        holds, cursor = queries.holds.page(tx, page, space, released=released)
        tx.audit("hold.list", holds=len(holds))
        return Page(items=_views(tx, holds), next_cursor=cursor)


@use_case
def release(services: Services, caller: Caller, hold_id: UUID) -> None:
    with services.transaction(caller) as tx:
        tx.lock([_load(tx, hold_id).held_space])
        hold = _load(tx, hold_id)
        if hold.released_at:
            raise NotFound
        tx.update(hold, released_at=tx.now, sealed_details=None)
        tx.write_to_ledger("release", hold=hold.id)
        tx.audit("hold.release", [str(hold.id)])
    services.work_waits.set()


def _load(tx: Transaction, hold_id: UUID) -> Hold:
    if hold := queries.holds.get(tx, hold_id):
        return hold
    raise NotFound


def _views(tx: Transaction, holds: Sequence[Hold]) -> list[HoldView]:
    opened = {}
    for hold in holds:
        with suppress(Damaged):
            if hold.sealed_details:
                opened[hold.id] = tx.keys.unseal_setting(hold.sealed_details, hold.place)
    # The ledger has no names, so a replayed hold takes its owner's from the space.
    # So does a damaged one.
    owners = queries.owners.named(tx, [hold.held_space for hold in holds if hold.id not in opened])
    views = []
    for hold in holds:
        space = None if hold.released_at else owners.get(hold.held_space)
        details = opened.get(hold.id, {"owner": space.owner if space else None, "reason": None})
        times = {"created_at": hold.created_at, "released_at": hold.released_at}
        views.append(HoldView.model_validate({"id": hold.id, **details, **times}))
    return views
