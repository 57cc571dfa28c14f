"""Find a conversation's run, the messages that it knows, and what it counts as having read."""

from collections.abc import Iterable, Mapping
from uuid import UUID

import sqlalchemy as sa

from memory_api.core.ids import Ref, by_space
from memory_api.store.conditions import CUTOFF, listed, live
from memory_api.store.queries import batches
from memory_api.store.sql import Later, Query, Select, among, equal, id_array, param
from memory_api.store.tables.conversations import ContextAsker, KnownMessage
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction

_RUN = Select(Run, live(Run.c), Run.c.status == "running", by=["space", "external_hash"])
_LAST = (
    sa.select(KnownMessage.c.number)
    .where(*equal(KnownMessage, "space", "conversation"))
    .order_by(KnownMessage.c.number.desc())
    .limit(1)
    .correlate(None)
)
_KNOWN = Select(
    KnownMessage,
    sa.or_(
        among(KnownMessage.c.text_hash, "texts"),
        among(KnownMessage.c.id_hash, "ids"),
        KnownMessage.c.number == _LAST.scalar_subquery(),
        KnownMessage.c.number == _LAST.where(KnownMessage.c.follows.is_not(None)).scalar_subquery(),
    ),
    by=["space", "conversation"],
    order_by=[KnownMessage.c.number],
)
# Apart from their edges, since a join of every shard's rows is planned at each call.
_ASKED = Select(
    ContextAsker, ContextAsker.c.record_id > param("after"), by=["asker"], planned_once=True
)
_SHOWN = Query("""
    SELECT source_space, source_id, source_revision, record_id FROM edges
    WHERE space = %(space)s AND record_id = ANY(%(ids)s::bigint[])
      AND source_type = 'memory' AND NOT is_bridge
""")
_LAST_NOTED = Query("""
    SELECT coalesce(max((conversation -> 'contexts' ->> %(asker)s::text)::bigint), 0) FROM runs
    WHERE space = %(space)s
""")
_OF_EPISODE = Query("""
    SELECT DISTINCT record_id, revision FROM chunks
    WHERE space = %(space)s AND generation = %(generation)s AND episode = %(episode)s
""")
_EPISODE_REVISIONS = Select(
    Revision,
    listed(Revision.c, "record_id"),
    Revision.c.kind == "episode",
    Revision.c.hidden_at.is_(None),
)
# Expired ones too: until they are swept, a change of policy can bring them back.
_STATEMENTS = Query(
    sa.select(Memory.c.id).where(
        *equal(Memory, "space"),
        # One that was taken back is of the kind `episode`, and still a part of its message.
        Memory.c.kind.in_(["fact", "preference"]) | Memory.c.part_of.is_not(None),
        Memory.c.hidden_at.is_(None),
        Memory.c.id > CUTOFF,
    )
)
_REPEATING_EPISODES = Query(
    """
    SELECT DISTINCT r.record_id FROM repeated_origins o
    JOIN revisions r ON (r.space, r.origin_hash) = (o.space, o.origin_hash)
    WHERE o.space = %(space)s AND o.record_id = %(id)s AND r.kind = 'episode'
""",
    planned_once=False,  # A kept plan would read the space even when there is no origin.
)
_MODELS_EPISODES = Query("""
    SELECT DISTINCT m.id FROM edges e JOIN memories m ON (m.space, m.id) = (e.space, e.record_id)
    WHERE e.space = %(space)s AND e.source_space = %(space)s AND e.source_id = %(run)s
      AND NOT e.is_bridge AND m.kind = 'episode' AND m.source = 'model' AND m.hidden_at IS NULL
""")

Read = tuple[Ref, int]
"""A memory at one revision."""


def name_hash(tx: Transaction, space: UUID, name: str) -> bytes:
    """The `external_hash` of the conversation's runs, which no `external_id` can give."""
    return tx.keys.digest("conversation", space, name)


