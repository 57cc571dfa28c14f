"""Get ADK's events and entries into memory, under the service's write policy. These are plans."""

from collections.abc import Sequence
from datetime import UTC, datetime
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

_ENTRY_TASK = "An entry for ADK's memory."
_NO_SESSION = "adk:events"
_AT_ONCE = 200  # Messages.
# The service's default limit. One longer message would make every later call for its session fail.
_LONGEST_BYTES = 512 * 1024


def add_session(session: Session) -> Plan[None]:
    owner = owner_name(session.app_name, session.user_id)
    run = yield from find_run(owner, SESSION + session.id)
    version = Version.of_session(session)
    is_missing = version is not None and (run is None or run.id != version.run_id)
    # If this key could open the run, it has been erased or deleted, and the object is a leftover.
    if version and is_missing and (yield from api.whoami()).principal == version.made_by:
        return
    yield from _keep(owner, session.id, run, session.events)


def add_events(owner: str, session_id: str | None, events: Sequence[Event]) -> Plan[None]:
    run = (yield from find_run(owner, SESSION + session_id)) if session_id else None
    yield from _keep(owner, session_id or "", run, events)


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


def _keep(owner: str, session_id: str, run: RunView | None, events: Sequence[Event]) -> Plan[None]:
    """An event that a run has is taken from there, since an erasure may have redacted it."""
    said = {
        messages.origin_of(event): event
        for event in get_active_events(list(events))
        if 0 < len(messages.user_text(event).encode(errors="replace")) <= _LONGEST_BYTES
    }
    if run and said:
        said = yield from _promote_from(run, said)
    if said and (copy := (yield from find_run(owner, COPY + session_id))):
        said = yield from _promote_from(copy, said)
    rest = list(said.items())
    for start in range(0, len(rest), _AT_ONCE):
        batch = rest[start : start + _AT_ONCE]
        latest = datetime.fromtimestamp(max(event.timestamp for _, event in batch), UTC)
        yield from api.add_messages(
            owner,
            session_id or _NO_SESSION,
            [messages.said("user", messages.user_text(event), origin) for origin, event in batch],
            observed_at=min(latest, datetime.now(UTC)),
        )


def _promote_from(run: RunView, said: dict[str, Event]) -> Plan[dict[str, Event]]:
    """Returns the events that the run lacks."""
    numbers = yield from _numbers(run)
    if stored := [numbers[origin] for origin in said if origin in numbers]:
        # Release 0.1.0 left short quotes in the messages that it had examined, so an episode of
        # one could bring back what it erased.
        yield from api.promote(run.id, messages=stored, episodes=True, only_new=True)
    return {origin: event for origin, event in said.items() if origin not in numbers}


def _was_erased(result: WriteResult) -> bool:
    return any(reason.rule == "previously_erased" for reason in result.reasons)


def _add_entry(owner: str, entry: MemoryEntry, readers: Names) -> Plan[WriteResult]:
    text = messages.text_of(entry.content)
    origin = messages.origin_for(entry.id, entry.timestamp, text)
    is_users = {entry.author, entry.content.role} - {None} == {"user"}
    message = messages.said("user" if is_users else "assistant", text, origin)
    external_id = f"{origin}/{message['role']}"
    run_id, number = yield from _logged(owner, external_id, message, readers)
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
    owner: str, external_id: str, message: dict[str, Any], readers: Names
) -> Plan[tuple[str, int]]:
    """The entry's run and its number in it, after adding it if the run lacks it."""
    while True:
        run = yield from find_or_start_run(
            owner, _ENTRY_TASK, external_id=external_id, readers=readers
        )
        if number := (yield from _numbers(run)).get(message["memsteward"]["origin"]):
            return run.id, number
        try:
            yield from api.append_step(run.id, run.revision, messages=[message])
        except StaleRevision:
            continue  # Another worker has added it.
        return run.id, run.message_count + 1


def _numbers(run: RunView) -> Plan[dict[str | None, int]]:
    logged = (yield from api.list_messages(run.id, page_size=500)) if run.message_count else []
    return {messages.origin_in(message): message.number for message in logged}
