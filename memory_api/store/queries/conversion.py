"""Find what release 0.1.0 stored in the clear, and replace it. See `ops.conversion`."""

from collections.abc import Sequence
from uuid import UUID

from memory_api.store import labels, tags
from memory_api.store.queries import events, index
from memory_api.store.queries.batches import RowSet
from memory_api.store.sql import Query, column_list, id_array
from memory_api.store.tables.identity import IdempotencyRecord, sealed_result
from memory_api.store.tables.index import Chunk
from memory_api.store.tables.keys import RecordKey
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction

_KEYS = RecordKey.__table__.fullname
_DESCRIBED = "(t.clear_tags <> '{}' OR t.readers <> '{}' OR t.purposes <> '{}')"

REVISIONS = RowSet(Revision, _DESCRIBED)
MEMORIES = RowSet(Memory, _DESCRIBED)
CHUNKS = RowSet(Chunk, "t.salt IS NULL")

# OFFSET 0 keeps each cast to an array out of the UPDATE's SET, where Citus would refuse it.
_SET_HASHES = Query(f"""
    UPDATE {_KEYS} k SET tag_hashes = new.hashes
    FROM (
        SELECT record_id, id, hashes::bigint[]
        FROM unnest(%(ids)s::bigint[], %(keys)s::bigint[], %(hashes)s::text[])
            AS given (record_id, id, hashes) OFFSET 0
    ) new
    WHERE k.space = %(space)s AND k.record_id = ANY(%(ids)s::bigint[])
      AND (k.record_id, k.id) = (new.record_id, new.id)
""")
_UNTAG = """
    UPDATE {table} t SET clear_tags = NULL, tags_key = new.tags_key
    FROM unnest(%(ids)s::bigint[], %(numbers)s::int[], %(keys)s::bigint[])
        AS new (id, number, tags_key)
    WHERE t.space = %(space)s AND t.{id} = ANY(%(ids)s::bigint[])
      AND (t.{id}, t.{number}) = (new.id, new.number)
"""
_UNTAG_REVISIONS = Query(_UNTAG.format(table="revisions", id="record_id", number="number"))
_UNTAG_MEMORIES = Query(_UNTAG.format(table="memories", id="id", number="revision"))
_TAGS_KEYS = Query("""
    SELECT record_id, number, tags_key FROM revisions
    WHERE space = %(space)s AND record_id = ANY(%(ids)s::bigint[])
""")
_PURPOSES_OF_EVENTS = Query(
    "SELECT DISTINCT purposes FROM events WHERE tenant_id = %(tenant)s AND purposes <> '{}'"
)
_HASH_IN_EVENTS = Query("""
    UPDATE events SET purposes = %(new)s::text[]
    WHERE tenant_id = %(tenant)s AND purposes = %(old)s::text[]
""")
_CLEAR_RESULTS = Query(f"""
    SELECT {column_list(IdempotencyRecord, "t")} FROM idempotency_records t
    WHERE tenant_id = %(tenant)s AND key_hash > %(after)s AND result -> 'sealed' IS NULL
    ORDER BY key_hash LIMIT %(limit)s FOR UPDATE
""")
_NOTE_PROGRESS = Query("""
    UPDATE tenants SET converted_through = %(space)s
    WHERE tenant_id = %(tenant)s AND converted_through < %(space)s
""")


def convert_revisions(tx: Transaction, revisions: Sequence[Revision]) -> None:
    """They are of one space, which is locked."""
    if tagged := [(row, row.clear_tags) for row in revisions if row.clear_tags]:
        store_tag_hashes(tx, tagged)
    changes = [(r, r.number, r.key_id) for r in revisions]
    _untag(tx, _UNTAG_REVISIONS, changes)
    labelled = [row for row in revisions if labels.is_unconverted(tx, row)]
    intact = {row.place: (row, payload) for row, payload in labels.opened(tx, labelled)}
    for row in labelled:
        columns = labels.columns(tx, labels.of(tx, row))
        if row.place in intact:
            names = labels.names(tx, row.changed(**columns))
            columns["sealed"] = labels.with_names(tx, *intact[row.place], names)
        tx.update(row, **columns)


def convert_memories(tx: Transaction, memories: Sequence[Memory]) -> None:
    """The same, once their revisions are done."""
    rows = _TAGS_KEYS.run(tx, space=memories[0].space, ids=[memory.id for memory in memories])
    keys = {(record_id, number): key for record_id, number, key in rows}
    changes = [(m, m.revision, keys.get((m.id, m.revision))) for m in memories]
    _untag(tx, _UNTAG_MEMORIES, changes)
    for memory in memories:
        if labels.is_unconverted(tx, memory):
            tx.update(memory, **labels.columns(tx, labels.of(tx, memory)))


def store_tag_hashes(tx: Transaction, tagged: Sequence[tuple[Revision, list[str]]]) -> None:
    """For revisions of one space."""
    space = tagged[0][0].space
    _SET_HASHES.run(
        tx,
        space=space,
        ids=[row.record_id for row, _ in tagged],
        keys=[row.key_id for row, _ in tagged],
        hashes=[id_array(tags.hashes(tx.keys, space, names)) for _, names in tagged],
    )


def _untag(
    tx: Transaction, statement: Query, changes: Sequence[tuple[Memory | Revision, int, int | None]]
) -> None:
    if new := [(row.ref.id, number, key) for row, number, key in changes if row.clear_tags]:
        ids, numbers, keys = map(list, zip(*new, strict=True))
        space = changes[0][0].space
        statement.run(tx, space=space, ids=ids, numbers=numbers, keys=keys, changing=ids)


def convert_chunk(tx: Transaction, chunk: Chunk, terms: bytes) -> None:
    (mapped,) = index.vector_columns(tx.keys, chunk.space, [chunk.vector.to_numpy()])
    tx.update(chunk, **mapped, terms=terms)


def clear_purposes_of_events(tx: Transaction) -> list[list[str]]:
    """Each list that any event has. Events outlive their owners, so they are not found by space."""
    found = _PURPOSES_OF_EVENTS.column(tx)
    return [purposes for purposes in found if purposes != _hashed(tx, purposes)]


def convert_events(tx: Transaction, purposes: list[str]) -> None:
    events.locked_head(tx)  # Or this could deadlock with their numbering.
    _HASH_IN_EVENTS.run(tx, old=purposes, new=_hashed(tx, purposes))


def _hashed(tx: Transaction, purposes: list[str]) -> list[str]:
    return [name if tx.keys.is_label_hash(name) else tx.keys.label_hash(name) for name in purposes]


def convert_results(tx: Transaction, after: bytes, limit: int) -> bytes | None:
    """Seal those of some idempotency records. Returns where to go on, unless none was left."""
    found = _CLEAR_RESULTS.run(tx, after=after, limit=limit)
    records = [IdempotencyRecord.from_values(values) for values in found]
    for record in records:
        tx.update(record, result=sealed_result(tx.keys, record.key_hash, record.result))
    return records[-1].key_hash if records else None


def note_progress(tx: Transaction, space: UUID) -> None:
    _NOTE_PROGRESS.run(tx, space=space)
