import asyncio
from typing import Any
from weakref import WeakValueDictionary

from google.adk.events import Event
from google.adk.platform.time import get_time
from google.adk.platform.uuid import new_uuid
from google.adk.sessions import BaseSessionService, Session, State
from google.adk.sessions.base_session_service import GetSessionConfig, ListSessionsResponse

from memsteward.adk import runs, shared_state
from memsteward.adk.connection import Connected
from memsteward.adk.names import owner_name

# Parallel agents append to one session object, and must not make it stale for each other.
_turns: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, int], asyncio.Lock]
_turns = WeakValueDictionary()


class SessionService(Connected, BaseSessionService):
    """`SessionService(url, key)`. Keeps each session as a run, where erasure reaches it."""

    async def create_session(
        self,
        *,
        app_name: str,
        user_id: str,
        state: dict[str, Any] | None = None,
        session_id: str | None = None,
    ) -> Session:
        wanted = Session(
            id=(session_id or "").strip() or new_uuid(),
            app_name=app_name,
            user_id=user_id,
            state=state or {},
            last_update_time=get_time(),
        )
        return await self._client.perform(runs.create(wanted, self._readers))

    async def get_session(
        self,
        *,
        app_name: str,
        user_id: str,
        session_id: str,
        config: GetSessionConfig | None = None,
    ) -> Session | None:
        plan = runs.load(app_name, user_id, session_id.strip(), config or GetSessionConfig())
        return await self._client.perform(plan)

    async def list_sessions(
        self, *, app_name: str, user_id: str | None = None
    ) -> ListSessionsResponse:
        sessions = await self._client.perform(runs.listed(app_name, user_id))
        return ListSessionsResponse(sessions=sessions)

    async def delete_session(self, *, app_name: str, user_id: str, session_id: str) -> None:
        """What was added to memory stays."""
        await self._client.perform(runs.delete(app_name, user_id, session_id.strip()))

    async def get_user_state(self, *, app_name: str, user_id: str) -> dict[str, Any]:
        state = await self._client.perform(shared_state.read(owner_name(app_name, user_id)))
        return {key.removeprefix(State.USER_PREFIX): value for key, value in state.items()}

    async def append_event(self, session: Session, event: Event) -> Event:
        return (await self.append_events(session, [event]))[0]

    async def append_events(self, session: Session, events: list[Event]) -> list[Event]:
        """All are stored, or none."""
        if not (whole := [event for event in events if not event.partial]):
            return list(events)
        async with _turns.setdefault((asyncio.get_running_loop(), id(session)), asyncio.Lock()):
            for event in whole:
                self._apply_temp_state(session, event)
                self._trim_temp_delta_state(event)
            await self._client.perform(runs.append(session, whole, self._readers))
            for event in whole:
                self._commit_event_to_session(session, event)
            session.last_update_time = whole[-1].timestamp
        return list(events)
