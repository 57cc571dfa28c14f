"""Read the audit log, and give its entries their places in the hash chain."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.ids import stem_of_ids
from memory_api.core.paging import PageRequest
from memory_api.store.conditions import of_tenant
from memory_api.store.queries import erasures
from memory_api.store.sql import Query, Select, param
from memory_api.store.tables.audit import BEGINS_A_SIGN_IN, AuditEntry
from memory_api.store.tables.erasure import Erasure
from memory_api.store.tables.governance import Hold, UserRequest
from memory_api.store.transaction import Transaction

_c, _LIMIT = AuditEntry.c, param("limit")

_ALL = Select(AuditEntry, of_tenant(_c))
_FILTERS = {
    "action": (_c.action == param("action"))
    | sa.func.starts_with(_c.action, param("action").concat(".")),
    "record_id": param("record_id") == sa.any_(_c.record_ids),
    "key_id": (_c.key_id == param("key_id")) | (_c.token_id == param("key_id")),
    "outcome": _c.action.in_([sa.literal_column(f"'memory.{a}'") for a in ("write", "change")])
    & (_c.counts.op("->>", return_type=sa.Text)(sa.cast(param("outcome"), sa.Text)) != "0"),
    "since": _c.at >= param("since"),
    "until": _c.at < param("until"),
    "space": _c.record_ids.bool_op("&&")(sa.cast(param("ids"), _c.record_ids.type))
    | (sa.func.strpos(sa.func.array_to_string(_c.record_ids, " "), param("stem")) > 0),
}
_IDS_OF_OWNER = [
    Query(sa.select(table.c.id).where(of_tenant(table.c), condition))
    for table, condition in (
        (Erasure, erasures.OF_OWNER),
        (Hold, Hold.c.held_space == param("space")),
        (UserRequest, UserRequest.c.space == param("space")),
    )
]
_SIGN_INS = Query(f"""
    SELECT record_ids[1]::uuid, record_ids[2]::uuid FROM audit_entries
    WHERE tenant_id = %(tenant)s AND {BEGINS_A_SIGN_IN} AND at BETWEEN %(since)s AND %(until)s
      AND record_ids[1] = ANY(%(ids)s::text[]) AND record_ids[2] IS NOT NULL
""")

_IS_UNCHAINED = of_tenant(_c) & _c.sequence.is_(None)
_UNCHAINED = Select(AuditEntry, _IS_UNCHAINED, order_by=[_c.at, _c.id], limit=_LIMIT)
_UNCHAINED_AFTER = _UNCHAINED.where(sa.tuple_(_c.at, _c.id) > sa.tuple_(param("at"), param("id")))
_UNCHAINED_OF_ACTION = Select(AuditEntry, _IS_UNCHAINED, by=["action"])

_CHAINED = Select(
    AuditEntry,
    of_tenant(_c),
    _c.sequence.is_not(None),
    order_by=[_c.sequence, _c.id, _c.at],
    limit=_LIMIT,
)
_CHAINED_AFTER = _CHAINED.where(
    _c.sequence >= param("sequence"),
    sa.tuple_(_c.sequence, _c.id, _c.at) > sa.tuple_(param("sequence"), param("id"), param("at")),
)
_LAST_CHAINED = Select(
    AuditEntry,
    of_tenant(_c),
    _c.sequence > param("after"),
    _c.sequence <= param("through"),
    order_by=[_c.sequence.desc()],
)

# The tenant is joined too: as a constant, it could pass for a filter that leaves a single row.
_CHAIN = Query("""
    UPDATE audit_entries entry
    SET sequence = placed.sequence, previous = placed.previous, link = placed.link
    FROM unnest(%(tenants)s::uuid[], %(times)s::timestamptz[], %(ids)s::uuid[],
                %(sequences)s::bigint[], %(previous)s::bytea[], %(links)s::bytea[])
         AS placed (tenant_id, at, id, sequence, previous, link)
    WHERE (entry.tenant_id, entry.at, entry.id) = (placed.tenant_id, placed.at, placed.id)
""")
_LOCK = Query("SELECT pg_advisory_xact_lock(%(key)s::bigint)")
_LOCK_SHARED = Query("SELECT pg_advisory_xact_lock_shared(%(key)s::bigint)")


@dataclass(frozen=True)
class AuditFilter:
    action: str | None = None
    record_id: str | None = None
    key_id: UUID | None = None
    since: datetime | None = None
    until: datetime | None = None
    space: UUID | None = None
    outcome: str | None = None


def page(
    tx: Transaction, request: PageRequest, wanted: AuditFilter
) -> tuple[Sequence[AuditEntry], str | None]:
    """Newest first."""
    given = {name: value for name, value in vars(wanted).items() if value is not None}
    rows = _ALL.where(*(_FILTERS[name] for name in given))
    if space := wanted.space:
        ids = [id_ for query in _IDS_OF_OWNER for id_ in query.column(tx, space=space)]
        given |= {"ids": [str(id_) for id_ in (space, *ids)], "stem": stem_of_ids(space)}
    return rows.page(tx, request, "at", "id", **given)


def lock(tx: Transaction, job: Literal["chain", "trim"], *, shared: bool = False) -> None:
    """Against that job on this tenant's log, until the transaction ends."""
    (_LOCK_SHARED if shared else _LOCK).soon(tx, key=tx.keys.number("audit lock", job))


def users_of_sign_ins(
    tx: Transaction, ids: Collection[UUID], since: datetime, until: datetime
) -> dict[UUID, UUID]:
    """The user's space, for each of these that is a link or a sign-in made in that time."""
    return dict(_SIGN_INS.run(tx, ids=list(map(str, ids)), since=since, until=until).fetchall())


def unchained(tx: Transaction, after: AuditEntry | None, limit: int) -> list[AuditEntry]:
    """Oldest first."""
    if after is None:
        return _UNCHAINED.all(tx, limit=limit)
    return _UNCHAINED_AFTER.all(tx, limit=limit, at=after.at, id=after.id)


def unchained_of_action(tx: Transaction, action: str) -> list[AuditEntry]:
    return _UNCHAINED_OF_ACTION.all(tx, action=action)


def chained(tx: Transaction, after: AuditEntry | None, limit: int) -> list[AuditEntry]:
    """In the order of the chain."""
    if after is None:
        return _CHAINED.all(tx, limit=limit)
    return _CHAINED_AFTER.all(tx, limit=limit, sequence=after.sequence, id=after.id, at=after.at)


def last_chained(tx: Transaction, after: int, through: int) -> AuditEntry | None:
    """The entry with the highest sequence number in that range."""
    return _LAST_CHAINED.first(tx, after=after, through=through)


def chain(
    tx: Transaction, entries: list[AuditEntry], sequences: Sequence[int], links: list[bytes]
) -> None:
    """`links` has the link before the first entry, and then one for each."""
    _CHAIN.run(
        tx,
        tenants=[entry.tenant_id for entry in entries],
        times=[entry.at for entry in entries],
        ids=[entry.id for entry in entries],
        sequences=list(sequences),
        previous=links[:-1],
        links=links[1:],
    )
