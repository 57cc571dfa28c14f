"""Real graphs, with a scripted model, over both adapters."""

import asyncio
from itertools import repeat
from typing import Annotated, TypedDict

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import SystemMessage
from langgraph.channels.transcript import TranscriptChannel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

import memsteward
from memsteward.langgraph import Checkpointer, Store, records
from tests.harness.api import ALICE, BOB

FACT = "I am allergic to peanuts and shellfish."
NOTES = ("notes", "alice")


def thread(thread_id, **configurable):
    return {"configurable": {"thread_id": thread_id, **configurable}}


def says(text):
    return {"messages": [{"role": "user", "content": text}]}


def texts(state):
    return [message.text for message in state["messages"]]


def graph_of(*nodes, **adapters):
    builder = StateGraph(MessagesState).add_sequence([(f"n{n}", f) for n, f in enumerate(nodes)])
    return builder.add_edge(START, "n0").compile(**adapters)


def assistant(state, runtime):
    said = state["messages"][-1].text
    if said.startswith("I am"):
        runtime.store.put(NOTES, "diet", {"text": said})
    known = " ".join(item.value["text"] for item in runtime.store.search(NOTES, query=said))
    model = GenericFakeChatModel(messages=repeat(f"You told me: {known or 'nothing'}"))
    return {"messages": [model.invoke([SystemMessage(known), *state["messages"]])]}


def ask(state):
    return {"messages": [("ai", f"Booked: {interrupt(state['messages'][-1].text)}")]}


def echo(state):
    return {"messages": [("ai", state["messages"][-1].text)]}


def test_a_graph_remembers_across_threads_and_forgets_after_an_erasure(saver, store, alice):
    graph = graph_of(assistant, checkpointer=saver, store=store)
    graph.invoke(says(FACT), thread("monday"))
    assert FACT in texts(graph.invoke(says("What can I eat?"), thread("tuesday")))[-1]

    (memory,) = alice.items("/v1/memories")
    alice.erase(memory_ids=[memory["id"]])

    assert texts(graph.invoke(says("And now?"), thread("tuesday"))) == [
        "What can I eat?",
        "You told me: [erased]",
        "And now?",
        "You told me: nothing",
    ]
    assert len(checkpoints := list(saver.list(None))) == 9
    assert "peanuts" not in repr(checkpoints)


def test_an_interrupted_graph_resumes_without_the_quote_and_with_its_ids(saver, store):
    graph = graph_of(assistant, ask, checkpointer=saver, store=store)
    waiting = graph.invoke(says(FACT), thread("1"))
    ids, question = [message.id for message in waiting["messages"]], waiting["__interrupt__"][0]
    head = saver.get_tuple(thread("1"))
    structure = [
        *ids,
        question.id,
        head.checkpoint["ts"],
        *head.parent_config["configurable"].values(),
    ]
    store.put(NOTES, "diet", {"text": FACT, "seen": [*structure, "langchain_core.messages.human"]})
    store.delete(NOTES, "diet")

    assert graph.get_state(thread("1")).interrupts[0].value == "You told me: [erased]"
    state = asyncio.run(graph.ainvoke(Command(resume={question.id: "soup"}), thread("1")))
    assert texts(state) == ["[erased]", "You told me: [erased]", "Booked: soup"]
    assert [(m.type, m.id) for m in state["messages"][:2]] == [("human", ids[0]), ("ai", ids[1])]


@pytest.mark.parametrize(
    "read", [lambda store: store.get(NOTES, "diet"), lambda store: store.search(NOTES)[0]]
)
def test_an_erasure_reaches_the_thread_of_another_owner_that_read_it(adapt, store, admin, read):
    store.put(NOTES, "diet", {"text": FACT})

    def quote(state, runtime):
        return {"messages": [("ai", read(runtime.store).value["text"])]}

    graph = graph_of(quote, checkpointer=adapt(Checkpointer, BOB), store=store)
    assert texts(graph.invoke(says("What of Alice?"), thread("1")))[-1] == FACT
    admin.erase(owner=ALICE)
    assert texts(graph.get_state(thread("1")).values) == ["What of Alice?", "[erased]"]


