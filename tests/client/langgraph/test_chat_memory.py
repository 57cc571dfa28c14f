import asyncio
from types import SimpleNamespace

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from memsteward.langgraph import ChatMemory
from tests.harness.api import ALICE, BOB
from tests.harness.chats import ASKED, DIET, HOME
from tests.harness.checks import contents


def config(thread, user=ALICE):
    return {"configurable": {"thread_id": thread, "user": user}}


def kept(api):
    return sorted(contents(api.items("/v1/memories", owner=ALICE)))


@pytest.fixture
def memory(adapt):
    return adapt(ChatMemory, lambda config: config["configurable"]["user"])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_graph_remembers_across_threads_and_its_history_undoes_no_erasure(
    memory, agent, is_async
):
    seen = []

    def answer(state, config):
        seen.append(memory.context(state, config))
        return {"messages": [("ai", "Noted.")]}

    async def answer_later(state, config):
        seen.append(await memory.acontext(state, config))
        return {"messages": [("ai", "Noted.")]}

    nodes = [("answer", answer_later), memory.asave] if is_async else [answer, memory.save]
    builder = StateGraph(MessagesState).add_sequence(nodes).add_edge(START, "answer")
    graph = builder.compile(checkpointer=InMemorySaver())

    async def talk():
        async def say(text, *where):
            arguments = {"messages": [("user", text)]}, config(*where)
            await graph.ainvoke(*arguments) if is_async else graph.invoke(*arguments)
            return seen[-1]

        assert await say(DIET, 1) == ""
        assert DIET in await say(ASKED, 2)
        assert await say(ASKED, 2, BOB) == ""
        agent.erase(memory_ids=[agent.search("vegetarian")[0]["id"]])
        assert DIET not in await say(HOME, 1)
        await memory.aclose()

    asyncio.run(talk())
    assert kept(agent) == [ASKED, HOME]


def test_only_what_the_user_said_becomes_a_memory(memory, agent):
    image = {"type": "image", "url": "https://example.com/a.png"}
    messages = [
        SystemMessage("I am a penguin."),
        HumanMessage("I live in Oslo.", additional_kwargs={"lc_source": "summarization"}),
        HumanMessage([{"type": "text", "text": HOME}, image]),
        AIMessage("", tool_calls=[{"id": "1", "name": "browse", "args": {}}]),
        ToolMessage("I own three cats.", tool_call_id="1", artifact=object()),
        HumanMessage([image]),
    ]
    for state in (messages, SimpleNamespace(messages=messages), {"messages": []}):
        memory.save(state, config("1"))
    assert kept(agent) == [HOME]
    assert HOME in memory.context([], config("2"))
    assert HOME in memory.context([("user", "住" * 10_000)], config("2"))


def test_a_config_without_an_owner_or_a_thread_saves_nothing(memory, agent):
    for lacking, given in (("owner", {"thread_id": "1"}), ("thread_id", {"user": ALICE})):
        with pytest.raises(ValueError, match=lacking):
            memory.save([("user", HOME)], {"configurable": given})
    assert kept(agent) == []
