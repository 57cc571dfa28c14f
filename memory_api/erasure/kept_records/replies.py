"""Take out of assistants' episodes the restatements that an erasure redacted from their runs.

It compares each episode with its message, so it needs no model and can be repeated after a crash.
"""

from uuid import UUID

from memory_api.core.chat_messages import parts_of, role_of
from memory_api.core.errors import Damaged
from memory_api.core.ids import Ref
from memory_api.erasure import destroy, plan
from memory_api.erasure.kept_records import rewrites, search
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.services import Services
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from retention.quotes import MARKER, Quotes
from retention.sentences import sentences


def redact(services: Services, tenant: Tenant, erasure_id: UUID) -> None:
    """Call once the runs are redacted, and before the erased memories are destroyed."""
    service = Caller.service(tenant)
    with services.transaction(service) as tx:
        erasure = queries.erasures.load(tx, erasure_id)
        if erasure.by_model or not erasure.counts.get("runs_redacted"):
            return
        readers = queries.erasure_scope.runs_that_read(tx, plan.quotable(tx, erasure_id))
        runs = queries.erasure_scope.kept_runs(tx, readers).values()
        chats = [run.ref for run in runs if run.conversation]
    for ref in chats:
        with services.transaction(service) as tx:
            tx.lock([ref.space])
            for run in queries.erasure_scope.kept_runs(tx, [ref]).values():
                _follow_run(tx, erasure_id, run)


def _follow_run(tx: Transaction, erasure_id: UUID, run: Run) -> None:
    if not (gone := _no_longer_said(tx, run)):
        return
    erasure = queries.erasures.load(tx, erasure_id, for_update=True)
    edits, copies = search.in_episodes(tx, erasure, gone)
    newly = {edit.row.ref for edit in edits if edit.row.ref in gone}
    newly -= set(queries.kept_records.rewritten(tx, erasure_id))
    redacted = erasure.counts.get("episodes_redacted", 0) + len(newly)
    counts = {**erasure.counts, "episodes_redacted": redacted}
    # Who asked is not known by now, so only one who has been told of all the rest is told.
    told = counts if erasure.requester_counts == erasure.counts else erasure.requester_counts
    erasure = tx.update(erasure, counts=counts, requester_counts=told)
    destroy.hide_copies(tx, erasure_id, copies)
    rewrites.rewrite_all(tx, erasure, rewrites.Changes(edits))


def _no_longer_said(tx: Transaction, run: Run) -> dict[Ref, Quotes]:
    refs = queries.conversations.models_episodes(tx, run.ref)
    try:
        logged = queries.run_log.messages_between(tx, run, 1, run.message_count) if refs else []
    except Damaged:
        return {}
    said = {
        each.number: "\n".join(part.text for part in parts_of(each.message))
        for each in logged
        if role_of(each.message) == "assistant"
    }
    gone = {}
    for row, payload in queries.kept_records.opened(tx, "memory", refs):
        text, now = payload["fields"]["content"], said.get(payload["message"], "")
        parts = [text[start:end] for start, end in sentences(text)]
        if row.number == 1 and MARKER in now and (lost := [p for p in parts if p not in now]):
            gone[row.ref] = Quotes((), lost)
    return gone
