"""Find statements by the slots that their words fill."""

from collections.abc import Iterable
from uuid import UUID

from memory_api.core.ids import Ref, by_space
from memory_api.store.queries.memories import ALLOWED_IN_SPACE, Version
from memory_api.store.sql import Later, Query, column_list, id_array
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction

# OFFSET 0 has it start from the few that fill a slot, where it would read all the owner's memories.
_FILLED = f"""
    (SELECT * FROM revisions WHERE space = %(space)s AND slots <> '{{}}' OFFSET 0) r,
    LATERAL (SELECT * FROM memories WHERE space = %(space)s AND id = r.record_id OFFSET 0) m
    WHERE m.revision = r.number AND m.status = 'active' AND {ALLOWED_IN_SPACE}
"""
_FILLING = Query(f"""
    SELECT {column_list(Memory, "m")}, {column_list(Revision, "r")}
    FROM {_FILLED} AND r.slots && %(slots)s::bigint[]
    ORDER BY m.superseded_by IS NOT NULL, m.id DESC LIMIT %(limit)s
""")
_CONTESTED = Query(f"""
    WITH filled AS (
        SELECT m.id, m.part_of, r.slots, m.superseded_by IS NOT NULL AS is_old FROM {_FILLED}
    )
    SELECT own.id, own.slots, other.id, other.slots FROM filled own, filled other
    WHERE (own.id = ANY(%(ids)s::bigint[]) OR own.part_of = ANY(%(ids)s::bigint[]))
      AND other.id <> own.id AND other.slots && own.slots
    ORDER BY own.is_old OR other.is_old, other.id DESC LIMIT %(limit)s
""")


def contested(tx: Transaction, refs: Iterable[Ref], limit: int) -> Later[dict[Ref, set[int]]]:
    """Those of these memories, or of their statements, that share a slot, and with whom they do."""
    asked = {
        space: _CONTESTED.soon(tx, space=space, ids=id_array(ref.id for ref in own), limit=limit)
        for space, own in by_space(refs).items()
    }
    return lambda: {
        Ref(space, row[n]): set(row[n + 1])
        for space, rows in asked.items()
        for row in rows
        for n in (0, 2)
    }


def filling(tx: Transaction, space: UUID, slots: list[int], limit: int) -> list[Version]:
    """Active memories that fill one of these, the current ones first."""
    rows = _FILLING.run(tx, space=space, slots=slots, limit=limit)
    return [Version.from_values(row) for row in rows]
