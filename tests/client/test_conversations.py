import asyncio

from memsteward import AsyncClient
from tests.harness.api import ALICE
from tests.harness.chats import ASKED, BOTH, DIET, HOME
from tests.harness.runs import said


def test_both_clients_add_messages(client, agent):
    async def again():
        async with AsyncClient(agent.url, agent.key, trust_env=False) as other:
            return await other.add_messages(ALICE, "chat-7", [said(BOTH), said(ASKED)])

    first = client.add_messages(ALICE, "chat-7", [said(BOTH)], timezone="Europe/Berlin")
    later = asyncio.run(again())
    made = [result.memory.content for added in (first, later) for result in added.results]
    assert made == [BOTH, DIET, HOME, ASKED]
    assert (later.run_id, later.withdrawn) == (first.run_id, [])


def test_a_run_is_finished_with_its_episodes(client):
    run = client.start_run(ALICE, "Chat.")
    client.append_step(run.id, 0, messages=[said(ASKED)])
    client.finish_run(run.id, episodes=True)
    assert [result.outcome for result in client.promote(run.id, episodes=True)] == ["duplicate"]


def test_a_turn_that_takes_a_statement_back_is_kept_under_its_idempotency_key(client):
    for text in ("I live in Berlin.", "Just kidding. I own a boat."):
        added = client.add_messages(ALICE, "chat", [said(text)])
    assert added.results[0].memory.content == text
    assert "Berlin" not in client.profile(ALICE).text
