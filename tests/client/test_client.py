import asyncio
import inspect
from datetime import UTC, datetime

import httpx
import pytest

import memsteward
from memsteward import AsyncClient, Client
from tests.harness.api import ALICE, BOB
from tests.harness.wire import FaultyWire


def test_what_is_remembered_is_recalled_corrected_and_forgotten(client):
    seen = datetime(2026, 3, 1, 10, tzinfo=UTC)
    memory = client.remember(
        ALICE, "Prefers aisle seats.", tags=("travel",), observed_at=seen
    ).memory
    client.remember(ALICE, "Has a cat called Miso.")
    best = client.recall(ALICE, "Which seat?")[0].memory
    assert (best.id, best.tags, best.observed_at) == (memory.id, ["travel"], seen)

    client.correct(memory.id, 1, content="Prefers window seats.")
    assert [m.revision for m in client.history(memory.id)] == [2, 1]
    assert client.forget(memory.id).counts.memories == 1
    assert [m.content for m in client.list_memories(ALICE)] == ["Has a cat called Miso."]


def test_the_async_client_has_the_same_methods_and_outlives_its_event_loop(agent):
    client = AsyncClient(agent.url, agent.key, trust_env=False)

    async def listed():
        async with client:
            return [memory.content async for memory in client.list_memories(ALICE, page_size=1)]

    for content in ("Likes tea.", "Likes jazz."):
        assert asyncio.run(client.remember(ALICE, content)).outcome == "stored"
    assert asyncio.run(listed()) == ["Likes jazz.", "Likes tea."]
    profile = asyncio.run(client.profile(ALICE, max_tokens=200, timezone="Asia/Tokyo"))
    assert profile.text.index("Likes tea.") < profile.text.index("Likes jazz.")
    assert set(dir(Client)) - set(dir(AsyncClient)) == {"close", "__enter__", "__exit__"}
    assert inspect.iscoroutinefunction(client.recall)
    assert list(inspect.signature(client.get_memory).parameters) == ["memory_id"]


def test_pages_are_fetched_only_as_they_are_reached(connect, agent):
    agent.remember_all([f"Fact number {n}." for n in range(5)])
    wire = FaultyWire()
    memories = connect(agent, transport=wire).list_memories(ALICE, page_size=2)
    next(memories)
    assert len(wire.sent) == 1
    assert len(list(memories)) == 4
    assert len(wire.sent) == 3


def test_each_refusal_has_its_own_error(connect, admin):
    client = connect(admin.agent(owners=[ALICE]))
    memory = client.remember(ALICE, "Likes tea.").memory
    refusals = {
        memsteward.Unauthenticated: connect(admin.with_key("unknown")).whoami,
        memsteward.Forbidden: lambda: client.remember(BOB, "Likes tea."),
        memsteward.NotFound: lambda: client.get_cached(ALICE, "nothing"),
        memsteward.StaleRevision: lambda: client.correct(memory.id, 7, content="Likes coffee."),
        memsteward.TooLarge: lambda: client.remember(ALICE, "long " * 110_000),
        memsteward.Invalid: lambda: client.remember(ALICE, "Likes tea.", colour="red"),
        memsteward.Rejected: lambda: client.remember(ALICE, " ".join(["4111", *["1111"] * 3])),
    }
    for kind, refused in refusals.items():
        with pytest.raises(memsteward.ApiError) as raised:
            refused()
        assert type(raised.value) is kind
    assert "reject" in {reason.action for reason in raised.value.reasons}


def test_a_strangers_404_is_not_taken_for_a_missing_record(connect, agent):
    client = connect(agent, transport=FaultyWire(httpx.Response(404, text="<h1>nginx</h1>")))
    with pytest.raises(memsteward.ApiError, match="Check the URL") as raised:
        client.get_cached(ALICE, "answer")
    assert not isinstance(raised.value, memsteward.NotFound)


@pytest.mark.parametrize("key", ["a/b", "..", ".", "../whoami", "a?b=c#d", "100%25", "é 日本"])
def test_a_key_stays_a_key_in_a_path(client, key):
    client.put_cached(ALICE, key, {"for": key})
    assert client.get_cached(ALICE, key).value == {"for": key}
    client.delete_cached(ALICE, key)
    with pytest.raises(memsteward.NotFound):
        client.get_cached(ALICE, key)


def test_bad_arguments_are_refused_before_anything_is_sent(client):
    with pytest.raises(ValueError, match="empty"):
        client.get_memory("")
    with pytest.raises(TypeError, match="type set"):
        client.remember(ALICE, value={1, 2})
    with pytest.raises(ValueError, match="http://"):
        Client("localhost:8750", "key")
    with pytest.raises(ValueError, match="key") as raised:
        Client("http://localhost:8750", "hush\nhush")
    assert "hush" not in str(raised.value)
