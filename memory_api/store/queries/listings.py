"""List memories and namespaces, a page at a time. Each shape of statement is compiled once.

`spaces` are those admitted, or None for all of the tenant's. `after` is a cursor's id and space.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.ids import Ref
from memory_api.store import payload, tags
from memory_api.store.conditions import NOW, of_tenant, readable
from memory_api.store.queries import owners, people, successors
from memory_api.store.queries.memories import VERSIONS, Version, m, r
from memory_api.store.sql import Query, among, param
from memory_api.store.tables.keys import RecordKey
from memory_api.store.tables.lineage import Edge
from memory_api.store.tables.memories import Kind, Status
from memory_api.store.transaction import Transaction


@dataclass(frozen=True)
class Listing:
    """Which memories to list."""

    owner: str | None = None
    key: str | None = None
    kind: Kind | None = None
    tag: str | None = None
    status: Status = "active"
    as_of: datetime | None = None
    archived: bool | None = None
    namespace: list[str] | None = None
    review_due: bool = False
    pinned: bool | None = None
    superseded: bool | None = None
    subject: str | None = None
    provenance_ref: str | None = None
    expires_before: datetime | None = None
    without_kind: Kind | None = None
    run_id: str | None = None
    superseded_by: str | None = None


class Namespace(NamedTuple):
    """Names are sealed, so each is read from the oldest memory that bears it."""

    oldest_id: int
    space: UUID
    memories: int


_PREFIX = sa.cast(param("prefix"), m.namespace_hashes.type)
_CURSOR = sa.tuple_(param("after_id"), param("after_space"))
_WRAPPED_KEY = (
    sa.select(RecordKey.c.wrapped)
    .where(RecordKey.c.space == param("space"), RecordKey.c.record_id == r.record_id)
    .where(RecordKey.c.id == r.key_id)
    .scalar_subquery()
)
_CONDITIONS = {
    "tenant": of_tenant(m),
    "space": m.space == param("space"),
    "spaces": among(m.space, "spaces"),
    "active": (m.status == "active") & (r.number == m.revision),
    "pending": m.pending_revision.is_not(None) & (r.number == m.pending_revision),
    "as_of": sa.func.coalesce(r.withdrawn_at > param("as_of"), sa.true())
    & (r.active_from <= param("as_of"))
    & sa.func.coalesce(r.active_until > param("as_of"), sa.true())
    & (sa.func.mod(sa.func.coalesce(sa.func.width_bucket(param("as_of"), r.pauses), 0), 2) == 0),
    "archived": sa.func.coalesce(m.archive_at <= NOW, sa.false()) == param("archived"),
    "pinned": m.pinned == param("pinned"),
    "linked": m.superseded_by.is_not(None),
    "review_due": m.review_at <= NOW,
    "kind": r.kind == param("kind"),
    "tag": tags.has_any(r),
    "tag_in_any_space": tags.has_in_any_space(r),
    "namespace": r.namespace_hashes == sa.cast(param("namespace"), r.namespace_hashes.type),
    "prefix": m.namespace_hashes[1 : sa.func.cardinality(_PREFIX)] == _PREFIX,
    "current_key": among(m.key_hash, "keys"),
    "key": among(r.key_hash, "keys"),
    "without_kind": r.kind != param("without_kind"),
    "expires_before": m.expires_at < param("expires_before"),
    "provenance_ref": r.ref_hash == param("provenance_ref"),
    "subject": sa.exists().where(
        people.NAMES_A_SUBJECT,
        Edge.c.source_space == param("subject"),
        Edge.c.space == m.space,
        Edge.c.record_id == m.id,
        Edge.c.revision == r.number,
    ),
    "run_id": sa.exists().where(
        Edge.c.source_space == param("run_space"),
        Edge.c.source_id == param("run_id"),
        ~Edge.c.is_bridge,
        Edge.c.space == m.space,
        Edge.c.record_id == m.id,
    ),
    "superseded_by": (m.space == param("successor_space"))
    & (m.superseded_by == param("superseded_by")),
    "after": sa.tuple_(m.id, m.space) < _CURSOR,
}


def memories(
    tx: Transaction, listing: Listing, spaces: list[UUID] | None, after: Sequence[Any], limit: int
) -> list[Version]:
    """Newest first. A namespace needs exactly one space."""
    params: dict[str, Any] = {**vars(listing), "spaces": spaces, "space": spaces and spaces[0]}
    state = "as_of" if listing.as_of else listing.status
    names = ["tenant" if spaces is None else "space" if len(spaces) == 1 else "spaces", state]
    names += [name for name in ("review_due", "kind") if params[name]]
    if listing.tag and "space" in names:
        params |= tags.wanted(tx, params["space"], [listing.tag])
        names.append("tag")
    elif listing.tag:
        params |= tags.wanted_in_any_space(tx, listing.tag)
        names.append("tag_in_any_space")
    names += [name for name in ("archived", "namespace", "pinned") if params[name] is not None]
    params["subject"] = listing.subject and tx.keys.space_id(listing.subject)
    params["provenance_ref"] = payload.ref_hash(tx.keys, listing.provenance_ref)
    names += [
        n for n in ("subject", "provenance_ref", "expires_before", "without_kind") if params[n]
    ]
    names += ["linked"] if listing.superseded else []
    if listing.run_id:
        params["run_space"], params["run_id"] = Ref.parse(listing.run_id, "run")
        names.append("run_id")
    if listing.superseded_by:
        params["successor_space"], params["superseded_by"] = Ref.parse(listing.superseded_by, "mem")
        names.append("superseded_by")
    if listing.namespace is not None:
        params["namespace"] = payload.namespace_hashes(tx.keys, params["space"], listing.namespace)
    if listing.key:
        every = owners.every_space(tx) if spaces is None else spaces
        params["keys"] = [payload.key_hash(tx.keys, space, listing.key) for space in every]
        names.append("current_key" if state == "active" else "key")
    found: list[Version] = []
    while True:
        query = _memories(*names, "after") if after else _memories(*names)
        page = [
            Version.from_values(row[:-1], wrapped_key=row[-1])
            for row in query.run(tx, **params, **_page(after, limit))
        ]
        if listing.superseded is None:
            return page
        # Whether a link counts depends on the caller, and on all of its chain.
        replaced = successors.of(tx, [version.memory for version in page])
        found += [v for v in page if (v.memory.ref in replaced) == listing.superseded]
        if len(page) < limit or len(found) >= limit:
            return found[:limit]
        after = page[-1].memory.id, page[-1].memory.space


def namespaces(
    tx: Transaction,
    spaces: list[UUID] | None,
    prefix: Sequence[str],
    after: Sequence[Any],
    limit: int,
) -> list[Namespace]:
    """Those with a readable, active memory, oldest first. A prefix needs exactly one space."""
    names, hashes = ["tenant" if spaces is None else "spaces"], None
    if prefix and spaces:
        names.append("prefix")
        hashes = payload.namespace_hashes(tx.keys, spaces[0], prefix)
    query = _namespaces(*names, has_cursor=bool(after))
    rows = query.run(tx, spaces=spaces, prefix=hashes, **_page(after, limit))
    return [Namespace(*row) for row in rows]


def _page(after: Sequence[Any], limit: int) -> dict[str, Any]:
    return dict(zip(("after_id", "after_space"), after, strict=False), limit=limit)


@cache
def _memories(*conditions: str) -> Query:
    rows = VERSIONS.where(*(_CONDITIONS[name] for name in conditions))
    rows = rows.add_columns(_WRAPPED_KEY if "space" in conditions else sa.null())
    return Query(rows.order_by(m.id.desc(), m.space.desc()).limit(param("limit")))


@cache
def _namespaces(*conditions: str, has_cursor: bool) -> Query:
    found = (
        sa.select(sa.func.min(m.id).label("id"), m.space, sa.func.count().label("memories"))
        .where(*(_CONDITIONS[name] for name in conditions), m.status == "active", readable(m))
        .where(m.namespace_hashes != sa.literal_column("'{}'"))
        .group_by(m.space, m.namespace_hashes)
        .subquery()
    )
    key = (found.c.id, found.c.space)
    rows = sa.select(found).order_by(*key).limit(param("limit"))
    return Query(rows.where(sa.tuple_(*key) > _CURSOR) if has_cursor else rows)
