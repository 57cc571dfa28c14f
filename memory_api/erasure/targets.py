"""Authorize an erasure request, and find the records that it names."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from memory_api.core.errors import Forbidden, Invalid, NotFound, PreconditionFailed
from memory_api.core.ids import Ref
from memory_api.erasure.schemas import ErasureRequest, Mentions, MessageAddress
from memory_api.erasure.withdrawal import Groups, is_by_user, node_of, with_copies
from memory_api.store import payload, promotion_origin, queries
from memory_api.store.promotion_origin import MessageOrigin
from memory_api.store.tables.erasure import ErasureKind
from memory_api.store.tables.owners import OWNER_ID
from memory_api.store.transaction import Transaction
from retention.cascade import Node
from retention.mentions import Mention


class Mentioned(NamedTuple):
    space: UUID
    text: Mention
    copies: Collection[Ref] = ()  # Other owners' copies of their runs, once it is planned.

    def reaches(self, run: Ref) -> bool:
        return run.space == self.space or run in self.copies


@dataclass(frozen=True)
class Target:
    kind: ErasureKind
    roots: Collection[Node] = ()
    whole_space: UUID | None = None
    through: int | None = None  # The last id of that space to go, if not all of them.
    ref: tuple[str, UUID | None] | None = None  # A ref's hash, and the one space to look in.
    by_model: bool = False  # For a replay, whose caller is the service.
    by_user: bool = False  # Asked for in a chat, so all is withdrawn and nothing erased.
    keeps_statements: bool = False  # Of an episode that its user named for one sentence.
    spared: Collection[Ref] = ()  # Said anew in other conversations, which keep their words.
    withdrawn: Groups | None = None  # What the erasure that is replayed withdrew.
    mention: Mentioned | None = None  # Never stored, so a replay has none.
    message: MessageOrigin | None = None  # A replay has its redaction's own entry instead.
    # In a replay: by space, the last id of a run that the erasure could have met.
    runs_through: Mapping[UUID, int] = field(default_factory=dict)

    @property
    def spaces(self) -> set[UUID]:
        named = [self.whole_space, self.mention.space if self.mention else None]
        return {*filter(None, named), *(root.space for root in self.roots)}

    def cuts_off(self, node: Node) -> bool:
        return node.space == self.whole_space and node.id <= (self.through or node.id)


def authorize(
    tx: Transaction, request: ErasureRequest, if_revision_in: Collection[int] | None = None
) -> Target:
    if request.memory_ids is not None:
        return _memories(tx, request.memory_ids, if_revision_in)
    if tx.caller.grant.role == "agent":
        raise Forbidden("An agent's key may erase only by memory_ids.")
    if request.owner is not None:
        space = tx.caller.space_to_write(request.owner)
        # What others keep about a user is not the user's to erase: that takes a request.
        return whole_owner(space.id, with_mentions=tx.caller.is_admin)
    if request.subject is not None:
        if not tx.caller.is_admin:
            raise Forbidden("subject: what others keep about you is erased through a request.")
        return Target("subject", [Node("owner", tx.keys.space_id(request.subject), OWNER_ID)])
    if request.run_id is not None:
        _, run = queries.runs.find(tx, request.run_id, to_change=True, or_own=True)
        return Target("run_id", [Node("run", *run.ref)])
    if request.mentions is not None:
        return _mentioning(tx, request.mentions)
    if request.message is not None:
        return _message(tx, request.message)
    assert request.provenance_ref is not None
    return _from_ref(tx, request.provenance_ref)


def whole_owner(space: UUID, *, with_mentions: bool) -> Target:
    return Target("owner", [Node("owner", space, OWNER_ID)] if with_mentions else [], space)


def _memories(tx: Transaction, memory_ids: list[str], revisions: Collection[int] | None) -> Target:
    refs = queries.memories.parse_ids(memory_ids, "memory_ids")
    reach = queries.owners.in_reach(tx, {ref.space for ref in refs})
    queries.owners.require_intact_names(tx, {ref.space for ref in refs} - reach.keys())
    tx.lock(reach)
    memories = queries.memories.all_of(
        queries.memories.readable_memories(tx, refs), refs, "memory_ids"
    )
    for space in reach.values():
        tx.caller.space_to_write(space.owner, "memory_ids")
    if revisions is not None and any(memory.revision not in revisions for memory in memories):
        raise PreconditionFailed
    roots = {node for memory in memories for node in with_copies(tx, memory)}
    # As when they are rejected: their user named one sentence, and the others were left in use.
    spares = tx.caller.grant.role != "agent" and all(map(is_by_user, memories))
    return Target("memory_ids", roots, keeps_statements=spares)


def _mentioning(tx: Transaction, asked: Mentions) -> Target:
    if tx.caller.grant.in_model_hands or not tx.caller.grant.governs(asked.owner):
        raise Forbidden("mentions: only an admin or the owner may erase these, and no token.")
    space, text = tx.caller.space_to_write(asked.owner, "mentions.owner").id, Mention(asked.text)
    tx.lock([space])
    opened = queries.kept_records.opened(
        tx, "memory", queries.kept_records.records(tx, "memory", space)
    )
    refs = {row.ref for row, sealed in opened if text.is_in(list(sealed["fields"].values()))}
    memories = queries.memories.unhidden_memories(tx, refs).values()
    roots = [queries.cascade.memory_node(m.space, m.id, m.kind) for m in memories]
    return Target("mentions", roots, mention=Mentioned(space, text))


def _message(tx: Transaction, asked: MessageAddress) -> Target:
    space, run = queries.runs.load(tx, asked.run_id, to_change=True, or_own=True)
    if not tx.caller.grant.speaks_for(space.owner):
        raise Forbidden("message: only an admin or the owner may erase one, and no token.")
    if not run.conversation:
        # Its state and records may repeat the message.
        raise Invalid.field("message.run_id", "must be a conversation's. Erase any other run whole")
    if not run.first_message <= asked.number <= run.message_count:
        raise NotFound("message.number: the run has no such message.")
    place = MessageOrigin(run.ref, asked.number)
    made = {e.ref for e in queries.lineage.out_of(tx, [run.ref]) if e.record_type == "memory"}
    opened = queries.kept_records.opened(tx, "memory", sorted(made))
    refs = {row.ref for row, sealed in opened if promotion_origin.of_memory(sealed) == place}
    memories = queries.memories.unhidden_memories(tx, refs).values()
    return Target("message", [*map(node_of, memories)], message=place)


def _from_ref(tx: Transaction, ref: str) -> Target:
    """A memory whose words have since been replaced loses only the revisions from that source."""
    ref_hash = payload.ref_hash(tx.keys, ref)
    assert ref_hash is not None
    only_in = None if tx.caller.is_admin else tx.keys.space_id(tx.caller.grant.principal)
    citing = queries.erasure_scope.revisions_citing(tx, ref_hash, only_in)
    roots = {
        queries.cascade.memory_node(space, id_, kind)
        if same_words
        else Node("revision", space, id_, number)
        for space, id_, number, kind, same_words in citing
    }
    return Target("provenance_ref", roots, ref=(ref_hash.hex(), only_in))
