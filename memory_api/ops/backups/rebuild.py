"""Rebuild what a backup leaves out: the search index, and the hashes of content."""

from collections.abc import Callable, Iterator
from typing import Any

from memory_api.core.ids import by_space
from memory_api.ops.reindex import build
from memory_api.store import payload, queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.queries.restores import Hashed
from memory_api.store.sealing import unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.memories import Revision
from memory_api.store.tables.runs import Action


def rebuild(services: Services, tenant: Tenant, progress: Callable[[str], None]) -> int:
    """Returns how many revisions were indexed."""
    service = Caller.service(tenant)
    for batch in _opened(services, service, Revision):
        with services.transaction(service) as tx:
            for revision, opened in batch:
                place, facts = (tx.keys, revision.space), (revision.kind, revision.source)
                tx.update(
                    revision,
                    fingerprint=payload.fingerprint(*place, opened, *facts),
                    slots=payload.slot_hashes(*place, opened["fields"], *facts),
                )
    for actions in _opened(services, service, Action):
        with services.transaction(service) as tx:
            for action, call in actions:
                hashed = queries.actions.fingerprint(tx, action.ref, call["tool"], call["args"])
                tx.update(action, fingerprint=hashed)
    return build.fill(services, tenant, tenant.generation, progress)


def tag_hashes(services: Services, tenant: Tenant) -> None:
    """A key file that is older than the conversion of the data has none."""
    service = Caller.service(tenant)
    for batch in _opened(services, service, Revision):
        tagged = {row.place: opened["fields"]["tags"] for row, opened in batch if row.tags_key}
        with services.transaction(service) as tx:
            for rows in by_space(row for row, _ in batch if row.tags_key).values():
                queries.conversion.store_tag_hashes(tx, [(r, tagged[r.place]) for r in rows])


def _opened(
    services: Services, service: Caller, table: type[Hashed]
) -> Iterator[list[tuple[Hashed, Any]]]:
    """Batches of the tenant's rows with their payloads. No transaction is open between them."""
    last: Hashed | None = None
    while True:
        with services.transaction(service) as tx:
            rows = queries.restores.batch_after(tx, table, last)
            opened = unseal_intact(tx, rows)
        if not rows:
            return
        yield opened
        last = rows[-1]
