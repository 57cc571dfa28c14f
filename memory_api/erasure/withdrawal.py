"""Decide what a model's deletion may erase, and withdraw the rest until a person decides.

A withdrawn revision lists, in `withdrawn_with`, each memory whose withdrawal took it along. It
returns when the last of those does. A memory is withdrawn while its current revision is. If it was
the user who asked, each id is listed a second time, after `BY_USER`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime

from memory_api.core.ids import Ref, by_space
from memory_api.store import payload, queries
from memory_api.store.payload import Fields
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.memories import Memory, Revision
from memory_api.store.transaction import Transaction
from retention.cascade import Event, Node
from retention.quotes import MARKER, Quotes, apply

BY_CORRECTION = "correction"  # In `withdrawn_with`, in place of a memory.
BY_USER = "user:"

Groups = Mapping[Ref, Collection[Node]]
"""For each memory that is withdrawn in its own right: itself, and all that goes with it."""


def stakes_a_person(tx: Transaction, memory: Memory) -> bool:
    """Whether a change to it could alter or destroy anything but a model's unconfirmed words."""
    return not _is_models(memory) or bool(_of_people(tx, _with_heirs(tx, [node_of(memory)])))


def divide(
    tx: Transaction, roots: Collection[Node], decided: Groups | None
) -> tuple[set[Node], Groups]:
    """What is erased, and what is withdrawn. A replay gives the groups that were `decided`."""
    if decided is None:
        guarded = _of_people(tx, roots)
        decided, roots = _with_same_words(tx, guarded), set(roots) - guarded
        kept: set[Node] = set()
    else:
        kept = {node for group in decided.values() for node in group}
    reached = _with_heirs(tx, roots)
    heirs = reached - set(roots)
    spared = heirs & kept | _of_people(tx, heirs) | out_of_hand(tx, heirs)
    erased = reached - spared
    groups = {root: _with_heirs(tx, group) for root, group in decided.items()}
    covered = set[Node]().union(*groups.values())
    # Oldest first, so that a source comes before what was made from it.
    for node in sorted(spared, key=lambda node: node.id):
        if node.type != "revision" and node not in covered:
            groups[ref_of(node)] = _with_heirs(tx, [node])
            covered |= groups[ref_of(node)]
    return erased, {root: _with_words(group - erased) for root, group in groups.items()}


def named_by_user(tx: Transaction, roots: Collection[Node], decided: Groups | None) -> Groups:
    """An episode is named for some of its sentences, so it takes none of its statements along."""
    if decided is None:
        memories = queries.memories.live_memories(tx, set(map(ref_of, roots))).values()
        statements = [node_of(memory) for memory in memories if memory.kind != "episode"]
        decided = {**{ref_of(root): {root} for root in roots}, **_with_same_words(tx, statements)}
    return {root: _with_words(_with_heirs(tx, group)) for root, group in decided.items()}


def is_by_user(row: Memory | Revision) -> bool:
    return any(cause.startswith(BY_USER) for cause in row.withdrawn_with or ())


def causes_for(memory: Ref, *, by_user: bool = True) -> list[str]:
    """How its withdrawal can appear in `withdrawn_with`."""
    return [memory.public("mem"), *[BY_USER + memory.public("mem")] * by_user]


def listed(tx: Transaction, groups: Groups) -> dict[str, bool]:
    """Each memory's id, and whether the caller can read it. Call before they are withdrawn."""
    refs = {ref_of(node) for group in groups.values() for node in group if not node.revision}
    readable = queries.memories.readable_memories(tx, refs)
    return {ref.public("mem"): ref in readable for ref in queries.memories.live_memories(tx, refs)}


def withdraw(tx: Transaction, groups: Groups, at: datetime, *, by_user: bool = False) -> None:
    """Under the locks that `divide` took."""
    causes: defaultdict[tuple[Ref, int], set[str]] = defaultdict(set)
    for root, group in groups.items():
        queries.withdrawals.note_in_runs(tx, root, queries.erasure_scope.runs_that_read(tx, group))
        for node in group:
            causes[ref_of(node), node.revision].update(causes_for(root, by_user=by_user))
    _mark(tx, causes, at)


def hold_back(tx: Transaction, memories: Collection[Ref], at: datetime) -> None:
    """Withdraw those in which a correction's old words could not be redacted."""
    _mark(tx, defaultdict(set, {(ref, 0): {BY_CORRECTION} for ref in memories}), at)


def _mark(tx: Transaction, causes: defaultdict[tuple[Ref, int], set[str]], at: datetime) -> None:
    memories = queries.memories.live_memories(tx, {ref for ref, _ in causes})
    newly = [m for ref, m in memories.items() if causes[ref, 0] and not m.withdrawn_at]
    queries.events.withdrawn(tx, newly)
    for space in by_space(newly):
        queries.owners.last_id(tx, space)  # So later ids are above this time, whatever the clock.
    with queries.memories.including_unreadable(tx):
        for revision in queries.memories.unexpired_revisions(tx, memories):
            memory = memories[revision.ref]
            if added := causes[revision.ref, 0] | causes[revision.ref, revision.number]:
                marks = {
                    "withdrawn_at": revision.withdrawn_at or at,
                    "withdrawn_with": sorted(added.union(revision.withdrawn_with or ())),
                }
                tx.update(revision, **marks)
                if revision.number == memory.revision:
                    tx.update(memory, **marks, status="pending", pending_revision=memory.revision)


