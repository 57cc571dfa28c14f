"""Find memories and their revisions. What the caller may not read is simply not there."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.errors import NotFound
from memory_api.core.ids import Ref, by_space
from memory_api.store.caller import Space
from memory_api.store.conditions import (
    labels_allow,
    listed,
    live,
    live_in_space,
    readable,
    unexpired,
    withdrawal_allows,
)
from memory_api.store.queries import lineage, owners
from memory_api.store.sealing import wrapped_key_of
from memory_api.store.sql import (
    Columns,
    Cursor,
    Expression,
    Later,
    Query,
    Select,
    alias,
    among,
    as_sql,
    column_list,
    id_array,
    param,
)
from memory_api.store.tables.index import Chunk
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction

m, r = Memory.c, Revision.c
_MEMORY_COLUMNS = len(m)


def _version_allowed(memory: Columns, revision: Columns) -> Expression:
    """The memory's labels govern its history, but a pending change may be tighter still."""
    if_pending = revision.waiting_since.is_(None) | labels_allow(revision)
    shown = withdrawal_allows(memory) & withdrawal_allows(revision)
    return labels_allow(memory) & unexpired(revision) & if_pending & shown


_JOINED = sa.select(*m, *r).join_from(
    Memory.__table__, Revision.__table__, (r.space == m.space) & (r.record_id == m.id)
)
VERSIONS = _JOINED.where(_version_allowed(m, r), live(m))
_IN_SPACE = VERSIONS.where(m.space == param("space"))
# A withdrawn memory fills no slot and is no duplicate, even for those who can see it.
_STANDING = _IN_SPACE.where(m.withdrawn_at.is_(None))
_OF_MEMORY = _IN_SPACE.where(m.id == param("id"))

_VERSION = Query(_OF_MEMORY.where(r.number == param("number")))
_HISTORY = Query(
    _OF_MEMORY.where(r.number < sa.func.coalesce(param("before"), 2**31))
    .order_by(r.number.desc())
    .limit(param("limit"))
)
# One that never served and yet has an end was overtaken, and cannot be approved any more.
_NEXT_IN_LINE = Query(
    _OF_MEMORY.where(r.number != param("decided"), r.waiting_since.is_not(None))
    .where(r.active_from.is_not(None) | r.active_until.is_(None))
    .order_by(r.number.desc())
    .limit(1)
)
_IN_SLOT = Query(
    _STANDING.where(m.key_hash == param("key"), r.number == m.revision)
    .where(m.namespace_hashes == sa.cast(param("namespace"), m.namespace_hashes.type))
    .order_by(m.id.desc())
    .limit(1)
)
_EQUAL = Query(
    _STANDING.where(
        r.fingerprint == param("fingerprint"),
        r.observed_at == sa.func.coalesce(param("observed_at"), r.observed_at),
        r.asked_expiry.is_not_distinct_from(param("expiry")),
        r.number.in_([m.revision, m.pending_revision]),
    ).order_by(m.superseded_by.is_not(None), m.id)
)
_WITH_FINGERPRINTS = Query(_IN_SPACE.where(among(r.fingerprint, "fingerprints")))
# Apart from their memories: Postgres would take a new space for a tiny one, and join in a loop.
_WITH_TERMS = Query(
    sa.select(Chunk.c.record_id, Chunk.c.revision).where(
        Chunk.c.space == param("space"), among(Chunk.c.terms, "terms")
    )
)
_M, _R = alias(Memory, "m"), alias(Revision, "r")
ALLOWED_IN_SPACE = as_sql(_version_allowed(_M, _R) & live_in_space(_M))
# OFFSET 0 leaves no join to plan, which would take longer than reading the rows.
_CURRENT, _WAITING = (
    Query(f"""
        SELECT {column_list(Memory, "m")}, {column_list(Revision, "r")}, {wrapped_key_of("r")}
        FROM memories m, LATERAL (
            SELECT * FROM revisions
            WHERE space = %(space)s AND record_id = m.id AND number = m.{number} OFFSET 0
        ) r
        WHERE {ALLOWED_IN_SPACE} AND m.id = ANY(%(ids)s::bigint[])
    """)
    for number in ("revision", "pending_revision")
)

