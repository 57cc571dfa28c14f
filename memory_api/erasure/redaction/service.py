"""Redact an erasure's runs. This comes first, while the erased words can still be read.

A run is redacted in one transaction, so that its snapshots and patches always agree.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from uuid import UUID

from memory_api.erasure import destroy, plan
from memory_api.erasure.large_runs import LARGE_BYTES
from memory_api.erasure.plan import Planned
from memory_api.erasure.redaction import (
    awaited_replies,
    edits,
    erased_words,
    late_writes,
    overwritten,
)
from memory_api.erasure.redaction.edits import Edit, Search
from memory_api.erasure.redaction.erased_words import ErasedWords
from memory_api.erasure.redaction.late_writes import Watch
from memory_api.erasure.redaction.readers import Readers
from memory_api.store import queries
from memory_api.store.caller import Caller, Tenant
from memory_api.store.services import Call, Services
from memory_api.store.tables.erasure import Erasure, RedactionTask
from memory_api.store.tables.runs import Action, Run
from memory_api.store.transaction import Transaction
from retention.cascade import Node

# A transaction takes runs until they have this many steps and actions between them.
_ROWS_AT_ONCE = 500


def redact(services: Services, tenant: Tenant, erasure_id: UUID) -> None:
    """Returns once every run is done, whichever processes have done them."""
    service = Caller.service(tenant)
    with services.transaction(service) as tx:
        awaited = awaited_replies.unguarded(tx, erasure_id)
        if not awaited and queries.redactions.next_task(tx, erasure_id) is None:
            return
        report = Counter[str]()
        revisions = erased_words.read(tx, plan.quotable(tx, erasure_id), report)
        if +report:
            note(tx, erasure_id, report)
        cut_off = awaited_replies.cut_off_words(tx, erasure_id, awaited)
        apart = services.apart if services.apart and _is_large(tx, erasure_id) else None
    erased = ErasedWords(revisions)
    shown = ErasedWords([*revisions, *cut_off]) if cut_off else erased
    awaited_replies.set_up(services, service, awaited, shown)

    def is_still_large() -> bool:
        with services.transaction(service) as tx:
            return _is_large(tx, erasure_id)

    if apart:
        apart(service, Call.of(_redact_for, erasure_id), is_still_large)
    readers = Readers(services, erased)
    while True:
        with services.transaction(service) as tx:
            if (task := queries.redactions.next_task(tx, erasure_id)) is None:
                return
            missing = _redact_some(tx, erasure_id, task.space, erased, readers)
        if missing:
            readers.embed(missing)


def clear_backlog(services: Services, tenant: Tenant, spaces: Collection[UUID]) -> None:
    """Redact for every erasure that has yet to search a run of these spaces."""
    with services.transaction(Caller.service(tenant)) as tx:
        waiting = queries.redactions.erasures_waiting(tx, spaces)
    for erasure_id in waiting:
        redact(services, tenant, erasure_id)


def predict(
    services: Services,
    tenant: Tenant,
    planned: Planned,
    show: Callable[[Transaction, Run, Sequence[Edit]], None] = lambda *_: None,
) -> Erasure:
    """The dry run's erasure, with the counts that redaction would add. `show` gets the edits."""
    erasure, service = planned.erasure, Caller.service(tenant)
    if not planned.tasks:
        return erasure
    with services.transaction(service) as tx:
        revisions = erased_words.read(tx, planned.quotable)
    erased = ErasedWords(revisions)
    readers = Readers(services, erased)
    for task in planned.tasks:
        readings, asked = {}, planned.mention
        mention = asked.text if asked and asked.reaches(task.ref) else None
        if task.is_reader:
            with services.transaction(service) as tx:
                runs = queries.erasure_scope.kept_runs(tx, [task.ref])
                readings = {ref: readers.read(tx, run, mention) for ref, run in runs.items()}
        if missing := readers.missing(readings):
            readers.embed(missing)
        restated = readers.restated(readings.get(task.ref))
        search = Search(restated, erasure.by_model, planned.mention, planned.message)
        with services.transaction(service) as tx:
            tx.lock(shared=[task.space])
            for run in queries.erasure_scope.kept_runs(tx, [task.ref]).values():
                found = list(edits.find(tx, run, task, erased, search))
                show(tx, run, found)
                if removed := [text for edit in found for text in edit.removed()]:
                    contexts = edits.contexts_showing(tx, run, removed) - planned.nodes
                    erasure = erasure.changed(**_counted(erasure, task, len(contexts)))
    return erasure


def note(tx: Transaction, erasure_id: UUID, facts: Mapping[str, int]) -> None:
    """Put in the erasure's reports what holds for all of it. Noting it twice changes nothing."""
    erasure = queries.erasures.load(tx, erasure_id, for_update=True)
    if erasure.report is not None and erasure.requester_report is not None:
        own = {**erasure.requester_report, **facts}
        tx.update(erasure, report={**erasure.report, **facts}, requester_report=own)


def count(tx: Transaction, task: RedactionTask, contexts: int = 0) -> RedactionTask:
    """Add a run that has been changed to its erasure's counts, once."""
    erasure = queries.erasures.load(tx, task.erasure_id, for_update=True)
    tx.update(erasure, **_counted(erasure, task, contexts))
    return tx.update(task, is_counted=True)


