import asyncio
import itertools
import random

import jwt
import pytest
from fastapi.openapi.models import APIKey
from google.adk.auth.auth_tool import AuthConfig
from google.adk.errors import StaleSessionError
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event, EventActions
from google.adk.events.event_actions import EventCompaction
from google.adk.sessions import DatabaseSessionService, InMemorySessionService, Session
from google.adk.sessions.base_session_service import GetSessionConfig
from google.genai import types
from google.genai.types import Part
from pydantic import BaseModel

from memsteward.adk import SessionService, app_owner, owner_name, owner_prefix
from memsteward.errors import Forbidden
from tests.harness.adk import OWNER, WHO, connected, event, on_a_loop, reloaded, session_with

QUOTE = "I am allergic to peanuts and shellfish."
VALUES = [None, True, 1, 1.0, "", "é\0\u2028", b"\xff\0", [1, {"a": None}], {"$fixed": "x"}, {1: 2}]
KEYS = ["", "a", "a/b~0", "$fixed", "user:", "user:a/%2F", "user:b", "app:a", "app:b/", "temp:a"]


@pytest.fixture
def sessions(agent):
    return connected(SessionService, agent)


def test_no_two_pairs_share_an_owner_and_no_app_s_prefix_reaches_another_s():
    names = ["", "a", "b", "a:b", "b:c", "c", "a%3Ab", "a:user:b", "app", ":"]
    owners = {(app, user): owner_name(app, user) for app in names for user in names}
    owners |= {(app, None): app_owner(app) for app in names}
    assert len(set(owners.values())) == len(owners)
    for ((app, _), owner), other in itertools.product(owners.items(), names):
        assert owner.startswith(owner_prefix(other)) == (app == other)


class Twin:
    """Carries out the operations that a seed gives, and describes each answer."""

    def __init__(self, service, seed):
        self.service, self.random, self.steps = service, random.Random(seed), itertools.count()

    async def act(self):
        pick, step = self.random.choice, next(self.steps)
        who = dict(zip(WHO, pick([("a:b", "c"), ("a", "b:c"), ("a", "d")]), strict=True))
        where = {**who, "session_id": pick(["one", " one ", "two/2"])}
        state = {key: pick(VALUES) for key in self.random.sample(KEYS, pick([0, 2, 4]))}
        match pick(["create"] * 3 + ["append"] * 5 + ["get", "get", "list", "state", "delete"]):
            case "create":
                try:
                    return self.shown(await self.service.create_session(**where, state=state))
                except AlreadyExistsError:
                    return "exists"
            case "append" if session := await self.service.get_session(**where):
                for n in range(pick([1, 3])):
                    fields = {"id": f"{step}.{n}", "timestamp": 4e9 + step + n / 4}
                    partial = pick([None, None, None, True])
                    said = event(f"Turn {step}", delta=dict(state), partial=partial, **fields)
                    await self.service.append_event(session, said)
                return self.shown(session)
            case "get":
                config = GetSessionConfig(
                    num_recent_events=pick([None, 0, 1, 2, 99]),
                    after_timestamp=pick([None, 0, 4e9 + step - 10]),
                )
                return self.shown(await self.service.get_session(**where, config=config))
            case "list":
                who["user_id"] = pick([None, who["user_id"]])
                return list(map(self.shown, (await self.service.list_sessions(**who)).sessions))
            case "state":
                return await self.service.get_user_state(**who)
            case "delete":
                return await self.service.delete_session(**where)

    def shown(self, session):
        if session is None:
            return None
        # Until its first event, a session has the time at which each service made it.
        updated = max(session.last_update_time, 4e9)
        state = repr(sorted(session.state.items()))
        return session.app_name, session.user_id, session.id, state, session.events, updated


@on_a_loop
@pytest.mark.slow
async def test_it_answers_as_adk_s_in_memory_service_does(sessions):
    ours, theirs = Twin(sessions, seed=3), Twin(InMemorySessionService(), seed=3)
    for _ in range(70):
        assert await ours.act() == await theirs.act()


