"""Find what a run has read from memory and promoted into it."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from memory_api.core.ids import Ref
from memory_api.store.conditions import listed
from memory_api.store.queries.run_log import RUN_KEY
from memory_api.store.sealing import unseal_intact
from memory_api.store.sql import Later, Query, Select
from memory_api.store.tables.memories import LABELLED, Memory, Revision
from memory_api.store.tables.runs import PromotionMark, Run
from memory_api.store.transaction import Transaction

_HISTORY = Select(PromotionMark, by=RUN_KEY)
_MEMORIES = Select(Memory, listed(Memory.c))
_LABELLED = _MEMORIES.where(sa.literal_column(f"({LABELLED})"))
# A conversation has read all that it has made, so those without labels are left out here.
_READ = Query(f"""
    SELECT source_space, source_id, source_revision FROM edges
    WHERE space = %(space)s AND record_id = %(run)s AND source_type = 'memory' AND (
        %(every)s OR source_space <> %(space)s
        OR source_id IN (SELECT id FROM memories WHERE space = %(space)s AND ({LABELLED}))
    )
""")
_REVISIONS = Select(Revision, listed(Revision.c, "record_id"))
# A memory that has since been rewritten from elsewhere no longer answers for this run.
_SCORE = Query("""
    UPDATE memories m SET outcome_score = %(score)s FROM edges e
    WHERE m.space = %(space)s AND (e.space, e.record_id) = (m.space, m.id)
      AND e.revision IN (m.revision, m.pending_revision)
      AND e.source_space = %(space)s AND e.source_id = %(run)s AND NOT e.is_bridge
    RETURNING m.id
""")


def history(tx: Transaction, run: Run) -> list[PromotionMark]:
    """The run's earlier promotions."""
    return _HISTORY.all(tx, space=run.space, record_id=run.id)


def read_by(tx: Transaction, run: Ref, *, only_labelled: bool) -> Later[set[tuple[Ref, int]]]:
    """(Memory, revision) pairs for `revisions_read`, less some that it would leave out."""
    with tx.tenant_wide():
        rows = _READ.soon(tx, space=run.space, run=run.id, every=not only_labelled)
    return lambda: {(Ref(space, id_), revision) for space, id_, revision in rows}


def revisions_read(
    tx: Transaction, read: Collection[tuple[Ref, int]], *, only_labelled: bool
) -> tuple[list[Memory], list[tuple[Revision, Any]]]:
    """The memories of these (memory, revision) pairs, and the revisions with their payloads.

    Looks past row security and expiry: their words may be in the run all the same.
    """
    if not (refs := {ref for ref, _ in read}):
        return [], []
    with tx.tenant_wide():
        memories = (_LABELLED if only_labelled else _MEMORIES).at(tx, refs)
        refs = {memory.ref for memory in memories}
        revisions = [row for row in _REVISIONS.at(tx, refs) if (row.ref, row.number) in read]
        return memories, unseal_intact(tx, revisions)


def score_memories(tx: Transaction, run: Run, score: float) -> None:
    """Give the run's score to what it promoted. Looks past row security, to reach it all."""
    with tx.tenant_wide():
        scored = _SCORE.column(tx, space=run.space, run=run.id, score=score, changing=())
    tx.changes.note(run.space, scored)
