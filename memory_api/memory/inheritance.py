"""Keep derived memories within their sources' labels and expiry, when those change."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from memory_api.core.ids import Ref
from memory_api.memory import deadlines
from memory_api.store import labels, queries
from memory_api.store.caller import Space
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction
from retention.cascade import Node
from retention.schedule import earliest


def pass_on(tx: Transaction, changed: Iterable[Ref], *, sparing: Ref | None = None) -> None:
    """Call under the lock of the changed memories' spaces."""
    level = set(changed)
    while derived := made_from(tx, level) - {sparing}:
        level = _follow_all(tx, derived)


@contextmanager
def outliving(tx: Transaction, going: Iterable[Ref]) -> Iterator[None]:
    """Around the removal of these memories, which takes their links with it."""
    heirs, level = set[Ref](), set(going)
    while level := made_from(tx, level) - heirs:
        heirs |= level
    yield
    outlive(tx, heirs)


def outlive(tx: Transaction, heirs: Collection[Ref]) -> None:
    """A source that has gone sets no expiry any more, but what it was made from still does."""
    with queries.memories.including_unreadable(tx):
        survivors = set(queries.memories.live_memories(tx, heirs)) if heirs else set[Ref]()
        gone, level = set[Ref](), survivors
        while level:
            links = queries.lineage.into(tx, level)
            sources = {link.source for link in links if link.source_type == "memory"} - gone
            level = sources - queries.memories.unhidden_memories(tx, sources).keys()
            gone |= level
        if gone:
            # A hold, or an erasure under way, puts off the destruction that would do this.
            queries.lineage.bridge(tx, [Node("memory", *ref) for ref in gone])
    if survivors:
        pass_on(tx, _follow_all(tx, survivors))


def made_from(tx: Transaction, sources: Collection[Ref]) -> set[Ref]:
    links = queries.lineage.out_of(tx, sources) if sources else []
    return {link.ref for link in links if link.record_type == "memory"}


def _follow_all(tx: Transaction, derived: Collection[Ref]) -> set[Ref]:
    """Returns those that now pass on anything else than before."""
    tx.lock({ref.space for ref in derived})
    owners = queries.owners.named_or_blank(tx, {ref.space for ref in derived})
    with queries.memories.including_unreadable(tx):
        return {
            ref
            for ref, memory in queries.memories.live_memories(tx, derived).items()
            if _follow_sources(tx, owners[ref.space], memory)
        }


def expiry_from(
    tx: Transaction, sources: Collection[Memory], *, is_a_persons: bool
) -> datetime | None:
    """The expiry to inherit. A person's memory does not end for a source that nobody reviews."""
    if not is_a_persons:
        return earliest(*(source.expires_at for source in sources))
    first, seen = None, set[Ref]()
    while level := [s for s in sources if s.expires_at and s.ref not in seen]:
        seen.update(source.ref for source in level)
        owners = queries.owners.named_or_blank(tx, {source.space for source in level})
        sources = []
        for source in level:
            ruled = deadlines.as_ruled(tx, source)
            first = earliest(first, deadlines.own_expiry(tx, owners[source.space], ruled))
            if ruled.is_a_persons:
                first = earliest(first, ruled.inherited_expiry)
            elif ruled.inherited_expiry:
                sources += _sources_of(tx, source.ref, source.revision)
    return first


def expiry_once_confirmed(tx: Transaction, revision: Revision) -> datetime | None:
    sources = _sources_of(tx, revision.ref, revision.number) if revision.inherited_expiry else []
    return expiry_from(tx, sources, is_a_persons=True)


def _sources_of(tx: Transaction, ref: Ref, number: int) -> list[Memory]:
    links = queries.lineage.into(tx, [ref])
    sources = {e.source for e in links if e.source_type == "memory" and e.revision == number}
    return list(queries.memories.unhidden_memories(tx, sources - {ref}).values())


def _follow_sources(tx: Transaction, space: Space, memory: Memory) -> bool:
    """Whether the memory now passes on anything else than before."""
    links = [
        link for link in queries.lineage.into(tx, [memory.ref]) if link.source_type == "memory"
    ]
    # A slot rewritten from its own value would otherwise hold itself to its present expiry.
    sources = queries.memories.unhidden_memories(tx, {link.source for link in links} - {memory.ref})
    revisions = queries.memories.unexpired_revisions(tx, [memory.ref])

    def sources_of(number: int) -> list[Memory]:
        return [sources[e.source] for e in links if e.revision == number and e.source in sources]

    # The memory's labels govern its history, so they answer to the sources of that too.
    served = [r for r in revisions if r.active_from or r.number == memory.revision]
    labels.of_all(tx, [memory, *revisions, *sources.values()])  # Their names, all at once.
    had = labels.of(tx, memory)
    allowed = had.within(
        labels.of(tx, source) for revision in served for source in sources_of(revision.number)
    )
    followed = memory.changed(**labels.columns(tx, allowed))
    for revision in revisions:
        its_sources = sources_of(revision.number)
        its_labels = labels.of(tx, revision).within([allowed, *labels.of_all(tx, its_sources)])
        columns: dict[str, Any] = {}
        # An expiry once reached is final, even if the source that set it is gone by now.
        if not revision.inherited_expiry or revision.inherited_expiry > tx.now:
            columns["inherited_expiry"] = expiry_from(
                tx, its_sources, is_a_persons=revision.is_a_persons
            )
        updated = revision.changed(**labels.columns(tx, its_labels), **columns)
        if revision.number == memory.revision:
            followed = followed.changed(inherited_expiry=updated.inherited_expiry)
        else:
            columns["expires_at"] = deadlines.of_revision(tx, space, updated)
        stored = labels.relabel(tx, revision, its_labels, **columns)
        # A restore may lack the source, and could not pass these on. A replay needs no new entry.
        if revision.number == memory.revision and allowed != had and not tx.is_replay:
            labels.write_to_ledger(tx, stored, before=revision.number + 1)
    due = deadlines.of_memory(tx, space, followed)
    return passes_on_differently(memory, tx.update(memory, **followed.description(), **due))


def passes_on_differently(before: Memory, after: Memory) -> bool:
    inherited = ("readers", "purposes", "sensitivity", "expires_at", "asked_expiry")
    return any(getattr(before, name) != getattr(after, name) for name in inherited)
