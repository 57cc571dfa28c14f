"""Scan one space's search index, over the rows that the caller may see and no others.

Every statistic of the ranking comes from these rows, so no score tells of a hidden memory.
Each shape of statement is built once.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from pgvector import HalfVector

from memory_api.core.ids import Ref
from memory_api.ml.ranking.candidates import EPISODE, OTHER, STATEMENT, Candidates
from memory_api.ml.ranking.standing import (
    ALLERGY_TERMS,
    CORRECTION,
    MOST_CORRECTIONS,
    NEED_TERMS,
    Standing,
)
from memory_api.store.conditions import labels_allow, live_in_space
from memory_api.store.payload import key_hash, namespace_hashes
from memory_api.store.sql import Cursor, Query, alias, as_sql, id_array
from memory_api.store.tables.memories import LABELLED, Memory
from memory_api.store.transaction import Transaction

_ALLOWED = as_sql(labels_allow(alias(Memory, "m")))
_SEARCHABLE = (
    f"{as_sql(live_in_space(alias(Memory, 'm')))} AND {_ALLOWED} AND m.status = 'active' "
    "AND coalesce(m.archive_at > %(now)s, true)"
)
# The ids of the rest, but for those under a cutoff or with no chunks. Each reason has an index.
_UNSEARCHABLE = " UNION ALL ".join(
    f"SELECT id FROM memories m WHERE tenant_id = %(tenant)s AND space = %(space)s AND {reason}"
    for reason in (
        "hidden_at IS NOT NULL",
        "expires_at <= %(now)s AND hidden_at IS NULL",
        "status <> 'active' AND pending_revision IS NOT NULL",
        "archive_at <= %(now)s AND archived_at IS NULL",
        f"%(space)s <> %(own_space)s AND ({LABELLED}) AND NOT {_ALLOWED}",
    )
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
    "prefix": "m.namespace_hashes[1:cardinality(%(prefix)s::bigint[])] = %(prefix)s::bigint[]",
}

_KIND = (
    f"CASE WHEN m.kind = 'episode' THEN {EPISODE} "
    f"WHEN m.kind IN ('fact', 'preference') THEN {STATEMENT} ELSE {OTHER} END"
)

# The rows come back packed in a few values, which NumPy reads without a loop in Python. A FULL
# JOIN can only be hashed or merged: with no statistics yet, a plain one may be planned as a loop.
_SCAN = """
    SELECT string_agg(fixed, '') AS fixed, string_agg(terms, '') AS terms
    FROM (
        SELECT m.fixed || c.fixed AS fixed, c.terms
        FROM (
            SELECT m.id, m.revision,
                   int8send(m.id) || timestamptz_send(m.observed_at)
                   || CASE m.trust WHEN 'unconfirmed' THEN '\\x00' WHEN 'stated' THEN '\\x01'
                                   ELSE '\\x02'::bytea END
                   || int2send(({kind})::smallint) || int8send(coalesce(m.part_of, 0))
                   || int8send(coalesce(m.superseded_by, 0)) AS fixed
            FROM memories m WHERE {where} AND {memories} OFFSET 0
        ) m
        FULL JOIN (
            SELECT record_id, revision, number, terms,
                   int4send(length(terms)) || int4send(words) || speaker || int8send(episode)
                   || {distance} || bit_send(binary_quantize(vector)) AS fixed
            FROM chunks
            WHERE space = %(space)s AND generation = %(generation)s AND {chunks} OFFSET 0
        ) c ON (c.record_id, c.revision) = (m.id, m.revision)
        WHERE num_nulls(m.id, c.record_id) = 0
        ORDER BY m.id, c.number
    ) visible
