import asyncio

import pytest
from google.adk.agents import LlmAgent
from google.adk.events import EventActions
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools import load_memory
from google.genai.types import Content, Part

from memsteward.adk import MemoryService, SessionService
from memsteward.adk.messages import origin_of, said, user_text
from memsteward.errors import HeldForReview
from tests.harness.adk import OWNER, WHO, connected, event, on_a_loop, reloaded, session_with
from tests.harness.api import ok

pytestmark = pytest.mark.slow

ALLERGY, HOME, SHORT = "I am allergic to peanuts.", "I moved to Lisbon last month.", "I am vegan."


@pytest.fixture
def memory(agent):
    return connected(MemoryService, agent)


@pytest.fixture(params=["ours", "another"])
def sessions(request, agent):
    return connected(SessionService, agent) if request.param == "ours" else InMemorySessionService()


def kept(api, **query):
    return sorted(found["content"] for found in api.items("/v1/memories", owner=OWNER, **query))


def entry(text, **fields):
    return MemoryEntry(content=Content(parts=[Part(text=text)]), **fields)


class Recaller(BaseLlm):
    """Looks up each question in memory, and repeats what it finds."""

    async def generate_content_async(self, llm_request, stream=False):
        last = llm_request.contents[-1].parts[0]
        if last.function_response:
            found = last.function_response.response["result"].memories
            part = Part(text=" ".join(m.content.parts[0].text for m in found) or "I don't know.")
        elif last.text.endswith("?"):
            part = Part.from_function_call(name="load_memory", args={"query": last.text})
        else:
            part = Part(text="I am a penguin from Peru.")
        yield LlmResponse(content=Content(role="model", parts=[part]))


@on_a_loop
async def test_a_runner_remembers_across_sessions_and_forgets_after_an_erasure(agent, memory):
    async def add(callback_context):
        await callback_context.add_session_to_memory()

    sessions = connected(SessionService, agent)
    helper = LlmAgent(
        name="helper", model=Recaller(model="script"), tools=[load_memory], after_agent_callback=add
    )
    services = {"session_service": sessions, "memory_service": memory}
    runner = Runner(app_name="travel", agent=helper, auto_create_session=True, **services)

    async def say(session_id, text, user_id="alice"):
        message = Content(role="user", parts=[Part(text=text)])
        events = runner.run_async(user_id=user_id, session_id=session_id, new_message=message)
        return [e.content.parts[0].text async for e in events if e.content][-1]

    async def shown(session_id):
        return (await sessions.get_session(**WHO, session_id=session_id)).model_dump_json()

    await say("first", f"Hello! {ALLERGY}")
    assert ALLERGY in await say("second", "What can't I eat?")
    assert await say("second", "What can't I eat?", user_id="bob") == "I don't know."
    assert "peanuts" in await shown("second")

    (stored,) = agent.items("/v1/memories", owner=OWNER, kind="fact")
    agent.erase(memory_ids=[stored["id"]])
    for session_id in ("first", "second"):
        assert "peanuts" not in await say(session_id, "What can't I eat?")
        assert "[erased]" in await shown(session_id)
        assert "peanuts" not in await shown(session_id)


@on_a_loop
async def test_only_the_user_s_own_standing_words_are_promoted(sessions, memory, admin):
    result = Part.from_function_response(name="browse", response={"page": "I live in Oslo."})
    session = await session_with(
        sessions,
        event(ALLERGY, Part(text="I own three cats.", thought=True)),
        event("I am a penguin from Peru.", author="helper"),
        event(result),
        event("I work as a nurse.", node_path="flow@1/summarise@1"),
        event(HOME, invocation_id="mistake"),
        event(actions=EventActions(rewind_before_invocation_id="mistake")),
    )
    await memory.add_session_to_memory(session)
    assert (kept(admin), kept(admin, status="pending")) == ([ALLERGY], [])

    (found,) = (await memory.search_memory(**WHO, query="food")).memories
    assert (found.author, found.content.parts[0].text) == ("user", ALLERGY)
    assert found.custom_metadata["trust"] == "stated"


