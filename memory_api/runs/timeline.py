"""A run step by step, with the contexts that were built for its model along the way."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memory_api.core.chat_messages import Message
from memory_api.core.errors import Invalid
from memory_api.core.paging import PageRequest
from memory_api.erasure.retry import use_case
from memory_api.runs.contexts import reads as contexts
from memory_api.runs.contexts.schemas import ContextView
from memory_api.store import queries
from memory_api.store.caller import Caller
from memory_api.store.sealing import unseal_all, unseal_intact
from memory_api.store.services import Services

MOST_CONTEXTS_PER_STEP = 5


@dataclass
class Moment:
    """One step, and the contexts built between it and the next. Revision 0 is the start."""

    revision: int
    at: datetime
    messages: list[tuple[int, Message]] = field(default_factory=list)
    patch: list[Any] = field(default_factory=list)
    by_token: bool = False
    contexts: list[ContextView] = field(default_factory=list)  # The latest, oldest first.
    has_earlier_contexts: bool = False


@use_case
def timeline(
    services: Services, caller: Caller, run_id: str, page: PageRequest, message: int | None = None
) -> tuple[list[Moment], str | None]:
    """Oldest first, and the next cursor. For admins, who can read all that a context quotes.

    With no cursor, it is the page that has the number `message`.
    """
    caller.require_role("admin")
    (after,) = page.position(int) if page.cursor else (-1,)
    if not -1 <= after < 2**31 - 1 - page.limit:
        raise Invalid.field("cursor", "must be a next_cursor of this list")
    with services.transaction(caller) as tx:
        _, run = queries.runs.load(tx, run_id)
        if message and not page.cursor:
            revision = queries.run_log.revision_of_message(tx, run, message) or 0
            after = revision - revision % page.limit - 1
        first, last = after + 1, after + page.limit
        moments = {0: Moment(0, run.created_at)} if after < 0 else {}
        steps = queries.run_log.steps_between(tx, run, first, last)
        for step, payload in zip(steps, unseal_all(tx, steps), strict=True):
            messages = list(enumerate(payload["messages"], step.first_message))
            moments[step.revision] = Moment(
                step.revision, step.created_at, messages, payload["patch"], step.by_token
            )
        latest = queries.contexts.latest_of_steps(tx, run, first, last, MOST_CONTEXTS_PER_STEP + 1)
        for context, payload in unseal_intact(tx, latest):
            if (moment := moments.get(context.run_revision or 0)) is None:
                continue
            if len(moment.contexts) < MOST_CONTEXTS_PER_STEP:
                moment.contexts.insert(0, contexts.view(context, payload))
            else:
                moment.has_earlier_contexts = True
        tx.audit("run.messages", [run_id])
        shown = [context for moment in moments.values() for context in moment.contexts]
        if ids := dict.fromkeys(id_ for c in shown for id_ in (c.id, *c.memory_ids)):
            tx.audit("context.read", ids)
    _, cursor = page.cut(range(after + 1, run.revision + 1), lambda revision: [revision])
    return list(moments.values()), cursor
