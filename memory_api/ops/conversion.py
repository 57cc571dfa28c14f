"""Seal what release 0.1.0 stored in the clear, in the background, and then have it scrubbed.

Each row shows whether it is converted, and requests read both forms. A batch holds its space's
lock and can be repeated, so any number of processes may do this at once, and be killed.
"""

import logging
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from memory_api.core.errors import NotFound
from memory_api.core.logs import log_failure
from memory_api.erasure.retry import use_case
from memory_api.ml.embedding import Embedder
from memory_api.ml.ranking.entries import marked_terms
from memory_api.store import payload, queries
from memory_api.store.caller import Caller
from memory_api.store.maintenance import conversion as deployment
from memory_api.store.queries.batches import Position, RowSet
from memory_api.store.sealing import unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.deployment import ScrubTask
from memory_api.store.tables.index import Chunk
from memory_api.store.transaction import Transaction

log = logging.getLogger(__name__)

BATCH = 200

_Step = Callable[[Transaction, list[Any]], None]


def convert(services: Services, stopping: Callable[[], bool] = lambda: False) -> bool:
    """Whether all is converted. A tenant that fails is logged, and left for the next call."""
    due, done = deployment.due_tenants(services.database), []
    for tenant_id, through in due.items():
        try:
            for _ in _batches(services, Caller.service(services.tenant(tenant_id)), through):
                if stopping():
                    return False
        except NotFound:
            pass  # Deleted meanwhile.
        except Exception as error:
            log_failure(f"The conversion of tenant {tenant_id}", error)
            continue
        done.append(tenant_id)
    if done:
        _end(services, done)
    return len(done) == len(due)


def _end(services: Services, tenants: list[UUID]) -> None:
    now, interval = services.clock(), timedelta(seconds=services.settings.scrub_interval_seconds)
    later = deployment.end(services.database, tenants, scrub_since=now - interval)
    if not interval:
        log.warning("Stored data is converted. Run `memsteward scrub` to remove its old rows.")
    elif later:
        log.warning(
            "Stored data is converted. To remove its old rows, %s will be rewritten after %s, and "
            "all requests will wait meanwhile. To choose the time, run `memsteward scrub` sooner.",
            ", ".join(later),
            (now + deployment.NOTICE).isoformat(timespec="minutes"),
        )
    services.work_waits.set()


def _batches(services: Services, service: Caller, through: UUID) -> Iterator[None]:
    # In this order, since a memory takes its columns from a revision, and an event from a memory.
    steps: list[tuple[RowSet[Any], _Step]] = [
        (queries.conversion.REVISIONS, queries.conversion.convert_revisions),
        (queries.conversion.MEMORIES, queries.conversion.convert_memories),
        (queries.conversion.CHUNKS, partial(_convert_chunks, services.embedder)),
    ]
    for space in _spaces_after(services, service, through):
        for rows, step in steps:
            after: Position | None = ()
            while after is not None:
                after = _batch(services, service, space, rows, step, after)
                yield
    with services.transaction(service) as tx:
        in_events = queries.conversion.clear_purposes_of_events(tx)
    for purposes in in_events:
        with services.transaction(service) as tx:
            queries.conversion.convert_events(tx, purposes)
        yield
    last: bytes | None = b""
    while last is not None:
        with services.transaction(service) as tx:
            last = queries.conversion.convert_results(tx, last, BATCH)
        yield


def _convert_chunks(embedder: Embedder, tx: Transaction, chunks: list[Chunk]) -> None:
    """Map their vectors, and add the marks by which a context finds needs. No model runs."""
    space, wanted = chunks[0].space, {(chunk.ref, chunk.revision) for chunk in chunks}
    revisions = queries.erasure_scope.revisions_of(tx, sorted({ref for ref, _ in wanted}))
    texts = {
        (row.ref, row.number, number): text
        for row, opened in unseal_intact(tx, [r for r in revisions if (r.ref, r.number) in wanted])
        for number, text in enumerate(embedder.split("\n".join(payload.words(opened["fields"]))))
    }
    hash_terms = tx.keys.term_hasher(space)
    for chunk in chunks:
        text = texts.get((chunk.ref, chunk.revision, chunk.number), "")
        queries.conversion.convert_chunk(tx, chunk, marked_terms(chunk.terms, text, hash_terms))
    tx.add(ScrubTask.of(Chunk, space, tx.now))


def _spaces_after(services: Services, service: Caller, through: UUID) -> Iterator[UUID]:
    """Asking for the next one says that the last is done."""
    while True:
        with services.transaction(service) as tx:
            queries.conversion.note_progress(tx, through)
            owners = queries.retention.owners_after(tx, through, 1)
        if not owners:
            return
        yield (through := owners[0].space)


@use_case
def _batch(
    services: Services,
    service: Caller,
    space: UUID,
    rows: RowSet[Any],
    step: _Step,
    after: Position,
) -> Position | None:
    """Returns where to go on, unless it was the last."""
    with services.transaction(service) as tx:
        tx.lock([space])
        if batch := rows.batch(tx, space, after, BATCH):
            step(tx, batch)
    return queries.batches.position(batch[-1]) if len(batch) == BATCH else None
