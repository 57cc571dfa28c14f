"""Follow and mend the links from superseded memories to those that replaced them."""

from collections.abc import Collection
from uuid import UUID

from memory_api.core.ids import Ref, by_space
from memory_api.store.conditions import labels_allow, listed, live_in_space, withdrawal_allows
from memory_api.store.sql import Query, Select, alias, among, as_sql, param
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction

m = Memory.c
_M = alias(Memory, "m")
# Every table in a recursive statement must name the space, or Citus cannot send it to one shard.
_SERVES = as_sql(
    (_M.status == "active") & live_in_space(_M) & labels_allow(_M) & withdrawal_allows(_M)
)

_SERVING = Query(f"""
    SELECT id FROM memories m WHERE space = %(space)s AND id = ANY(%(ids)s::bigint[]) AND {_SERVES}
""")
_ONWARD = Query(f"""
    WITH RECURSIVE chain AS (
        SELECT id, superseded_by FROM memories
        WHERE space = %(space)s AND id = ANY(%(ids)s::bigint[])
        UNION
        SELECT m.id, m.superseded_by FROM chain
        JOIN memories m ON m.space = %(space)s AND m.id = chain.superseded_by
    )
    SELECT m.id, m.superseded_by, {_SERVES}
    FROM chain JOIN memories m ON m.space = %(space)s AND m.id = chain.id
""")
_LINKED = Select(
    Memory,
    m.space == param("space"),
    m.superseded_by.is_not(None),
    among(m.superseded_by, "ids") | listed(m),
)


def of(tx: Transaction, memories: Collection[Memory]) -> dict[Ref, Ref]:
    """For each that is superseded, the nearest successor that is active and the caller can read.

    Only links to memories other than these cost a query. The caller must be able to read these.
    """
    linked = [memory for memory in memories if memory.superseded_by]
    at_hand = {memory.ref for memory in memories if _serves(tx, memory)} if linked else ()
    found = {}
    for space, group in by_space(linked).items():
        wanted = {memory.superseded_by for memory in group if memory.superseded_by}
        serving = {id_ for id_ in wanted if Ref(space, id_) in at_hand}
        if wanted - serving:
            serving.update(_SERVING.column(tx, space=space, ids=[*wanted - serving]))
        chain = onward(tx, space, wanted - serving) if wanted - serving else {}
        serving.update(id_ for id_, (_, serves) in chain.items() if serves)
        passed = {id_: after for id_, (after, _) in chain.items() if id_ not in serving}
        for memory in group:
            if (id_ := _beyond(passed, memory.superseded_by)) and id_ in serving:
                found[memory.ref] = Ref(space, id_)
    return found


def onward(
    tx: Transaction, space: UUID, ids: Collection[int]
) -> dict[int, tuple[int | None, bool]]:
    """These and all their successors, each with its link and whether it serves this caller."""
    with tx.tenant_wide():
        rows = _ONWARD.run(tx, space=space, ids=list(ids))
        return {id_: (after, serves) for id_, after, serves in rows}


def bridge(tx: Transaction, space: UUID, ids: list[int], *, only_inferred: bool = False) -> None:
    """What these had replaced passes to their own successors, or is current again."""
    with tx.tenant_wide():
        linked = _LINKED.all(tx, space=space, ids=ids)
        passed = dict.fromkeys(ids)
        passed |= {memory.id: memory.superseded_by for memory in linked if memory.id in passed}
        for memory in linked:
            if memory.id not in passed and (memory.link_is_inferred or not only_inferred):
                tx.update(memory, superseded_by=_beyond(passed, memory.superseded_by))


def _serves(tx: Transaction, memory: Memory) -> bool:
    has_gone = memory.hidden_at or (memory.expires_at and memory.expires_at <= tx.now)
    return memory.status == "active" and not has_gone


def _beyond(passed: dict[int, int | None], id_: int | None) -> int | None:
    for _ in passed:
        if id_ not in passed:
            break
        id_ = passed[id_]
    return id_