@on_a_loop
async def test_a_config_picks_the_same_events_as_in_adk_even_out_of_order(sessions):
    events = [event(timestamp=time) for time in (10, 30, 20, 5)]
    twins = [(s, await session_with(s, *events)) for s in (sessions, InMemorySessionService())]
    for count, after in [(None, 20), (1, 20), (3, 10.5), (3, None), (0, None), (None, 31)]:
        config = GetSessionConfig(num_recent_events=count, after_timestamp=after)
        ours, theirs = [await reloaded(*twin, config=config) for twin in twins]
        assert ours.events == theirs.events


@pytest.mark.parametrize("is_ours", [True, False], ids=["ours", "adk's database service"])
@on_a_loop
async def test_a_stale_session_is_refused(sessions, tmp_path, is_ours):
    url = f"sqlite+aiosqlite:///{tmp_path}/sessions.db"
    async with sessions if is_ours else DatabaseSessionService(url) as service:
        session = await session_with(service, session_id="s")
        stale = await reloaded(service, session)
        by_hand = Session.model_validate(stale.model_dump())
        await asyncio.gather(*(service.append_event(session, event(text)) for text in "abc"))
        for late in (stale, by_hand):
            with pytest.raises(StaleSessionError):
                await service.append_event(late, event("Late.", delta={"x": 1, "user:x": 1}))
            assert (late.events, late.state) == ([], {})
        current = Session.model_validate(session.model_dump())
        await service.append_event(current, event("In time."))
        stored = await reloaded(service, session)
        assert (len(stored.events), stored.state) == (4, {})

        await service.delete_session(**WHO, session_id="s")
        with pytest.raises(SessionNotFoundError):
            await service.append_event(current, event("Gone."))
        await session_with(service, session_id="s")
        with pytest.raises(StaleSessionError):
            await service.append_event(current, event("Another session."))


def rich_events(text):
    call = types.FunctionCall(id="call-1", name="book", args={"name": text, "seat": None})
    result = types.FunctionResponse(id="call-1", name="book", response={"id": text, "b": b"\xfe"})
    image = Part.from_bytes(data=bytes(range(256)), mime_type="image/png")
    summary = types.Content(role="model", parts=[Part(text=text)])
    scheme = APIKey.model_validate({"in": "header", "name": "X-Key"})
    actions = EventActions(
        transfer_to_agent="billing",
        agent_state={"notes": [text]},
        requested_auth_configs={"call-1": AuthConfig(auth_scheme=scheme)},
        compaction=EventCompaction(start_timestamp=1, end_timestamp=2, compacted_content=summary),
    )
    events = [
        event(text, image, delta={"note": text, "user:note": text, "far": float("inf")}),
        event(
            Part(text=text, thought=True, thought_signature=b"\x80sig"),
            Part(function_call=call),
            author="helper",
            long_running_tool_ids={"call-1"},
            finish_reason=types.FinishReason.STOP,
            usage_metadata=types.GenerateContentResponseUsageMetadata(total_token_count=7),
        ),
        event(Part(function_response=result), author="helper", branch="root.helper"),
        Event(author="helper", actions=actions, output={"a": text}, custom_metadata={"a": text}),
    ]
    return [e.model_copy(update={"id": f"e{n}", "timestamp": n / 3}) for n, e in enumerate(events)]


@on_a_loop
async def test_events_come_back_exactly_and_lose_only_their_erased_quotes(sessions, agent):
    session = await session_with(sessions, *rich_events(QUOTE))
    assert (await reloaded(sessions, session)).events == rich_events(QUOTE)

    agent.erase(memory_ids=[agent.remember(QUOTE, OWNER)["id"]])
    redacted = await reloaded(sessions, session)
    assert redacted.events == rich_events("[erased]")
    assert redacted.state == {"note": "[erased]", "user:note": "[erased]", "far": float("inf")}
    await sessions.append_event(redacted, event("And now?"))


@on_a_loop
async def test_keys_lose_a_mention_and_the_fields_of_events_stay(sessions, admin):
    delta = {"Karl": {"karl": 1}, "mixed": {"Karl": 1, "KARL": 2, 3: 3}}
    session = await session_with(sessions, event("Hello.", delta=delta))
    for text in ("Karl", "author", "delta"):
        admin.erase(mentions={"owner": OWNER, "text": text})
    redacted = await reloaded(sessions, session)
    assert redacted.state == redacted.events[0].actions.state_delta
    assert (len(redacted.state), len(redacted.state["mixed"])) == (2, 3)
    assert "karl" not in repr(redacted).lower()
    await sessions.append_event(redacted, event("And now?"))


