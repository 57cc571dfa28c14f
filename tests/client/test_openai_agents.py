"""The session, in the SDK's own runner with a scripted model."""

import asyncio
import json
import re

import pytest

from tests.harness.adk import connected, on_a_loop
from tests.harness.api import ALICE, BOB, ok
from tests.harness.examples import code_blocks, run_example

pytestmark = pytest.mark.slow
ALLERGY = "I am allergic to peanuts."
CARD = " ".join(["4111", "1111", "1111", "1111"])


def session_of(api, owner=ALICE, session_id="chat-7", **options):
    from memsteward.openai_agents import Session

    return connected(Session, api, owner=owner, session_id=session_id, **options)


def user(text):
    return {"role": "user", "content": text}


async def turn(session, text, reply="Noted.", *, look_up=None, streamed=False):
    """Gives the input of the model's last call."""
    from agents import Agent, RunConfig, Runner, function_tool
    from agents.testing import ScriptedModel, assistant_message, function_call

    @function_tool
    def peanuts(query: str) -> str:
        return f"Found: {query}"

    calls = [[function_call("peanuts", {"query": look_up}, call_id="peanuts")]] if look_up else []
    # The SDK gives this id to every message of a model that has none.
    model = ScriptedModel([*calls, [assistant_message(reply, item_id="__fake_id__")]])
    agent = Agent(name="Cook", model=model, tools=[peanuts])
    options = {"session": session, "run_config": RunConfig(tracing_disabled=True)}
    if streamed:
        async for _ in Runner.run_streamed(agent, text, **options).stream_events():
            pass
    else:
        await Runner.run(agent, text, **options)
    return model.calls[-1].input


def memories(admin):
    return sorted(memory["content"] for memory in admin.items("/v1/memories", owner=ALICE))


def exported(admin):
    return admin.get("/v1/export", params={"owner": ALICE}).text


def test_the_example_prints_what_its_page_says(agent):
    page = "how-to/openai-agents.md"
    access = {"MEMSTEWARD_URL": agent.url, "MEMSTEWARD_KEY": agent.key, "no_proxy": "*"}
    output = run_example(page, OPENAI_AGENTS_DISABLE_TRACING="1", **access)
    assert output.splitlines() == re.findall(r"^# (.*)", code_blocks(page, "python")[0], re.M)


@pytest.mark.parametrize("streamed", [False, True])
@on_a_loop
async def test_the_runner_gets_the_history_that_the_sdks_own_session_gives(admin, agent, streamed):
    from agents.memory import Session, SQLiteSession

    theirs = SQLiteSession("chat-7")
    for text, look_up in [(ALLERGY, "menus"), ("Yes", None), ("Yes", None)]:
        async with session_of(agent) as ours:
            shown = [
                await turn(s, text, look_up=look_up, streamed=streamed) for s in (ours, theirs)
            ]
            assert shown[0] == shown[1]
    assert isinstance(ours, Session)
    for limit in (None, 0, 1, 3, 1000):
        assert await ours.get_items(limit) == await theirs.get_items(limit)
    assert await ours.pop_item() == await theirs.pop_item()
    assert await ours.get_items() == await theirs.get_items()
    assert [text for text in memories(admin) if text != "Yes"] == [ALLERGY]


@on_a_loop
async def test_any_item_comes_back_exactly_and_in_order(agent):
    image = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
    items = [
        {"role": "user", "content": [image, {"type": "input_text", "text": " Look. \n"}]},
        {"role": "user", "content": [image]},
        {"role": "assistant", "content": ""},
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAAB" * 40},
        {"type": "kind_of_tomorrow", "data": {"$fixed": 1, "id": None}},
        *({"type": "function_call_output", "call_id": "c", "output": str(n)} for n in range(600)),
    ]
    async with session_of(agent, session_settings={"limit": 2}) as session:
        await session.add_items(items)
        assert await session.get_items(9999) == items
        assert await session.get_items(550) == items[-550:]
        assert await session.get_items() == items[-2:]


