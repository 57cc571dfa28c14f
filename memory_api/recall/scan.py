"""Read one space's index exactly, over the rows that the caller may see and no others.

Every statistic of the ranking comes from these rows, so no score tells of a hidden memory.
"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from pgvector import HalfVector

from memory_api.database.transaction import Transaction
from memory_api.database.visibility import labels_allow, live_in_space
from memory_api.ids import Ref
from memory_api.memories.payload import key_hash, namespace_hashes
from memory_api.ranking.candidates import Candidates
from memory_api.recall.schemas import SearchRequest

_SEARCHABLE = (
    f"{live_in_space('m')} AND {labels_allow('m')} AND m.status = 'active' "
    "AND coalesce(m.archive_at > %(now)s, true)"
)

_FILTERS = {
    "kinds": "m.kind = ANY(%(kinds)s)",
    "tags": "m.tags && %(tags)s::text[]",
    "sources": "m.source = ANY(%(sources)s)",
    "observed_after": "m.observed_at >= %(observed_after)s",
    "observed_before": "m.observed_at < %(observed_before)s",
    "min_outcome_score": "m.outcome_score >= %(min_outcome_score)s",
    "key": "m.key_hash = %(key)s",
    "namespace": "m.namespace_hashes = %(namespace)s::bigint[]",
}

# The rows come back packed in a few values, which NumPy reads without a loop in Python. A FULL
# JOIN can only be hashed or merged: with no statistics yet, a plain one may be planned as a loop.
_SCAN = """
    SELECT string_agg(fixed, ''), string_agg(terms, '')
    FROM (
        SELECT m.fixed || c.fixed AS fixed, c.terms
        FROM (
            SELECT m.id, m.revision,
                   int8send(m.id) || timestamptz_send(m.observed_at)
                   || CASE m.trust WHEN 'unconfirmed' THEN '\\x00' WHEN 'stated' THEN '\\x01'
                                   ELSE '\\x02'::bytea END AS fixed
            FROM memories m WHERE {where} OFFSET 0
        ) m
        FULL JOIN (
            SELECT record_id, revision, number, terms,
                   float8send(vector <#> %(vector)b) || int4send(length(terms))
                   || int4send(words) || speaker || int8send(episode) AS fixed
            FROM chunks WHERE space = %(space)s AND generation = %(generation)s OFFSET 0
        ) c ON (c.record_id, c.revision) = (m.id, m.revision)
        WHERE num_nulls(m.id, c.record_id) = 0
        ORDER BY m.id, c.number
    ) visible
"""
_FIXED = np.dtype(
    [
        ("memory_id", ">i8"),
        ("observed_at", ">i8"),
        ("trust", "i1"),
        ("distance", ">f8"),
        ("term_bytes", ">i4"),
        ("words", ">i4"),
        ("speaker", np.uint32, 2),
        ("episode", ">i8"),
    ]
)
_POSTGRES_EPOCH = 946_684_800


def candidates(
    tx: Transaction, space: UUID, request: SearchRequest, vector: NDArray[np.float32]
) -> Candidates:
    where, params = _where(tx, space, request)
    statement = _SCAN.format(where=where)
    ((packed, terms),) = tx.execute(statement, vector=HalfVector(vector), **params)
    rows = np.frombuffer(packed or b"", _FIXED)
    return Candidates(
        memory_id=rows["memory_id"].astype(np.int64),
        similarity=-rows["distance"].astype(np.float32),
        terms=np.frombuffer(terms or b"", np.uint32),
        term_counts=rows["term_bytes"].astype(np.int32) // 4,
        words=rows["words"].astype(np.int32),
        speaker=rows["speaker"].ravel(),
        episode=rows["episode"].astype(np.int64),
        observed_at=rows["observed_at"] / 1e6 + _POSTGRES_EPOCH,
        trust=rows["trust"].astype(np.int8),
    )


def newest_first(tx: Transaction, spaces: list[UUID], request: SearchRequest) -> list[Ref]:
    """For a search with no query."""
    dated = []
    for space in spaces:
        where, params = _where(tx, space, request)
        rows = tx.execute(f"SELECT m.updated_at, m.id FROM memories m WHERE {where}", **params)
        dated += [(updated_at, Ref(space, memory_id)) for updated_at, memory_id in rows]
    return [ref for _, ref in sorted(dated, reverse=True)]


def under_namespace(tx: Transaction, space: UUID, prefix: Sequence[str]) -> tuple[str, list[int]]:
    """A condition on the memory `m`, and the value of its parameter `prefix`."""
    condition = f"m.namespace_hashes[1:{len(prefix)}] = %(prefix)s::bigint[]"
    return condition, namespace_hashes(tx.keys, space, prefix)


def _where(tx: Transaction, space: UUID, request: SearchRequest) -> tuple[str, dict[str, Any]]:
    given = request.filter.model_dump(exclude_none=True) if request.filter else {}
    conditions = [_SEARCHABLE, *(sql for name, sql in _FILTERS.items() if name in given)]
    given["key"] = key_hash(tx.keys, space, given.get("key"))
    given["namespace"] = namespace_hashes(tx.keys, space, given.get("namespace", []))
    if request.namespace_prefix:
        condition, given["prefix"] = under_namespace(tx, space, request.namespace_prefix)
        conditions.append(condition)
    return " AND ".join(conditions), {**given, "space": space}