def running(tx: Transaction, space: UUID, conversation: bytes | None) -> Later[Run | None]:
    """The open run, whoever made it: for adding messages, never for a reply."""
    runs = _RUN.soon(tx, space=space, external_hash=conversation)
    return lambda: next(iter(_RUN.rows(runs)), None)


def find(
    tx: Transaction, space: UUID, conversation: bytes, texts: set[bytes], ids: set[bytes]
) -> tuple[Run | None, list[KnownMessage]]:
    """The open run, and oldest first: these hashes' messages, the last one and the last turn."""
    # In this order: without the lock, a run must not seem to be ahead of its history.
    run = running(tx, space, conversation)
    known = _KNOWN.all(tx, space=space, conversation=conversation, texts=[*texts], ids=[*ids])
    return run(), known


def note_askers(tx: Transaction, context: Ref, owners: Iterable[str]) -> None:
    address = {"space": context.space, "tenant_id": tx.tenant.id, "record_id": context.id}
    askers = {asker(tx, tx.keys.space_id(owner)) for owner in owners}
    tx.add(*(ContextAsker.new(**address, asker=each) for each in askers))


def asker(tx: Transaction, space: UUID) -> int:
    return tx.keys.number("asker", tx.caller.grant.principal, space)


def contexts_since(tx: Transaction, space: UUID, after: int) -> Later[list[Ref]]:
    """The caller's later contexts for this owner."""
    asked = _ASKED.soon(tx, asker=asker(tx, space), after=after)
    return lambda: [row.ref for row in _ASKED.rows(asked)]


def shown_by(tx: Transaction, contexts: Iterable[Ref]) -> Later[tuple[set[Read], int]]:
    """The memories in these contexts, and the id of the last one that has any, or 0."""
    found = [
        _SHOWN.soon(tx, space=space, ids=id_array(ref.id for ref in group))
        for space, group in by_space(contexts).items()
    ]

    def read() -> tuple[set[Read], int]:
        rows = [row for result in found for row in result]
        return {(Ref(*row[:2]), row[2]) for row in rows}, max((row[3] for row in rows), default=0)

    return read


def last_context_noted(tx: Transaction, space: UUID, asker: int) -> int:
    """The asker's latest context that any of the owner's conversations has read, or 0."""
    return int(_LAST_NOTED.value(tx, space=space, asker=str(asker)))


def memories_of(tx: Transaction, space: UUID, name: str) -> set[Read]:
    """The indexed memories whose `provenance.episode` is this name, whoever may read them."""
    episode = tx.keys.number("episode", space, name)
    with tx.tenant_wide():
        rows = _OF_EPISODE.run(tx, space=space, episode=episode).fetchall()
    return {(Ref(space, id_), revision) for id_, revision in rows}


def set_part_of(tx: Transaction, space: UUID, episodes: Mapping[int, int | None]) -> None:
    """`episodes` has the id of each statement's episode."""
    if episodes:
        rows = ((Memory.new(space=space, id=id_), {"part_of": to}) for id_, to in episodes.items())
        with tx.tenant_wide():
            batches.update_all(tx, space, rows)


def episode_revisions(tx: Transaction, refs: Iterable[Ref]) -> list[Revision]:
    return _EPISODE_REVISIONS.at(tx, refs)


def statements(tx: Transaction, space: UUID) -> list[Ref]:
    """The owner's facts and preferences, whoever may read them."""
    with tx.tenant_wide():
        return [Ref(space, id_) for id_ in _STATEMENTS.column(tx, space=space)]


def episodes_of(tx: Transaction, statement: Memory) -> list[Ref]:
    """Its own episode, and those in which it was said again. Row security must be lifted."""
    ids = {
        statement.part_of,
        *_REPEATING_EPISODES.column(tx, space=statement.space, id=statement.id),
    }
    return [Ref(statement.space, id_) for id_ in ids if id_]


def models_episodes(tx: Transaction, run: Ref) -> list[Ref]:
    """Those that were made from this run."""
    return [Ref(run.space, id_) for id_ in _MODELS_EPISODES.column(tx, space=run.space, run=run.id)]