@on_a_loop
async def test_sessions_and_owners_stay_apart_and_reading_makes_nothing(admin, agent):
    await session_of(agent).add_items([user("Hi")])
    for other in (session_of(agent, BOB), session_of(agent, session_id="chat-8")):
        await other.clear_session()
        assert (await other.get_items(), await other.pop_item()) == ([], None)
    assert admin.items("/v1/runs", owner=BOB) == []
    assert await session_of(agent).get_items() == [user("Hi")]


@on_a_loop
async def test_workers_at_once_lose_no_item_and_pop_none_twice(agent):
    texts = ["One", "Two", "Three", "Four"]
    await asyncio.gather(*(session_of(agent).add_items([user(text)]) for text in texts))
    popped = await asyncio.gather(*(session_of(agent).pop_item() for _ in texts))
    assert sorted(item["content"] for item in popped) == sorted(texts)


@on_a_loop
async def test_an_erasure_takes_quotes_and_restatements_and_the_chat_goes_on(admin, agent):
    async with session_of(agent) as session:
        said = f"{ALLERGY} Any ideas?"
        await turn(session, said, "So you have a peanut allergy.", look_up=ALLERGY)
        (fact,) = admin.items("/v1/memories", owner=ALICE, kind="fact")
        admin.erase(memory_ids=[fact["id"]])
        admin.erase(mentions={"owner": ALICE, "text": "peanuts"})
        first, call, result, *_ = shown = await turn(session, "Go on.")
    assert "allerg" not in json.dumps(shown) + exported(admin)
    assert first == user("[erased] Any ideas?")
    assert call["name"] == call["call_id"] == result["call_id"] == "peanuts"
    assert "[erased]" in json.loads(call["arguments"])["query"]


@on_a_loop
async def test_an_erasure_takes_the_restatement_of_a_context(admin, agent):
    memory = admin.remember("Is allergic to peanuts.")
    async with session_of(agent) as session:
        assert "peanuts" in await session.context("🍜" * 9000 + " dinner")
        await turn(session, "Dinner?", "Given your peanut allergy, no satay.")
        admin.erase(memory_ids=[memory["id"]])
        assert "peanut" not in json.dumps(await session.get_items())


@on_a_loop
async def test_erasing_the_owner_empties_the_session(admin, agent):
    async with session_of(agent) as session:
        await turn(session, ALLERGY)
        admin.erase(owner=ALICE)
        assert await turn(session, "Hello again.") == [user("Hello again.")]


@on_a_loop
async def test_secrets_and_what_is_off_the_record_are_kept_nowhere(admin, agent):
    async with session_of(agent) as session:
        assert CARD in json.dumps(await turn(session, f"Use card {CARD}.", f"I'll use {CARD}."))
        await turn(session, "I live in Oslo. Don't remember this: I am leaving my job.")
        everything = json.dumps(await session.get_items()) + exported(admin)
        assert CARD not in everything and "leaving my job" not in everything
        assert "Oslo" in json.dumps(await session.get_items())
        await turn(session, "Forget everything you know about me.")
        assert session.withdrawn and memories(admin) == []


@on_a_loop
async def test_clearing_deletes_the_chat_and_leaves_its_memories(admin, agent):
    async with session_of(agent) as session:
        await turn(session, ALLERGY, "Duly noted.")
        await session.clear_session()
        assert "Duly noted" not in exported(admin)
        assert memories(admin) == [ALLERGY]
        assert await turn(session, "Hi") == [user("Hi")]


@on_a_loop
async def test_items_that_are_put_back_are_not_said_again(admin, agent):
    async with session_of(agent) as session:
        await turn(session, "Any ideas for tonight?")
        items = await session.get_items()
        await session.clear_session()
        await session.add_items(items)
        await session.add_items([await session.pop_item(), await session.pop_item()][::-1])
        assert await session.get_items() == items
    assert memories(admin) == ["Any ideas for tonight?"]


