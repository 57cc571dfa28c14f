"""Claim an action, report on it, and approve it. Each holds the lock of the run's space."""

from collections.abc import Callable
from typing import Any, NamedTuple

from memory_api.core.errors import Conflict, NotFound
from memory_api.core.json_patch import comparable
from memory_api.core.paging import Page, PageRequest
from memory_api.core.validation import check_json
from memory_api.erasure.destroy import retire
from memory_api.erasure.redaction import overwritten
from memory_api.erasure.redaction.late_writes import Guards
from memory_api.erasure.retry import use_case
from memory_api.runs import deadlines, masking, views, written_back
from memory_api.runs.promotion import exposure
from memory_api.runs.schemas import ActionClaim, ActionReport, ActionView
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller, Space
from memory_api.store.sealing import seal, unseal
from memory_api.store.services import Services
from memory_api.store.tables.runs import Action, ActionStatus, Run
from memory_api.store.transaction import Transaction
from retention.quotes import MARKER

_NO_SUCH_KEY = "This run has no action with that key."
_REACHED_FROM: dict[ActionStatus, tuple[ActionStatus, ...]] = {
    "confirmed": ("attempted",),
    "completed": ("attempted", "confirmed"),
    "failed": ("awaiting_approval", "attempted", "confirmed"),
}


class Claimed(NamedTuple):
    action: ActionView
    may_act: bool


@use_case
def claim(services: Services, caller: Caller, run_id: str, key: str, call: ActionClaim) -> Claimed:
    """Ask to perform an action. Only one claim of a key, with its retries, is told to go ahead."""
    _check_value(services, "args", call.args)
    with services.transaction(caller) as tx:
        space, run = queries.runs.load(tx, run_id, to_change=True)
        action = queries.actions.with_key(tx, run, key)
        if action is None:
            claimed = _first_claim(tx, space, run, key, call)
        else:
            claimed = _repeated_claim(tx, space, run, _up_to_date(tx, run, key, action), call)
        tx.audit("action.claim", [run_id], granted=int(claimed.may_act))
        return claimed._replace(action=masking.for_caller(tx, run).action(claimed.action))


@use_case
def report(
    services: Services,
    caller: Caller,
    run_id: str,
    key: str,
    status: ActionStatus,
    outcome: ActionReport,
) -> ActionView:
    """Record an action's outcome, even after the run has ended: it did happen outside."""
    _check_value(services, "result", outcome.result)
    told = {name: getattr(outcome, name) for name in outcome.model_fields_set}

    def change(tx: Transaction, run: Run, action: Action) -> Action:
        before = unseal(tx, action)
        mask = masking.for_writer(tx, run, told)
        kept = written_back.values(mask, told, before)
        after = {**before, **Guards(tx, run).redact(kept, Action.shape)}
        shown = mask.text(before)
        if action.status == status and all(_repeats(told[name], shown[name]) for name in told):
            return action
        if action.status not in _REACHED_FROM[status]:
            raise _wrong_status(action)
        if before["external_id"] not in (None, after["external_id"]):
            overwritten.note_external_id(tx, action)
        if comparable(after) != comparable(before):
            # Under its old key, a backup would keep the earlier result beyond a later redaction.
            retire(tx, action.space, [action])
            resealed = seal(tx, action, after)
            action = tx.update(action, key_id=resealed.key_id, sealed=resealed.sealed)
        return tx.update(action, status=status, updated_at=tx.now)

    return _change(services, caller, run_id, key, f"action.{status}", change)


@use_case
def decide(
    services: Services, caller: Caller, run_id: str, key: str, *, approve: bool
) -> ActionView:
    caller.require_role("admin", "user")

    def change(tx: Transaction, _: Run, action: Action) -> Action:
        if approve and action.approved_at and action.status != "failed":
            return action
        if action.status != "awaiting_approval":
            raise _wrong_status(action)
        if approve:
            return tx.update(action, approved_at=tx.now, updated_at=tx.now)
        return tx.update(action, status="failed", approved_at=None, updated_at=tx.now)

    event = "action.approve" if approve else "action.reject"
    return _change(services, caller, run_id, key, event, change, or_own=True)


@use_case
def get(services: Services, caller: Caller, run_id: str, key: str) -> ActionView:
    with services.transaction(caller) as tx:
        _, run = queries.runs.load(tx, run_id, or_own=True)
        tx.audit("action.read", [run_id])
        return _shown(tx, run, _existing(tx, run, key))


@use_case
def list_actions(
    services: Services, caller: Caller, run_id: str, status: ActionStatus | None, page: PageRequest
) -> Page[ActionView]:
    """Oldest first."""
    (after,) = (0,) if page.cursor is None else page.position(int)
    with services.transaction(caller) as tx:
        _, run = queries.runs.load(tx, run_id)
        found = queries.actions.after(tx, run, after, status, page.limit + 1)
        shown, cursor = page.cut(found, lambda action: [action.number])
        tx.audit("action.read", [run_id])
        items = map(masking.for_caller(tx, run).action, views.action_views(tx, shown))
        return Page(items=[*items], next_cursor=cursor)


def _repeats(told: Any, kept: Any) -> bool:
    """Whether a report repeats the stored value. A redacted one cannot be compared, and passes."""
    return comparable(told) == comparable(kept) or MARKER in repr(kept)