def test_deleting_a_thread_deletes_its_run_and_keeps_long_term_memory(saver, store, client):
    graph = graph_of(assistant, checkpointer=saver, store=store)
    other = client.start_run(ALICE, "Not a thread.", external_id="1")
    graph.invoke(says(FACT), thread("1"))
    assert len(list(client.list_runs(ALICE))) == 2
    saver.delete_thread("1")
    assert [run.id for run in client.list_runs(ALICE)] == [other.id]
    assert texts(graph.invoke(says("Hello?"), thread("1"))) == ["Hello?", f"You told me: {FACT}"]


def test_a_running_graph_does_not_put_back_a_thread_that_was_erased(saver, admin):
    def erase_meanwhile(state):
        admin.erase(owner=ALICE)
        return echo(state)

    graph = graph_of(echo, erase_meanwhile, checkpointer=saver)
    with pytest.raises(memsteward.NotFound):
        graph.invoke(says(FACT), thread("1"), durability="sync")
    assert admin.items("/v1/runs") == []


def test_owners_named_by_a_function_keep_apart_on_the_same_thread_id(adapt, admin):
    saver = adapt(Checkpointer, lambda config: config["configurable"]["user"])
    graph = graph_of(echo, checkpointer=saver)
    for user in (ALICE, BOB):
        assert texts(graph.invoke(says(user), thread("1", user=user))) == [user, user]
    with pytest.raises(ValueError, match="no owner"):
        graph.invoke(says("Who am I?"), thread("1"))

    _, before_echo, _ = graph.get_state_history(thread("1", user=BOB))
    branch = graph.update_state(before_echo.config, says("Edited."))
    assert texts(graph.invoke(None, branch)) == [BOB, "Edited.", "Edited."]

    with pytest.raises(ValueError, match="for_owner"):
        saver.delete_thread("1")
    saver.for_owner(BOB).delete_thread("1")
    saver.copy_thread("1", "2")
    saver.delete_thread("1")
    assert [(r["owner"], r["external_id"]) for r in admin.items("/v1/runs")] == [
        (ALICE, "langgraph:2")
    ]


def test_a_subgraph_is_interrupted_inspected_and_resumed(adapt):
    saver = adapt(Checkpointer, lambda config: config["configurable"]["user"])
    graph, config = graph_of(graph_of(echo, ask), checkpointer=saver), thread(7, user=ALICE)
    graph.invoke(says("A table?"), config)
    inner = graph.get_state(config, subgraphs=True).tasks[0].state
    assert texts(inner.values) == ["A table?", "A table?"]
    assert texts(graph.invoke(Command(resume="yes"), config))[-1] == "Booked: yes"


def test_the_adapters_have_the_reach_of_their_key(adapt, admin, saver, store):
    graph_of(assistant, checkpointer=saver, store=store).invoke(says(FACT), thread("1"))
    stranger = admin.agent(owners=[BOB])
    with pytest.raises(memsteward.Forbidden):
        adapt(Store, api=stranger).get(NOTES, "diet")
    with pytest.raises(memsteward.Forbidden):
        adapt(Checkpointer, api=stranger).get_tuple(thread("1"))
    colleague = admin.agent("agent:other")
    assert adapt(Store, api=colleague).get(NOTES, "diet").value == {"text": FACT}
    assert adapt(Checkpointer, api=colleague).get_tuple(thread("1")) is None


def test_a_transcript_channel_is_refused_rather_than_stored_in_part(saver):
    class State(TypedDict):
        messages: Annotated[list, TranscriptChannel(list)]

    builder = StateGraph(State).add_node(echo).add_edge(START, "echo")
    with pytest.raises(TypeError, match="transcript"):
        builder.compile(checkpointer=saver).invoke(says("Hello."), thread("1"))


