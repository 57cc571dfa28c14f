"""Give a search its chunks from the process's copy of the index, once that is known to be current.

Every search asks the database for the space's version, so a change through any process counts at
once. What the labels and filters let through is decided in SQL too, and remembered per version.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

import numpy as np

from memory_api.core import metrics
from memory_api.core.clock import microseconds
from memory_api.core.logs import log_failure
from memory_api.ml.ranking.candidates import Candidates
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.index.cache import IndexCache, Key
from memory_api.store.index.copies import UNKNOWN, Copy, Mask, Patch, Rows, Vector
from memory_api.store.index.versions import EVERYTHING, Span, version_of
from memory_api.store.queries.search import Scan
from memory_api.store.services import Services
from memory_api.store.transaction import Transaction


def candidates(
    services: Services,
    tx: Transaction,
    space: UUID,
    filters: Mapping[str, Any],
    vector: Vector = None,
) -> Candidates:
    """The chunks of an authorized space that this search may see, compared with any query."""
    cache, key = services.indexes, (tx.tenant.id, space)
    if vector is not None:
        vector = vector.astype(np.float16).astype(np.float32)  # As precise as the stored ones.
    copy = _current(cache, tx, space, vector)
    visible = copy.rows.ends_at > microseconds(tx.now)
    if filters or copy.rows.is_labelled.any():
        visible &= _selected(tx, space, filters, copy)
    found = copy.candidates(visible, vector)
    cache.weigh(key, copy)
    return found


def _current(cache: IndexCache, tx: Transaction, space: UUID, vector: Vector) -> Copy:
    key, generation = (tx.tenant.id, space), tx.tenant.generation
    # Before the trail, which would not list the version of a copy that was made after it.
    held = cache.get(key, is_use=True)
    trail = queries.copies.trail(tx, space)
    if own := tx.changes.of(space):  # These may yet be rolled back, so no other search gets them.
        return _refreshed(cache, tx, space, held, trail, vector, own)
    if held is None or not held.is_current(trail, generation):
        with cache.loading(key):
            if (latest := cache.get(key)) is not held:
                held, trail = latest, queries.copies.trail(tx, space)
            if held is None or not held.is_current(trail, generation):
                copy = _refreshed(cache, tx, space, held, trail, vector)
                cache.put(key, copy if trail and copy.is_whole else None)
                return copy
    metrics.count_index_read("hit")
    return held


def _refreshed(
    cache: IndexCache,
    tx: Transaction,
    space: UUID,
    held: Copy | None,
    trail: bytes,
    vector: Vector,
    own: Sequence[Span] = (),
) -> Copy:
    generation = tx.tenant.generation
    spans = [EVERYTHING] if held is None else held.stale_spans(trail, generation, own)
    base = None if spans == [EVERYTHING] else held
    metrics.count_index_read("miss" if base is None else "patch")
    patches: list[Patch] = []
    reduced = 0
    with cache.room() as take:
        for patch in queries.copies.patches(tx, space, spans):
            patches.append(patch)
            # An owner that does not fit is read for each search, and its vectors only pass through.
            if not take(patch.rows.size):
                patches[reduced:] = [
                    p._replace(rows=p.rows.reduced(vector)) for p in patches[reduced:]
                ]
                reduced = len(patches)
    if base is not None:
        return base.patched(patches, version_of(trail))
    rows = Rows.joined([patch.rows for patch in patches])
    return Copy(rows, generation, version_of(trail), patches[-1].version)


def _selected(tx: Transaction, space: UUID, filters: Mapping[str, Any], copy: Copy) -> Mask:
    """Asks only about the memories that have changed since a search like this one."""
    scan, ids = Scan.of_search(tx, space, filters), copy.rows.chunks.memory_id
    known = copy.selections.get(key := scan.fingerprint())
    if known is not None and UNKNOWN not in known:
        return known.view(np.bool_)
    selection = np.full(len(ids), UNKNOWN, np.int8) if known is None else known.copy()
    if not filters:
        selection[~copy.rows.is_labelled] = True
    version: bytes | None = copy.version
    if (unknown := selection == UNKNOWN).any():
        passing, version = scan.selected(None if unknown.all() else ids[unknown])
        selection[unknown] = np.isin(ids[unknown], passing)
    if version == copy.version:
        copy.remember(key, selection)
    return selection.view(np.bool_)


def sweep(services: Services) -> None:
    """Bring every copy up to date, so that what was erased leaves one that nobody searches too.

    A copy that cannot be checked is dropped.
    """
    cache = services.indexes
    held = cache.all()
    unchecked = set(held)
    try:
        versions = queries.copies.versions(services.database, [space for _, space in held])
        for key, copy in held.items():
            if key in versions:
                if not copy.version == copy.newest == versions[key]:
                    _catch_up(services, key)
                unchecked.remove(key)
    finally:
        for key in unchecked:
            cache.put(key, None)


def _catch_up(services: Services, key: Key) -> None:
    cache, (tenant, space) = services.indexes, key
    with services.transaction(Caller.service(services.tenant(tenant))) as tx, cache.loading(key):
        if (held := cache.get(key)) is None:
            return
        trail = queries.copies.trail(tx, space)
        spans = held.stale_spans(trail, tx.tenant.generation)
        if spans == [EVERYTHING]:
            cache.put(key, None)
        elif spans:
            patches = list(queries.copies.patches(tx, space, spans))
            cache.put(key, held.patched(patches, version_of(trail)))


@contextmanager
def sweeping(services: Services) -> Iterator[None]:
    """In a thread of its own: each process has its copies, whichever runs the other jobs."""
    stopping = threading.Event()

    def loop() -> None:
        while not stopping.wait(services.settings.sweep_interval_seconds):
            try:
                sweep(services)
            except Exception as error:
                log_failure("The sweep of the index in memory", error)

    threading.Thread(target=loop, name="index", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
