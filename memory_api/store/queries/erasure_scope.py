"""Find and count what an erasure reaches: memories, their revisions, and the runs to search."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.ids import Ref, by_space
from memory_api.store.conditions import cut_off, labels_allow, listed, live, withdrawal_allows
from memory_api.store.queries.lineage import node_params
from memory_api.store.sql import Query, Select, alias, among, as_sql, equal, param
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.tables.registry import RECORD_TABLES
from memory_api.store.tables.runs import Context, Run
from memory_api.store.transaction import Transaction
from retention.cascade import Node, NodeType

_WITH_REF = Query("""
    SELECT m.space, m.id, r.number, m.kind, r.changed_at = m.changed_at
    FROM revisions r JOIN memories m ON (m.space, m.id) = (r.space, r.record_id)
    WHERE r.ref_hash = %(hash)s AND (%(space)s::uuid IS NULL OR r.space = %(space)s)
""")
_USED_ELSEWHERE = Query("""
    SELECT DISTINCT source_type, source_id FROM edges
    WHERE source_space = %(space)s AND space <> %(space)s AND source_type <> 'owner'
      AND coalesce(source_id <= %(through)s, true)
""")
_REVISIONS = Select(
    Revision, listed(Revision.c, "record_id"), order_by=[Revision.c.record_id, Revision.c.number]
)
_CURRENT = Query(sa.select(Memory.c.id, Memory.c.revision).where(listed(Memory.c)))

_M = alias(Memory, "m")
_ALLOWED = as_sql(labels_allow(_M) & withdrawal_allows(_M))
# Grouped instead of joined: with stale statistics, a join of a whole space can turn quadratic.
_MEMORY_COUNTS = Query(f"""
    SELECT is_summary, is_allowed, count(*), sum(chunks)::bigint FROM (
        SELECT bool_or(is_summary) AS is_summary, bool_or(is_allowed) AS is_allowed,
               count(*) - 1 AS chunks
        FROM (
            SELECT id, kind = 'summary', {_ALLOWED} FROM memories m
            WHERE space = %(space)s AND (%(whole)s OR id = ANY(%(ids)s::bigint[]))
              AND {as_sql(live(_M))}
            UNION ALL
            SELECT record_id, NULL, NULL FROM chunks
            WHERE space = %(space)s AND generation = %(generation)s
              AND (%(whole)s OR record_id = ANY(%(ids)s::bigint[]))
        ) AS found (id, is_summary, is_allowed) GROUP BY id
    ) AS memory WHERE is_summary IS NOT NULL GROUP BY 1, 2
""")
_LIVE_IDS = {
    node_type: Query(
        sa.select(t.c.id).where(
            *equal(t, "space"), param("whole") | among(t.c.id, "ids"), live(t.c)
        )
    )
    for node_type, t in RECORD_TABLES.items()
    if node_type in ("cache", "context", "run")
}

# An erased revision whose words its memory keeps takes nothing from those who read it.
# The first part stays apart because it lies in one shard, and the edges in any.
_READERS = Query("""
    WITH node AS MATERIALIZED (
        SELECT * FROM unnest(%(ids)s::bigint[], %(numbers)s::int[]) AS erased (id, number)
        WHERE NOT EXISTS (
            SELECT 1 FROM revisions r JOIN memories m ON (m.space, m.id) = (r.space, r.record_id)
            WHERE r.space = %(space)s AND (r.record_id, r.number) = (erased.id, erased.number)
              AND r.changed_at = m.changed_at
        )
    )
    SELECT DISTINCT e.space, e.record_id
    FROM node JOIN edges e ON e.source_space = %(space)s AND e.source_id = node.id
    WHERE e.record_type = 'run' AND node.number IN (0, e.source_revision)
""")
_COPIES_ELSEWHERE = Query("""
    SELECT DISTINCT r.space, r.id
    FROM edges e JOIN runs r ON (r.space, r.id) = (e.space, e.record_id)
    WHERE e.source_space = ANY(%(spaces)s::uuid[]) AND e.space <> e.source_space
      AND e.source_type = 'run' AND e.record_type = 'run' AND NOT e.is_bridge
      AND (r.parent_space, r.parent_id) IS DISTINCT FROM (e.source_space, e.source_id)