_READABLE = Select(Memory, listed(m), readable(m))
_WORDINGS = Query(f"""
    SELECT id, revision, updated_at FROM memories m
    WHERE m.id = ANY(%(ids)s::bigint[]) AND m.status = 'active'
      AND {as_sql(live_in_space(alias(Memory, "m")) & labels_allow(alias(Memory, "m")))}
""")
_LIVE = Select(Memory, listed(m), live(m))
_UNHIDDEN = Select(Memory, listed(m), m.hidden_at.is_(None))
_NOTE_USE = Query("""
    UPDATE memories SET used_at = %(now)s
    WHERE space = %(space)s AND id IN (
        SELECT id FROM memories WHERE space = %(space)s AND id = ANY(%(ids)s)
        FOR NO KEY UPDATE SKIP LOCKED
    )
""")

_REVISION = Select(Revision, by=["space", "record_id", "number"])
_UNEXPIRED_REVISIONS = Select(Revision, listed(r, "record_id"), unexpired(r))
_EARLIER_PENDING = _UNEXPIRED_REVISIONS.where(
    r.number < param("number"), r.waiting_since.is_not(None)
)
_KEYS_IN_USE = Query(
    sa.select(m.key_hash).where(m.space == param("space"), among(m.key_hash, "keys"))
)
_KNOWN_FINGERPRINTS = Query(
    sa.select(r.fingerprint, r.observed_at, r.asked_expiry).where(
        r.space == param("space"), among(r.fingerprint, "fingerprints")
    )
)


class Version(NamedTuple):
    """A memory at one of its revisions."""

    memory: Memory
    revision: Revision

    @classmethod
    def from_values(cls, row: Sequence[Any], wrapped_key: bytes | None = None) -> "Version":
        revision = Revision.from_values(row[_MEMORY_COLUMNS:])
        return cls(
            Memory.from_values(row[:_MEMORY_COLUMNS]),
            revision.with_key(wrapped_key) if wrapped_key else revision,
        )

    @property
    def labelled(self) -> Memory | Revision:
        """The row whose labels count: the memory's govern all but a change that waits."""
        return self.revision if self.revision.waiting_since else self.memory


class Identity(NamedTuple):
    """What two writes must share to be duplicates, labels aside."""

    fingerprint: bytes
    observed_at: datetime | None  # None equals any time.
    expiry: datetime | None


def version(tx: Transaction, memory: Memory, number: int | None) -> Version | None:
    return _first(tx, _VERSION, space=memory.space, id=memory.id, number=number)


def history(tx: Transaction, ref: Ref, before: int | None, limit: int) -> list[Version]:
    """Newest first."""
    return _all(tx, _HISTORY, space=ref.space, id=ref.id, before=before, limit=limit)


def next_in_line(tx: Transaction, memory: Memory, decided: int) -> Revision | None:
    """The newest revision, other than `decided`, that can still be approved."""
    found = _first(tx, _NEXT_IN_LINE, space=memory.space, id=memory.id, decided=decided)
    return found.revision if found else None


def in_slot(tx: Transaction, space: UUID, key: int | None, namespace: list[int]) -> Version | None:
    """The memory that holds this hashed key in this hashed namespace."""
    return _first(tx, _IN_SLOT, space=space, key=key, namespace=namespace)


def equal_to(tx: Transaction, space: UUID, identity: Identity) -> list[Version]:
    """Current or pending, oldest first, but the superseded last."""
    return _all(tx, _EQUAL, space=space, **identity._asdict())


def with_fingerprints(tx: Transaction, space: UUID, fingerprints: list[bytes]) -> list[Version]:
    """At any revision, superseded ones too."""
    return _all(tx, _WITH_FINGERPRINTS, space=space, fingerprints=fingerprints)


