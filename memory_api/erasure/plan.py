"""Work out what an erasure would remove, and which runs it would search for quotes."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from uuid import UUID, uuid4

from memory_api.core.ids import Ref, by_space
from memory_api.erasure import statements, withdrawal
from memory_api.erasure.schemas import ErasureCounts
from memory_api.erasure.targets import Mentioned, Target
from memory_api.store import queries
from memory_api.store.promotion_origin import MessageOrigin
from memory_api.store.queries.readable import READABLE
from memory_api.store.tables.erasure import Erasure, RedactionTask
from memory_api.store.transaction import Transaction
from retention.cascade import Event, Node

# `kept_records` adds the other counts, which the erasures of release 0.1.0 must go on lacking.
_COUNTED = [name for name, count in ErasureCounts.model_fields.items() if count.is_required()]
_NAMES = {"cache": "cache_entries", "run": "runs", "context": "contexts"}


@dataclass(frozen=True)
class Planned:
    """What an erasure will do. The records of a whole space are not listed one by one."""

    erasure: Erasure
    erased: set[Node]
    dropped: set[Node]  # Runs that read them, and their contexts, if the policy says so.
    quotable: list[Node]  # The memories and revisions whose quotes are looked for.
    tasks: list[RedactionTask]  # For the runs that read them, and their owners' other runs.
    withdrawn: withdrawal.Groups = field(default_factory=dict)
    mention: Mentioned | None = None
    message: MessageOrigin | None = None
    redacted: Collection[Ref] = ()  # The memories that lose a quote, if the caller can read them.

    @property
    def nodes(self) -> set[Node]:
        return self.erased | self.dropped


def plan(
    tx: Transaction, target: Target, erasure_id: UUID | None = None, at: datetime | None = None
) -> Planned:
    """An id and a time are given for an erasure that the ledger already has."""
    roots = set(target.roots)
    if space := target.whole_space:
        tx.lock([space])
        roots |= queries.erasure_scope.used_elsewhere(tx, space, target.through)
    # What was made from purged revisions is seen to by the correction that replaced them.
    only_history = target.kind == "purge" and all(root.type == "revision" for root in roots)
    by_model = target.by_model or tx.caller.grant.in_model_hands

    def reach(roots: set[Node]) -> tuple[set[Node], withdrawal.Groups]:
        if target.by_user:
            return set(), withdrawal.named_by_user(tx, roots, target.withdrawn)
        if by_model:
            return withdrawal.divide(tx, roots, target.withdrawn)
        return queries.cascade.plan_cascade(tx, Event.ERASED, roots).destroy, {}

    reached, withdrawn = (roots, {}) if only_history else reach(roots)
    # The ledger names the statements that went, and any other was said later.
    if not (only_history or at or target.by_user or target.keeps_statements):
        listed_apart = [node for node in reached if not target.cuts_off(node)]
        going = statements.going_with(tx, listed_apart) - reached
        if parts := {node for node in going if Ref(node.space, node.id) not in target.spared}:
            reached, withdrawn = reach(roots | parts)
    erased = {node for node in reached if not target.cuts_off(node)}
    quotable = _with_words(reached)
    have_read = queries.erasure_scope.runs_that_read(tx, quotable)
    readers = set(queries.runs.live_runs(tx, have_read)) if have_read else have_read
    dropped: set[Node] = set()
    if tx.tenant.schedule.runs_that_read_erased == "drop" and not by_model:
        expiring = queries.cascade.plan_cascade(
            tx, Event.EXPIRED, [Node("run", *run) for run in readers]
        )
        dropped = {node for node in expiring.destroy - erased if not target.cuts_off(node)}

    gone = erased | dropped
    counts, requester_counts = _count(tx, gone, target.whole_space)
    listed = readers if target.kind == "provenance_ref" else set()
    openable = _open_to_caller(tx, listed)
    erasure = Erasure.new(
        tenant_id=tx.tenant.id,
        id=erasure_id or uuid4(),
        kind=target.kind,
        status="planned",
        requester_hash=requester_hash(tx),
        counts=counts,
        requester_counts=requester_counts,
        read_by_runs={run.public("run"): run in openable for run in listed},
        report={},
        requester_report={},
        created_at=at or tx.now,
        by_model=by_model,
        withdrawn=withdrawal.listed(tx, withdrawn),
        spaces=sorted({*target.spaces, *by_space(gone), *by_space(withdrawn)}),
    )
    owners = {node.space for node in _with_words(erased)}
    if mention := target.mention:
        owners.add(mention.space)
        copies = queries.erasure_scope.copies_elsewhere(tx, [mention.space])
        mention = mention._replace(copies=copies)
    searched = queries.erasure_scope.runs_of_owners(tx, owners, target.runs_through)
    searched |= {target.message.run} if target.message else set()
    have_read = have_read | queries.erasure_scope.copies_elsewhere(tx, owners)
    staying = {
        run
        for run in searched.union(queries.erasure_scope.kept_runs(tx, have_read))
        if (node := Node("run", *run)) not in gone and not target.cuts_off(node)
    }
    return Planned(
        erasure,
        erased,
        dropped,
        quotable,
        _tasks(tx, erasure, staying, have_read),
        withdrawn,
        mention,
        target.message,
    )


def widened(tx: Transaction, planned: Planned, copies: set[Node], readers: set[Ref]) -> Planned:
    """With more copies to drop, and more runs to search."""
    erasure = planned.erasure
    if copies:
        everything, readable = _count(tx, copies, None)
        erasure = erasure.changed(
            counts={n: erasure.counts[n] + everything[n] for n in _COUNTED},
            requester_counts={n: erasure.requester_counts[n] + readable[n] for n in _COUNTED},
        )
    readers = readers - {task.ref for task in planned.tasks} - {n[1:3] for n in planned.nodes}
    runs = queries.erasure_scope.kept_runs(tx, readers)
    tasks = [*planned.tasks, *_tasks(tx, erasure, runs, runs)]
    return replace(planned, erasure=erasure, dropped=planned.dropped | copies, tasks=tasks)


def quotable(tx: Transaction, erasure_id: UUID) -> list[Node]:
    """`Planned.quotable` again, for an accepted erasure that has destroyed nothing yet."""
    nodes = set(queries.erasures.targets(tx, erasure_id))
    for cutoff in queries.erasures.cutoffs(tx, erasure_id):
        nodes |= queries.erasure_scope.used_elsewhere(tx, cutoff.space, cutoff.through)
    return _with_words(nodes)


def requester_hash(tx: Transaction) -> bytes:
    return tx.keys.digest("requester", tx.caller.grant.role, tx.caller.grant.principal)


def own_space(tx: Transaction) -> UUID | None:
    """A user is told what became of all their own records, even those that they cannot open."""
    grant = tx.caller.grant
    return tx.keys.space_id(grant.principal) if grant.role == "user" else None


def _with_words(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in nodes if node.type in ("memory", "summary", "revision")]


def _open_to_caller(tx: Transaction, runs: Collection[Ref]) -> Collection[Ref]:
    return runs if tx.caller.is_admin or not runs else queries.runs.readable_runs(tx, runs)


def _tasks(
    tx: Transaction, erasure: Erasure, runs: Collection[Ref], readers: Collection[Ref]
) -> list[RedactionTask]:
    openable = _open_to_caller(tx, runs)
    return [
        RedactionTask.new(
            space=run.space,
            tenant_id=tx.tenant.id,
            record_id=run.id,
            erasure_id=erasure.id,
            is_reader=run in readers,
            is_open_to_requester=run in openable or run.space == own_space(tx),
        )
        for run in sorted(runs)
    ]


def _count(
    tx: Transaction, nodes: Collection[Node], whole_space: UUID | None
) -> tuple[dict[str, int], dict[str, int]]:
    """Call before anything is hidden. What has expired or been erased already is not counted."""
    chosen = by_space(node for node in nodes if node.type != "revision")
    if whole_space:
        chosen[whole_space] = []
    reach = queries.owners.in_reach(tx, chosen)
    everything, readable = Counter[str](), Counter[str]()
    for space, group in chosen.items():
        memories, others = queries.erasure_scope.live_contents(
            tx, space, [node.id for node in group], whole=space == whole_space
        )
        for is_summary, is_allowed, records, chunks in memories:
            found = {"summaries" if is_summary else "memories": records, "embeddings": chunks}
            everything.update(found)
            if is_allowed and space in reach:
                readable.update(found)
        for node_type, refs in others.items():
            everything[_NAMES[node_type]] += len(refs)
            if space == own_space(tx):
                readable[_NAMES[node_type]] += len(refs)
            elif refs and not tx.caller.is_admin:
                readable[_NAMES[node_type]] += len(READABLE[node_type](tx, refs))
    if tx.caller.is_admin:
        readable = everything
    return {n: everything[n] for n in _COUNTED}, {n: readable[n] for n in _COUNTED}
