"""Guard the reply to a context that is erased before its conversation call comes.

No run has read such a context yet, and there may be no run. So its guard waits under the hash of
the principal and the owner, and that call hands it to its run.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from uuid import UUID

from memory_api.core.ids import Ref
from memory_api.erasure import destroy
from memory_api.erasure.redaction import erased_words, late_writes, restatements
from memory_api.erasure.redaction.erased_words import ErasedRevision, ErasedWords
from memory_api.erasure.redaction.late_writes import ANY_RUN, HALF_A_DAY, Watch
from memory_api.erasure.redaction.readers import Readers, Reading
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.queries.conversations import Read
from memory_api.store.sealing import seal, unseal_intact
from memory_api.store.services import Services
from memory_api.store.tables.erasure import Guard
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from retention.cascade import Node
from retention.mentions import Mention
from retention.quotes import Quotes


@dataclass
class Shown:
    """What one asker was shown, by the contexts that an erasure has dropped."""

    reads: set[Read] = field(default_factory=set)
    last_context: int = 0


@dataclass
class Awaited(Shown):
    """The same for a conversation call, with the guards that wait for it."""

    guards: list[Guard] = field(default_factory=list)


def unguarded(tx: Transaction, erasure_id: UUID, name: str = "guard") -> list[tuple[Guard, Shown]]:
    """The guards that are yet to be set up, for the contexts of the last day."""
    since = tx.now - 2 * HALF_A_DAY
    showings = queries.guards.dropped_contexts(tx, erasure_id, since)
    for cutoff in queries.erasures.cutoffs(tx, erasure_id):
        # As little as possible is kept of such an owner: nothing for a context that had its turn.
        under = queries.guards.contexts_under(tx, cutoff, since)
        noted = {
            asker: queries.conversations.last_context_noted(tx, cutoff.space, asker)
            for asker in {each.asker for each in under}
        }
        showings += [each for each in under if each.context.id > noted[each.asker]]
    found: dict[tuple[UUID, int], Shown] = defaultdict(Shown)
    for asker, context, read in showings:
        shown = found[_place(tx, context.space), asker]
        shown.reads.add(read)
        shown.last_context = max(shown.last_context, context.id)
    wanted = [
        (Guard.new(space=place, id=id_, tenant_id=tx.tenant.id, asker=asker, key_id=0), shown)
        for (place, asker), shown in found.items()
        for id_ in [tx.keys.number(name, erasure_id, asker)]
    ]
    return [(guard, shown) for guard, shown in wanted if not queries.guards.exists(tx, guard)]


def cut_off_words(
    tx: Transaction, erasure_id: UUID, wanted: list[tuple[Guard, Shown]]
) -> list[ErasedRevision]:
    """What they were shown of an owner who is erased whole, whose memories are not listed."""
    shown = {ref for _, each in wanted for ref, _ in each.reads}
    nodes = [
        Node("memory", *ref)
        for cutoff in (queries.erasures.cutoffs(tx, erasure_id) if shown else ())
        for ref in shown
        if ref.space == cutoff.space and ref.id <= cutoff.through
    ]
    return erased_words.read(tx, nodes)


def guard_against(tx: Transaction, erasure_id: UUID, mention: Mention) -> None:
    """In the transaction that accepts the erasure, since no later one knows the text."""
    for guard, shown in unguarded(tx, erasure_id, "mention's guard"):
        _add(tx, guard, shown, Watch(Quotes(()), mention=mention), None)


def set_up(
    services: Services, service: Caller, wanted: list[tuple[Guard, Shown]], words: ErasedWords
) -> None:
    """Runs the model, so call it with no transaction open."""
    readers = Readers(services, words)
    for guard, shown in wanted:
        memories = {ref for ref, _ in shown.reads}
        erased, kept = words.of_memories(memories)
        if not erased:
            continue
        reading = Reading(restatements.statements(erased), restatements.statements(kept), set())
        if missing := readers.missing({guard.ref: reading}):
            readers.embed(missing)
        watch = Watch(words.quotes(None))
        if meaning := readers.meaning(reading):
            watch.meanings[ANY_RUN] = meaning
        with services.transaction(service) as tx:
            _add(tx, guard, shown, watch, readers.embedder.revision if readers.embedder else None)


def _add(tx: Transaction, guard: Guard, shown: Shown, watch: Watch, model: str | None) -> None:
    payload = {
        **late_writes.payload_of(watch, model),
        "last_context": shown.last_context,
        "reads": [[str(ref.space), ref.id, revision] for ref, revision in shown.reads],
    }
    tx.lock([guard.space])
    if not queries.guards.exists(tx, guard):
        tx.add(seal(tx, guard.changed(expires_at=tx.now + HALF_A_DAY), payload))


def by_caller(tx: Transaction, run: Run, waiting: list[Guard]) -> Awaited:
    """For contexts since this principal's last call: to this run or, if it is new, to any."""
    found = Awaited()
    if not waiting:
        return found
    asker = queries.conversations.asker(tx, run.space)
    if run.id and run.conversation:
        after = run.conversation["contexts"].get(str(asker), 0)
    else:
        after = queries.conversations.last_context_noted(tx, run.space, asker)
    for row, payload in unseal_intact(tx, waiting):
        if payload["last_context"] > after:
            found.guards.append(row)
            found.last_context = max(found.last_context, payload["last_context"])
            found.reads |= {(Ref(UUID(s), id_), revision) for s, id_, revision in payload["reads"]}
    # The contexts' other memories were read too, and their edges went with the contexts.
    live = queries.memories.live_memories(tx, {ref for ref, _ in found.reads})
    found.reads = {read for read in found.reads if read[0] in live}
    return found


def drop_answered(tx: Transaction, space: UUID) -> None:
    """Of an owner who is erased whole, only a guard whose turn has yet to come may wait."""
    rows = queries.guards.in_space(tx, place := _place(tx, space))
    waiting = {
        row.id
        for row, payload in unseal_intact(tx, rows)
        if payload["last_context"]
        > queries.conversations.last_context_noted(tx, space, row.asker or 0)
    }
    if answered := [row for row in rows if row.id not in waiting]:
        destroy.destroy_guards(tx, place, answered)


def _place(tx: Transaction, space: UUID) -> UUID:
    """Apart from the owner's space, whose guards go with its last record."""
    return UUID(bytes=tx.keys.digest("waiting guards", space)[:16])