def test_a_node_that_deletes_what_it_has_read_does_not_write_it_back(saver, store):
    def forget(state, runtime):
        (item,) = runtime.store.search(NOTES, query="diet")
        runtime.store.delete(NOTES, item.key)
        return {"messages": [("ai", f"Forgotten: {item.value['text']}")]}

    store.put(NOTES, "diet", {"text": FACT})
    graph = graph_of(forget, checkpointer=saver, store=store)
    graph.invoke(says(f"Forget this: {FACT}"), thread("1"), durability="sync")
    left = ["Forget this: [erased]", "Forgotten: [erased]"]
    assert texts(graph.get_state(thread("1")).values) == left
    assert "peanuts" not in repr(list(saver.list(None)))

    graph = graph_of(lambda _: {}, checkpointer=saver)
    graph.invoke(says(FACT), thread("1"))
    assert texts(graph.get_state(thread("1")).values) == [*left, FACT]


@pytest.mark.parametrize("owner", [ALICE, BOB])
def test_a_copy_that_an_erasure_interrupts_carries_no_quote(adapt, admin, monkeypatch, owner):
    owners = {"1": ALICE, "2": owner}
    saver = adapt(Checkpointer, lambda config: owners[config["configurable"]["thread_id"]])
    graph, waiting = graph_of(echo, checkpointer=saver), [admin.remember(FACT)["id"]]
    graph.invoke(says(FACT), thread("1"))
    put_in_order = records.put_in_order

    def put_late(*arguments):
        if waiting:
            admin.erase(memory_ids=[waiting.pop()])
        return put_in_order(*arguments)

    monkeypatch.setattr(records, "put_in_order", put_late)
    saver.copy_thread("1", "2")
    assert texts(graph.get_state(thread("2")).values) == ["[erased]"] * 2
    assert "peanuts" not in admin.get("/v1/export", params={"owner": owner}).text


@pytest.mark.parametrize("deleted", ["2", "21", "12"])
@pytest.mark.parametrize("target", ["memory", "owner"])
def test_an_erasure_follows_a_thread_into_other_owners_copies(adapt, admin, target, deleted):
    owners = {"1": ALICE, "2": BOB, "3": "user:carol"}
    saver = adapt(Checkpointer, lambda config: owners[config["configurable"]["thread_id"]])
    graph = graph_of(echo, checkpointer=saver)
    graph.invoke(says(FACT), thread("1"))
    saver.copy_thread("1", "2"), saver.copy_thread("2", "3")
    for thread_id in deleted:
        saver.delete_thread(thread_id)
    assert texts(graph.get_state(thread("3")).values) == [FACT] * 2
    memory = admin.remember(FACT)
    admin.erase(**{"memory_ids": [memory["id"]]} if target == "memory" else {"owner": ALICE})
    assert "peanuts" not in admin.get("/v1/export", params={"owner": owners["3"]}).text


def test_a_copy_has_read_what_its_thread_had(saver, admin, agent):
    graph, memory = graph_of(echo, checkpointer=saver), admin.remember(FACT, "team:kitchen")
    graph.invoke(says(FACT), thread("1"))
    agent.search(FACT, "team:kitchen", run_id=admin.items("/v1/runs")[0]["id"])
    saver.copy_thread("1", "2")
    saver.delete_thread("1")
    admin.erase(memory_ids=[memory["id"]])
    assert texts(graph.get_state(thread("2")).values) == ["[erased]"] * 2


def test_a_thread_goes_on_when_a_mention_is_in_its_id_or_names_a_channel(saver, admin):
    graph = graph_of(echo, checkpointer=saver)
    graph.invoke(says("Hello."), thread("karl-1"))
    for text in ("Karl", "messages", "checkpoints", "langgraph"):
        admin.erase(mentions={"owner": ALICE, "text": text})
    (alias,) = {found.config["configurable"]["thread_id"] for found in saver.list(None)}
    assert alias.startswith("[erased] ")
    graph.invoke(says("Again."), thread(alias))
    assert texts(graph.get_state(thread("karl-1")).values) == ["Hello."] * 2 + ["Again."] * 2


