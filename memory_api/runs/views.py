"""Unseal a run for a reply."""

from collections.abc import Sequence
from typing import Any

from memory_api.runs import masking
from memory_api.runs.leases import is_leased
from memory_api.runs.schemas import ActionView, RunView, Usage
from memory_api.store import queries
from memory_api.store.caller import Space
from memory_api.store.sealing import unseal, unseal_all
from memory_api.store.tables.runs import Action, Progress, Run
from memory_api.store.transaction import Transaction

_OBLIGATIONS_SHOWN = 100


def view(tx: Transaction, space: Space, run: Run) -> RunView:
    return render(tx, space, run, unseal(tx, run), queries.run_log.state_now(tx, run))


def view_at(tx: Transaction, space: Space, run: Run, revision: int) -> RunView:
    """The run as it was just after that step."""
    step = queries.run_log.step_at(tx, run, revision) if revision else None
    then = run.changed(
        **(step or Progress()).progress(),
        revision=revision,
        updated_at=step.created_at if step else run.created_at,
        score=None,
        finished_at=None,
    )
    shown = view(tx, space, then)
    if revision != run.revision:
        shown.obligations = None
    return shown


def render(tx: Transaction, space: Space, run: Run, payload: dict[str, Any], state: Any) -> RunView:
    mask = masking.for_caller(tx, run)
    still_open = action_views(tx, queries.actions.still_open(tx, run, _OBLIGATIONS_SHOWN))
    return RunView(
        **mask.run(payload),
        id=run.public_id,
        owner=space.owner,
        revision=run.revision,
        status=run.status,
        state=mask.state(state),
        usage=usage(run),
        budget=run.budget,
        message_count=run.message_count,
        obligations=[*map(mask.action, still_open)],
        parent_id=run.parent.public("run") if run.parent else None,
        made_by=tx.keys.names.reveal(run.maker),
        readers=[tx.keys.names.reveal(name) for name in run.readers],
        score=run.score,
        leased_until=run.lease_until if is_leased(tx, run) else None,
        created_at=run.created_at,
        updated_at=run.updated_at,
        finished_at=run.finished_at,
        expires_at=run.expires_at,
    )


def usage(run: Run) -> Usage:
    return Usage(steps=run.revision, tokens=run.tokens, errors=run.errors, seconds=run.seconds)


def action_views(tx: Transaction, actions: Sequence[Action]) -> list[ActionView]:
    return list(map(action_view, actions, unseal_all(tx, actions)))


def action_view(action: Action, payload: dict[str, Any]) -> ActionView:
    return ActionView(
        **payload,
        status=action.status,
        approved_at=action.approved_at,
        created_at=action.created_at,
        updated_at=action.updated_at,
    )