def with_terms(tx: Transaction, space: UUID, terms: list[bytes]) -> list[Version]:
    """Current versions with a chunk whose terms equal one of these, newest first."""
    chunks = set(_WITH_TERMS.run(tx, space=space, terms=terms)) if terms else set()
    found = current_versions(tx, {Ref(space, id_) for id_, _ in chunks})
    return [
        version
        for ref, version in sorted(found.items(), key=lambda item: -item[0].id)
        if (ref.id, version.revision.number) in chunks and not version.memory.withdrawn_at
    ]


def current_versions(tx: Transaction, refs: Iterable[Ref]) -> dict[Ref, Version]:
    """Of memories in spaces that are already authorized."""
    return _with_keys(tx, _CURRENT, refs)


def waiting_versions(tx: Transaction, refs: Iterable[Ref]) -> dict[Ref, Version]:
    return _with_keys(tx, _WAITING, refs)


def load(tx: Transaction, ref: Ref, *, to_change: bool = False) -> tuple[Space, Memory]:
    space = owners.authorize(tx, ref.space)
    if to_change:
        tx.lock([space.id])
    memory = _READABLE.first(tx, space=ref.space, ids=[ref.id])
    if memory is None:
        raise NotFound
    return space, memory


def load_current(tx: Transaction, ref: Ref) -> tuple[Space, Version]:
    """For most keys, in one round trip."""

    def ask() -> Cursor:
        return _CURRENT.soon(tx, space=ref.space, ids=id_array([ref.id]))

    tx.admit(reached := owners.surely_reached(tx, [ref.space]))
    asked = ask() if reached else None
    space = owners.authorize(tx, ref.space)
    if (row := (asked or ask()).fetchone()) is None:
        raise NotFound
    return space, Version.from_values(row[:-1], wrapped_key=row[-1])


def readable_memories(tx: Transaction, refs: Collection[Ref]) -> dict[Ref, Memory]:
    if not refs:
        return {}
    reach = owners.in_reach(tx, {ref.space for ref in refs})
    return _by_ref(_READABLE.at(tx, (ref for ref in refs if ref.space in reach)))


def usable_memories(tx: Transaction, refs: Collection[Ref]) -> dict[Ref, Memory]:
    """Those that can be built on or shown in a copy: readable, and not withdrawn."""
    return {ref: m for ref, m in readable_memories(tx, refs).items() if not m.withdrawn_at}


def are_unchanged(tx: Transaction, memories: Collection[Memory]) -> Later[bool]:
    """Whether all are still active and readable, in the same words. Their spaces are authorized."""
    asked = [
        (group, _WORDINGS.soon(tx, space=space, ids=id_array(memory.id for memory in group)))
        for space, group in by_space(memories).items()
    ]
    return lambda: all(
        {(memory.id, *memory.wording) for memory in group} <= set(rows) for group, rows in asked
    )


def is_gone(tx: Transaction, ref: Ref) -> bool:
    """Erased or expired, or withdrawn from this caller, who must not be able to tell which."""
    memory = live_memories(tx, [ref]).get(ref)
    return memory is None or bool(memory.withdrawn_at and not readable_memories(tx, [ref]))


def require_readable(tx: Transaction, refs: Collection[Ref], field: str) -> list[Memory]:
    """All of them, in order, or an error that names the request's `field`."""
    return all_of(usable_memories(tx, refs), refs, field)


def live_memories(tx: Transaction, refs: Collection[Ref]) -> dict[Ref, Memory]:
    """Past row security, whoever may read them: for inheritance and cascades, never for a reply."""
    if not refs:
        return {}
    with tx.tenant_wide():
        return _by_ref(_LIVE.at(tx, refs))


def unhidden_memories(tx: Transaction, refs: Collection[Ref]) -> dict[Ref, Memory]:
    """The same with those that have expired, since what derives from them expires too."""
    with tx.tenant_wide():
        return _by_ref(_UNHIDDEN.at(tx, refs))