@on_a_loop
async def test_adding_again_undoes_no_correction_or_erasure(sessions, memory, admin):
    session = await session_with(sessions, event(ALLERGY), event(HOME))
    await asyncio.gather(*(memory.add_session_to_memory(session) for _ in range(3)))
    home, allergy = admin.items("/v1/memories", owner=OWNER)
    ok(admin.change(home, content="Lives in Porto."))
    admin.erase(memory_ids=[allergy["id"]])
    await sessions.append_event(session, event(SHORT))
    await memory.add_session_to_memory(session)
    assert kept(admin) == [SHORT, "Lives in Porto."]

    admin.erase(owner=OWNER)
    await memory.add_session_to_memory(session)
    await memory.add_events_to_memory(**WHO, events=session.events)
    assert (kept(admin), admin.items("/v1/runs", owner=OWNER)) == ([], [])
    await memory.add_session_to_memory(await session_with(sessions, event(ALLERGY)))
    assert kept(admin) == [ALLERGY]


@pytest.mark.parametrize("target", ["memory", "owner"])
@on_a_loop
async def test_a_session_that_only_repeated_a_memory_does_not_bring_it_back(
    sessions, memory, admin, target
):
    both = [await session_with(sessions, event(ALLERGY)) for _ in range(2)]
    for session in both:
        await memory.add_session_to_memory(session)
    (stored,) = admin.items("/v1/memories", owner=OWNER)
    for run in admin.items("/v1/runs", owner=OWNER):
        ok(admin.delete(f"/v1/runs/{run['id']}"), 204)  # As if they had expired.
    admin.erase(**({"owner": OWNER} if target == "owner" else {"memory_ids": [stored["id"]]}))
    for session in both:
        await memory.add_events_to_memory(**WHO, session_id=session.id, events=session.events)
    assert (kept(admin), admin.items("/v1/runs", owner=OWNER)) == ([], [])
    await memory.add_session_to_memory(await session_with(sessions, event(ALLERGY)))
    assert kept(admin) == [ALLERGY]


@on_a_loop
async def test_an_erased_owner_s_event_yields_nothing_though_it_never_had(agent, memory, admin):
    session = await session_with(connected(SessionService, agent), event(ALLERGY))
    admin.erase(owner=OWNER)
    await memory.add_events_to_memory(**WHO, events=session.events)
    assert (kept(admin), admin.items("/v1/runs", owner=OWNER)) == ([], [])


@on_a_loop
async def test_adding_some_events_leaves_the_rest_for_later(sessions, memory, admin):
    session = await session_with(sessions, event(ALLERGY), event(HOME))
    await memory.add_events_to_memory(**WHO, session_id=session.id, events=session.events[1:])
    assert kept(admin) == [HOME]
    await memory.add_session_to_memory(session)
    assert kept(admin) == [ALLERGY, HOME]


@on_a_loop
async def test_deleting_a_session_keeps_memory_and_deleting_a_memory_redacts_it(agent, memory):
    sessions = connected(SessionService, agent)
    first, second = [await session_with(sessions, event(text)) for text in (ALLERGY, SHORT)]
    for session in (first, second):
        await memory.add_session_to_memory(session)
    await sessions.delete_session(**WHO, session_id=first.id)
    assert len(agent.items("/v1/runs", owner=OWNER)) == 1

    short = (await memory.search_memory(**WHO, query="vegan")).memories[0]
    await memory.delete_memory(app_name="travel", user_id="bob", memory_id=short.id)
    assert kept(agent) == [ALLERGY, SHORT]
    await memory.delete_memory(**WHO, memory_id=short.id)
    assert kept(agent) == [ALLERGY]
    assert (await reloaded(sessions, second)).events[0].content.parts[0].text == "[erased]"


