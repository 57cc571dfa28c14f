"""Fill a generation of the index from the revisions, for a reindex or after a restore."""

from collections.abc import Callable, Iterator, Sequence
from time import monotonic
from uuid import UUID

from memory_api.ml.embedding import Embedder
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.payload import Fields
from memory_api.store.queries.index import Entry
from memory_api.store.sealing import unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.memories import Revision
from memory_api.store.transaction import Transaction

BATCH = 100
_PROGRESS_SECONDS = 5

_Opened = list[tuple[Revision, Fields]]


def fill(
    services: Services, tenant: Tenant, generation: int, progress: Callable[[str], None]
) -> int:
    """Embeds only what the generation lacks, so it resumes. Returns how many revisions."""
    service = Caller.service(tenant)
    with services.transaction(service) as tx:
        total = queries.reindex.count_memories(tx)
    seen = indexed = 0
    due = monotonic()
    for space in spaces_of(services, tenant):
        for ids in _memories_of(services, service, space):
            if monotonic() >= due:
                progress(f"Indexing tenant {tenant.name}: {seen:,} of {total:,} memories")
                due = monotonic() + _PROGRESS_SECONDS
            indexed += add(services, tenant, generation, space, ids)
            seen += len(ids)
    return indexed


def add(
    services: Services, tenant: Tenant, generation: int, space: UUID, ids: Sequence[int]
) -> int:
    """Index these memories, with no lock or connection held while the model runs."""
    service = Caller.service(tenant)
    with services.transaction(service) as tx:
        opened = _opened(tx, generation, space, ids)
    if not opened:
        return 0
    entries = _embedded(services.embedder, tenant, opened)
    with services.transaction(service) as tx:
        return _store(tx, generation, opened, entries)


def add_within(
    tx: Transaction, embedder: Embedder, generation: int, space: UUID, ids: Sequence[int]
) -> int:
    """The same, for the last few, while the caller holds the tenant's writers off."""
    opened = _opened(tx, generation, space, ids)
    return _store(tx, generation, opened, _embedded(embedder, tx.tenant, opened)) if opened else 0


def spaces_of(services: Services, tenant: Tenant) -> Iterator[UUID]:
    page = [UUID(int=0)]
    while page:
        with services.transaction(Caller.service(tenant)) as tx:
            page = [row.space for row in queries.retention.owners_after(tx, page[-1], BATCH)]
        yield from page


def _memories_of(services: Services, service: Caller, space: UUID) -> Iterator[list[int]]:
    after = 0
    while True:
        with services.transaction(service) as tx:
            ids = queries.reindex.memory_ids_after(tx, space, after, BATCH)
        if ids:
            yield ids
        if len(ids) < BATCH:
            return
        after = ids[-1]


def _opened(tx: Transaction, generation: int, space: UUID, ids: Sequence[int]) -> _Opened:
    revisions = unseal_intact(tx, queries.reindex.lacking(tx, generation, space, ids))
    return [(revision, payload["fields"]) for revision, payload in revisions if payload["index"]]


def _embedded(embedder: Embedder, tenant: Tenant, opened: _Opened) -> list[list[Entry]]:
    documents = [(revision.space, fields) for revision, fields in opened]
    return queries.index.entries_for(embedder, tenant.keys, documents)


def _store(tx: Transaction, generation: int, opened: _Opened, entries: list[list[Entry]]) -> int:
    """Leaves out whatever was erased, changed or archived while the model ran."""
    space, ids = opened[0][0].space, [revision.record_id for revision, _ in opened]
    tx.lock([space])
    lacking = {revision.key_id for revision in queries.reindex.lacking(tx, generation, space, ids)}
    stored = 0
    for (revision, _), chunks in zip(opened, entries, strict=True):
        if revision.key_id in lacking:
            queries.index.add_to_generation(tx, generation, revision, chunks)
            stored += 1
    return stored
