"""Keep a conversation's run: begin it, add its messages, and note what it has read."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, cast

from memory_api.core.chat_messages import Message, role_of
from memory_api.erasure.redaction import awaited_replies
from memory_api.runs import deadlines, steps
from memory_api.runs.conversations.told_secrets import ToldSecrets
from memory_api.store import queries
from memory_api.store.caller import Space
from memory_api.store.queries.conversations import Read
from memory_api.store.sealing import seal
from memory_api.store.tables.conversations import KnownMessage
from memory_api.store.tables.erasure import Guard
from memory_api.store.tables.runs import Conversation, Run, Snapshot
from memory_api.store.transaction import Transaction
from policies.access import NOBODY, Grant, Labels
from policies.detectors import SECRETS, redact
from retention.cascade import Node


def unsaved_run(tx: Transaction, space: Space, name: str, messages_before: int) -> Run:
    """The numbers of its messages go on from those of the conversation's earlier runs."""
    grant = tx.caller.grant
    return Run.new(
        space=space.id,
        id=0,
        tenant_id=tx.tenant.id,
        maker=tx.keys.names.conceal(grant.principal),
        readers=[],
        external_hash=queries.conversations.name_hash(tx, space.id, name),
        budget={},
        message_count=messages_before,
        conversation=Conversation(before=messages_before, clearance=grant.clearance, contexts={}),
        only_by_tokens=grant.in_model_hands,
        created_at=tx.now,
        updated_at=tx.now,
    )


def begin(tx: Transaction, space: Space, name: str, unsaved: Run) -> Run:
    metadata = {"conversation": redact(name, SECRETS)}
    sent = {"task": "Conversation", "metadata": metadata, "external_id": None, "state_schema": None}
    run = seal(tx, unsaved.changed(id=queries.owners.reserve_ids(tx, space)[0]), sent)
    first = Snapshot.new(**Snapshot.address(run), patch_count=0)
    tx.add(run, seal(tx, first, {"state": {}}))
    tx.audit("run.start", [run.public_id])
    return run


class Unnoted(NamedTuple):
    """What a run has read since this principal's last call."""

    reads: set[Read]
    conversation: Conversation  # The column that says so.
    guards: list[Guard]  # For what has been erased of it meanwhile.


def unnoted(tx: Transaction, run: Run, name: str) -> Unnoted:
    kept, asker = (
        cast(Conversation, run.conversation),
        str(queries.conversations.asker(tx, run.space)),
    )
    after = kept["contexts"].get(asker, 0)
    asked = queries.conversations.contexts_since(tx, run.space, after)
    waiting = queries.guards.waiting_for(tx, int(asker))
    shown = queries.conversations.shown_by(tx, asked())
    if asked():
        # An erasure may have put a guard in place of one of them, before its edges were read.
        waiting = queries.guards.waiting_for(tx, int(asker))
    reads, last = shown()
    if kept["before"] and not run.revision:
        reads |= queries.conversations.memories_of(tx, run.space, name)
    erased = awaited_replies.by_caller(tx, run, waiting())
    contexts = {**kept["contexts"], asker: max(after, last, erased.last_context)}
    return Unnoted(reads | erased.reads, {**kept, "contexts": contexts}, erased.guards)


def note_reads(tx: Transaction, run: Run, reads: Iterable[Read]) -> None:
    """The caller holds at least a shared lock on the space of each."""
    sources = sorted(Node("memory", *ref, revision) for ref, revision in reads)
    tx.add_missing([queries.lineage.edge(tx, source, Node("run", *run.ref)) for source in sources])


def append(
    tx: Transaction,
    space: Space,
    run: Run,
    messages: Sequence[Message],
    known: Collection[KnownMessage],
    conversation: Conversation,
    labels: Labels,
    secrets: Sequence[str],
) -> Run:
    """`labels` are the tightest of these messages, and of what they may repeat."""
    for number, message in enumerate(messages, run.message_count + 1):
        if role_of(message) == "user":
            conversation = {**conversation, "last_said": number}
    told = ToldSecrets(tx.caller, run).sealed_with(secrets) if secrets else run.told_secrets
    maker = run.maker
    if (principal := tx.keys.names.reveal(maker)) != tx.caller.grant.principal:
        # The run's maker must not read, in its log, what another key has closed to it.
        grant = Grant("agent", principal, clearance=conversation["clearance"])
        maker = maker if grant.can_read(space.owner, labels) else tx.keys.names.conceal(NOBODY)
    run = deadlines.record_change(
        tx,
        space,
        run,
        revision=run.revision + 1,
        message_count=run.message_count + len(messages),
        conversation=conversation,
        maker=maker,
        told_secrets=told,
    )
    steps.add_step(tx, run, messages)
    tx.add(*known)
    queries.origins.note_logged(tx, run.ref, {row.number: row.origin_hash for row in known})
    tx.audit("run.step", [run.public_id], revision=run.revision)
    return run
