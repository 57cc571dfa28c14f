"""A statement or its episode, once corrected, supersedes the other, which has the old words."""

from memory_api.core.ids import Ref
from memory_api.erasure import statements
from memory_api.erasure.statements import Text
from memory_api.memory import succession
from memory_api.store import queries
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction
from policies.statements import plain_words


def corrected(tx: Transaction, memory: Memory, revision: Revision) -> Memory:
    """`memory` is still at its old revision. Row security must be lifted."""
    said_in = [] if memory.kind == "episode" else queries.conversations.episodes_of(tx, memory)
    if not (said_in or memory.kind == "episode"):
        return memory
    rows = [queries.memories.revision(tx, memory.ref, memory.revision), revision]
    texts = [Text(*each) for each in unseal_intact(tx, rows)]
    if len(texts) < 2:
        return memory
    old, new = texts
    if memory.kind != "episode":
        return _of_statement(tx, memory, said_in, old, new)
    if old.payload["message"] is not None:
        lost = [
            statement for statement in statements.of(tx, [old]) if not new.still_has(statement, old)
        ]
        stale = _current(tx, lost)
        succession.link(tx, memory, [other for other in stale if not other.superseded_by])
        parts = [other.id for other in stale if other.part_of == memory.id]
        queries.conversations.set_part_of(tx, memory.space, dict.fromkeys(parts))
    return memory


def _of_statement(
    tx: Transaction, memory: Memory, said_in: list[Ref], old: Text, new: Text
) -> Memory:
    episodes = [Text(*each) for each in queries.kept_records.opened(tx, "memory", said_in)]
    if not new.row.purges_history:  # A purge takes the old words out of them instead.
        stale = _current(tx, [e for e in episodes if e.has(old) and not _says(e, new, old)])
        succession.link(tx, memory, [other for other in stale if not other.superseded_by])
    holding = _current(tx, [episode for episode in episodes if _says(episode, new, old)])
    return memory if memory.part_of in {m.id for m in holding} else tx.update(memory, part_of=None)


def _says(episode: Text, new: Text, old: Text) -> bool:
    """A correction that only mends a capital or a comma leaves it the episode's sentence."""
    words = plain_words(new.content)
    return words in episode.sentences or (words == plain_words(old.content) and episode.has(old))


def _current(tx: Transaction, texts: list[Text]) -> list[Memory]:
    """The memories of which these are the current revisions."""
    numbered = {(text.row.ref, text.row.number) for text in texts}
    memories = queries.memories.live_memories(tx, {ref for ref, _ in numbered})
    return [memory for ref, memory in memories.items() if (ref, memory.revision) in numbered]
