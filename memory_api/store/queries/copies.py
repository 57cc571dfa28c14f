"""Read a space's search index into memory, and the versions that say whether it is current."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memory_api.db.pool import Database
from memory_api.ml.ranking.candidates import Candidates
from memory_api.store.conditions import CUTOFF
from memory_api.store.index.cache import Key
from memory_api.store.index.copies import Patch, Rows, paged
from memory_api.store.index.vector_map import Salts, vector_map
from memory_api.store.index.versions import VERSION_BYTES, Span
from memory_api.store.queries.search import KIND, VERSION
from memory_api.store.sql import Query, as_sql, id_array
from memory_api.store.tables.memories import LABELLED
from memory_api.store.transaction import Transaction

PAGE_CHUNKS = 2048

_TRAIL = Query("SELECT trail FROM index_versions WHERE space = %(space)s")
_VERSIONS = Query(f"""
    SELECT tenant_id, space, substr(trail, 1, {VERSION_BYTES}) FROM index_versions
    WHERE space = ANY(%(spaces)s::uuid[])
""")

_CHUNKS = "chunks WHERE space = %(space)s AND generation = %(generation)s"
# Of each span, as many whole memories as make a page. The rows come back packed in a few values,
# which NumPy reads without a loop in Python. A FULL JOIN can only be hashed or merged: with no
# statistics yet, a plain one may be planned as a loop.
_PAGES = Query(f"""
    SELECT span.first, page.last, span.last, {VERSION}, found.*
    FROM unnest(%(firsts)s::bigint[], %(lasts)s::bigint[]) span (first, last),
    LATERAL (
        SELECT coalesce((
            SELECT record_id FROM {_CHUNKS} AND record_id BETWEEN span.first AND span.last
            ORDER BY record_id OFFSET %(page)s - 1 LIMIT 1), span.last) AS last OFFSET 0
    ) page,
    LATERAL (
        SELECT string_agg(fixed, '') AS fixed, string_agg(terms, '') AS terms
        FROM (
            SELECT m.fixed || c.fixed AS fixed, c.terms
            FROM (
                SELECT m.id, m.revision,
                       int8send(m.id) || timestamptz_send(m.observed_at)
                       || timestamptz_send(least(m.expires_at, m.archive_at, 'infinity'))
                       || boolsend({LABELLED} OR m.withdrawn_at IS NOT NULL)
                       || CASE m.trust WHEN 'unconfirmed' THEN '\\x00' WHEN 'stated' THEN '\\x01'
                                       ELSE '\\x02'::bytea END
                       || int2send(({KIND})::smallint) || int8send(coalesce(m.part_of, 0))
                       || int8send(coalesce(m.superseded_by, 0)) AS fixed
                FROM memories m
                WHERE m.space = %(space)s AND m.id BETWEEN span.first AND page.last
                  AND m.status = 'active' AND m.hidden_at IS NULL AND m.id > {as_sql(CUTOFF)}
                OFFSET 0
            ) m
            FULL JOIN (
                SELECT record_id, revision, number, terms,
                       int4send(length(terms)) || int4send(words) || speaker || int8send(episode)
                       || int8send(coalesce(salt, 0)) || record_send(ROW(vector)) AS fixed
                FROM {_CHUNKS} AND record_id BETWEEN span.first AND page.last OFFSET 0
            ) c ON (c.record_id, c.revision) = (m.id, m.revision)
            WHERE num_nulls(m.id, c.record_id) = 0
            ORDER BY m.id, c.number
        ) active
    ) found
""")
_FIXED: list[Any] = [
    ("memory_id", ">i8"),
    ("observed_at", ">i8"),
    ("ends_at", ">i8"),
    ("is_labelled", "?"),
    ("trust", "i1"),
    ("kind", ">i2"),
    ("part_of", ">i8"),
    ("superseded_by", ">i8"),
    ("term_bytes", ">i4"),
    ("words", ">i4"),
    ("speaker", np.uint32, 2),
    ("episode", ">i8"),
    ("salt", ">i8"),
    # The vector comes in a record, since the role may be unable to name pgvector's own function.
    ("record_header", ">i4", 3),
    ("dimensions", ">i2"),
    ("unused", ">i2"),
]
_POSTGRES_EPOCH = 946_684_800
_NEVER = 2**62


def trail(tx: Transaction, space: UUID) -> bytes:
    """Empty if the space has never had a memory, or has no record left."""
    return _TRAIL.value(tx, space=space) or b""


def versions(database: Database, spaces: Sequence[UUID]) -> dict[Key, bytes]:
    """Of any tenants, in one statement."""
    if not spaces:
        return {}
    with database.connection() as connection:
        rows = _VERSIONS.run(connection, spaces=list(spaces))
        return {(tenant, space): version for tenant, space, version in rows}


def patches(tx: Transaction, space: UUID, spans: Sequence[Span]) -> Iterator[Patch]:
    """A page at a time. Past row security, since the copy serves every caller."""
    while spans:
        firsts, lasts = map(id_array, zip(*spans, strict=True))
        with tx.tenant_wide():
            pages = _PAGES.run(tx, space=space, firsts=firsts, lasts=lasts, page=PAGE_CHUNKS)
            found = pages.fetchall()
        for first, last, _, version, fixed, terms in found:
            rows = _rows(tx, space, fixed or b"", terms or b"")
            yield Patch((first, last), rows, version or b"")
        spans = [(last + 1, end) for _, last, end, *_ in found if last < end]


def _rows(tx: Transaction, space: UUID, fixed: bytes, terms: bytes) -> Rows:
    dimensions = int(np.frombuffer(fixed, _FIXED, 1)["dimensions"][0]) if fixed else 0
    rows = np.frombuffer(fixed, [*_FIXED, ("vector", ">f2", (dimensions,))])
    vectors = _vectors(tx, space, rows["vector"], rows["salt"])
    chunks = Candidates(
        memory_id=rows["memory_id"].astype(np.int64),
        similarity=np.zeros(len(rows), np.float32),
        terms=np.frombuffer(terms, np.uint32),
        term_counts=rows["term_bytes"].astype(np.int32) // 4,
        words=rows["words"].astype(np.int32),
        speaker=rows["speaker"].flatten(),
        episode=rows["episode"].astype(np.int64),
        observed_at=rows["observed_at"] / 1e6 + _POSTGRES_EPOCH,
        trust=rows["trust"].astype(np.int8),
        kind=rows["kind"].astype(np.int8),
        part_of=rows["part_of"].astype(np.int64),
        superseded_by=rows["superseded_by"].astype(np.int64),
        signs=np.packbits(vectors > 0, axis=1),
    )
    ends_at = np.minimum(rows["ends_at"], _NEVER) + _POSTGRES_EPOCH * 10**6
    return Rows(chunks, ends_at, rows["is_labelled"].copy(), paged(vectors))


def _vectors(
    tx: Transaction, space: UUID, stored: NDArray[np.float16], salts: Salts
) -> NDArray[np.float32]:
    """The one place where a search reads stored vectors."""
    if not len(stored):
        return stored.astype(np.float32)
    keyed = vector_map(tx.keys, space, stored.shape[1])
    vectors = keyed.from_stored(stored, salts)
    if not salts.all():
        vectors[salts == 0] = keyed.on_grid(stored[salts == 0])
    return vectors
