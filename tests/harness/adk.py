"""Shorthands for tests of the ADK services."""

import asyncio
import functools

from google.adk.events import Event, EventActions
from google.genai.types import Content, Part

from memsteward.adk import owner_name

WHO = {"app_name": "travel", "user_id": "alice"}
OWNER = owner_name(**WHO)


def connected(kind, api, **options):
    return kind(api.url, api.key, verify=False, trust_env=False, **options)


def on_a_loop(test):
    """Lets pytest run a coroutine."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


def event(*parts, author="user", delta=None, **fields):
    parts = [Part(text=part) if isinstance(part, str) else part for part in parts]
    content = Content(role="user" if author == "user" else "model", parts=parts) if parts else None
    fields.setdefault("actions", EventActions(state_delta=delta or {}))
    return Event(author=author, content=content, **fields)


async def session_with(service, *events, **fields):
    session = await service.create_session(**{**WHO, **fields})
    await service.append_events(session, list(events))
    return session


async def reloaded(service, session, **options):
    where = {"app_name": session.app_name, "user_id": session.user_id, "session_id": session.id}
    return await service.get_session(**where, **options)