@on_a_loop
async def test_temp_state_and_partial_events_never_reach_the_service(sessions, admin):
    events = event("Whole.", delta={"temp:b": "fleeting"}), event("fleeting", partial=True)
    session = await session_with(sessions, *events, state={"temp:a": "fleeting"})
    assert session.state == {"temp:b": "fleeting"}
    kept = admin.get("/v1/export", params={"owner": OWNER}).text
    assert "Whole." in kept
    assert "fleeting" not in kept


@on_a_loop
async def test_shared_state_is_exact_outlives_sessions_and_goes_with_its_owner(
    sessions, admin, clock
):
    card = " ".join(["4111", "1111", "1111", "1111"])
    state = {"user:card": card, "app:card": card}
    await session_with(sessions, state=state, session_id="first")
    await sessions.delete_session(**WHO, session_id="first")
    clock.advance(days=31)
    session = await session_with(sessions)
    assert session.state == state

    admin.erase(owner=OWNER)
    with pytest.raises(SessionNotFoundError):
        await sessions.append_event(session, event(delta=state))
    assert (await session_with(sessions)).state == {"app:card": card}


@on_a_loop
async def test_a_key_for_one_app_opens_no_other_and_readers_share_sessions(admin):
    key = admin.agent("agent:web", owner_prefixes=[owner_prefix("travel")])
    web = connected(SessionService, key, readers=["agent:batch"])
    session = await session_with(web, event("Hello.", delta={"app:a": 1, "user:b": 2}))
    with pytest.raises(Forbidden):
        await session_with(web, app_name="travel:2")
    shared = await reloaded(connected(SessionService, admin.agent("agent:batch")), session)
    assert shared == session
    assert await reloaded(connected(SessionService, admin.agent("agent:other")), session) is None


@on_a_loop
async def test_a_mention_leaves_a_sessions_id_and_the_keys_of_shared_state(sessions, admin):
    state = {"user:my Karl": 1, "user:karl/2": 2, "user:tea": 3}
    session = await session_with(sessions, event("Hello."), state=state, session_id="karl-1")
    for text in ("Karl", "adk", "state", "user"):
        admin.erase(mentions={"owner": OWNER, "text": text})
    (listed,) = (await sessions.list_sessions(**WHO)).sessions
    for known in (session, listed):
        loaded = await reloaded(sessions, known)
        assert loaded.id == known.id
        await sessions.append_event(loaded, event("Again.", delta=dict(loaded.state)))
    assert sorted((await sessions.get_user_state(**WHO)).values()) == [1, 2, 3]
    assert "karl" not in admin.get("/v1/export", params={"owner": OWNER}).text.lower()


@on_a_loop
async def test_bytes_inside_any_object_are_searched_or_counted(sessions, admin):
    class Note(BaseModel):
        text: bytes

    class Scan(BaseModel, ser_json_bytes="base64"):
        pages: list[bytes]

    state = {"note": Note(text=QUOTE.encode()), "scan": Scan(pages=[b"\xff\xfe"])}
    session = await sessions.create_session(**WHO, state=state)
    receipt = admin.erase(memory_ids=[admin.remember(QUOTE, OWNER)["id"]])["receipt"]
    told = jwt.decode(receipt, options={"verify_signature": False})
    assert told["not_reached"]["opaque_values"] == 1
    kept = (await reloaded(sessions, session)).state
    assert kept == {"note": {"text": "[erased]"}, "scan": {"pages": ["__4="]}}


@on_a_loop
async def test_state_that_is_written_back_keeps_its_withdrawn_words(sessions, admin):
    state = {"notes": [QUOTE], "user:notes": {QUOTE: 1}}
    session = await sessions.create_session(**WHO, state=state)
    memory = admin.remember(QUOTE, OWNER, provenance={"source": "user"})
    admin.token(OWNER).erase(memory_ids=[memory["id"]])
    session = await reloaded(sessions, session)
    assert "peanuts" not in str(session.state)
    delta = {**session.state, "notes": [*session.state["notes"], "More."]}
    await sessions.append_event(session, event("Noted.", delta=delta))
    assert admin.post(f"/v1/memories/{memory['id']}/approve").status_code == 200
    assert (await reloaded(sessions, session)).state == state | {"notes": [QUOTE, "More."]}
