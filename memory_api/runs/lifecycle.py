"""Start a run, finish it and delete it."""

from collections.abc import Sequence
from typing import Any

from memory_api.core.errors import Conflict, Forbidden, NotFound
from memory_api.core.ids import Ref
from memory_api.core.settings import Settings
from memory_api.core.validation import check_json, check_size
from memory_api.erasure.destroy import discard
from memory_api.erasure.redaction.late_writes import Guards
from memory_api.erasure.retry import use_case
from memory_api.runs import deadlines, leases, views
from memory_api.runs.schemas import FinishRequest, RunRequest, RunView
from memory_api.runs.state_schema import check_schema, check_state
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller, Space
from memory_api.store.sealing import seal
from memory_api.store.services import Services
from memory_api.store.tables.runs import Run, Snapshot
from memory_api.store.transaction import Transaction
from retention.cascade import Event, Node


@use_case
def start(services: Services, caller: Caller, request: RunRequest) -> RunView:
    space = caller.space_to_write(request.owner)
    _check(services.settings, request)
    payload = {
        name: getattr(request, name) for name in ("task", "metadata", "external_id", "state_schema")
    }

    def perform() -> RunView:
        with services.transaction(caller, space) as tx:
            parent = _lock_with_parent(tx, space, request.parent_id)
            run, sent = _new_run(tx, space, request, parent), {**payload, "state": request.state}
            if parent:
                guards = Guards(tx, parent, tidy=False)
                sent = guards.with_alias(tx, run, guards.redact(sent, Run.shape, "state"))
                run = run.changed(guards=guards.passed_to(tx, space.id))
            state = sent.pop("state")
            run = seal(tx, run, sent)
            first = Snapshot.new(**Snapshot.address(run), patch_count=0)
            tx.add(run, seal(tx, first, {"state": state}))
            if parent:
                tx.add(queries.lineage.edge(tx, Node("run", *parent.ref), Node("run", *run.ref)))
            tx.audit("run.start", [run.public_id])
            idempotency.save(tx, run.public_id)
            return views.render(tx, space, run, sent, state)

    def replay(tx: Transaction, run_id: Any) -> RunView:
        tx.audit("run.read", [run_id])
        return views.view_at(tx, *queries.runs.load_again(tx, run_id), 0)

    return idempotency.once(services, caller, perform, replay)


def finish(services: Services, caller: Caller, run_id: str, request: FinishRequest) -> RunView:
    def perform() -> RunView:
        with services.transaction(caller) as tx:
            space, run = queries.runs.load(tx, run_id, to_change=True)
            run = mark_finished(tx, space, run, request)
            idempotency.save(tx, run_id)
            return views.view(tx, space, run)

    def replay(tx: Transaction, _: Any) -> RunView:
        tx.audit("run.read", [run_id])
        return views.view(tx, *queries.runs.load_again(tx, run_id))

    return idempotency.once(services, caller, perform, replay)


def mark_finished(tx: Transaction, space: Space, run: Run, request: FinishRequest) -> Run:
    """An exhausted run can still be finished, so that its outcome is on record."""
    if run.status != "exhausted":
        queries.runs.require_running(run)
    if request.lease is not None:
        leases.require_holder(tx, run, request.lease)
    if request.score is not None:
        queries.promotion.score_memories(tx, run, request.score)
    tx.audit("run.finish", [run.public_id])
    outcome = {"status": request.status, "score": request.score, "finished_at": tx.now}
    return deadlines.record_change(tx, space, run, **outcome, lease=None, lease_until=None)


@use_case
def delete(services: Services, caller: Caller, run_id: str) -> None:
    with services.transaction(caller) as tx:
        _, run = queries.runs.find(tx, run_id, to_change=True, or_own=True)
        if not may_delete(caller, run):
            raise Forbidden("A token may delete only a run that tokens alone wrote. Use a key.")
        remove(tx, [run])


def may_delete(caller: Caller, run: Run) -> bool:
    return run.only_by_tokens or not caller.grant.in_model_hands


def remove(tx: Transaction, runs: Sequence[Run]) -> None:
    nodes = [Node("run", *run.ref) for run in runs]
    discard(tx, queries.cascade.plan_cascade(tx, Event.EXPIRED, nodes).destroy)
    tx.audit("run.delete", (run.public_id for run in runs))


def _check(limits: Settings, request: RunRequest) -> None:
    depth = limits.max_json_depth
    check_size("task", request.task, limits.max_content_bytes)
    check_json("metadata", request.metadata, max_bytes=limits.max_metadata_bytes, max_depth=depth)
    check_json("state", request.state, max_bytes=limits.max_state_bytes, max_depth=depth)
    if (schema := request.state_schema) is not None:
        check_json("state_schema", schema, max_bytes=limits.max_content_bytes, max_depth=depth)
        check_schema(schema)
        check_state(request.state, schema)


def _lock_with_parent(tx: Transaction, space: Space, parent_id: str | None) -> Run | None:
    if parent_id is None:
        tx.lock([space.id])
        return None
    try:
        parent = Ref.parse(parent_id, "run")
        tx.lock([space.id], shared=[queries.owners.authorize(tx, parent.space).id])
        return queries.runs.load(tx, parent_id)[1]
    except NotFound:
        cause = "names a run that does not exist, or that this key cannot open"
        errors = [{"field": "parent_id", "cause": cause}]
        raise NotFound(f"parent_id: {cause}", errors=errors) from None


def _new_run(tx: Transaction, space: Space, request: RunRequest, parent: Run | None) -> Run:
    conceal = tx.keys.names.conceal
    run = Run.new(
        space=space.id,
        id=queries.owners.reserve_ids(tx, space)[0],
        tenant_id=tx.tenant.id,
        maker=conceal(tx.caller.grant.principal),
        readers=[conceal(name) for name in dict.fromkeys(request.readers)],
        external_hash=_unused_external_hash(tx, space, request.external_id),
        parent_space=parent.space if parent else None,
        parent_id=parent.id if parent else None,
        budget=request.budget.model_dump(exclude_none=True) if request.budget else {},
        only_by_tokens=tx.caller.grant.in_model_hands,
        created_at=tx.now,
        updated_at=tx.now,
    )
    return run.changed(expires_at=deadlines.expiry(tx, space, run))


def _unused_external_hash(tx: Transaction, space: Space, external_id: str | None) -> bytes | None:
    if external_id is None:
        return None
    digest = queries.runs.external_hash(tx, space.id, external_id)
    if queries.runs.has_external_hash(tx, space.id, digest):
        raise Conflict("external_id: another run of this owner has it.", code="external_id_taken")
    return digest
