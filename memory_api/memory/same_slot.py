"""Find the statements that fill the same slot as new ones, and link each to what replaces it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

from memory_api.memory import succession
from memory_api.memory.screen import Draft
from memory_api.store import queries
from memory_api.store.queries.memories import Version
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.memories import Memory
from memory_api.store.transaction import Transaction
from policies import slots
from policies.access import TRUSTS, Trust, trust_of

_MOST_UNSEALED = 200  # Of the earlier statements in a write's slots.


class Heard(NamedTuple):
    """A statement that has just been made, made again, corrected or approved."""

    id: int
    slots: list[int]
    trust: Trust
    is_newest: bool = True  # Among those of its instant. A correction keeps its place.


def settle(tx: Transaction, space: UUID, heard: Sequence[Heard]) -> bool:
    """Give them in the order in which they were said. Returns whether a link was made."""
    heard = [statement for statement in heard if statement.slots]
    if not heard:
        return False
    wanted, most = {slot for each in heard for slot in each.slots}, len(heard) + _MOST_UNSEALED
    found = queries.slots.filling(tx, space, sorted(wanted), most)
    if len(found) < 2:
        return False
    # The other half of "I work at Acme and live in Rome" may have been replaced before.
    current = (revision for memory, revision in found if not memory.superseded_by)
    if others := {slot for revision in current for slot in revision.slots or ()} - wanted:
        more = queries.slots.filling(tx, space, sorted(others), _MOST_UNSEALED)
        found = list({each.memory.id: each for each in (*found, *more)}.values())
    statements = _Statements(tx, heard, found)
    return sum(statements.place(statement.id) for statement in heard) > 0


def hear_again(
    tx: Transaction, memory: Memory, draft: Draft, hashes: list[int], heard: list[Heard]
) -> Memory:
    """For a write that repeats this memory. Adds it to `heard`, if it counts."""
    # One that names the time of the first is that one sent again, not a new statement.
    is_resent = draft.observed_at == memory.said_at and not (
        draft.repeats or any(statement.id == memory.id for statement in heard)
    )
    if is_resent or not (hashes or memory.superseded_by):
        return memory
    trust = trust_of(draft.source)
    if restated := succession.restate(tx, memory, draft.observed_at or tx.now, trust):
        heard.append(Heard(memory.id, hashes, trust))
    return restated or memory


def approved(tx: Transaction, version: Version) -> Version:
    memory, revision = version
    heard = Heard(memory.id, revision.slots or [], memory.trust, is_newest=False)
    if settle(tx, memory.space, [heard]):
        memory = queries.memories.unhidden_memories(tx, [memory.ref])[memory.ref]
    return Version(memory, revision)


class _Statements:
    def __init__(self, tx: Transaction, heard: Sequence[Heard], found: Sequence[Version]) -> None:
        self._tx = tx
        self._memories = {memory.id: memory for memory, _ in found}
        self._turns = {s.id: turn for turn, s in enumerate(heard, 1) if s.is_newest}
        for statement in heard:  # The user may have repeated what a model had noted.
            if memory := self._memories.get(statement.id):
                trust = max(memory.trust, statement.trust, key=TRUSTS.index)
                self._memories[memory.id] = memory.changed(trust=trust)
        opened = unseal_intact(tx, [version.revision for version in found])
        self._slots = {row.record_id: set(row.slots or ()) for row, _ in opened}
        self._readings = {row.record_id: slots.read(p["fields"]["content"]) for row, p in opened}
        linked = [self._memories[id_] for id_ in self._slots]
        self._successors = {
            old.id: new.id for old, new in queries.successors.of(tx, linked).items()
        }

    def place(self, id_: int) -> bool:
        """Link it to what it replaces, and to the first later statement that replaces it."""
        own = self._slots.get(id_, set())
        rivals = sorted((n for n, its in self._slots.items() if own & its), key=self._order)
        if not rivals:
            return False
        position = rivals.index(id_)
        made = [self._link(id_, earlier) for earlier in rivals[:position]]
        return any(self._link(later, id_) for later in rivals[position + 1 :]) or any(made)

    def _order(self, id_: int) -> tuple[object, ...]:
        return self._memories[id_].said_at, self._turns.get(id_, 0), id_

    def _link(self, new: int, old: int) -> bool:
        helping = self._between(old, new)
        reading = self._readings[new]
        if not (self._is_open(old, new) and reading.replaces(self._readings[old], helping)):
            return False
        successor, memory = self._memories[new], self._memories[old]
        for linked in succession.link(self._tx, successor, [memory], inferred=True):
            self._memories[old], self._successors[old] = linked, new
            if successor.restated_at and successor.observed_at < memory.said_at:
                # Or it would seem older than what it replaces.
                self._memories[new] = self._tx.update(successor, observed_at=successor.restated_at)
            return True
        return False

    def _between(self, old: int, new: int) -> Iterator[slots.Reading]:
        """The current statements that may have replaced a part of the old one."""
        for id_, its in self._slots.items():
            if (
                its & self._slots[old]
                and id_ not in self._successors
                and self._order(old) < self._order(id_) < self._order(new)
                and succession.outranks(self._memories[id_], self._memories[old])
            ):
                yield self._readings[id_]

    def _is_open(self, old: int, new: int) -> bool:
        """It is current, or `new` has arrived late and belongs between it and its successor."""
        if (present := self._successors.get(old)) is None:
            return True
        is_movable = self._memories[old].link_is_inferred and present in self._memories
        return is_movable and self._order(new) < self._order(present)