@on_a_loop
async def test_an_entry_is_active_only_as_the_user_s_and_is_added_once(memory, admin):
    seat = entry("Aisle seat", author="user", custom_metadata={"key": "seat"})
    for other in (entry("Is a penguin.", author="helper"), entry("Is from Peru.")):
        with pytest.raises(HeldForReview):
            await memory.add_memory(**WHO, memories=[other, seat])
    assert kept(admin) == kept(admin, key="seat") == ["Aisle seat"]
    assert kept(admin, status="pending") == ["Is a penguin.", "Is from Peru."]

    admin.erase(owner=OWNER)
    await memory.add_memory(**WHO, memories=[seat])
    assert (kept(admin), admin.items("/v1/runs", owner=OWNER)) == ([], [])


@on_a_loop
async def test_a_session_that_another_principal_keeps_can_be_added(admin, memory):
    sessions = connected(SessionService, admin.agent("agent:web"))
    await memory.add_session_to_memory(await session_with(sessions, event(ALLERGY)))
    assert kept(admin) == [ALLERGY]


@on_a_loop
async def test_a_whole_message_is_kept_and_stays_erased(sessions, memory, admin):
    asked = "Which trains go from Porto to Vigo on Sundays?"
    session = await session_with(sessions, event(asked), event(f"{SHORT} Any tips?"))
    for _ in range(2):
        await memory.add_session_to_memory(session)
    assert kept(admin, kind="episode") == [f"{SHORT} Any tips?", asked]
    found = (await memory.search_memory(**WHO, query="trains to Vigo")).memories[0]
    assert (found.author, found.content.parts[0].text) == ("user", asked)
    stored = admin.items("/v1/memories", owner=OWNER)
    assert {m["provenance"]["origin"] for m in stored} == set(map(origin_of, session.events))

    admin.erase(memory_ids=[found.id, *(m["id"] for m in stored if m["content"] == SHORT)])
    await memory.add_session_to_memory(session)
    await memory.add_events_to_memory(**WHO, events=session.events)
    assert kept(admin) == ["[erased] Any tips?"]


@on_a_loop
async def test_facts_change_and_the_user_can_ask_to_forget(sessions, memory, admin):
    session = await session_with(sessions)
    for text in ("I live in Berlin.", HOME, "I earn 90k a year.", "Forget my salary."):
        await sessions.append_event(session, event(text))
        await memory.add_session_to_memory(session)
    new, old = (await memory.search_memory(**WHO, query="Where do I live?")).memories
    assert (new.content.parts[0].text, old.custom_metadata["superseded_by"]) == (HOME, new.id)


@on_a_loop
async def test_an_event_that_the_first_release_added_yields_nothing_more(
    sessions, memory, agent, admin
):
    session = await session_with(sessions, event(HOME), event("Is Lisbon expensive?"))
    # What that release's adapter did.
    if not (found := agent.items("/v1/runs", owner=OWNER)):
        start = {"owner": OWNER, "task": "Copy.", "external_id": f"adk:copy:{session.id}"}
        found = [ok(agent.post("/v1/runs", json=start), 201)]
        copies = [said("user", user_text(each), origin_of(each)) for each in session.events]
        step = {"expected_revision": 0, "messages": copies}
        ok(agent.post(f"/v1/runs/{found[0]['id']}/steps", json=step), 200, 201)
    (result,) = ok(agent.post(f"/v1/runs/{found[0]['id']}/promote", json={}))["results"]
    admin.erase(memory_ids=[result["memory"]["id"]])

    await sessions.append_event(session, event("Will it rain?"))
    await memory.add_session_to_memory(session)
    assert kept(admin) == ["Will it rain?"]


@on_a_loop
async def test_an_overlong_message_does_not_block_its_session(sessions, memory, admin):
    await memory.add_session_to_memory(
        await session_with(sessions, event("data " * 110_000), event(ALLERGY))
    )
    assert kept(admin) == [ALLERGY]
