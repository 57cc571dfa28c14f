"""What the adapters store is stored data too: threads, items, sessions and files."""

import asyncio
import operator
import os
from contextlib import closing
from typing import Annotated, TypedDict

from google.adk.sessions import Session
from google.genai.types import FunctionCall, Part
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, StateGraph

from memsteward.adk import SessionService
from memsteward.anthropic import MemoryTool
from memsteward.langgraph import Checkpointer, Store
from memsteward.openai_agents import Session as AgentsSession
from tests.harness import adk

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

_OWNER = "user:graph"
_THREAD = {"configurable": {"thread_id": "trip"}}
_SESSION = Session(id="trip", **adk.WHO)
_ITEMS = [
    {"role": "user", "content": "Book Oslo."},
    {"type": "function_call", "call_id": "1", "name": "book", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "1", "output": "Booked."},
]
_FILE = "/memories/trips/oslo.md"


class _State(TypedDict):
    messages: Annotated[list, operator.add]
    ticket: bytes


def _reply(_state):
    return {"messages": [AIMessage("Booked.")], "ticket": b"\x00\xff"}


def _graph(saver):
    builder = StateGraph(_State).add_node("reply", _reply).add_edge(START, "reply")
    return builder.compile(checkpointer=saver)


def _agents_session(api):
    return adk.connected(AgentsSession, api, owner=_OWNER, session_id="agents")


def _use_memory_tool(api, **command):
    with closing(adk.connected(MemoryTool, api, owner=_OWNER)) as tool:
        return tool.call({"path": _FILE, **command})


def write(api):
    async def converse():
        async with adk.connected(SessionService, api) as sessions:
            call = Part(function_call=FunctionCall(name="book", args={"to": "Oslo"}))
            asked = adk.event("Book Oslo.", delta={"leg": 1, "user:tier": "gold", "app:fee": 5})
            await adk.session_with(sessions, asked, adk.event(call, author="a"), session_id="trip")
        async with _agents_session(api) as session:
            await session.add_items(_ITEMS)

    with adk.connected(Checkpointer, api, owner=_OWNER) as saver:
        _graph(saver).invoke({"messages": [HumanMessage("Book Oslo.")]}, _THREAD)
    with adk.connected(Store, api, owner=_OWNER) as store:
        store.put(("trips", "2026"), "oslo", {"seat": "12C"})
    _use_memory_tool(api, command="create", file_text="Sat in 12C.")
    asyncio.run(converse())


def assert_later_adapters_read(api):
    """Those that came with release 0.2.0."""

    async def reload():
        async with _agents_session(api) as session:
            return await session.get_items()

    assert asyncio.run(reload()) == _ITEMS
    assert "Sat in 12C." in _use_memory_tool(api, command="view")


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
