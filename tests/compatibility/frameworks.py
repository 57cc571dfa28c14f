"""What the adapters store is stored data too: a LangGraph thread and item, and an ADK session."""

import asyncio
import operator
import os
from typing import Annotated, TypedDict

from google.adk.sessions import Session
from google.genai.types import FunctionCall, Part
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, StateGraph

from memsteward.adk import SessionService
from memsteward.langgraph import Checkpointer, Store
from tests.harness import adk

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

_OWNER = "user:graph"
_THREAD = {"configurable": {"thread_id": "trip"}}
_SESSION = Session(id="trip", **adk.WHO)


class _State(TypedDict):
    messages: Annotated[list, operator.add]
    ticket: bytes


def _reply(_state):
    return {"messages": [AIMessage("Booked.")], "ticket": b"\x00\xff"}


def _graph(saver):
    builder = StateGraph(_State).add_node("reply", _reply).add_edge(START, "reply")
    return builder.compile(checkpointer=saver)


def write(api):
    async def converse():
        async with adk.connected(SessionService, api) as sessions:
            call = Part(function_call=FunctionCall(name="book", args={"to": "Oslo"}))
            asked = adk.event("Book Oslo.", delta={"leg": 1, "user:tier": "gold", "app:fee": 5})
            await adk.session_with(sessions, asked, adk.event(call, author="a"), session_id="trip")

    with adk.connected(Checkpointer, api, owner=_OWNER) as saver:
        _graph(saver).invoke({"messages": [HumanMessage("Book Oslo.")]}, _THREAD)
    with adk.connected(Store, api, owner=_OWNER) as store:
        store.put(("trips", "2026"), "oslo", {"seat": "12C"})
    asyncio.run(converse())


def assert_readable(api):
    async def reload():
        async with adk.connected(SessionService, api) as sessions:
            return await adk.reloaded(sessions, _SESSION)

    with adk.connected(Checkpointer, api, owner=_OWNER) as saver:
        latest, *earlier = _graph(saver).get_state_history(_THREAD)
    said = [(type(message), message.content) for message in latest.values["messages"]]
    assert said == [(HumanMessage, "Book Oslo."), (AIMessage, "Booked.")]
    assert (latest.values["ticket"], len(earlier)) == (b"\x00\xff", 2)
    with adk.connected(Store, api, owner=_OWNER) as store:
        assert store.get(("trips", "2026"), "oslo").value == {"seat": "12C"}
    session = asyncio.run(reload())
    asked, called = (event.content.parts[0] for event in session.events)
    assert (asked.text, called.function_call.args) == ("Book Oslo.", {"to": "Oslo"})
    assert session.state == {"leg": 1, "user:tier": "gold", "app:fee": 5}
