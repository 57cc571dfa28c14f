"""mem0's Python clients, unchanged, against a real server."""

import asyncio
import json
import re

import pytest

from tests.harness.api import ALICE, BOB, ok
from tests.harness.examples import code_blocks, run_example
from tests.harness.mem0 import mem0_client, quiet, sdk

pytestmark = pytest.mark.slow

DIET, CITY, PET = "I'm vegetarian.", "I live in Berlin.", "I have a dog called Rex."
HERS = {"user_id": ALICE}


@pytest.fixture
def mem0(agent):
    return mem0_client(agent)


def texts(reply):
    return sorted(result["memory"] for result in reply["results"])


def listed(mem0, *conditions, **options):
    return texts(mem0.get_all(filters={"AND": [HERS, *conditions]}, **options))


def add(mem0, text, **options):
    return mem0.add(text, **HERS | options)["results"][0]["id"]


def refusal(call, *arguments, **options):
    with pytest.raises(sdk().exceptions.MemoryError) as raised:
        call(*arguments, **options)
    return raised.value


@pytest.mark.parametrize("holder", ["agent", "user", "token"])
def test_each_kind_of_key_takes_a_memory_through_its_life(admin, agent, alice, holder):
    mem0 = mem0_client({"agent": agent, "user": alice, "token": agent.token()}[holder])
    chat = [{"role": "user", "content": CITY}, {"role": "assistant", "content": "Lovely."}]
    (added,) = mem0.add(chat, **HERS, run_id="r1", metadata={"via": "web"})["results"]
    assert (added["event"], added["memory"], added["run_id"]) == ("ADD", CITY, "r1")
    assert mem0.add(chat, **HERS, run_id="r1")["results"] == []
    (found,) = mem0.search("Where does she live?", filters=HERS)["results"]
    assert 0 < found.pop("score") <= 1
    assert found == mem0.get(added["id"])
    assert (found["user_id"], found["agent_id"], found["metadata"]) == (ALICE, None, {"via": "web"})

    assert mem0.update(added["id"], text="I live in Bonn.")["memory"] == "I live in Bonn."
    assert [(h["event"], h["old_memory"], h["new_memory"]) for h in mem0.history(added["id"])] == [
        ("ADD", None, CITY),
        ("UPDATE", CITY, "I live in Bonn."),
    ]
    assert mem0.delete(added["id"])["erasure"]["receipt"]
    assert type(refusal(mem0.get, added["id"])).__name__ == "MemoryNotFoundError"
    add(mem0, DIET)
    assert mem0.delete_all(**HERS)["conversations"] == 2
    assert not re.search("Bonn|Berlin|vegetarian", admin.get(f"/v1/export?owner={ALICE}").text)


