"""Accept an erasure: in one transaction, hide its targets and all that was made from them."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from memory_api.core.clock import microseconds
from memory_api.core.ids import Ref
from memory_api.erasure import access, completion, destroy, plan, withdrawal
from memory_api.erasure.kept_records import rewrites
from memory_api.erasure.kept_records.search import Found, find_words
from memory_api.erasure.large_runs import leave_if_large
from memory_api.erasure.plan import Planned
from memory_api.erasure.redaction import awaited_replies, mentions, overwritten
from memory_api.erasure.targets import Target
from memory_api.store import idempotency, queries
from memory_api.store.caller import IdempotencyClaim
from memory_api.store.tables.erasure import Cutoff, Erasure
from memory_api.store.tables.memories import Revision
from memory_api.store.transaction import Transaction
from retention.cascade import Node

# Who asked, as the ledger keeps it for a replay after a restore or a crash before the commit.
# Without it they could not follow the erasure to its receipt, and a retry would be told that the
# memories do not exist, or would erase the owner a second time.
Requester = dict[str, Any]
Check = Callable[[Transaction, Found], None]  # It may raise, before anything has changed.


def accept(
    tx: Transaction,
    target: Target,
    claim: IdempotencyClaim | None = None,
    check: Check | None = None,
) -> Erasure:
    """`claim` is that of a request whose answer is this erasure."""
    planned, changes = found = find_words(tx, target, plan.plan(tx, target))
    if check:
        check(tx, found)
    if planned.mention or planned.message:  # Runs are searched for these in this transaction.
        leave_if_large(tx, planned.tasks)
    cutoff = None
    if space := target.whole_space:
        cutoff = (space, queries.owners.last_id(tx, space))
    subjects = [root.space for root in target.roots if root.type == "owner"]
    tx.write_to_ledger(
        "erasure",
        erasure=planned.erasure.id,
        kind=target.kind,
        records=sorted(planned.erased),
        cutoff=cutoff,
        subjects=subjects,
        ref=target.ref,
        matches_through=queries.owners.highest_id(tx) if subjects or target.ref else 0,
        # A claim has a keyed hash of the request, which must not outlast a mention's text.
        requester=_requester(tx, planned.erasure, None if target.mention else claim),
        runs_through=_runs_through(tx, planned),
        by_model=planned.erasure.by_model,
        by_user=target.by_user,
        withdrawn=[(root, sorted(group)) for root, group in planned.withdrawn.items()],
        withdraws=(withdraws := any(root[1:3] in planned.withdrawn for root in target.roots)),
    )
    erasure = _begin(tx, planned, cutoff, withdraws, target.by_user)
    rewrites.rewrite_all(tx, erasure, changes)
    _note_caches(tx, target, planned)
    mentions.redact(tx, planned)
    mentions.redact_message(tx, planned)
    if space:
        access.end(tx, erasure.id, space)
    return erasure


def accept_again(
    tx: Transaction,
    target: Target,
    erasure_id: UUID,
    at: datetime,
    requester: Requester | None,
    withdraws: bool = False,
) -> Erasure:
    """Accept the erasure of a ledger entry that this database lacks."""
    space, through = target.whole_space, target.through
    cutoff = (space, through) if space and through else None
    planned = plan.plan(tx, target, erasure_id, at)
    planned = _with_requester(tx, planned, requester) if requester else planned
    return _begin(tx, planned, cutoff, withdraws, target.by_user)


def purge_history(tx: Transaction, current: Revision) -> Erasure | None:
    """Erase the revisions before the current one, if there are any."""
    revisions = queries.erasure_scope.revisions_of(tx, [current.ref])
    erasure_id = uuid4()
    nodes = {
        Node("revision", *current.ref, r.number) for r in revisions if r.number < current.number
    }
    target = Target("purge", nodes)
    planned, changes = (
        find_words(tx, target, plan.plan(tx, target, erasure_id))
        if nodes
        else (None, rewrites.Changes())
    )
    requester = planned and _requester(tx, planned.erasure)
    # Even if the earlier revisions have gone already, a backup may have them.
    successor = {"before": current.number, "written": current.created_at}
    reach = {"runs_through": _runs_through(tx, planned) if planned else {}}
    tx.write_to_ledger(
        "purge",
        erasure=erasure_id,
        memory=current.ref,
        requester=requester,
        by_model=tx.caller.grant.in_model_hands,
        **successor,
        **reach,
    )
    if not planned:
        return None
    rewrites.rewrite_all(tx, _begin(tx, planned, None), changes)
    _note_caches(tx, target, planned)
    return queries.erasures.load(tx, erasure_id)


def _begin(
    tx: Transaction,
    planned: Planned,
    cutoff: tuple[UUID, int] | None,
    withdraws: bool = False,
    by_user: bool = False,
) -> Erasure:
    """Hide, and leave a list of the work that `completion` can take up after any crash.

    One that `withdraws` a memory that it names keeps that status, and gets no receipt.
    """
    erasure = planned.erasure.changed(status="withdrawn" if withdraws else "in_progress")
    if planned.withdrawn:
        withdrawal.withdraw(tx, planned.withdrawn, erasure.created_at, by_user=by_user)
        tx.audit("memory.withdraw", [str(erasure.id), *erasure.withdrawn])
    if withdraws and not planned.nodes:
        tx.add(erasure := erasure.changed(completed_at=tx.now))
        return erasure
    destroy.hide_for_erasure(tx, erasure.id, planned.erased)
    destroy.hide_copies(tx, erasure.id, planned.dropped)
    queries.origins.block(tx, planned.erased)
    tx.add(erasure, *planned.tasks)
    if cutoff:
        tenant = {"tenant_id": tx.tenant.id, "erasure_id": erasure.id}
        tx.add(Cutoff.new(space=cutoff[0], through=cutoff[1], **tenant))
        queries.owners.set_timezone(tx, cutoff[0], None)
        awaited_replies.drop_answered(tx, cutoff[0])
    memories = [node for node in planned.erased if node.type in ("memory", "summary")]
    tx.audit(
        "erasure.accept",
        [str(erasure.id), *(Ref(node.space, node.id).public("mem") for node in memories)],
        **erasure.counts,
    )
    completion.schedule(tx, erasure.id)
    return erasure


def _note_caches(tx: Transaction, target: Target, planned: Planned) -> None:
    """An entry that was replaced has no trace here, and may quote the erased words in a dump."""
    spaces = {node.space for node in planned.quotable if not target.cuts_off(node)}
    with queries.memories.including_unreadable(tx):
        for space in sorted(spaces - {target.mention and target.mention.space}):
            overwritten.note(tx, space)


def _runs_through(tx: Transaction, planned: Planned) -> dict[str, int]:
    """No run that exists has a higher id, nor has one that a restore has lost."""
    through = {str(node.space): microseconds(tx.now) for node in planned.quotable}
    for task in planned.tasks:
        if (space := str(task.space)) in through:
            through[space] = max(through[space], task.record_id)
    return through


def _requester(
    tx: Transaction, erasure: Erasure, claim: IdempotencyClaim | None = None
) -> Requester:
    """Describe the requester for the ledger, by keyed hashes, ids and counts alone."""
    return {
        "hash": erasure.requester_hash.hex(),
        "counts": erasure.requester_counts,
        "space": plan.own_space(tx),
        "withdrawn": [id_ for id_, readable in erasure.withdrawn.items() if readable],
        "claim": claim and [claim.key_hash.hex(), claim.body_hash.hex()],
    }


def _with_requester(tx: Transaction, planned: Planned, requester: Requester) -> Planned:
    """A replay cannot tell which runs the requester can open, so it counts only their own."""
    if requester["claim"]:
        claim = IdempotencyClaim(*map(bytes.fromhex, requester["claim"]))
        idempotency.keep(tx, claim, str(planned.erasure.id), planned.erasure.created_at)
    told = dict.fromkeys(requester.get("withdrawn", ()), True)
    erasure = planned.erasure.changed(
        withdrawn=dict.fromkeys(planned.erasure.withdrawn, False) | told,
        requester_hash=bytes.fromhex(requester["hash"]),
        counts=dict.fromkeys(requester["counts"], 0) | planned.erasure.counts,
        requester_counts=requester["counts"],
        read_by_runs=dict.fromkeys(planned.erasure.read_by_runs, False),
    )
    own = requester.get("space")
    tasks = [task.changed(is_open_to_requester=str(task.space) == own) for task in planned.tasks]
    return replace(planned, erasure=erasure, tasks=tasks)