"""
_FIXED: list[Any] = [
    ("memory_id", ">i8"),
    ("observed_at", ">i8"),
    ("trust", "i1"),
    ("kind", ">i2"),
    ("part_of", ">i8"),
    ("superseded_by", ">i8"),
    ("term_bytes", ">i4"),
    ("words", ">i4"),
    ("speaker", np.uint32, 2),
    ("episode", ">i8"),
    ("distance", ">f8"),
    ("dimensions", ">i4"),
]
_DISTANCE = "float8send(vector <#> %(vector)b)"
_NO_DISTANCE = "float8send(0)"

_UNLESS_PACKED = """
    SELECT * FROM ({scan} OFFSET 0) found
    WHERE NOT EXISTS (
        SELECT FROM chunk_blocks WHERE space = %(space)s AND generation = %(generation)s)
"""
# The subquery hides the ids from the planner, which would weigh each, and might then scan.
_LISTED = "{id} = ANY((SELECT %(ids)s::bigint[])::bigint[])"
_IN_SPAN = "{id} BETWEEN span.first AND span.last"
_PER_SPAN = """
    SELECT span.*, found.*
    FROM unnest(%(firsts)s::bigint[], %(lasts)s::bigint[]) span (first, last),
         LATERAL ({scan}) found
    WHERE found.fixed IS NOT NULL
"""
_IDS = "SELECT string_agg(int8send(m.id), '') FROM memories m WHERE {where}"
_UPDATE_TIMES = f"SELECT m.id, m.updated_at, {_KIND}, m.part_of FROM memories m WHERE {{where}}"
_HAS_TERM = """
    EXISTS (SELECT FROM chunks c, unnest(%({terms})s::bytea[]) term
            WHERE c.space = %(space)s AND c.generation = %(generation)s AND c.record_id = m.id
              AND c.revision = m.revision AND position(term IN c.terms) > 0)
"""
_STATEMENTS = f"""
    SELECT m.id, {_HAS_TERM.format(terms="allergy")}, {_HAS_TERM.format(terms="need")}
    FROM memories m WHERE {{where}} AND m.kind IN ('fact', 'preference')
    ORDER BY m.observed_at DESC, m.id DESC
"""
_CORRECTIONS = f"""
    SELECT m.id FROM memories m
    WHERE {{where}} AND m.kind = 'episode' AND {_HAS_TERM.format(terms="correction")}
    ORDER BY m.id DESC LIMIT {MOST_CORRECTIONS}
"""
_TURNS_BEFORE = """
    SELECT own.record_id, (
        SELECT m.id FROM memories m JOIN chunks c ON (c.record_id, c.revision) = (m.id, m.revision)
        WHERE {where} AND m.id < own.record_id AND m.part_of IS NULL
          AND (c.space, c.generation) = (own.space, own.generation)
          AND (c.episode, c.speaker) = (own.episode, own.speaker) AND c.episode <> 0
        ORDER BY m.id DESC LIMIT 1)
    FROM chunks own
    WHERE own.space = %(space)s AND own.generation = %(generation)s AND own.number = 0
      AND own.record_id = ANY(%(ids)s::bigint[])
    ORDER BY own.record_id DESC
"""
# What a filter leaves out can still make an episode out of date.
_PINNED_AND_SUPERSEDED = f"""
    SELECT m.id, true, NULL::bigint FROM memories m WHERE {{where}} AND m.pinned
    UNION ALL
    SELECT m.id, false, m.part_of FROM memories m
    WHERE {_SEARCHABLE} AND m.superseded_by IS NOT NULL AND m.kind <> 'episode'
    ORDER BY 1 DESC
"""

_BLOCKS = Query("""
    SELECT first_id, last_id, packed FROM chunk_blocks
    WHERE space = %(space)s AND generation = %(generation)s
""")
# In one statement, so that it names all that is to be left out of these very blocks.
_BLOCKS_AND_EXCLUSIONS = Query(f"""
    {_BLOCKS.statement} UNION ALL
    SELECT NULL, (SELECT coalesce(max(through), 0) FROM cutoffs WHERE space = %(space)s),
           coalesce(string_agg(int8send(id), ''), '')
    FROM ({_UNSEARCHABLE}) unsearchable
