"""Pin, supersede or unlink as a write asks: at once, or when a person approves it.

Marks are kept on the memory's row, so they leave its revision, trust and deadlines alone.
"""

from collections.abc import Sequence

from memory_api.core.errors import Invalid
from memory_api.core.ids import Ref
from memory_api.memory import succession
from memory_api.memory.labels_and_trust import is_guarded
from memory_api.memory.schemas import Marks
from memory_api.memory.screen import Draft
from memory_api.store import queries
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction
from policies.write import Reason

PINS = Reason("pin", "review", "A model asks to pin this, which puts it in every context.")
UNPINS = Reason("pin", "review", "A model asks to unpin this.")
UNLINKS = Reason("supersedes", "review", "A model asks to make this current again.")
SUPERSEDES = Reason("supersedes", "review", "A model asks that this replace other memories.")
SUPERSEDES_CONFIRMED = Reason(
    "confirmed_memory", "review", "An agent asks that this replace a confirmed memory."
)


class Asked:
    """The marks of one write, checked."""

    def __init__(self, tx: Transaction, draft: Draft) -> None:
        self._tx, self._draft = tx, draft
        self._field = f"{draft.path}supersedes"
        self._replaced = queries.memories.require_readable(tx, _refs(draft.marks), self._field)

    def of(self, memory: Memory | None) -> Marks:
        """Those that would change this memory, or a new one."""
        asked = self._draft.marks
        if not asked:
            return asked
        if memory is None:
            return Marks(pinned=asked.pinned or None, supersedes=asked.supersedes)
        replaced = [m for m in self._replaced if memory.id not in (m.id, m.superseded_by)]
        unlinks = asked.unlinks and bool(queries.successors.of(self._tx, [memory]))
        if replaced and {m.id for m in replaced} & succession.later_ids(self._tx, memory):
            if self._draft.amendment and not asked.unlinks:
                cause = 'names a memory that supersedes this one. Also send "superseded_by": null'
                raise Invalid.field(self._field, cause)
            unlinks = True
        return Marks(
            pinned=None if asked.pinned == memory.pinned else asked.pinned,
            supersedes=[m.ref.public("mem") for m in replaced],
            unlinks=unlinks,
        )

    def reasons_to_wait(self, marks: Marks) -> list[Reason]:
        grant = self._tx.caller.grant
        if grant.in_model_hands:
            asks = (marks.pinned, marks.pinned is False, marks.unlinks, marks.supersedes)
            reasons = (PINS, UNPINS, UNLINKS, SUPERSEDES)
            return [reason for reason, is_asked in zip(reasons, asks, strict=True) if is_asked]
        guarded = {memory.ref for memory in self._replaced if is_guarded(memory)}
        if guarded.intersection(_refs(marks)) and not grant.governs(self._draft.space.owner):
            return [SUPERSEDES_CONFIRMED]
        return []


def apply(tx: Transaction, memory: Memory, marks: Marks) -> Memory:
    """A memory to supersede that has gone meanwhile is passed over."""
    if not marks:
        return memory
    replaced = queries.memories.usable_memories(tx, _refs(marks)).values()
    with queries.memories.including_unreadable(tx):
        if marks.pinned not in (None, memory.pinned):
            tx.audit("memory.pin" if marks.pinned else "memory.unpin", [memory.ref.public("mem")])
            memory = tx.update(memory, pinned=marks.pinned)
        if marks.unlinks and memory.superseded_by:
            memory = succession.unlink(tx, memory)
        if replaced:
            succession.link(tx, memory, replaced)
    return memory


def _refs(marks: Marks) -> Sequence[Ref]:
    return [Ref.parse(memory_id, "mem") for memory_id in marks.supersedes]
