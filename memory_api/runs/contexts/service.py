"""Build a context with no lock held, then store it if its sources are unchanged."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from memory_api.core.chat_messages import user_text
from memory_api.core.errors import Conflict, Gone, Invalid, NotFound
from memory_api.core.ids import Ref
from memory_api.db.pool import Contended
from memory_api.erasure.retry import use_case
from memory_api.memory import usage
from memory_api.memory.search.hits import Hit
from memory_api.runs import masking, views
from memory_api.runs.contexts import reads
from memory_api.runs.contexts.gathering import Gathered, Gatherer
from memory_api.runs.contexts.layout import (
    LATEST_MESSAGES,
    Layout,
    Obligation,
    ShownRun,
    lay_out,
)
from memory_api.runs.contexts.opening import Opened
from memory_api.runs.contexts.schemas import (
    ContextRequest,
    ContextView,
    ProfileRequest,
    ProfileView,
)
from memory_api.store import idempotency, queries
from memory_api.store.caller import Caller, Space
from memory_api.store.sealing import seal, unseal
from memory_api.store.services import Services
from memory_api.store.tables.runs import Action, Context, Run
from memory_api.store.transaction import Transaction
from policies.fence import without_recalled
from retention.cascade import Node
from retention.schedule import Facts

_ATTEMPTS = 4


class _Overtaken(Contended):
    """A source was erased or corrected while the context was being built."""


@dataclass(frozen=True)
class _RunSnapshot:
    """The part of a run that a context shows, read at one revision."""

    space: Space
    run: Run
    open_actions: list[Action]
    view: ShownRun

    def query(self, max_bytes: int) -> str | None:
        """The task and the latest user message, each cut to half of what a query may hold."""
        said = (without_recalled(user_text(message)) for _, message in reversed(self.view.messages))
        parts = (self.view.task, next((text for text in said if text.strip()), ""))
        share = (max_bytes - 1) // 2
        query = "\n".join(part.encode()[:share].decode(errors="ignore") for part in parts)
        return query.strip() or None


@use_case
def build(services: Services, caller: Caller, request: ContextRequest) -> ContextView:
    if not request.owners and request.run_id is None:
        raise Invalid.field("owners", "is required, unless there is a run_id")

    perform = partial(_until_settled, lambda: _attempt(services, caller, request))
    return idempotency.once(services, caller, perform, _replayed)


@use_case
def profile(services: Services, caller: Caller, wanted: ProfileRequest) -> ProfileView:
    """It is kept as a context, so that lineage knows what a model was shown."""
    request = ContextRequest(
        owners=[wanted.owner], max_tokens=wanted.max_tokens, timezone=wanted.timezone
    )

    space = caller.space_to_read(wanted.owner, "owner")
    gatherer = Gatherer(services, caller, request)

    def attempt() -> ContextView:
        with services.transaction(caller, space) as tx:
            return _lay_out_and_keep(tx, request, gatherer.for_profile(tx), "profile.read")

    built = _until_settled(attempt)
    return ProfileView(text=built.text, tokens=built.tokens, memory_ids=built.memory_ids)


def keep_list(tx: Transaction, hits: Sequence[Hit], owners: Sequence[str]) -> None:
    """A context with no text, for results that the caller lays out itself."""
    layout = Layout(text="", tokens=0, memory_ids=[hit.view.id for hit in hits])
    kept = _keep(tx, layout, hits, None)
    queries.conversations.note_askers(tx, Ref.parse(kept.id, "ctx"), owners)


def expiry(tx: Transaction, space: Space, context: Context) -> datetime | None:
    return tx.tenant.schedule.deadlines(facts(space, context)).expires_at


def facts(space: Space, context: Context) -> Facts:
    return Facts(record="context", owner=space.owner, changed_at=context.created_at)


def _until_settled(attempt: Callable[[], ContextView]) -> ContextView:
    for _ in range(_ATTEMPTS):
        with suppress(_Overtaken):
            return attempt()
    raise Conflict("What the context shows kept changing while it was being built. Retry.")


def _attempt(services: Services, caller: Caller, request: ContextRequest) -> ContextView:
    shown = None
    if request.run_id is not None:
        with services.transaction(caller) as tx:
            shown = _read_run(tx, request.run_id)
        defaults: dict[str, object] = {"owners": request.owners or [shown.space.owner]}
        if request.query is None:
            defaults["query"] = shown.query(services.settings.max_query_bytes)
        request = request.model_copy(update=defaults)
    gatherer = Gatherer(services, caller, request)
    with services.transaction(caller, *gatherer.spaces.values()) as tx:
        return _lay_out_and_keep(tx, request, gatherer.for_context(tx), "context.build", shown)


def _lay_out_and_keep(
    tx: Transaction,
    request: ContextRequest,
    gathered: Gathered,
    action: str,
    shown: _RunSnapshot | None = None,
) -> ContextView:
    layout = lay_out(gathered.offer, request.max_tokens, shown.view if shown else None)
    included = [gathered.opened[memory_id] for memory_id in layout.memory_ids]
    built = _keep(tx, layout, included, shown) if shown or included else reads.EMPTY
    if included:
        spaces = {found.space.id: found.space for found in included}
        usage.note_use(tx, spaces, (found.memory for found in included))
        queries.conversations.note_askers(tx, Ref.parse(built.id, "ctx"), request.owners)
    if shown or included:
        tx.audit(action, layout.memory_ids)
    idempotency.save(tx, built.id)
    return built


def _keep(
    tx: Transaction, layout: Layout, included: Sequence[Opened | Hit], shown: _RunSnapshot | None
) -> ContextView:
    space = shown.space if shown else included[0].space
    memories = [found.memory for found in included]
    # Noting the use of a memory whose idleness is watched changes its space too.
    watched = {memory.space for memory in memories if memory.watches_use}
    tx.lock({space.id, *watched}, shared={memory.space for memory in memories})
    are_unchanged = queries.memories.are_unchanged(tx, memories)
    context = Context.new(
        space=space.id,
        id=queries.owners.reserve_ids(tx, space)[0],
        tenant_id=tx.tenant.id,
        created_at=tx.now,
        run_id=shown.run.id if shown else None,
        run_revision=shown.run.revision if shown else None,
    )
    if not are_unchanged():
        raise _Overtaken
    sources = [Node("memory", memory.space, memory.id, memory.revision) for memory in memories]
    if shown:
        _, run = queries.runs.load(tx, shown.run.public_id)
        if _is_redacted_since(tx, shown, run):
            raise _Overtaken
        queries.lineage.link_all(tx, sources, Node("run", *run.ref))
        sources.append(Node("run", *run.ref))
        tx.audit("run.read", [run.public_id])
    context = context.changed(expires_at=expiry(tx, space, context))
    tx.add(seal(tx, context, vars(layout)))
    queries.lineage.link_all(tx, sources, Node("context", *context.ref))
    return reads.view(context, vars(layout))


def _replayed(tx: Transaction, context_id: str) -> ContextView:
    try:
        return reads.load(tx, context_id)
    except NotFound:
        if queries.contexts.is_live(tx, Ref.parse(context_id, "ctx")):
            raise
        raise Gone from None


def _read_run(tx: Transaction, run_id: str) -> _RunSnapshot:
    space, run = queries.runs.load(tx, run_id)
    actions = queries.actions.still_open(tx, run)
    return _RunSnapshot(space, run, actions, _view(tx, run, run, actions))


def _is_redacted_since(tx: Transaction, snapshot: _RunSnapshot, run: Run) -> bool:
    """`run` is the run now. Its later steps do no harm, since a context names its revision."""
    before = snapshot.open_actions
    now = queries.actions.numbered(tx, run, [action.number for action in before])
    actions = [new.changed(status=old.status) for old, new in zip(before, now, strict=True)]
    return _view(tx, run, snapshot.run, actions) != snapshot.view


def _view(tx: Transaction, now: Run, then: Run, actions: list[Action]) -> ShownRun:
    messages = queries.run_log.last_messages(tx, then, LATEST_MESSAGES)
    mask = masking.for_chat(tx, now)
    return ShownRun(
        task=mask.text(unseal(tx, now)["task"]),
        state=mask.state(queries.run_log.state_now(tx, then)),
        obligations=[
            Obligation(a.key, a.tool, a.status, a.args) for a in views.action_views(tx, actions)
        ],
        messages=mask.messages(messages),
        message_count=then.message_count,
    )
