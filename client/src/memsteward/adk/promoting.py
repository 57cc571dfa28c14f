"""Get ADK's events and entries into memory, always by the service's promotion. These are plans."""

from collections.abc import Sequence
from typing import Any

from google.adk.events import Event, get_active_events
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session

from memsteward.adk import messages
from memsteward.adk.names import COPY, SESSION, owner_name
from memsteward.adk.runs import Version
from memsteward.errors import HeldForReview, Rejected, StaleRevision
from memsteward.fields import Candidate, Names
from memsteward.models import RunView, WriteResult
from memsteward.operations import api
from memsteward.plans import Plan
from memsteward.run import find_or_start_run, find_run

_COPY_TASK = "A user's messages from an ADK session."
_ENTRY_TASK = "An entry for ADK's memory."


def add_session(session: Session, readers: Names) -> Plan[None]:
    owner = owner_name(session.app_name, session.user_id)
    run = yield from find_run(owner, SESSION + session.id)
    version = Version.of_session(session)
    is_missing = version is not None and (run is None or run.id != version.run_id)
    # If this key could open the run, it has been erased or deleted, and the object is a leftover.
    if version and is_missing and (yield from api.whoami()).principal == version.made_by:
        return
    yield from _promote(owner, session.id, run, session.events, readers)


def add_events(
    owner: str, session_id: str | None, events: Sequence[Event], readers: Names
) -> Plan[None]:
    run = (yield from find_run(owner, SESSION + session_id)) if session_id else None
    yield from _promote(owner, session_id or "", run, events, readers)


def add_entries(owner: str, entries: Sequence[MemoryEntry], readers: Names) -> Plan[None]:
    if not all(messages.text_of(entry.content).strip() for entry in entries):
        raise ValueError("memories: each entry must have some text")
    results = []
    for entry in entries:
        results.append((yield from _add_entry(owner, entry, readers)))
    for result in results:
        if result.outcome == "rejected" and not _was_erased(result):
            raise Rejected.of(result)
        if result.outcome == "review":
            raise HeldForReview(result)


def _promote(
    owner: str, session_id: str, run: RunView | None, events: Sequence[Event], readers: Names
) -> Plan[None]:
    """From the session's own run where it has the event, so that an erasure finds the source."""
    said = {
        messages.origin_of(event): text
        for event in get_active_events(list(events))
        if (text := messages.user_text(event))
    }
    if run and said:
        numbers = yield from _numbers(run)
        if stored := [numbers[origin] for origin in said if origin in numbers]:
            yield from api.promote(run.id, messages=stored)
        said = {origin: text for origin, text in said.items() if origin not in numbers}
    if said:
        copies = [messages.said("user", text, origin) for origin, text in said.items()]
        run_id, copied = yield from _logged(owner, _COPY_TASK, COPY + session_id, copies, readers)
        if any(map(_was_erased, (yield from api.promote(run_id, messages=copied)))):
            # The copy would itself bring the erased words back.
            yield from api.delete_run(run_id)


def _was_erased(result: WriteResult) -> bool:
    return any(reason.rule == "previously_erased" for reason in result.reasons)


def _add_entry(owner: str, entry: MemoryEntry, readers: Names) -> Plan[WriteResult]:
    text = messages.text_of(entry.content)
    origin = messages.origin_for(entry.id, entry.timestamp, text)
    is_users = {entry.author, entry.content.role} - {None} == {"user"}
    message = messages.said("user" if is_users else "assistant", text, origin)
    external_id = f"{origin}/{message['role']}"
    run_id, (number,) = yield from _logged(owner, _ENTRY_TASK, external_id, [message], readers)
    candidate: Candidate = {"message": number}
    if "kind" in entry.custom_metadata:
        candidate["kind"] = entry.custom_metadata["kind"]
    if "key" in entry.custom_metadata:
        candidate["key"] = entry.custom_metadata["key"]
    (result,) = yield from api.promote(run_id, [candidate])
    if result.outcome == "rejected":
        yield from api.delete_run(run_id)
    return result


def _logged(
    owner: str, task: str, external_id: str, wanted: list[dict[str, Any]], readers: Names
) -> Plan[tuple[str, list[int]]]:
    """The run and the messages' numbers in it, after adding those that it lacks."""
    origins = [message["memsteward"]["origin"] for message in wanted]
    while True:
        run = yield from find_or_start_run(owner, task, external_id=external_id, readers=readers)
        numbers = yield from _numbers(run)
        fresh = {o: message for o, message in zip(origins, wanted, strict=True) if o not in numbers}
        if fresh:
            try:
                yield from api.append_step(run.id, run.revision, messages=list(fresh.values()))
            except StaleRevision:
                continue  # Another worker added some, perhaps the same.
            numbers |= {o: number for number, o in enumerate(fresh, run.message_count + 1)}
        return run.id, [numbers[origin] for origin in origins]


def _numbers(run: RunView) -> Plan[dict[str | None, int]]:
    logged = (yield from api.list_messages(run.id, page_size=500)) if run.message_count else []
    return {messages.origin_in(message): message.number for message in logged}