def test_the_async_client_and_the_typed_options_work(agent, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")

    async def used():
        options = sdk().client.types
        async with sdk().AsyncMemoryClient(agent.key, f"{agent.url}/mem0") as mem0:
            scope = {**HERS, "run_id": "it's"}
            added = await mem0.add(DIET, options.AddMemoryOptions(filters=scope))
            await mem0.add(PET, **HERS)
            memory_id = added["results"][0]["id"]
            await mem0.update(memory_id, options.UpdateMemoryOptions(metadata={"a": 1}))
            assert (await mem0.get(memory_id))["metadata"] == {"a": 1}
            assert len(await mem0.history(memory_id)) == 2
            found = await mem0.search("diet", options.SearchMemoryOptions(filters=HERS, top_k=1))
            await mem0.delete_all(options.DeleteAllMemoryOptions(filters=scope))
            return texts(found), texts(await mem0.get_all(filters=HERS))

    assert asyncio.run(used()) == ([DIET], [PET])


def test_a_wrong_key_is_refused_at_the_ping(agent):
    with pytest.raises(ValueError, match="Send a valid key"):
        mem0_client(agent.with_key("wrong"))


def test_filters_choose_as_mem0s_do(mem0):
    diet = add(mem0, DIET, agent_id="chef", run_id="r1", metadata={"n": 1}, timestamp=1700000000)
    add(mem0, CITY, agent_id="guide", app_id="web", metadata={"n": 5, "tags": ["home"]})
    add(mem0, PET)
    for condition, expected in [
        (HERS, [DIET, CITY, PET]),
        ({"agent_id": "chef"}, [DIET]),
        ({"agentId": "chef", "run_id": "r2"}, []),
        ({"agent_id": "*"}, [DIET, CITY]),
        ({"agent_id": {"ne": "chef"}}, [CITY, PET]),
        ({"agent_id": {"in": ["guide", "other"]}}, [CITY]),
        ({"OR": [{"run_id": "r1"}, {"app_id": "web"}]}, [DIET, CITY]),
        ({"NOT": [{"run_id": "r1"}, {"app_id": "web"}]}, [PET]),
        ({"metadata": {"n": 1}}, [DIET]),
        ({"metadata": {"n": True}}, []),
        ({"metadata": {"n": {"gte": 2}, "tags": {"contains": "home"}}}, [CITY]),
        ({"created_at": {"gte": "2023-11-14", "lt": "2023-11-15"}}, [DIET]),
        ({"keywords": {"icontains": "REX"}}, [PET]),
        ({"keywords": {"contains": "REX"}}, []),
        ({"memory_ids": [diet]}, [DIET]),
    ]:
        assert listed(mem0, condition) == sorted(expected), condition
        found = mem0.search("about her", filters={"AND": [HERS, condition]})
        assert texts(found) == sorted(expected), condition
    assert listed(mem0, start_date="2023-11-14", end_date="2023-11-14") == [DIET]
    assert texts(mem0.search("diet", filters=HERS, metadata={"n": 5}, top_k=1)) == [CITY]
    assert texts(mem0.search("Is she vegetarian?", filters=HERS, threshold=0.6)) == [DIET]
    (slim,) = mem0.search("diet", filters=HERS, top_k=1, fields=["memory"])["results"]
    assert slim.keys() == {"id", "memory", "score"}


def test_other_users_are_searched_only_if_none_is_named_and_only_within_reach(admin, mem0):
    add(mem0, DIET, agent_id="chef")
    add(mem0, CITY, user_id=BOB, agent_id="chef")
    assert texts(mem0.get_all(filters={"OR": [HERS, {"agent_id": "chef"}]})) == [DIET]
    for everyone in ({"agent_id": "chef"}, {"user_id": "*"}):
        assert texts(mem0.search("about", filters=everyone)) == sorted([DIET, CITY])
        for grant in ({"owners": [BOB]}, {"owner_prefixes": ["user:b"]}):
            assert texts(mem0_client(admin.agent(**grant)).get_all(filters=everyone)) == [CITY]
    crowd = {"user_id": {"in": [f"user:{n}" for n in range(21)]}}
    assert "at most 20" in refusal(mem0.get_all, filters=crowd).message


@pytest.mark.parametrize("said", [DIET, f"{DIET} Any ideas for tonight?"])
def test_what_is_said_in_two_runs_is_found_and_deleted_in_each(admin, mem0, said):
    add(mem0, said, run_id="r1")
    first = {memory["id"] for memory in admin.items("/v1/memories")}
    add(mem0, said, run_id="r2")
    theirs = {memory["id"] for memory in admin.items("/v1/memories")} - first
    assert listed(mem0, {"run_id": "r1"}) == listed(mem0, {"run_id": "r2"}) == [said]
    mem0.delete_all(**HERS, run_id="r1")
    assert listed(mem0) == [said]
    assert {memory["id"] for memory in admin.items("/v1/memories")} == theirs
    mem0.delete_all(**HERS, run_id="r2")
    assert "vegetarian" not in admin.get(f"/v1/export?owner={ALICE}").text


def test_pages_count_each_message_once(mem0):
    said = [f"I own {n} bikes. Which should I take?" for n in range(2, 7)]
    assert texts(mem0.add([{"role": "user", "content": s} for s in said], **HERS)) == said
    pages = [mem0.get_all(filters=HERS, page=n, page_size=2) for n in (1, 2, 3)]
    assert sorted(text for page in pages for text in texts(page)) == said
    assert {page["count"] for page in pages} == {5}
    assert pages[0]["previous"] is pages[2]["next"] is None
    assert pages[0]["next"] == pages[2]["previous"]
    assert pages[0]["next"].endswith("/mem0/v3/memories/?page=2&page_size=2")


def test_each_id_that_an_add_gives_is_listed_and_can_be_deleted(admin, mem0):
    said = [f"{DIET} {CITY} Any ideas?", PET]
    added = mem0.add([{"role": "user", "content": text} for text in said], **HERS)
    assert texts(added) == listed(mem0) == sorted(said)
    for result in added["results"]:
        mem0.delete(result["id"])
    assert admin.items("/v1/memories") == []


def test_a_listing_is_in_order_of_creation_whatever_was_updated(mem0):
    ids = [add(mem0, text, timestamp=at) for text, at in [(DIET, 2000), (CITY, 3000), (PET, 1000)]]
    mem0.update(ids[0], metadata={"seen": True})
    assert [each["memory"] for each in mem0.get_all(filters=HERS)["results"]] == [CITY, DIET, PET]


@pytest.mark.parametrize("kind", ["episode", "fact"])
def test_the_old_words_are_not_found_after_an_update(admin, mem0, kind):
    add(mem0, f"{CITY} Any ideas for tonight?")
    (memory,) = admin.items("/v1/memories", owner=ALICE, kind=kind)
    mem0.update(memory["id"], text="I live in Bonn.")
    assert listed(mem0) == texts(mem0.search("Berlin", filters=HERS)) == ["I live in Bonn."]


def test_a_fact_that_changed_is_kept_unless_only_the_latest_is_asked_for(mem0):
    add(mem0, CITY, run_id="r1")
    add(mem0, "I moved to Lisbon.", run_id="r2")
    assert listed(mem0) == [CITY, "I moved to Lisbon."]
    assert listed(mem0, latest_only=True) == ["I moved to Lisbon."]


def test_delete_all_takes_the_matching_memories_and_conversations_and_no_more(admin, agent, mem0):
    add(mem0, DIET, agent_id="chef", run_id="r1")
    add(mem0, CITY, agent_id="chef", run_id="r2")
    add(mem0, PET, agent_id="vet")
    add(mem0, DIET, user_id=BOB, agent_id="chef")
    closed = admin.remember("Sees a cardiologist.", sensitivity="restricted")
    task = ok(agent.post("/v1/runs", json={"owner": ALICE, "task": "Book a flight"}))
    assert mem0.delete_all(**HERS, agent_id="chef")["conversations"] == 2
    assert listed(mem0) == [PET]
    agent.remember("Prefers aisle seats.")
    mem0.delete_users(**HERS)
    assert [m["id"] for m in admin.items("/v1/memories", owner=ALICE)] == [closed["id"]]
    assert [run["id"] for run in admin.items("/v1/runs", owner=ALICE)] == [task["id"]]
    assert texts(mem0.get_all(filters={"user_id": BOB})) == [DIET]
    assert mem0.delete_all(**HERS)["erasure"] is None


def test_a_user_clears_what_an_agent_kept_and_what_waits_for_review(admin, agent, alice, mem0):
    add(mem0, DIET)
    mem0_client(agent.token()).delete(add(mem0, CITY))
    mem0_client(alice).delete_all(**HERS)
    assert admin.items("/v1/runs") == admin.items("/v1/reviews") == listed(mem0) == []


def test_a_token_can_only_propose_and_withdraw_what_a_user_said(admin, agent, mem0):
    token, memory_id = mem0_client(agent.token()), add(mem0, DIET)
    assert token.update(memory_id, text="I eat meat.")["status"] == "pending"
    assert listed(token) == [DIET] == [h["new_memory"] for h in token.history(memory_id)]
    reply = token.delete_all(**HERS)
    assert (reply["erasure"]["withdrawn"], reply["conversations"]) == ([memory_id], 0)
    assert listed(mem0) == []
    ok(admin.post(f"/v1/memories/{memory_id}/approve"))
    assert listed(mem0) == [DIET]
    for closed in (agent.token(read_only=True), agent.token(BOB)):
        assert refusal(mem0_client(closed).delete_all, **HERS).error_code == "HTTP_403"


def test_deleting_a_memory_reaches_the_reply_of_an_assistant_that_searched_for_it(admin, mem0):
    memory_id = add(mem0, "I am allergic to peanuts.", run_id="r1")
    mem0.search("What can she eat?", filters=HERS)
    reply = {"role": "assistant", "content": "Since you are allergic to peanuts, try the soup."}
    mem0.add([{"role": "user", "content": "Any ideas?"}, reply], **HERS, run_id="r2")
    mem0.batch_delete([{"memory_id": memory_id}])
    assert "peanuts" not in admin.get(f"/v1/export?owner={ALICE}").text


@pytest.mark.parametrize("infer", [True, False])
def test_a_deleted_message_that_is_said_afresh_is_stored(mem0, infer):
    for _ in range(3):
        mem0.delete(add(mem0, DIET, infer=infer))
    add(mem0, DIET, infer=infer)
    mem0.delete_all(**HERS)
    add(mem0, DIET, infer=infer)
    assert mem0.add(DIET, **HERS, infer=infer)["results"] == []  # A retry.
    assert listed(mem0) == [DIET]


def test_a_replay_brings_no_deleted_message_back_and_says_so(mem0):
    diet, city, pet = ({"role": "user", "content": text} for text in (DIET, CITY, PET))
    turn = [diet, {"role": "assistant", "content": "Noted."}]
    replays = [
        (turn, {"agent_id": "with its reply"}),
        ([diet, city], {"agent_id": "a history"}),
        ([{**diet, "id": "m1"}], {"agent_id": "by id"}),
        ([diet], {"agent_id": "dated", "timestamp": 1700000000}),
        ([diet], {"run_id": "r1"}),
    ]
    for messages, options in replays:
        mem0.add(messages, **HERS, **options)
    mem0.delete_all(**HERS)
    for messages, options in replays:
        assert mem0.add(messages, **HERS, **options)["message"].startswith("Nothing was added")
    assert "left out" in mem0.add([diet, pet], **HERS, agent_id="a history")["message"]
    assert listed(mem0) == [PET]


def test_without_infer_each_message_of_the_user_is_one_memory_as_it_stands(admin, mem0):
    add(mem0, CITY)
    given = [f"{PET} {DIET}", "Forget where I live."]
    chat = [
        *({"role": "user", "content": t} for t in given),
        {"role": "assistant", "content": "OK"},
    ]
    assert texts(mem0.add(chat, **HERS, infer=False)) == sorted(given)
    assert sorted(m["content"] for m in admin.items("/v1/memories", owner=ALICE)) == sorted(
        [CITY, *given]
    )


def test_an_update_of_its_metadata_leaves_an_imported_memory_its_ids(agent, mem0):
    memory = agent.remember(DIET, metadata={"agent_id": "chef"}, provenance={"source": "import"})
    mem0.update(memory["id"], metadata={"a": 1})
    assert listed(mem0, {"agent_id": "chef"}) == [DIET]


def test_an_id_that_the_policy_would_redact_is_refused(mem0):
    secret = "ghp_" + "aB3dE6gH9" * 4
    assert refusal(mem0.add, DIET, **HERS, run_id=secret).details["code"] == "policy_rejected"
    assert listed(mem0) == []


def test_what_is_unclear_or_unsupported_is_an_error_and_changes_nothing(mem0):
    memory_id = add(mem0, DIET)
    unscoped = [{}, {"agent_id": "chef"}, {"user_id": "*"}, {"user_id": ""}]
    unscoped += [{"filters": {"user_id": {"in": [ALICE]}}}, {**HERS, "filters": {"user_id": BOB}}]
    calls = [(mem0.add, [CITY], ids, "user_id") for ids in unscoped]
    calls += [(mem0.delete_all, [], ids, "user_id") for ids in unscoped]
    calls += [
        (mem0.delete_all, [], {**HERS, "metadata": "x"}, "metadata"),
        (mem0.delete_all, [], {**HERS, "run_id": ""}, "run_id"),
        (mem0.delete_all, [], {"filters": {**HERS, "run_id": None}}, "run_id"),
        (mem0.delete_all, [], {"filters": {**HERS, "created_at": "2020-01-01"}}, "filters"),
        (mem0.delete_all, [], {"filters": "{"}, "filters"),
        (mem0.add, [CITY], {**HERS, "custom_instructions": "Be brief."}, "not supported"),
        (mem0.add, [CITY], {**HERS, "expiration_date": "2099-01-01"}, "not supported"),
        (mem0.add, [CITY], {**HERS, "timestamp": 10**18}, "timestamp"),
        (mem0.add, [CITY], {**HERS, "colour": "red"}, "colour"),
        (mem0.search, ["diet"], {}, "filters"),
        (mem0.search, ["diet"], {"filters": HERS, "categories": ["food"]}, "not supported"),
        (mem0.search, ["diet"], {"filters": HERS, "top_k": 1000}, "top_k"),
        (mem0.get_all, [], {"filters": {**HERS, "categories": "food"}}, "not supported"),
        (mem0.get_all, [], {"filters": {**HERS, "run_id": {"gte": "a"}}}, "operators"),
        (mem0.get_all, [], {"filters": {"AND": []}}, "condition"),
        (mem0.get_all, [], {"filters": {**HERS, "run_id": ["r"] * 2000}}, "at most"),
        (mem0.get_all, [], {"filters": HERS, "end_date": "soon"}, "end_date"),
        (mem0.update, [memory_id], {"expiration_date": None}, "give text"),
        (mem0.delete, [memory_id], {"delete_linked": True}, "not supported"),
    ]
    calls += [
        (call, arguments, {}, "not supported")
        for call, *arguments in [
            (mem0.users,),
            (mem0.reset,),
            (mem0.delete_users, None, "chef"),
            (mem0.batch_update, [{"memory_id": memory_id, "text": CITY}]),
            (mem0.feedback, memory_id, "positive"),
            (mem0.create_memory_export, "{}"),
            (mem0.get_summary,),
            (mem0.get_profile, ALICE),
            (mem0.get_webhooks, "p"),
            (mem0.project.get,),
            (mem0.project.delete,),
        ]
    ]
    for call, arguments, options, named in calls:
        error = refusal(call, *arguments, **options)
        assert (error.error_code, named in error.message) == ("HTTP_422", True), error.message
        assert error.message == error.details["detail"]
        assert ALICE not in json.dumps(error.details)
    assert listed(mem0) == [DIET]


def test_the_guide_prints_what_it_says(agent):
    access = {"MEMSTEWARD_URL": agent.url, "MEMSTEWARD_KEY": agent.key}
    output = run_example("how-to/mem0.md", **access, **quiet())
    promised = re.findall(r"^# (.*)", "".join(code_blocks("how-to/mem0.md", "python")), re.M)
    assert output.splitlines() == promised != []


def test_a_held_owner_s_memories_are_hidden_and_kept(admin, mem0):
    add(mem0, DIET)
    ok(admin.post("/v1/holds", json={"owner": ALICE, "reason": "Litigation"}))
    reply = mem0.delete_all(**HERS)
    assert (reply["erasure"]["status"], reply["message"]) == (
        "held",
        "Hidden, and not yet destroyed.",
    )
    assert listed(mem0) == []