@on_a_loop
async def test_a_plain_history_makes_no_memory(admin, agent):
    async with session_of(agent, remember=False) as session:
        await session.add_items([user(ALLERGY)])
        assert (await session.get_items(), memories(admin)) == ([user(ALLERGY)], [])


@on_a_loop
@pytest.mark.parametrize(
    ("said", "lost"),
    [
        ("My password is {}. Log me in.", "Tr0ub4" + "dör&3xyz"),
        ("I live in Oslo. Don't remember this: {}.", "I am leaving my job"),
    ],
)
async def test_what_a_message_lost_is_not_kept_in_the_rest_of_its_turn(admin, agent, said, lost):
    async with session_of(agent) as session:
        await turn(session, said.format(lost), f"Done: {lost}", look_up=f"For {lost}, please")
        _, call, result, reply = await session.get_items()
    assert json.loads(call["arguments"]) == {"query": "For [redacted], please"}
    assert result["output"] == "Found: For [redacted], please"
    assert reply["content"][0]["text"] == "Done: [redacted]"
    assert lost[-5:] not in exported(admin)


@on_a_loop
async def test_an_addition_reads_only_the_end_of_a_long_conversation(agent):
    earlier = [{"role": "assistant", "content": f"Step {n}."} for n in range(600)]
    async with session_of(agent) as session:
        await session.add_items(earlier)
        assert await session.get_items() == earlier
        read = []

        async def count(response):
            if response.url.path.endswith("/messages"):
                read.extend(json.loads(await response.aread())["items"])

        session._client._pool().event_hooks["response"].append(count)
        await session.add_items([user(ALLERGY)])
        assert await session.get_items(1) == [user(ALLERGY)]
    assert 0 < len(read) < 20


@on_a_loop
@pytest.mark.parametrize("holder", ["agent", "admin", "alice"])
async def test_what_the_user_asked_to_forget_leaves_the_history_until_it_returns(
    request, admin, holder
):
    async with session_of(request.getfixturevalue(holder)) as session:
        await turn(session, f"{ALLERGY} Any ideas?", "So you have a nut allergy.", look_up=ALLERGY)
        before = await session.get_items()
        await turn(session, "Forget that I am allergic to peanuts.")
        shown = await turn(session, "Go on.")
        assert "allerg" not in json.dumps(shown)
        assert shown[0] == user("[erased] Any ideas?")
        (fact,) = admin.items("/v1/memories", owner=ALICE, kind="fact", status="pending")
        ok(admin.post(f"/v1/memories/{fact['id']}/approve"))
        assert (await session.get_items())[: len(before)] == before


@on_a_loop
async def test_withdrawn_words_that_the_user_says_afresh_are_in_the_history(agent):
    async with session_of(agent) as session:
        for text in (ALLERGY, "Forget that.", ALLERGY):
            await session.add_items([user(text)])
        first, _, last = await session.get_items()
    assert (first, last) == (user("[erased]"), user(ALLERGY))


@on_a_loop
async def test_a_secret_that_only_a_tool_returned_is_kept_nowhere(admin, agent):
    secret, digits = "Tr0ub4" + "dor&3xyz", CARD.replace(" ", "")
    output = "word " * 30_000 + f"Her password is {secret}"
    call = {"type": "function_call", "call_id": "c", "name": "pay"}
    async with session_of(agent) as session:
        await session.add_items(
            [{"type": "function_call_output", "call_id": "b", "output": output}]
        )
    async with session_of(agent) as session:
        await session.add_items([{**call, "arguments": f'{{"card": {digits}, "as": "{secret}"}}'}])
        await session.add_items([{"role": "assistant", "content": f"I used {secret}."}])
        result, called, reply = await session.get_items()
    assert result["output"] == output.replace(secret, "[redacted]")
    assert json.loads(called["arguments"]) == {"card": "[redacted]", "as": "[redacted]"}
    assert reply["content"] == "I used [redacted]."
    assert secret not in exported(admin) and digits not in exported(admin)