def drop_originals(tx: Transaction, erasure_id: UUID, space: UUID) -> bool:
    """Destroy what a hold kept of some redacted runs. Returns whether there were any."""
    tasks = queries.redactions.some_tasks(tx, erasure_id, space, done=True)
    for task in tasks:
        copies = queries.redactions.held_copies(tx, task.ref)
        if copies and not destroy.destroy_held_copies(tx, space, copies):
            return False
    queries.redactions.delete_tasks(tx, erasure_id, tasks)
    return bool(tasks)


def _redact_for(services: Services, service: Caller, erasure_id: UUID) -> None:
    redact(services, service.tenant, erasure_id)


def _is_large(tx: Transaction, erasure_id: UUID) -> bool:
    return queries.redactions.bytes_to_search(tx, erasure_id) >= LARGE_BYTES


def _redact_some(
    tx: Transaction, erasure_id: UUID, space: UUID, erased: ErasedWords, readers: Readers
) -> set[str]:
    """Changes nothing if the model must first see some sentences, and returns those."""
    tx.lock([space])
    batch = _next_batch(tx, erasure_id, space)
    readings = {run.ref: readers.read(tx, run) for task, run in batch if run and task.is_reader}
    if missing := readers.missing(readings):
        return missing
    by_model = queries.erasures.load(tx, erasure_id).by_model
    if not by_model:
        overwritten.note_records(tx, erasure_id, erased, [run for _, run in batch if run])
    held, finished = queries.holds.is_held(tx, space), []
    watches: dict[bool, Watch] = {}
    report, requester_report = Counter[str](), Counter[str]()
    for task, run in batch:
        if run:
            reading = readings.get(run.ref)
            quotes = erased.quotes(None if task.is_reader else space)
            watch = watches.setdefault(task.is_reader, Watch(quotes))
            search = Search(readers.restated(reading), by_model, key=watch.key)
            task = redact_run(tx, run, task, erased, search)
            watch.runs.append(run)
            watch.restated.update(search.restated)
            watch.old_messages.update(map(late_writes.identity, search.users_redacted))
            search.report["runs"] += 1
            if reading and (meaning := readers.meaning(reading)):
                watch.meanings[run.id] = meaning
                search.report["runs_for_restatements"] += 1
            elif reading and reading.erased:
                search.report["runs_without_model"] += 1
            report += search.report
            requester_report += search.report if task.is_open_to_requester else Counter()
        if held and task.is_counted:
            tx.update(task, is_done=True)
        else:
            finished.append(task)
    for watch in watches.values():
        late_writes.set_up(tx, watch, readers.embedder.revision if readers.embedder else None)
    add_to_reports(tx, erasure_id, report, requester_report)
    queries.redactions.delete_tasks(tx, erasure_id, finished)
    return set()


def _next_batch(
    tx: Transaction, erasure_id: UUID, space: UUID
) -> list[tuple[RedactionTask, Run | None]]:
    tasks = queries.redactions.some_tasks(tx, erasure_id, space, done=False)
    runs = queries.erasure_scope.kept_runs(tx, [task.ref for task in tasks])
    batch, rows = [], 0
    for task in sorted(tasks, key=lambda task: task.record_id):
        batch.append((task, run := runs.get(task.ref)))
        rows += run.revision + run.action_count if run else 0
        if rows >= _ROWS_AT_ONCE:
            break
    return batch


def redact_run(
    tx: Transaction, run: Run, task: RedactionTask, erased: ErasedWords, search: Search
) -> RedactionTask:
    removed = _rewrite_all(tx, task, run, edits.find(tx, run, task, erased, search))
    if not removed:
        return task
    search.removed.update(removed)
    contexts = edits.contexts_showing(tx, run, removed)
    destroy.hide_copies(tx, task.erasure_id, contexts)
    tx.audit("run.redact", [str(task.erasure_id), run.public_id])
    return count(tx, task, len(contexts))


def add_to_reports(
    tx: Transaction, erasure_id: UUID, whole: Counter[str], own: Counter[str]
) -> None:
    erasure = queries.erasures.load(tx, erasure_id, for_update=True)
    if erasure.report is not None:
        whole, own = whole + Counter(erasure.report), own + Counter(erasure.requester_report)
        tx.update(erasure, report=dict(whole), requester_report=dict(own))


def _rewrite_all(
    tx: Transaction, task: RedactionTask, run: Run, found: Iterable[Edit]
) -> Collection[str]:
    """Returns the texts that were removed. The ledger gets only their positions."""
    removed: set[str] = set()
    changes, messages = [], set[int]()
    for edit in found:
        removed.update(edit.removed())
        messages |= edit.messages() if run.conversation else set()
        strings = edit.strings()
        changes.append(
            {
                "table": edit.row.__table__.name,
                "number": edit.row.number if isinstance(edit.row, Action) else None,
                "old_key": edit.row.key_id,
                "new_key": edits.rewrite(tx, edit),
                "spans": [[*span, len(strings[span.string])] for span in edit.spans],
                "names": edit.renames,
                "id_segments": edit.id_segments,
            }
        )
    if changes:
        tx.write_to_ledger("redaction", erasure=task.erasure_id, run=task.ref, rows=changes)
    if messages:
        # A restore may lose the hashes by which the conversation knows them.
        queries.origins.block(tx, [Node("run", *run.ref, number) for number in messages])
    return removed


def _counted(erasure: Erasure, task: RedactionTask, contexts: int) -> dict[str, dict[str, int]]:
    added = Counter(runs_redacted=int(not task.is_counted), contexts=contexts)
    columns = ["counts", "requester_counts"] if task.is_open_to_requester else ["counts"]
    return {
        column: {name: number + added[name] for name, number in getattr(erasure, column).items()}
        for column in columns
    }
