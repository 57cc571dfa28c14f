"""A session as a run, with one message for each event. These are plans."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

from google.adk.errors import StaleSessionError
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event
from google.adk.sessions import Session
from google.adk.sessions.base_session_service import GetSessionConfig

from memsteward.adk import codec, messages, shared_state
from memsteward.adk.names import COPY, SESSION, app_owner, owner_name
from memsteward.errors import Conflict, NotFound, StaleRevision
from memsteward.fields import Names
from memsteward.models import RunView
from memsteward.operations import api
from memsteward.plans import Plan
from memsteward.run import find_run

_TASK = "An ADK session."
_MARK = "memsteward:"
_STALE = "The session has been modified in storage since it was loaded. Load it again."


class Version(NamedTuple):
    """What a session object was loaded from. It travels in the field that ADK has for this."""

    owner: str
    external_id: str | None
    made_by: str
    run_id: str
    revision: int

    @classmethod
    def of_run(cls, run: RunView) -> "Version":
        return cls(run.owner, run.external_id, run.made_by, run.id, run.revision)

    @classmethod
    def of_session(cls, session: Session) -> "Version | None":
        marker = session._storage_update_marker or ""
        if not marker.startswith(_MARK):
            return None
        version = cls(*json.loads(marker.removeprefix(_MARK)))
        # A copy of the object under another id or user keeps the marker.
        return version if (version.owner, version.external_id) == _address(session) else None

    def mark(self, session: Session) -> None:
        # After an erasure the run shows an alias, and is still found by the session's id.
        version = self._replace(external_id=_address(session)[1])
        session._storage_update_marker = _MARK + json.dumps(version)


def create(wanted: Session, readers: Names) -> Plan[Session]:
    app_name, user_id = wanted.app_name, wanted.user_id
    owner, external_id = _address(wanted)
    changes = yield from shared_state.prepare(app_name, user_id, wanted.state, readers)
    shared = yield from _shared(app_name, user_id)
    values = {key: codec.encode(v) for key, v in shared_state.unshared(wanted.state).items()}
    state = {"values": values, "last_update_time": wanted.last_update_time}
    try:
        run = yield from api.start_run(
            owner, _TASK, state=state, external_id=external_id, readers=readers
        )
    except Conflict as conflict:
        if conflict.code != "external_id_taken":
            raise
        raise AlreadyExistsError(f"Session with id {wanted.id} already exists.") from None
    yield from shared_state.write(changes)
    if changes:
        shared = yield from _shared(app_name, user_id)
    return _session(app_name, run, shared)


def load(
    app_name: str, user_id: str, session_id: str, config: GetSessionConfig
) -> Plan[Session | None]:
    run = yield from find_run(owner_name(app_name, user_id), SESSION + session_id)
    if run is None:
        return None
    try:
        events = [] if config.num_recent_events == 0 else (yield from _events(run))
    except NotFound:
        return None
    if config.after_timestamp is not None:
        events = [event for event in events if event.timestamp >= config.after_timestamp]
    session = _session(app_name, run, (yield from _shared(app_name, user_id)))
    session.id = session_id
    Version.of_run(run).mark(session)
    session.events = events[-config.num_recent_events :] if config.num_recent_events else events
    return session


def listed(app_name: str, user_id: str | None) -> Plan[list[Session]]:
    owner = None if user_id is None else owner_name(app_name, user_id)
    runs = [
        run
        for run in (yield from api.list_runs(owner, page_size=500))
        if run.owner.startswith(owner_name(app_name, ""))
        and (run.external_id or "").startswith(SESSION)
    ]
    of_app = (yield from shared_state.read(app_owner(app_name))) if runs else {}
    shared = {}
    for each in {run.owner for run in runs}:
        shared[each] = of_app | (yield from shared_state.read(each))
    sessions = [_session(app_name, run, shared[run.owner]) for run in runs]
    return sorted(sessions, key=lambda s: (s.last_update_time, s.user_id, s.id))


def delete(app_name: str, user_id: str, session_id: str) -> Plan[None]:
    for kind in (COPY, SESSION):
        if run := (yield from find_run(owner_name(app_name, user_id), kind + session_id)):
            with suppress(NotFound):
                yield from api.delete_run(run.id)


def append(session: Session, events: Sequence[Event], readers: Names) -> Plan[None]:
    """Store the events as one step, and mark the session object as current."""
    version = Version.of_session(session) or (yield from _version_by_events(session))
    delta = {key: value for event in events for key, value in event.actions.state_delta.items()}
    patch = [
        {"op": "add", "path": f"/values/{_pointer_token(key)}", "value": codec.encode(value)}
        for key, value in shared_state.unshared(delta).items()
    ]
    patch.append({"op": "add", "path": "/last_update_time", "value": events[-1].timestamp})
    logged = [messages.message_for(event) for event in events]
    changes = yield from shared_state.prepare(session.app_name, session.user_id, delta, readers)
    try:
        run = yield from api.append_step(
            version.run_id, version.revision, messages=logged, patch=patch
        )
    except StaleRevision:
        raise StaleSessionError(_STALE) from None
    except NotFound:
        # Unless it is gone, it was deleted and made anew.
        yield from _stored(session)
        raise StaleSessionError(_STALE) from None
    yield from shared_state.write(changes)
    Version.of_run(run).mark(session)


def _version_by_events(session: Session) -> Plan[Version]:
    """An object that was built by hand is stale if storage is later and ends in another event."""
    run = yield from _stored(session)
    if run.state["last_update_time"] > session.last_update_time:
        stored = yield from _events(run)
        if [event.id for event in stored[-1:]] != [event.id for event in session.events[-1:]]:
            raise StaleSessionError(_STALE)
    return Version.of_run(run)


def _stored(session: Session) -> Plan[RunView]:
    if run := (yield from find_run(*_address(session))):
        return run
    raise SessionNotFoundError(f"Session {session.id} not found.")


def _events(run: RunView) -> Plan[list[Event]]:
    """Those of this revision, even if another worker has added more since."""
    logged = yield from api.list_messages(run.id, page_size=500)
    return [event for event in map(messages.event_in, logged[: run.message_count]) if event]


def _shared(app_name: str, user_id: str) -> Plan[dict[str, Any]]:
    of_app = yield from shared_state.read(app_owner(app_name))
    return of_app | (yield from shared_state.read(owner_name(app_name, user_id)))


def _session(app_name: str, run: RunView, shared: Mapping[str, Any]) -> Session:
    own = {key: codec.decode(value) for key, value in run.state["values"].items()}
    session = Session(
        id=(run.external_id or "").removeprefix(SESSION),
        app_name=app_name,
        user_id=run.owner.removeprefix(owner_name(app_name, "")),
        state=own | deepcopy(dict(shared)),
        last_update_time=run.state["last_update_time"],
    )
    Version.of_run(run).mark(session)
    return session


def _address(session: Session) -> tuple[str, str]:
    return owner_name(session.app_name, session.user_id), SESSION + session.id


def _pointer_token(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")
