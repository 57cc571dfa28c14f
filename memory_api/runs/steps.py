"""Append a step: its messages, patch and usage go in together or not at all."""

from collections.abc import Sequence
from typing import Any

from memory_api.core.chat_messages import validate_messages
from memory_api.core.errors import Conflict, StaleRevision
from memory_api.core.settings import KIB, Settings
from memory_api.core.validation import check_json
from memory_api.erasure.redaction.late_writes import Guards
from memory_api.erasure.retry import use_case
from memory_api.runs import deadlines, leases, masking, views, written_back
from memory_api.runs.mask import Mask
from memory_api.runs.schemas import RunView, StepRequest
from memory_api.runs.state_schema import check_change
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller
from memory_api.store.sealing import seal, unseal
from memory_api.store.services import Services
from memory_api.store.tables.runs import Run, Snapshot, Step
from memory_api.store.transaction import Transaction

# Between them, these bound what a read of the state has to unseal and replay.
PATCHES_PER_SNAPSHOT = 16
_LARGEST_REPLAYED_STEP = 256 * KIB


@use_case
def append(services: Services, caller: Caller, run_id: str, request: StepRequest) -> RunView:
    limits = services.settings
    check_messages(limits, request.messages)

    def perform() -> RunView:
        with services.transaction(caller) as tx:
            space, run = queries.runs.load(tx, run_id, to_change=True)
            _require_appendable(tx, run, request)
            sent = {"messages": request.messages, "patch": request.patch}
            state = queries.run_log.state_now(tx, run)
            step = request.model_copy(
                update=Guards(tx, run).redact(sent, Step.shape, "step", state)
            )
            payload = unseal(tx, run)
            patch, state = _patched(tx, limits, run, payload, state, step.patch)
            run = deadlines.record_change(tx, space, run, **_totals(tx, run, request))
            add_step(tx, run, step.messages, patch, state)
            queries.origins.note_said(tx, run.ref, step.messages)
            tx.audit("run.step", [run_id], revision=run.revision)
            idempotency.save(tx, run.revision)
            return views.render(tx, space, run, payload, state)

    def replay(tx: Transaction, revision: Any) -> RunView:
        tx.audit("run.read", [run_id])
        return views.view_at(tx, *queries.runs.load_again(tx, run_id), revision)

    return idempotency.once(services, caller, perform, replay)


def check_messages(limits: Settings, messages: Sequence[Any], *, strict: bool = False) -> None:
    validate_messages(messages, strict=strict)
    size, depth = limits.max_body_bytes, limits.max_json_depth
    for index, message in enumerate(messages):
        check_json(f"messages.{index}", message, max_bytes=size, max_depth=depth)


def _require_appendable(tx: Transaction, run: Run, request: StepRequest) -> None:
    if run.conversation:
        # A step would pass neither the write policy nor the hashes of known messages.
        raise Conflict("Add to this run with POST /v1/conversations.", code="run_is_conversation")
    queries.runs.require_running(run)
    leases.require_holder(tx, run, request.lease)
    if request.expected_revision != run.revision:
        raise StaleRevision(current_revision=run.revision)


def _patched(
    tx: Transaction, limits: Settings, run: Run, payload: Any, state: Any, patch: list[Any]
) -> tuple[list[Any], Any]:
    if not patch:
        return patch, state
    mask = masking.for_writer(tx, run, patch)
    patch, changed = written_back.patched(limits, mask, state, patch)
    if payload["state_schema"] is not None:
        # On what the caller sees, or a refusal would tell of the words.
        seen = Mask(tx, run) if mask.is_lifted else mask
        schema = seen.run(payload)["state_schema"]
        check_change(seen.state(state), seen.state(changed), schema)
    return patch, changed


def _totals(tx: Transaction, run: Run, request: StepRequest) -> dict[str, Any]:
    reported = run.reported_seconds + request.usage.seconds
    totals = {
        "revision": run.revision + 1,
        "message_count": run.message_count + len(request.messages),
        "patch_count": run.patch_count + bool(request.patch),
        "tokens": run.tokens + request.usage.tokens,
        "errors": run.errors + request.usage.errors,
        "reported_seconds": reported,
        "seconds": max(reported, (tx.now - run.created_at).total_seconds()),
    }
    used = views.usage(run.changed(**totals))
    is_over = any(getattr(used, name) > cap for name, cap in run.budget.items())
    return {**totals, "status": "exhausted" if is_over else "running"}


def add_step(
    tx: Transaction,
    run: Run,
    messages: Sequence[Any],
    patch: Sequence[Any] = (),
    state: Any = None,
    *,
    by_token: bool | None = None,
) -> None:
    """`run` has its totals after the step, and `state` is what the patch has made of it."""
    step = Step.new(
        **Step.address(run),
        **run.progress(),
        revision=run.revision,
        new_messages=len(messages),
        has_patch=bool(patch),
        by_token=tx.caller.grant.is_token if by_token is None else by_token,
        created_at=tx.now,
    )
    step = seal(tx, step, {"messages": messages, "patch": patch})
    tx.add(step)
    is_due = run.patch_count % PATCHES_PER_SNAPSHOT == 0
    if step.has_patch and (is_due or len(step.sealed) > _LARGEST_REPLAYED_STEP):
        snapshot = Snapshot.new(**Snapshot.address(run), patch_count=run.patch_count)
        tx.add(seal(tx, snapshot, {"state": state}))
