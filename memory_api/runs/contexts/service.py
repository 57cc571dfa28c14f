"""Build a context with no transaction open, then store it if its sources are unchanged."""

from dataclasses import asdict, dataclass
from datetime import datetime

from memory_api.core.chat_messages import user_text
from memory_api.core.errors import Conflict, Gone, Invalid, NotFound
from memory_api.core.ids import Ref
from memory_api.erasure.retry import use_case
from memory_api.memory.search.hits import Hit
from memory_api.memory.search.service import find, record_reading, record_reads
from memory_api.runs import views
from memory_api.runs.contexts import reads
from memory_api.runs.contexts.layout import (
    LATEST_MESSAGES,
    Layout,
    Obligation,
    Recalled,
    ShownRun,
    lay_out,
)
from memory_api.runs.contexts.schemas import ContextRequest, ContextView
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

    def perform() -> ContextView:
        for _ in range(_ATTEMPTS):
            if built := _attempt(services, caller, request):
                return built
        raise Conflict("What the context shows kept changing while it was being built. Retry.")

    return idempotency.once(services, caller, perform, _replayed)


def expiry(tx: Transaction, space: Space, context: Context) -> datetime | None:
    return tx.tenant.schedule.deadlines(facts(space, context)).expires_at


def facts(space: Space, context: Context) -> Facts:
    return Facts(record="context", owner=space.owner, changed_at=context.created_at)


def _attempt(services: Services, caller: Caller, request: ContextRequest) -> ContextView | None:
    """None if a source was erased or corrected while the context was being built."""
    shown = None
    if request.run_id is not None:
        with services.transaction(caller) as tx:
            shown = _read_run(tx, request.run_id)
        defaults: dict[str, object] = {"owners": request.owners or [shown.space.owner]}
        if request.query is None:
            defaults["query"] = shown.query(services.settings.max_query_bytes)
        request = request.model_copy(update=defaults)
    hits = {hit.view.id: hit for hit in find(services, caller, request)}
    recalled = [_recalled(hit) for hit in hits.values()]
    layout = lay_out(recalled, request.max_tokens, shown.view if shown else None)
    included = [hits[memory_id] for memory_id in layout.memory_ids]
    with services.transaction(caller, *(hit.space for hit in included)) as tx:
        built = _keep(tx, layout, included, shown) if shown or included else reads.EMPTY
        if built and included:
            queries.conversations.note_askers(tx, Ref.parse(built.id, "ctx"), request.owners)
        if built:
            idempotency.save(tx, built.id)
        return built


def _keep(
    tx: Transaction, layout: Layout, hits: list[Hit], shown: _RunSnapshot | None
) -> ContextView | None:
    space = shown.space if shown else hits[0].space
    # Noting the use of a memory whose idleness is watched changes its space too.
    watched = {hit.space.id for hit in hits if hit.memory.watches_use}
    tx.lock({space.id, *watched}, shared={hit.space.id for hit in hits})
    if not _all_current(tx, hits):
        return None
    sources = [Node("memory", *hit.memory.ref, hit.view.revision) for hit in hits]
    if shown:
        _, run = queries.runs.load(tx, shown.run.public_id)
        if _is_redacted_since(tx, shown, run):
            return None
        record_reads(tx, run, hits)
        sources.append(Node("run", *run.ref))
        tx.audit("run.read", [run.public_id])
    context = Context.new(
        space=space.id,
        id=queries.owners.reserve_ids(tx, space)[0],
        tenant_id=tx.tenant.id,
        created_at=tx.now,
        run_id=shown.run.id if shown else None,
        run_revision=shown.run.revision if shown else None,
    )
    context = context.changed(expires_at=expiry(tx, space, context))
    record, payload = Node("context", *context.ref), asdict(layout)
    tx.add(
        seal(tx, context, payload),
        *(queries.lineage.edge(tx, source, record) for source in sources),
    )
    record_reading(tx, "context.build", hits)
    return reads.view(context, payload)


def _all_current(tx: Transaction, hits: list[Hit]) -> bool:
    now = queries.memories.readable_memories(tx, [hit.memory.ref for hit in hits])
    current = {(ref, memory.wording) for ref, memory in now.items() if memory.status == "active"}
    return all((hit.memory.ref, hit.memory.wording) in current for hit in hits)


def _recalled(hit: Hit) -> Recalled:
    memory = hit.view
    return Recalled(
        id=memory.id,
        text=memory.as_text(),
        source=memory.provenance.source,
        date=memory.observed_at,
        trust=memory.trust,
    )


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
    return ShownRun(
        task=unseal(tx, now)["task"],
        state=queries.run_log.state_now(tx, then),
        obligations=[
            Obligation(a.key, a.tool, a.status, a.args) for a in views.action_views(tx, actions)
        ],
        messages=[(logged.number, logged.message) for logged in messages],
        message_count=then.message_count,
    )