""")

_POSTGRES_EPOCH = 946_684_800

Span = tuple[int, int]
"""The first and last of a range of ids."""


class Blocks(NamedTuple):
    """A space's packed blocks, and what in them is not to be searched."""

    packed: dict[Span, bytes]
    cutoff: int  # No id up to this one.
    excluded: NDArray[np.int64]


def _scan(distance: str, which: str = "true") -> str:
    memories, chunks = which.format(id="m.id"), which.format(id="record_id")
    return _SCAN.format(
        where="{where}", kind=_KIND, distance=distance, memories=memories, chunks=chunks
    )


_EXACT = _scan(_DISTANCE)
_EXACT_UNLESS_PACKED = _UNLESS_PACKED.format(scan=_EXACT)
_LOOK_UP = _scan(_DISTANCE, _LISTED)
_SIGNED = _PER_SPAN.format(scan=_scan(_NO_DISTANCE, _IN_SPAN))


@cache
def _query(template: str, where: str) -> Query:
    return Query(template.format(where=where))


@dataclass(frozen=True)
class Scan:
    """The current chunks of one space's memories that meet a condition."""

    tx: Transaction
    space: UUID
    where: str
    params: dict[str, Any]

    @classmethod
    def of_search(cls, tx: Transaction, space: UUID, filters: Mapping[str, Any] = {}) -> "Scan":
        """`filters` has a value for each name in `_FILTERS` that applies."""
        where = " AND ".join([_SEARCHABLE, *(_FILTERS[n] for n in _FILTERS if n in filters)])
        hashed = {
            "key": key_hash(tx.keys, space, filters.get("key")),
            "namespace": namespace_hashes(tx.keys, space, filters.get("namespace", [])),
            "prefix": namespace_hashes(tx.keys, space, filters.get("prefix", [])),
        }
        return cls(tx, space, where, {**filters, **hashed})

    @classmethod
    def whole(cls, tx: Transaction, space: UUID) -> "Scan":
        """For packing, which must leave out nothing that a search might come to see."""
        return cls(tx, space, "m.space = %(space)s", {})

    @property
    def is_filtered(self) -> bool:
        return self.where != _SEARCHABLE

    def exact(self, vector: NDArray[np.float32]) -> Candidates:
        (found,) = self._measured(_EXACT, vector)
        return found

    def exact_unless_packed(self, vector: NDArray[np.float32]) -> Candidates | None:
        """Asks in the same statement, so that an ordinary space pays no round trip for it."""
        return next(iter(self._measured(_EXACT_UNLESS_PACKED, vector)), None)

    def look_up(self, vector: NDArray[np.float32], ids: NDArray[np.int64]) -> Candidates:
        (found,) = self._measured(_LOOK_UP, vector, ids=id_array(ids.tolist()))
        return found

    def ids(self) -> NDArray[np.int64]:
        ((packed,),) = self._run(_IDS)
        return np.frombuffer(packed or b"", ">i8").astype(np.int64)

    def signed(self, spans: Sequence[Span]) -> list[tuple[Span, Candidates]]:
        """Each span that has chunks, with those chunks, compared with no query."""
        firsts, lasts = map(list, zip(*spans, strict=True))
        rows = self._run(_SIGNED, firsts=firsts, lasts=lasts)
        return [((first, last), _candidates(*packed)) for first, last, *packed in rows]

    def _run(self, template: str, **more: Any) -> Cursor:
        return _query(template, self.where).run(self.tx, space=self.space, **self.params, **more)

    def _measured(
        self, template: str, vector: NDArray[np.float32], **more: str
    ) -> list[Candidates]:
        return [_candidates(*row) for row in self._run(template, vector=HalfVector(vector), **more)]