""")
# Expired or not: until it is swept, a record comes back if the clock is set back.
_IS_KEPT = {t: t.c.hidden_at.is_(None) & ~cut_off(t.c.space, t.c.id) for t in (Run, Context)}
_KEPT_RUNS = Select(Run, listed(Run.c), _IS_KEPT[Run])
_KEPT_CONTEXTS = Select(Context, listed(Context.c), _IS_KEPT[Context])
_RUNS_OF_OWNERS = Query(
    sa.select(Run.c.space, Run.c.id).where(among(Run.c.space, "spaces"), _IS_KEPT[Run])
)


class CitingRevision(NamedTuple):
    space: UUID
    id: int
    number: int
    kind: str
    has_current_words: bool


class MemoryCount(NamedTuple):
    is_summary: bool
    labels_allow: bool
    memories: int
    chunks: int


def revisions_citing(
    tx: Transaction, ref_hash: bytes, only_in: UUID | None
) -> list[CitingRevision]:
    """Those with this provenance ref, with their spaces locked. Tenant-wide."""
    with tx.tenant_wide():
        while True:
            rows = [CitingRevision(*row) for row in _WITH_REF.run(tx, hash=ref_hash, space=only_in)]
            if not tx.lock({row.space for row in rows}):
                return rows


def used_elsewhere(tx: Transaction, space: UUID, through: int | None) -> set[Node]:
    """The records of a space, up to an id, that a record of another space was made from."""
    rows = _USED_ELSEWHERE.run(tx, space=space, through=through)
    return {Node(source_type, space, source_id) for source_type, source_id in rows}


def revisions_of(tx: Transaction, memories: Iterable[Ref]) -> list[Revision]:
    """Hidden ones too. Each memory's come oldest first."""
    return _REVISIONS.at(tx, memories)


def current_numbers(tx: Transaction, space: UUID, ids: list[int]) -> dict[int, int]:
    return dict(_CURRENT.run(tx, space=space, ids=ids).fetchall())


def live_contents(
    tx: Transaction, space: UUID, ids: list[int], *, whole: bool
) -> tuple[list[MemoryCount], dict[NodeType, list[Ref]]]:
    """Of these records, or of the whole space: memories counted, others listed. Tenant-wide."""
    params = {"space": space, "ids": ids, "whole": whole}
    with tx.tenant_wide():
        return [MemoryCount(*row) for row in _MEMORY_COUNTS.run(tx, **params)], {
            node_type: [Ref(space, id_) for id_ in statement.column(tx, **params)]
            for node_type, statement in _LIVE_IDS.items()
        }


def runs_that_read(tx: Transaction, nodes: Collection[Node]) -> set[Ref]:
    """The runs that read these memories or revisions, whoever may open them."""
    with tx.tenant_wide():
        return {
            Ref(*row)
            for space, group in by_space(nodes).items()
            for row in _READERS.run(tx, **node_params(space, group))
        }


def runs_of_owners(
    tx: Transaction, spaces: Collection[UUID], through: Mapping[UUID, int]
) -> set[Ref]:
    """Up to an id, in the spaces for which one is given. Tenant-wide."""
    if not spaces:
        return set()
    with tx.tenant_wide():
        runs = [Ref(*row) for row in _RUNS_OF_OWNERS.run(tx, spaces=list(spaces))]
    return {run for run in runs if run.id <= through.get(run.space, run.id)}


def copies_elsewhere(tx: Transaction, spaces: Collection[UUID]) -> set[Ref]:
    """Other owners' runs into which a run of these spaces was copied. Tenant-wide."""
    if not spaces:
        return set()
    with tx.tenant_wide():
        return {Ref(*row) for row in _COPIES_ELSEWHERE.run(tx, spaces=list(spaces))}


def kept_runs(tx: Transaction, refs: Collection[Ref]) -> dict[Ref, Run]:
    """Those that are not hidden. Tenant-wide."""
    if not refs:
        return {}
    with tx.tenant_wide():
        return {run.ref: run for run in _KEPT_RUNS.at(tx, refs)}


def kept_contexts(tx: Transaction, refs: Collection[Ref]) -> list[Context]:
    return _KEPT_CONTEXTS.at(tx, refs)
