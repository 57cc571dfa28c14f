"""Pack a large space's index into blocks, in the background, and read it back from them.

Whatever the blocks do not cover is read from the chunks. Both give the same sketches, and those
that the caller may not see are taken out before anything is counted. So what is found depends
neither on hidden memories nor on how far packing has come.
"""

from collections.abc import Iterable, Iterator
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memory_api.core.settings import Settings
from memory_api.ml.ranking import sketches
from memory_api.ml.ranking.candidates import Candidates
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.queries.search import Scan, Span
from memory_api.store.services import Services
from memory_api.store.tables.index import Block
from memory_api.store.transaction import Transaction

_HIGHEST_ID = 2**63 - 1
_BLOCKS_WHEN_LARGE = 20
_LARGEST_BLOCK = 1000


def gaps(covered: Iterable[Span]) -> list[Span]:
    """The ranges of ids around these. The last is open-ended."""
    found, start = [], 0
    for first, last in sorted(covered):
        if start < first:
            found.append((start, first - 1))
        start = last + 1
    return [*found, (start, _HIGHEST_ID)]


def sketched(
    tx: Transaction, scan: Scan, vector: NDArray[np.float32], among: NDArray[np.int64] | None
) -> tuple[Candidates | None, int]:
    """The searchable chunks, and how many lay outside the blocks.

    A search that has filters gives the ids of the memories that meet them.
    """
    if among is None:
        packs, cutoff, excluded = queries.search.blocks_with_exclusions(tx, scan.space)
    else:
        packs = queries.search.blocks(tx, scan.space)
    loose = scan.signed(gaps(packs))
    packs |= {span: sketches.pack(chunks) for span, chunks in loose}
    if not packs:
        return None, 0
    every = sketches.unpack([packs[span] for span in sorted(packs)], vector)
    if among is None:
        keep = (every.memory_id > cutoff) & ~_are_in(every, excluded)
    else:
        keep = _are_in(every, among)
    return every.where(keep), sum(len(chunks.memory_id) for _, chunks in loose)


def _are_in(chunks: Candidates, ids: NDArray[np.int64]) -> NDArray[np.bool_]:
    if not len(ids):
        return np.zeros(len(chunks.memory_id), np.bool_)
    ids = np.sort(ids.astype(np.int64))
    nearest = ids.take(ids.searchsorted(chunks.memory_id), mode="clip")
    are_in: NDArray[np.bool_] = nearest == chunks.memory_id
    return are_in


def block_size(settings: Settings) -> int:
    """In chunks."""
    return min(_LARGEST_BLOCK, settings.large_owner_chunks // _BLOCKS_WHEN_LARGE + 1)


def ask_to_pack(services: Services, tx: Transaction, space: UUID) -> None:
    if queries.index.add_packing_task(tx, space):
        tx.follow_ups.append(lambda _: services.work_waits.set())


def resume_packing(services: Services, service: Caller) -> Iterator[None]:
    """One transaction a block. A task stays until its space is done, so any process can go on."""
    with services.transaction(service) as tx:
        tasks = queries.index.packing_tasks(tx)
    for task in tasks:
        done: int | None = -1
        while done is not None:
            with services.transaction(service) as tx:
                done = pack_next(tx, task.space, done, block_size(services.settings))
            yield
        with services.transaction(service) as tx:
            queries.index.delete_packing_task(tx, task.space)


def pack_next(tx: Transaction, space: UUID, after: int, size: int) -> int | None:
    """Returns the last id dealt with, or None if only the newest few memories are left.

    The lock keeps a memory from being erased between being read and being packed.
    """
    tx.lock([space])
    unpacked = gaps(queries.index.packed_spans(tx, space))
    gap = next(gap for gap in unpacked if gap[1] > after)
    first, last = max(gap[0], after + 1), gap[1]
    if (full := queries.index.end_of_full_block(tx, space, (first, last), size)) is not None:
        last = full
    elif gap == unpacked[-1]:
        return None
    for _, chunks in Scan.whole(tx, space).signed([(first, last)]):
        address = {"space": space, "tenant_id": tx.tenant.id, "generation": tx.tenant.generation}
        tx.add(Block.new(**address, first_id=first, last_id=last, packed=sketches.pack(chunks)))
    return last