def _candidates(packed: bytes | None, terms: bytes | None) -> Candidates:
    dimensions = int(np.frombuffer(packed, _FIXED, 1)["dimensions"][0]) if packed else 0
    rows = np.frombuffer(packed or b"", [*_FIXED, ("signs", np.uint8, (-(-dimensions // 8),))])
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
        kind=rows["kind"].astype(np.int8),
        part_of=rows["part_of"].astype(np.int64),
        superseded_by=rows["superseded_by"].astype(np.int64),
        signs=rows["signs"],
    )


def newest_first(
    tx: Transaction, spaces: list[UUID], filters: Mapping[str, Any]
) -> list[tuple[Ref, int, int | None]]:
    """For a search with no query: each memory, its kind and `part_of`.

    A statement comes right after its episode.
    """
    dated = []
    for space in spaces:
        rows = Scan.of_search(tx, space, filters)._run(_UPDATE_TIMES).fetchall()
        times = {memory_id: updated_at for memory_id, updated_at, _, _ in rows}
        for memory_id, _, kind, part_of in rows:
            lead = part_of if part_of in times else memory_id
            place = (times[lead], space, lead, lead == memory_id, memory_id)
            dated.append((place, (Ref(space, memory_id), kind, part_of)))
    return [found for _, found in sorted(dated, reverse=True)]


def newest_statements(tx: Transaction, space: UUID, filters: Mapping[str, Any]) -> Standing:
    """For a profile, or a context with no query."""
    hash_terms = tx.keys.term_hasher(space)
    allergy, need = ([hash_terms([term]) for term in own] for own in (ALLERGY_TERMS, NEED_TERMS))
    scan, correction = Scan.of_search(tx, space, filters), [hash_terms([CORRECTION])]
    rows = scan._run(_STATEMENTS, allergy=allergy, need=need).fetchall()
    return Standing(
        statements=[id_ for id_, _, _ in rows],
        allergies=[id_ for id_, is_allergy, _ in rows if is_allergy],
        needs=[id_ for id_, _, is_need in rows if is_need],
        corrections=[id_ for (id_,) in scan._run(_CORRECTIONS, correction=correction)],
    )


def turns_before(
    tx: Transaction, space: UUID, ids: list[int], filters: Mapping[str, Any]
) -> dict[Ref, Ref | None]:
    """For each of these messages, newest first, its speaker's last one in the same conversation."""
    rows = Scan.of_search(tx, space, filters)._run(_TURNS_BEFORE, ids=id_array(ids)) if ids else ()
    return {Ref(space, id_): before and Ref(space, before) for id_, before in rows}


def pinned_and_superseded(
    tx: Transaction, spaces: Iterable[UUID], filters: Mapping[str, Any]
) -> tuple[list[Ref], dict[Ref, Ref | None]]:
    """Newest first. Each superseded memory comes with its episode, if it has one."""
    pinned, superseded = [], {}
    for space in spaces:
        rows = Scan.of_search(tx, space, filters)._run(_PINNED_AND_SUPERSEDED)
        for id_, is_pin, part_of in rows:
            if is_pin:
                pinned.append(Ref(space, id_))
            else:
                superseded[Ref(space, id_)] = part_of and Ref(space, part_of)
    return pinned, superseded


def blocks(tx: Transaction, space: UUID) -> dict[Span, bytes]:
    return {
        (first, last): packed for first, last, packed in _BLOCKS.run(tx, space=space).fetchall()
    }


def blocks_with_exclusions(tx: Transaction, space: UUID) -> Blocks:
    """Past row security, which would hide the very ids to leave out. It reads no more than ids."""
    with tx.tenant_wide():
        rows = _BLOCKS_AND_EXCLUSIONS.run(tx, space=space).fetchall()
    ((cutoff, excluded),) = (row[1:] for row in rows if row[0] is None)
    packs = {(first, last): packed for first, last, packed in rows if first is not None}
    return Blocks(packs, cutoff, np.frombuffer(excluded, ">i8"))