def test_a_thread_goes_on_without_withdrawn_words_and_hears_them_afresh(saver, admin):
    graph = graph_of(echo, checkpointer=saver)
    graph.invoke(says(FACT), thread("1"))
    before, memory = graph.get_state(thread("1")).config, admin.user().remember(FACT)
    admin.token().erase(memory_ids=[memory["id"]])
    assert texts(graph.invoke(says(FACT), thread("1")))[:2] == ["[erased]"] * 2
    assert texts(graph.get_state(thread("1")).values)[2] == FACT
    assert admin.post(f"/v1/memories/{memory['id']}/approve").status_code == 200
    assert texts(graph.get_state(before).values) == [FACT] * 2
    assert texts(graph.get_state(thread("1")).values) == [FACT] * 4


def test_a_late_promotion_does_not_show_a_thread_s_withdrawn_restatement(
    saver, admin, agent, clock
):
    def restate(_):
        return {"messages": [("ai", "So you have a peanut and shellfish allergy.")]}

    graph_of(restate, checkpointer=saver).invoke(says(FACT), thread("1"))
    memory, (run,) = admin.user().remember(FACT), admin.items("/v1/runs")
    agent.search(FACT, run_id=run["id"])
    admin.token().erase(memory_ids=[memory["id"]])
    clock.advance(days=2)
    assert agent.post(f"/v1/runs/{run['id']}/promote", json={}).status_code == 200
    logged = agent.items(f"/v1/runs/{run['id']}/messages")
    assert [item["message"]["content"] for item in logged] == ["[erased]"] * 2


class Notes(MessagesState):
    notes: dict


@pytest.mark.slow
@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_a_thread_that_went_on_has_withdrawn_words_again_only_if_they_are_approved(
    saver, admin, agent, decision
):
    def count(state):
        return {"notes": state["notes"] | {"turns": len(state["messages"])}}

    inner = StateGraph(Notes).add_node(count).add_edge(START, "count")
    outer = StateGraph(Notes).add_sequence([("reply", echo), ("inner", inner.compile())])
    graph, notes = outer.add_edge(START, "reply").compile(saver), {FACT: [f"Mind: {FACT}"]}
    graph.invoke(says(FACT) | {"notes": notes}, thread("1"))
    memory, (run,) = admin.user().remember(FACT), admin.items("/v1/runs")
    admin.token().erase(memory_ids=[memory["id"]])
    for text in ("Hello.", "Goodbye."):
        assert "peanuts" not in str(graph.invoke(says(text), thread("1")))
        saver.prune(["1"])
    assert "peanuts" not in agent.post(f"/v1/runs/{run['id']}/promote", json={}).text
    for part in ("records", "messages"):
        assert "peanuts" not in str(agent.items(f"/v1/runs/{run['id']}/{part}"))

    assert admin.post(f"/v1/memories/{memory['id']}/{decision}").status_code == 200
    graph.invoke(says("Again."), thread("1"))
    state = graph.get_state(thread("1")).values
    if decision == "approve":
        assert texts(state)[:4] == [FACT, FACT, "Hello.", "Hello."]
        assert state["notes"] == notes | {"turns": 8}
    else:
        assert "peanuts" not in admin.get("/v1/export", params={"owner": ALICE}).text


def test_words_that_are_withdrawn_while_a_graph_runs_stay_hidden_after_pruning(saver, admin):
    def forget(state):
        if state["messages"][-1].text == "Forget that.":
            admin.token().erase(memory_ids=[memory["id"]])
        return {"messages": [("ai", "Done.")]}

    def prune(_):
        saver.prune(["1"])
        return {"messages": [("ai", "Anything else?")]}

    memory, graph = admin.user().remember(FACT), graph_of(forget, prune, checkpointer=saver)
    for text in (FACT, "Forget that."):
        graph.invoke(says(text), thread("1"), durability="sync")
    saver.prune(["1"])
    assert texts(graph.get_state(thread("1")).values)[0] == "[erased]"
    assert admin.post(f"/v1/memories/{memory['id']}/approve").status_code == 200
    assert texts(graph.get_state(thread("1")).values)[0] == FACT
