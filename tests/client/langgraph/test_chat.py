"""A thread's messages count in promotion and in its user's export."""

from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, MessagesState, StateGraph

from memsteward.langgraph import Checkpointer
from tests.harness import runs
from tests.harness.api import ALICE
from tests.harness.chats import DIET, HOME

THREAD = {"configurable": {"thread_id": "1"}}


class DeltaState(TypedDict):
    messages: Annotated[list, DeltaChannel(lambda state, writes: sum(writes, list(state)))]


def chat(saver, text, state=MessagesState):
    builder = StateGraph(state).add_node("answer", lambda _: {"messages": [("ai", "Noted here.")]})
    graph = builder.add_edge(START, "answer").compile(checkpointer=saver)
    graph.invoke({"messages": [("user", text)]}, THREAD)
    return graph


@pytest.mark.parametrize("state", [MessagesState, DeltaState])
def test_each_message_is_exported_and_promoted_once(saver, agent, alice, state):
    def exported():
        text = alice.get("/v1/export", params={"owner": ALICE}).text
        return text.count("Noted here.")

    chat(saver, DIET, state)
    assert exported() == 1
    [run] = agent.items("/v1/runs")
    [kept] = [result["memory"] for result in runs.promote(agent, run)]
    assert (kept["content"], kept["provenance"]["source"]) == (DIET, "user")

    graph = chat(saver, HOME, state)
    assert exported() == 2
    if state is MessagesState:
        first = graph.get_state(THREAD).values["messages"][0]
        graph.update_state(THREAD, {"messages": [RemoveMessage(first.id)]})
    results = runs.promote(agent, run)
    assert [r["memory"]["content"] for r in results if r["outcome"] == "stored"] == [HOME]

    alice.erase(memory_ids=[kept["id"]])
    assert "vegetarian" not in runs.shown(agent, run) + str(graph.get_state(THREAD).values)
    assert "stored" not in {result["outcome"] for result in runs.promote(agent, run)}


def test_what_a_token_saved_is_not_the_users_own(adapt, agent):
    chat(adapt(Checkpointer, api=agent.token()), DIET)
    [run] = agent.items("/v1/runs")
    assert runs.promote(agent, run) == []
    assert runs.promote(agent, run, {"message": 1})[0]["memory"]["provenance"]["source"] == "model"
