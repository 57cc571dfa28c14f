"""Redact a mention or a message from runs, in the transaction that accepts its erasure.

So the text is never stored, but for a day as a fingerprint against late writes, and the ledger has
every position before anyone is answered.
"""

from collections import Counter
from uuid import UUID

from memory_api.core.ids import by_space
from memory_api.erasure.plan import Planned
from memory_api.erasure.redaction import (
    awaited_replies,
    erased_words,
    ids,
    late_writes,
    overwritten,
    service,
)
from memory_api.erasure.redaction.edits import Search
from memory_api.erasure.redaction.erased_words import ErasedWords
from memory_api.erasure.targets import Mentioned
from memory_api.store import queries
from memory_api.store.sealing import unseal_intact
from memory_api.store.tables.erasure import RedactionTask
from memory_api.store.tables.runs import Run
from memory_api.store.transaction import Transaction
from retention.mentions import Mention
from retention.quotes import Quotes


def redact(tx: Transaction, planned: Planned) -> None:
    """The memories' quotes go in the same pass: with the name cut out, they would not be found."""
    if not (mention := planned.mention):
        return
    tasks = by_space(task for task in planned.tasks if mention.reaches(task.ref))
    with queries.memories.including_unreadable(tx):
        tx.lock(tasks)
        for space in sorted({mention.space, *tasks}):
            _redact_in(tx, planned, mention, space, tasks.get(space, []))
    awaited_replies.guard_against(tx, planned.erasure.id, mention.text)


def redact_message(tx: Transaction, planned: Planned) -> None:
    """It may have made no memory, and then no later pass would find it."""
    if not (place := planned.message):
        return
    with queries.memories.including_unreadable(tx):
        words = ErasedWords(erased_words.read(tx, planned.quotable))
        # The policy may have the whole run dropped instead, which leaves it no task.
        for task in (task for task in planned.tasks if task.ref == place.run):
            run = queries.erasure_scope.kept_runs(tx, [task.ref])[task.ref]
            service.redact_run(tx, run, task, words, Search(message=place))


def _redact_in(
    tx: Transaction, planned: Planned, mention: Mentioned, space: UUID, tasks: list[RedactionTask]
) -> None:
    runs = queries.erasure_scope.kept_runs(tx, [task.ref for task in tasks])
    overwritten.note(tx, space, runs.values(), with_cache=space == mention.space)
    search = Search(mention=mention)
    if tasks := [t for t in tasks if t.ref in runs and _is_in(tx, runs[t.ref], mention.text)]:
        words = ErasedWords(erased_words.read(tx, planned.quotable))
        whole, own = Counter[str](), Counter[str]()
        for task in tasks:
            service.redact_run(tx, runs[task.ref], task, words, search)
            left = Counter(structural_names=search.report.pop("structural_names"))
            whole += left
            own += left if task.is_open_to_requester else Counter()
        service.add_to_reports(tx, planned.erasure.id, whole, own)
    # A run that never had the text may have a worker that has just read it.
    quotes = Quotes((), (text for text in search.removed if not mention.text.is_all_of(text)))
    watch = late_writes.Watch(quotes, [*runs.values()], key=search.key, mention=mention.text)
    watch.old_messages.update(map(late_writes.identity, search.users_redacted))
    late_writes.set_up(tx, watch, None)


def _is_in(tx: Transaction, run: Run, text: Mention) -> bool:
    return any(
        text.is_in([*payload.values(), *ids.spellings(row, payload)])
        for rows in queries.run_log.sealed_rows(tx, run)
        for row, payload in unseal_intact(tx, rows)
    )
