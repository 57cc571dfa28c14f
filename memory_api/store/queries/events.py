"""Add, number, read and prune the events of the feed.

An event is added in the transaction of the change that it reports, under its space's lock.
"""

import json
from collections.abc import Collection, Iterable
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from memory_api.core.ids import by_space
from memory_api.store.conditions import labels_allow, listed, of_tenant
from memory_api.store.queries import owners
from memory_api.store.sql import Delete, Query, Select, among, param
from memory_api.store.tables.audit import EventType, FeedEvent, FeedHead, KnownPrefix
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction
from retention.cascade import Node

_NUMBERED_AT_ONCE = 100_000
_PRUNED_AT_ONCE = 5000

# Readers that release 0.1.0 stored are concealed, which the tenant's key can undo.
_HASHED = "ARRAY(SELECT encode(sha256(convert_to(name, 'UTF8')), 'base64') FROM unnest({}) AS name)"
_CALLERS_READERS = Query(f"SELECT {_HASHED.format('%(reader_names)s::text[]')}")

_ADD = f"""
    INSERT INTO events (space, record_id, type, revision, tenant_id, at,
                        readers, purposes, sensitivity, prefixes)
    SELECT space, id,
           coalesce(%(type)s::text, CASE WHEN expires_at <= %(now)s THEN 'expired' END, 'erased'),
           coalesce(%(revision)s::int, revision), tenant_id, %(now)s,
           {_HASHED.format("readers")}, purposes, sensitivity, %(prefixes)s::bigint[]
    FROM memories WHERE space = %(space)s AND {{}}
    ON CONFLICT DO NOTHING
"""
_ADD_LISTED = Query(_ADD.format("id = ANY(%(ids)s::bigint[])"))
_ADD_CUT_OFF = Query(_ADD.format("id <= %(through)s AND hidden_at IS NULL"))
_FORGET_WITHDRAWN = Delete(
    FeedEvent, listed(FeedEvent.c, "record_id"), FeedEvent.c.type == "withdrawn"
)
_ANNOUNCE = Query("""
    UPDATE cutoffs SET announced = true WHERE space = %(space)s AND NOT announced RETURNING through
""")
_TRACES = [
    Query(f"SELECT true FROM {table} WHERE space = %(space)s AND tenant_id = %(tenant)s LIMIT 1")
    for table in ("owners", "erased_origins", "cutoffs", "events")
]
_KNOWN_PREFIXES = Select(KnownPrefix, of_tenant(KnownPrefix.c), among(KnownPrefix.c.hash, "hashes"))

_E = FeedEvent.c
_REDACTIONS = Delete(FeedEvent, listed(_E, "record_id"), _E.type == "redacted")
_ERASED_THROUGH = sa.cast(param("erased"), JSONB).op("->>")(sa.cast(_E.space, sa.Text))
_VISIBLE = Select(
    FeedEvent,
    of_tenant(_E) & (_E.position > param("after")) & labels_allow(_E),
    param("reaches_all")
    | among(_E.space, "spaces")
    | (_E.record_id <= sa.cast(_ERASED_THROUGH, sa.BigInteger))
    | _E.prefixes.bool_op("&&")(sa.cast(param("prefixes"), _E.prefixes.type)),
    order_by=[_E.position],
    limit=param("limit"),
)
_UNNUMBERED = Select(FeedEvent, of_tenant(_E), _E.position.is_(None))
_KEY = "concat_ws('/', space, record_id, type, revision)"
# A look-up and not a join: statistics never know of unnumbered rows, so the planner would take
# them for a few and compare each with every other.
_NUMBER = Query(f"""
    WITH new AS MATERIALIZED (
        SELECT jsonb_object_agg(key, number) AS numbers FROM (
            SELECT {_KEY} AS key,
                   row_number() OVER (ORDER BY at, space, record_id, revision, type) AS number
            FROM events WHERE tenant_id = %(tenant)s AND position IS NULL
            ORDER BY number LIMIT %(limit)s
        ) AS oldest
    )
    UPDATE events SET position = %(head)s + ((SELECT numbers FROM new) -> {_KEY})::bigint
    WHERE tenant_id = %(tenant)s AND position IS NULL AND (SELECT numbers FROM new) ? {_KEY}
""")
_LAST_OF_OLD = Query(f"""
    SELECT max(position) FROM (
        SELECT position FROM events WHERE tenant_id = %(tenant)s AND position < %(before)s
        ORDER BY position LIMIT {_PRUNED_AT_ONCE}
    ) AS old
""")
_PRUNE = Delete(FeedEvent, of_tenant(_E), _E.position <= param("last"))
_HEAD = Select(FeedHead, of_tenant(FeedHead.c))
_LOCKED_HEAD = Select(FeedHead, of_tenant(FeedHead.c), for_update=True)


def hidden(tx: Transaction, nodes: Collection[Node]) -> None:
    """For memories that have just been hidden."""
    for space, group in by_space(n for n in nodes if n.type in ("memory", "summary")).items():
        _add(tx, _ADD_LISTED, space, ids=[node.id for node in group])