def _first_claim(tx: Transaction, space: Space, run: Run, key: str, call: ActionClaim) -> Claimed:
    queries.runs.require_running(run)
    if MARKER in key:
        raise Conflict(
            f"A new key cannot hold {MARKER}: it may be that of an action which was granted.",
            code="action_mismatch",
        )
    run = deadlines.record_change(tx, space, run, action_count=run.action_count + 1)
    lost = queries.grants.take_lost(tx, run, key)
    may_act = not (lost or call.needs_approval)
    if may_act:
        queries.grants.spend(tx, run, key)
    action = Action.new(
        **Action.address(run),
        number=run.action_count,
        key_hash=queries.actions.key_hash(tx, run, key),
        fingerprint=queries.actions.fingerprint(tx, run.ref, call.tool, call.args),
        claimant_hash=_claimant_hash(tx, call) if may_act else None,
        needs_approval=call.needs_approval,
        status=lost or ("attempted" if may_act else "awaiting_approval"),
        created_at=tx.now,
        updated_at=tx.now,
    )
    guards = Guards(tx, run)
    payload = {"key": key, "tool": call.tool, "args": guards.redact(call.args)}
    payload = guards.with_alias(tx, action, payload) | {"result": None, "external_id": None}
    tx.add(seal(tx, action, payload))
    return Claimed(views.action_view(action, payload), may_act)


def _up_to_date(tx: Transaction, run: Run, key: str, action: Action) -> Action:
    """The action as the ledger knows it, if a restore has put it back to an earlier status."""
    lost = queries.grants.take_lost(tx, run, key)
    if lost and action.status in ("awaiting_approval", "attempted"):
        return tx.update(action, status=lost, claimant_hash=None, updated_at=tx.now)
    return action


def _repeated_claim(
    tx: Transaction, space: Space, run: Run, action: Action, call: ActionClaim
) -> Claimed:
    payload = unseal(tx, action)
    # After a redaction, a worker may hold the arguments either as they were or as they are now.
    args = written_back.values(masking.for_writer(tx, run, call.args), call.args, payload["args"])
    is_as_stored = comparable([call.tool, args]) == comparable([payload["tool"], payload["args"]])
    if not is_as_stored and action.fingerprint != queries.actions.fingerprint(
        tx, run.ref, call.tool, call.args
    ):
        raise Conflict(
            "This key was claimed for another tool or other arguments.", code="action_mismatch"
        )
    claimant = _claimant_hash(tx, call)
    may_act = action.status == "awaiting_approval" and action.approved_at is not None
    if may_act:
        queries.runs.require_running(run)
        deadlines.record_change(tx, space, run)
        queries.grants.spend(tx, run, payload["key"])
        action = tx.update(action, status="attempted", claimant_hash=claimant, updated_at=tx.now)
    elif action.status == "attempted" and claimant is not None:
        may_act = claimant == action.claimant_hash
    return Claimed(views.action_view(action, payload), may_act)


def _change(
    services: Services,
    caller: Caller,
    run_id: str,
    key: str,
    event: str,
    change: Callable[[Transaction, Run, Action], Action],
    *,
    or_own: bool = False,
) -> ActionView:
    def perform() -> ActionView:
        with services.transaction(caller) as tx:
            space, run = queries.runs.load(tx, run_id, to_change=True, or_own=or_own)
            before = _up_to_date(tx, run, key, _existing(tx, run, key))
            action = change(tx, run, before)
            # Or a restore would bring back its approval, or its claimant's right to retry.
            had_retry = before.status == "attempted" and before.claimant_hash is not None
            if action.status != before.status and (had_retry or action.status == "failed"):
                queries.grants.spend(tx, run, key, failed=action.status == "failed")
            if action is not before:
                deadlines.record_change(tx, space, run)
            tx.audit(event, [run_id], action_number=action.number)
            idempotency.save(tx, action.number)
            return _shown(tx, run, action)

    def replay(tx: Transaction, _: Any) -> ActionView:
        run = queries.runs.load_again(tx, run_id, or_own=or_own)[1]
        tx.audit("action.read", [run_id])
        return _shown(tx, run, _existing(tx, run, key))

    return idempotency.once(services, caller, perform, replay)


def _shown(tx: Transaction, run: Run, action: Action) -> ActionView:
    """An owner who cannot open the run sees only the calls that need their approval."""
    payload = unseal(tx, action)
    if tx.caller.grant.role != "user" or queries.runs.readable_runs(tx, [run.ref]):
        return masking.for_caller(tx, run).action(views.action_view(action, payload))
    if not action.needs_approval:
        raise NotFound(_NO_SUCH_KEY)
    quoted = exposure.load(tx, run.ref).quoted_in(payload["args"])
    refs = {memory.ref for memory in quoted}
    names = (
        ["key", "tool", "args"]
        if refs <= {*queries.memories.readable_memories(tx, refs)}
        else ["key", "tool"]
    )
    return views.action_view(action, {name: payload[name] for name in names})


def _existing(tx: Transaction, run: Run, key: str) -> Action:
    if action := queries.actions.with_key(tx, run, key):
        return action
    raise NotFound(_NO_SUCH_KEY)


def _claimant_hash(tx: Transaction, call: ActionClaim) -> bytes | None:
    return None if call.claimant is None else tx.keys.digest("claimant", call.claimant)


def _check_value(services: Services, field: str, value: Any) -> None:
    limits = services.settings
    check_json(field, value, max_bytes=limits.max_state_bytes, max_depth=limits.max_json_depth)


def _wrong_status(action: Action) -> Conflict:
    return Conflict(
        f"That cannot be done to an action with the status {action.status}.",
        code="wrong_action_status",
        action_status=action.status,
    )