def including_unreadable(tx: Transaction) -> AbstractContextManager[None]:
    """Lift row security, for a change that must reach memories which its caller cannot read."""
    return tx.tenant_wide()


def note_use(tx: Transaction, refs: Iterable[Ref]) -> None:
    """Set `used_at`, passing over any memory whose row another transaction has locked."""
    for space, group in by_space(refs).items():
        _NOTE_USE.soon(tx, space=space, ids=[ref.id for ref in group], changing=())


def revision(tx: Transaction, ref: Ref, number: int) -> Revision:
    """One that is known to exist, whatever its labels and expiry."""
    return _REVISION.one(tx, space=ref.space, record_id=ref.id, number=number)


def unexpired_revisions(tx: Transaction, refs: Iterable[Ref]) -> list[Revision]:
    return _UNEXPIRED_REVISIONS.at(tx, refs)


def awaiting_a_person(tx: Transaction, memory: Memory) -> Revision | None:
    """The person's revision that is back in review, whatever draft has followed it."""
    if not memory.waiting_since:
        return None
    with tx.tenant_wide():
        return next((r for r in unexpired_revisions(tx, [memory.ref]) if r.awaits_a_person), None)


def pending_before(tx: Transaction, later: Revision) -> list[Revision]:
    return _EARLIER_PENDING.at(tx, [later.ref], number=later.number)


def known_identities(tx: Transaction, space: UUID, fingerprints: list[bytes]) -> list[Identity]:
    """Of every stored revision with one of these fingerprints."""
    rows = _KNOWN_FINGERPRINTS.run(tx, space=space, fingerprints=fingerprints)
    return [Identity(*row) for row in rows]


def keys_in_use(tx: Transaction, space: UUID, keys: list[int]) -> Later[set[int]]:
    """Those of these hashed keys for which `in_slot` may find a memory, in some namespace."""
    rows = _KEYS_IN_USE.soon(tx, space=space, keys=keys) if keys else ()
    return lambda: {key for (key,) in rows}


def parse_ids(public_ids: Iterable[str], field: str) -> list[Ref]:
    try:
        return [Ref.parse(public_id, "mem") for public_id in dict.fromkeys(public_ids)]
    except NotFound:
        raise _no_such_memory(field) from None


def all_of(found: Mapping[Ref, Memory], refs: Iterable[Ref], field: str) -> list[Memory]:
    try:
        return [found[ref] for ref in refs]
    except KeyError:
        raise _no_such_memory(field) from None


def with_readable_sources(tx: Transaction, copies: Collection[Ref]) -> set[Ref]:
    """The cache entries or contexts in reach, all of whose sources the caller can read now."""
    reach = owners.in_reach(tx, {copy.space for copy in copies})
    links = lineage.quoted_by(tx, copies)
    visible = usable_memories(tx, {link.source for link in links})
    barred = {link.ref for link in links if link.source not in visible}
    return {copy for copy in copies if copy.space in reach and copy not in barred}


def _all(tx: Transaction, query: Query, **params: Any) -> list[Version]:
    return [Version.from_values(row) for row in query.run(tx, **params)]


def _first(tx: Transaction, query: Query, **params: Any) -> Version | None:
    return next(iter(_all(tx, query, **params)), None)


def _with_keys(tx: Transaction, query: Query, refs: Iterable[Ref]) -> dict[Ref, Version]:
    found = (
        Version.from_values(row[:-1], wrapped_key=row[-1])
        for space, group in by_space(refs).items()
        for row in query.run(tx, space=space, ids=id_array(ref.id for ref in group)).fetchall()
    )
    return {version.memory.ref: version for version in found}


def _by_ref(memories: Iterable[Memory]) -> dict[Ref, Memory]:
    return {memory.ref: memory for memory in memories}


def _no_such_memory(field: str) -> NotFound:
    cause = "names a memory that does not exist, or that this key cannot read"
    return NotFound(f"{field}: {cause}", errors=[{"field": field, "cause": cause}])
