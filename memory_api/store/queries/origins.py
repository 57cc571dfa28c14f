"""Keep an erased memory from coming back by a repeated import, promotion or write."""

from collections.abc import Collection, Iterable, Mapping
from uuid import UUID

from memory_api.core.chat_messages import Message, origin_of, role_of
from memory_api.core.ids import Ref, by_space
from memory_api.store.payload import origin_hash, ref_hash
from memory_api.store.queries.lineage import node_params
from memory_api.store.sql import Later, Query
from memory_api.store.tables.erasure import ErasedOrigin, RepeatedOrigin
from memory_api.store.transaction import Transaction
from retention.cascade import Node

_BLOCKING = """
    INSERT INTO erased_origins (space, tenant_id, origin_hash)
    SELECT DISTINCT r.space, r.tenant_id, r.origin_hash
    FROM {table} r JOIN unnest(%(ids)s::bigint[], %(numbers)s::int[]) AS node (id, number)
        ON r.record_id = node.id AND node.number IN (0, r.{number})
    WHERE r.space = %(space)s AND r.record_id = ANY(%(ids)s) AND r.origin_hash IS NOT NULL
    ON CONFLICT DO NOTHING RETURNING origin_hash
"""
_BLOCK = [
    Query(_BLOCKING.format(table="revisions", number="number")),
    Query(_BLOCKING.format(table="repeated_origins", number="revision")),
]
_REPEAT = Query("""
    INSERT INTO repeated_origins (space, record_id, revision, origin_hash, tenant_id)
    SELECT space, id, revision, %(hash)s, tenant_id FROM memories
    WHERE space = %(space)s AND id = %(id)s ON CONFLICT DO NOTHING
""")
_REPEATED_BY = Query("""
    SELECT record_id, array_agg(origin_hash) FROM repeated_origins
    WHERE space = %(space)s AND origin_hash = ANY(%(hashes)s) GROUP BY record_id
""")

# The origins under a cutoff are blocked only as their memories are destroyed, and those of
# withdrawn memories only until they return.
_ERASED = Query("""
    SELECT origin_hash FROM erased_origins WHERE space = %(space)s AND origin_hash = ANY(%(hashes)s)
    UNION ALL
    SELECT origin_hash FROM revisions
    WHERE space = %(space)s AND origin_hash = ANY(%(hashes)s)
      AND record_id <= (SELECT max(through) FROM cutoffs WHERE space = %(space)s)
    UNION ALL
    SELECT origin_hash FROM revisions
    WHERE tenant_id = %(tenant)s AND space = %(space)s AND withdrawn_at IS NOT NULL
      AND origin_hash = ANY(%(hashes)s)
    UNION ALL
    SELECT origin_hash FROM repeated_origins
    WHERE space = %(space)s AND origin_hash = ANY(%(hashes)s)
      AND record_id <= (SELECT max(through) FROM cutoffs WHERE space = %(space)s)
""")
_UNDER_REF = Query("""
    SELECT DISTINCT origin_hash FROM revisions
    WHERE space = %(space)s AND ref_hash = %(ref)s AND origin_hash = ANY(%(hashes)s)
""")


def block(tx: Transaction, nodes: Collection[Node]) -> None:
    """Record the origins of these memories and revisions as erased. Tenant-wide."""
    with tx.tenant_wide():
        for space, group in by_space(nodes).items():
            params = node_params(space, group)
            if hashes := [h.hex() for query in _BLOCK for h in query.column(tx, **params)]:
                tx.write_to_ledger("origins", space=space, hashes=hashes)
    # The ledger has these ids already, in the erasure's own entry.
    tx.add_missing([_of_id(tx, n) for n in nodes if n.type in ("memory", "summary", "revision")])


def id_origin(memory: Ref, revision: int = 0) -> str:
    """The origin that stands for a memory, or one revision of it, when an export comes back."""
    return f"record/{memory.public('mem')}" + (f"/{revision}" if revision else "")


def note_emptied(tx: Transaction, space: UUID) -> None:
    """Leave a trace of a space whose last record has gone, so that its ids stay this tenant's."""
    digest = tx.keys.digest("emptied space", space)
    tx.add_missing([ErasedOrigin.new(space=space, tenant_id=tx.tenant.id, origin_hash=digest)])


def note_repeat(tx: Transaction, memory: Ref, origin: str | None) -> None:
    """This origin said what the memory says, so it must not bring the memory back either."""
    if origin:
        digest = origin_hash(tx.keys, memory.space, origin)
        with tx.tenant_wide():
            _REPEAT.run(tx, space=memory.space, id=memory.id, hash=digest)


def repeated_by(
    tx: Transaction, space: UUID, hashes: Collection[bytes | None]
) -> dict[int, list[bytes]]:
    """By the id of a record, those of these origins that `note_repeat` gave it."""
    return dict(_REPEATED_BY.run(tx, space=space, hashes=list(hashes)).fetchall()) if hashes else {}


def note_said(tx: Transaction, run: Ref, messages: Iterable[Message]) -> None:
    """Once the run is erased, an adapter that kept its user's messages cannot promote them."""
    origins = {origin_of(message) for message in messages if role_of(message) == "user"} - {None}
    address = {"space": run.space, "tenant_id": tx.tenant.id, "record_id": run.id, "revision": 0}
    hashes = (origin_hash(tx.keys, run.space, origin) for origin in origins)
    tx.add_missing([RepeatedOrigin.new(**address, origin_hash=digest) for digest in hashes])


def note_logged(tx: Transaction, run: Ref, hashes: Mapping[int, bytes]) -> None:
    """A conversation's messages by number, which `block` takes as revisions of its run."""
    address = {"space": run.space, "tenant_id": tx.tenant.id, "record_id": run.id}
    tx.add(*(RepeatedOrigin.new(**address, revision=n, origin_hash=h) for n, h in hashes.items()))


def erased(tx: Transaction, space: UUID, origins: Collection[str]) -> set[str]:
    return erased_later(tx, space, origins)()


def erased_later(tx: Transaction, space: UUID, origins: Collection[str]) -> Later[set[str]]:
    by_hash = {origin_hash(tx.keys, space, origin): origin for origin in origins}
    rows = _ERASED.soon(tx, space=space, hashes=list(by_hash)) if by_hash else ()
    return lambda: {by_hash[found] for (found,) in rows}


def stored(tx: Transaction, space: UUID, ref: str, origins: Collection[str]) -> set[str]:
    """Those that any revision with this `provenance.ref` has. Only the ref is indexed."""
    by_hash = {origin_hash(tx.keys, space, origin): origin for origin in origins}
    found = _UNDER_REF.column(tx, space=space, ref=ref_hash(tx.keys, ref), hashes=list(by_hash))
    return {by_hash[digest] for digest in found}


def erased_hashes(tx: Transaction, space: UUID, hashes: Collection[bytes | None]) -> set[bytes]:
    return set(_ERASED.column(tx, space=space, hashes=list(hashes))) if hashes else set()


def _of_id(tx: Transaction, node: Node) -> ErasedOrigin:
    digest = origin_hash(tx.keys, node.space, id_origin(Ref(node.space, node.id), node.revision))
    return ErasedOrigin.new(space=node.space, tenant_id=tx.tenant.id, origin_hash=digest)
