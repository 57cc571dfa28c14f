"""Replay erasures, purges, discards and redactions against a database from before them.

The lineage is walked again, since the database may hold things that were made from a target and
had gone by the time of the entry.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import UUID

from memory_api.core.clock import microseconds
from memory_api.core.ids import Ref, by_space
from memory_api.erasure import acceptance
from memory_api.erasure.redaction import edits, service
from memory_api.erasure.redaction.edits import Edit
from memory_api.erasure.targets import Target
from memory_api.memory import review, revisions, withdrawn
from memory_api.store import queries
from memory_api.store.ledger.lines import Entry
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.memories import Revision
from memory_api.store.transaction import Transaction
from retention.cascade import Event, Node
from retention.members import Rename, names_in
from retention.quotes import MARKER, Span, blank


def erasure(tx: Transaction, entry: Entry) -> None:
    if queries.erasures.get(tx, UUID(entry["erasure"])):
        return
    at = datetime.fromisoformat(entry["at"])
    named, matching = _nodes(entry["records"]), set[Node]()
    for subject in entry["subjects"]:
        tx.lock([UUID(subject)])
        matching |= queries.replay.revisions_about(tx, UUID(subject))
    if entry["ref"]:
        ref_hash, only_in = entry["ref"]
        citing = queries.erasure_scope.revisions_citing(
            tx, bytes.fromhex(ref_hash), only_in and UUID(only_in)
        )
        matching |= {Node("revision", row.space, row.id, row.number) for row in citing}
    space, through = None, None
    if entry["cutoff"]:
        space, through = UUID(entry["cutoff"][0]), entry["cutoff"][1]
        tx.lock([space])
        queries.replay.skip_ids(tx, space, through)
    # Later memories that match are spared. Release 0.1.0 wrote no id, but ids followed its clock.
    last = entry.get("matches_through", microseconds(at))
    roots = _present(tx, named | {node for node in matching if node.id <= last})
    reach = _runs_through(entry, roots)
    target = Target(entry["kind"], roots, space, through=through, runs_through=reach)
    if entry.get("by_model") or entry.get("by_user"):
        groups = {_ref(root): _present(tx, _nodes(group)) for root, group in entry["withdrawn"]}
        target = replace(
            target,
            by_model=entry["by_model"],
            by_user=entry.get("by_user", False),
            withdrawn=groups,
        )
    accepted = acceptance.accept_again(
        tx, target, UUID(entry["erasure"]), at, entry["requester"], entry.get("withdraws", False)
    )
    # A restore leaves out what has lost its key, so only the entry may say whose that was.
    spaces = {*(accepted.spaces or ()), *(n.space for n in named), *map(UUID, entry["subjects"])}
    revisions.keep_waiting(tx, tx.update(accepted, spaces=sorted(spaces)))


def reinstatement(tx: Transaction, entry: Entry) -> None:
    """What has been withdrawn again since stays so."""
    lifted = {cause: set(map(_ref, refs)) for cause, refs in entry["lifted"].items()}
    named = set[Ref]().union(*lifted.values())
    at = datetime.fromisoformat(entry.get("withdrawn_through") or entry["at"])
    tx.lock({ref.space for ref in named})
    memories = queries.memories.live_memories(tx, named).values()
    later = {m.ref for m in memories if m.withdrawn_at and m.withdrawn_at > at}
    withdrawn.lift(tx, {cause: refs - later for cause, refs in lifted.items()})


def purge(tx: Transaction, entry: Entry) -> None:
    """If the revision that replaced the purged ones is not here, the memory goes with them."""
    if queries.erasures.get(tx, UUID(entry["erasure"])):
        return
    ref = Ref(UUID(entry["memory"][0]), entry["memory"][1])
    at = datetime.fromisoformat(entry["at"])
    # A number alone could be that of another revision, written after a restore.
    successor = (datetime.fromisoformat(entry["written"]), entry["before"])
    tx.lock([ref.space])
    queries.replay.skip_numbers(tx, ref, entry["before"])
    revisions = {
        (revision.created_at, revision.number): revision
        for revision in queries.erasure_scope.revisions_of(tx, [ref])
    }
    if successor in revisions:
        _approve_again(tx, revisions[successor], at)
    earlier = [
        Node("revision", *ref, number)
        for written, number in revisions
        if number < entry["before"] or (successor not in revisions and written < successor[0])
    ]
    if roots := _present(tx, earlier):
        target = Target("purge", roots, runs_through=_runs_through(entry, roots))
        acceptance.accept_again(tx, target, UUID(entry["erasure"]), at, entry["requester"])


def _runs_through(entry: Entry, roots: Iterable[Node]) -> dict[UUID, int]:
    """Release 0.1.0 wrote no positions, but ids followed its clock."""
    if "runs_through" not in entry:
        return {root.space: microseconds(datetime.fromisoformat(entry["at"])) for root in roots}
    return {UUID(space): last for space, last in entry["runs_through"].items()}


def discard(tx: Transaction, entry: Entry) -> None:
    named = _nodes(entry["records"])
    tx.lock({node.space for node in named})
    for node in sorted(named, reverse=True):
        if node.type == "revision" and _present(tx, [node]):
            _reject_again(tx, node)
    roots = _present(tx, named)
    # The derived memories that went are named. Any other outlived its source, as in a correction.
    revisions.drop(tx, roots, Event.CORRECTED, final=False)


def _ref(pair: list[Any]) -> Ref:
    return Ref(UUID(pair[0]), pair[1])


def _nodes(records: Iterable[list[Any]]) -> set[Node]:
    return {Node(kind, UUID(space), id_, revision) for kind, space, id_, revision in records}


def _present(tx: Transaction, named: Collection[Node]) -> set[Node]:
    """Those that this database has. A revision that is current here stands for its memory.

    Their ids and numbers are not given out again, even if the database never had them.
    """
    tx.lock({node.space for node in named})
    present = set()
    for space, group in by_space(named).items():
        queries.replay.skip_ids(tx, space, max(node.id for node in group))
        for node in group:
            if node.type == "revision":
                queries.replay.skip_numbers(tx, Ref(space, node.id), node.revision)
        present |= queries.replay.present(tx, space, group)
    return present


def _approve_again(tx: Transaction, revision: Revision, at: datetime) -> None:
    """A revision purges only once it is approved, so one that still waits here was approved."""
    memory = queries.memories.live_memories(tx, [revision.ref]).get(revision.ref)
    if memory and memory.pending_revision == revision.number and not revision.active_from:
        space = queries.owners.named_or_blank(tx, [memory.space])[memory.space]
        approved = tx.update(revision, waiting_since=None, active_from=at, purges_history=False)
        revisions.make_current(tx, space, memory, approved)


def _reject_again(tx: Transaction, node: Node) -> None:
    ref = Ref(node.space, node.id)
    memory = queries.memories.live_memories(tx, [ref]).get(ref)
    if memory and node.revision in (memory.pending_revision, memory.revision):
        space = queries.owners.named_or_blank(tx, [node.space])[node.space]
        if memory.pending_revision == node.revision:
            review.reject_revision(tx, space, memory, node.revision)
        else:  # It had yet to go back to review.
            revisions.fall_back(tx, space, memory)


def redaction(tx: Transaction, entry: Entry) -> None:
    """Works from the positions alone: this database may never have had the memory."""
    run = Ref(UUID(entry["run"][0]), entry["run"][1])
    tx.lock([run.space])
    changed = [
        _same_row(tx, run, change) or _earlier_action(tx, run, change) for change in entry["rows"]
    ]
    if any(changed) and (task := queries.redactions.task_for(tx, UUID(entry["erasure"]), run)):
        service.count(tx, task)


def _same_row(tx: Transaction, run: Ref, change: dict[str, Any]) -> bool:
    """A key's id tells a row from any other that has had its place, before or since."""
    rows = queries.replay.rows_under_key(tx, change["table"], run, change["old_key"])
    for row, payload in unseal_intact(tx, rows):
        spans = [Span(*span[:3]) for span in change["spans"]]
        # Under the same id as before, so that a later entry for this row finds it.
        edit = Edit(row, payload, spans, _renames(change), (), change.get("id_segments", ()))
        edits.rewrite(tx, edit, change["new_key"])
    return bool(rows)


