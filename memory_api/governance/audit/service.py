"""List the audit log's entries, and record a refused request in it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from pydantic import BaseModel, Field

from memory_api.core.paging import Page, PageRequest
from memory_api.erasure.retry import use_case
from memory_api.governance.identity.keys import intact_grants
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.queries.audit import AuditFilter as AuditFilter
from memory_api.store.services import Services
from memory_api.store.tables.audit import AuditEntry
from memory_api.store.transaction import Transaction
from policies.access import Grant

_SLACK = timedelta(days=7)  # Sign-ins may have been set to last longer then.


class AuditView(BaseModel):
    id: UUID
    at: datetime
    principal: str | None = Field(description="`memsteward` for a command or a background job.")
    via: str | None = Field(description="Who made the link through which a user did it.")
    user_id: UUID | None = Field(description="The owner's id, for what a user did in the console.")
    key_id: UUID | None
    token_id: UUID | None
    action: str
    record_ids: list[str]
    counts: dict[str, int]
    sequence: int | None = Field(description="Its place in the chain, a few seconds later.")


@use_case
def list_entries(
    services: Services, caller: Caller, wanted: AuditFilter, page: PageRequest
) -> Page[AuditView]:
    caller.require_role("admin")
    with services.transaction(caller) as tx:
        shown, cursor = queries.audit.page(tx, page, wanted)
        items = _views(services, tx, shown) if shown else []
    return Page(items=items, next_cursor=cursor)


@use_case
def record_refusal(services: Services, caller: Caller, operation: str) -> None:
    with services.transaction(caller) as tx:
        tx.audit(f"refused.{operation}")


def _views(services: Services, tx: Transaction, entries: Sequence[AuditEntry]) -> list[AuditView]:
    """Newest first. Names come from sealed grants and owners: the log itself holds none."""
    keys = queries.identity.keys_by_id(tx, {entry.key_id for entry in entries if entry.key_id})
    grants: dict[UUID | None, Grant] = {key.id: g for key, g in intact_grants(tx.tenant, keys)}
    grants[None] = Caller.service(tx.tenant).grant
    settings = services.settings
    lifetime = timedelta(seconds=settings.console_sign_in_seconds + settings.console_link_seconds)
    tokens = {entry.token_id for entry in entries if entry.token_id}
    since = entries[-1].at - lifetime - _SLACK
    users = queries.audit.users_of_sign_ins(tx, tokens, since, entries[0].at + _SLACK)
    names = queries.owners.named(tx, users.values())

    def view(entry: AuditEntry) -> AuditView:
        grant = grants.get(entry.key_id)
        principal, via = grant.principal if grant else None, None
        space = users.get(entry.token_id) if entry.token_id else None
        if space and not (grant and grant.role == "user"):
            principal, via = names[space].owner if space in names else None, principal
        return AuditView(**vars(entry), principal=principal, via=via, user_id=space)

    return list(map(view, entries))