def purged(tx: Transaction, nodes: Collection[Node]) -> None:
    """For memories that stay, though an erasure takes some of their revisions."""
    for space, group in by_space(node for node in nodes if node.type == "revision").items():
        _add(tx, _ADD_LISTED, space, "purged", ids=[node.id for node in group])


def withdrawn(tx: Transaction, memories: Collection[Memory]) -> None:
    """A memory that came back can be withdrawn again, so the new event replaces the old."""
    for space, group in by_space(memories).items():
        ids = [memory.id for memory in group]
        _FORGET_WITHDRAWN.apply(tx, space=space, ids=ids)
        _add(tx, _ADD_LISTED, space, "withdrawn", ids=ids)


def redacted(tx: Transaction, space: UUID, ids: list[int]) -> None:
    """A revision has one such event, which moves to the end of the feed each time."""
    with tx.tenant_wide():
        _REDACTIONS.apply(tx, space=space, ids=ids)
    _add(tx, _ADD_LISTED, space, "redacted", ids=ids)


def corrected(tx: Transaction, memory: Memory, revision: int) -> None:
    """Call before the memory's row changes: it is those who could read the old words that care."""
    _add(tx, _ADD_LISTED, memory.space, "corrected", ids=[memory.id], revision=revision)


def under_cutoffs(tx: Transaction, space: UUID) -> None:
    """For all that the erasure of a whole owner hid, once, and after it has been answered."""
    if cutoffs := _ANNOUNCE.column(tx, space=space, changing=()):
        _add(tx, _ADD_CUT_OFF, space, through=max(cutoffs))


def _add(
    tx: Transaction, statement: Query, space: UUID, kind: EventType | None = None, **params: Any
) -> None:
    """Tenant-wide. With no `kind`, each memory is reported as expired or else as erased."""
    params = {"revision": None, "prefixes": _matching_prefixes(tx, space), **params}
    with tx.tenant_wide():
        statement.run(tx, space=space, type=kind, **params)


def _hashes(tx: Transaction, prefixes: Iterable[str] | None) -> list[int]:
    return [tx.keys.number("owner prefix", prefix) for prefix in prefixes or ()]


def note_granted(tx: Transaction, prefixes: Iterable[str] | None) -> None:
    """Lets a key's owner prefixes match an owner whose name is gone.

    Only prefixes that were granted are kept: the hashes of all of a name's prefixes would spell it.
    """
    hashes = _hashes(tx, prefixes)
    tx.add_missing([KnownPrefix.new(tenant_id=tx.tenant.id, hash=h) for h in hashes])


def _matching_prefixes(tx: Transaction, space_id: UUID) -> list[int]:
    """Ask while the space still has a record, and so a name."""
    space = owners.named(tx, [space_id]).get(space_id)
    name = space.owner if space else ""
    every = _hashes(tx, (name[:length] for length in range(len(name) + 1)))
    return [prefix.hash for prefix in _KNOWN_PREFIXES.all(tx, hashes=every)]


def visible_after(tx: Transaction, position: int, limit: int) -> list[FeedEvent]:
    """The events of memories that the caller could have read, oldest first."""
    grant = tx.caller.grant
    return _VISIBLE.all(
        tx,
        after=position,
        limit=limit,
        reader_names=_CALLERS_READERS.value(tx),
        reaches_all=grant.reaches_all,
        spaces=[tx.keys.space_id(owner) for owner in grant.listed_owners],
        prefixes=_hashes(tx, grant.owner_prefixes),
        erased=json.dumps(dict(item.split("/") for item in grant.erased_spaces)),
    )


def head(tx: Transaction) -> FeedHead | None:
    return _HEAD.first(tx)


def locked_head(tx: Transaction) -> FeedHead:
    tx.add_missing([FeedHead.new(tenant_id=tx.tenant.id, position=0, pruned_through=0)])
    return _LOCKED_HEAD.one(tx)


def any_unnumbered(tx: Transaction) -> bool:
    return _UNNUMBERED.first(tx) is not None


def number_after(tx: Transaction, position: int) -> int:
    """Give the next positions to all events that lack one. Returns the last."""
    numbered = _NUMBERED_AT_ONCE
    while numbered == _NUMBERED_AT_ONCE:
        numbered = _NUMBER.run(tx, head=position, limit=_NUMBERED_AT_ONCE).rowcount
        position += numbered
    return position


def prune_some(tx: Transaction, before: int) -> bool:
    """Delete a batch of the events before this position. False if there were none."""
    if (last := _LAST_OF_OLD.value(tx, before=before)) is None:
        return False
    locked = locked_head(tx)
    tx.update(locked, pruned_through=max(locked.pruned_through, last))
    _PRUNE.apply(tx, last=last)
    return True


def has_had(tx: Transaction, space: UUID) -> bool:
    """Whether the tenant has ever kept anything in this space. No two tenants share one."""
    with tx.tenant_wide():
        return any(trace.column(tx, space=space) for trace in _TRACES)
