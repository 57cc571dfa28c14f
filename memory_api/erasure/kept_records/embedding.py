"""Put memories back in the search index. The model runs with no transaction open."""

from uuid import UUID

from memory_api.core.ids import Ref, by_space
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.sealing import unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.memories import Revision
from memory_api.store.transaction import Transaction

_BATCH = 100


def embed_again(services: Services, tenant: Tenant, erasure_id: UUID) -> None:
    """Call before the erasure's tasks are deleted: after a crash, they say what is left to do."""
    service = Caller.service(tenant)
    with services.transaction(service) as tx:
        rewritten = queries.kept_records.rewritten(tx, erasure_id)
    for space, refs in by_space(rewritten).items():
        for start in range(0, len(refs), _BATCH):
            _embed(services, service, space, [ref.id for ref in refs[start : start + _BATCH]])


def schedule(tx: Transaction, memory: Ref) -> None:
    """Have a memory indexed, if it is not, as soon as this transaction has committed."""
    service = Caller.service(tx.tenant)
    tx.follow_ups.append(lambda services: _embed(services, service, memory.space, [memory.id]))


def _embed(services: Services, service: Caller, space: UUID, ids: list[int]) -> None:
    with services.transaction(service) as tx:
        opened = unseal_intact(tx, _lacking(tx, space, ids))
    if not (indexed := [(row, payload["fields"]) for row, payload in opened if payload["index"]]):
        return
    documents = [(space, fields) for _, fields in indexed]
    entries = queries.index.entries_for(services.embedder, service.tenant.keys, documents)
    with services.transaction(service) as tx:
        tx.lock([space])
        # One that has been redacted again meanwhile is left to that erasure.
        unchanged = {revision.key_id for revision in _lacking(tx, space, ids)}
        for (revision, _), chunks in zip(indexed, entries, strict=True):
            if revision.key_id in unchanged:
                queries.index.add(tx, revision, chunks)


def _lacking(tx: Transaction, space: UUID, ids: list[int]) -> list[Revision]:
    return queries.reindex.lacking(tx, tx.tenant.generation, space, ids)