def opened(tx: Transaction, refs: Collection[Ref]) -> Iterator[tuple[Memory, Fields]]:
    """What these memories say now, whoever may read them. Never for a reply."""
    return with_fields(tx, queries.memories.live_memories(tx, refs))


def with_fields(tx: Transaction, memories: Mapping[Ref, Memory]) -> Iterator[tuple[Memory, Fields]]:
    with queries.memories.including_unreadable(tx):
        revisions = queries.memories.unexpired_revisions(tx, memories)
        found = unseal_intact(tx, [r for r in revisions if r.number == memories[r.ref].revision])
    return ((memories[revision.ref], sealed["fields"]) for revision, sealed in found)


def with_copies(tx: Transaction, memory: Memory) -> list[Node]:
    """The memory and, if it is withdrawn, those that went with it and say nothing else."""
    nodes = [node_of(memory)]
    if not memory.withdrawn_at:
        return nodes
    held_back = queries.withdrawals.held_back_by(tx, memory.ref) - {memory.ref}
    quotes = Quotes([fields["content"] for _, fields in opened(tx, [memory.ref])])
    for other, fields in opened(tx, [ref for ref in held_back if ref.space == memory.space]):
        words = payload.words(fields)
        spans = quotes.find(words)
        rest = "".join(apply(words, spans)).replace(MARKER, "")
        if other.withdrawn_at and spans and not any(map(str.isalnum, rest)):
            nodes.append(node_of(other))
    return nodes


def node_of(memory: Memory) -> Node:
    return queries.cascade.memory_node(*memory.ref, memory.kind)


def ref_of(node: Node) -> Ref:
    return Ref(node.space, node.id)


def _is_models(row: Memory | Revision) -> bool:
    by_person = isinstance(row, Revision) and row.by_person
    return row.source == "model" and row.trust == "unconfirmed" and not by_person


def _of_people(tx: Transaction, nodes: Iterable[Node]) -> set[Node]:
    """A memory counts by any of its revisions, since its history and drafts go with it."""
    nodes = _living(tx, nodes)
    if not nodes:
        return set()
    with queries.memories.including_unreadable(tx):
        revisions = queries.memories.unexpired_revisions(tx, set(map(ref_of, nodes)))
    theirs = {(r.ref, number) for r in revisions if not _is_models(r) for number in (0, r.number)}
    return {node for node in nodes if (ref_of(node), node.revision) in theirs}


def out_of_hand(tx: Transaction, nodes: Iterable[Node]) -> set[Node]:
    """Those that the caller could not have named for erasure."""
    nodes = _living(tx, nodes)
    readable = queries.memories.readable_memories(tx, set(map(ref_of, nodes)))
    owners = queries.owners.named(tx, {ref.space for ref in readable}) if readable else {}
    writable = {id_ for id_, space in owners.items() if tx.caller.grant.can_write(space.owner)}
    return {node for node in nodes if ref_of(node) not in readable or node.space not in writable}


def _living(tx: Transaction, nodes: Iterable[Node]) -> set[Node]:
    nodes = _with_words(nodes)
    live = queries.memories.live_memories(tx, set(map(ref_of, nodes)))
    return {node for node in nodes if ref_of(node) in live}


def _with_heirs(tx: Transaction, roots: Collection[Node]) -> set[Node]:
    return queries.cascade.plan_cascade(tx, Event.ERASED, roots).destroy


def _with_words(nodes: Iterable[Node]) -> set[Node]:
    """Copies need no mark: none is shown while one of its sources is withdrawn."""
    return {node for node in nodes if node.type in ("memory", "summary", "revision")}


def _with_same_words(tx: Transaction, roots: Collection[Node]) -> Groups:
    """Each with its owner's other memories that quote it, as far as the caller's labels reach."""
    groups = {ref_of(root): {root} for root in roots}
    for space, refs in by_space(groups).items():
        # A summary's words are its sources', and a value's strings are often mere settings.
        said = [
            (memory, fields["content"], Quotes([fields["content"]]))
            for memory, fields in opened(tx, refs)
            if memory.kind != "summary" and fields["content"]
        ]
        any_quote = Quotes([content for _, content, _ in said])
        for batch in queries.withdrawals.within_labels(tx, space) if said else ():
            for other, fields in opened(tx, [ref for ref in batch if ref not in groups]):
                words = payload.words(fields)
                for memory, content, quotes in said if any_quote.find(words) else ():
                    # Two transcripts share many a sentence, and are not the same for that.
                    both_episodes = memory.kind == other.kind == "episode"
                    if content in fields["content"] if both_episodes else quotes.find(words):
                        groups[memory.ref].add(node_of(other))
    return groups