def _earlier_action(tx: Transaction, run: Ref, change: dict[str, Any]) -> bool:
    """An action gets a new key with its result, but its arguments stay as they were."""
    if change["number"] is None:
        return False
    rows = queries.replay.action_not_under_key(tx, run, change["number"], change["new_key"])
    for row, payload in unseal_intact(tx, rows):
        lasting = [
            s for at in ("/args", "/external_id") for s in blank(payload, row.shape, within=at)
        ]
        lengths = {(span.string, span.end) for span in lasting}
        in_key = () if MARKER in payload["key"] else change.get("id_segments", ())
        spans = [Span(*span[:3]) for span in change["spans"] if (span[0], span[3]) in lengths]
        names = {
            n: name.text for n, name in enumerate(names_in(payload)) if name.path[:1] == ("args",)
        }
        renames = [r for r in _renames(change) if r.number in names]
        # A new name sorts elsewhere, so once it is there the numbers mean other members.
        if any(r.new in names.values() or len(names[r.number]) != r.length for r in renames):
            continue
        if spans or renames or in_key:
            edits.rewrite(tx, Edit(row, payload, spans, renames, (), in_key))
            return True
    return False


def _renames(change: dict[str, Any]) -> list[Rename]:
    return [Rename(*name) for name in change.get("names", ())]
