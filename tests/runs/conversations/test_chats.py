from tests.harness.api import ALICE, BOB, ok, problem
from tests.harness.chats import ASKED, DIET, reply


def test_a_user_reads_what_was_said_but_no_prompt_or_tool_result(agent, alice):
    prompt = {"role": "system", "content": "Be brief."}
    result = {"role": "tool", "tool_call_id": "1", "content": "Stock: 7"}
    run_id = ok(agent.chat(prompt, DIET, result, reply("Noted."), ASKED))["run_id"]
    ok(agent.chat(ASKED, conversation="later"))
    ok(agent.post("/v1/runs", json={"owner": ALICE, "task": "Nobody speaks."}))
    chats = alice.items("/v1/chats", owner=ALICE, limit=1)
    assert [chat["opening"] for chat in chats] == [ASKED, DIET]
    said = alice.items(f"/v1/chats/{run_id}/messages", limit=2)
    assert [(m["number"], m["content"]) for m in said] == [(2, DIET), (4, "Noted."), (5, ASKED)]


def test_chats_are_for_their_owner_and_admins(admin, agent, alice):
    messages = f"/v1/chats/{ok(agent.chat(DIET))['run_id']}/messages"
    assert len(admin.items(messages)) == 1
    for api in (agent, admin.token(), admin.user(BOB)):
        problem(api.get("/v1/chats", params={"owner": ALICE}), 403)
        assert api.get(messages).status_code in (403, 404)


def test_a_user_lists_what_came_of_their_own_chat_and_of_no_other(admin, agent, alice):
    own, other = (ok(agent.chat(DIET, owner=owner)) for owner in (ALICE, BOB))
    assert len(alice.items("/v1/memories", owner=ALICE, run_id=own["run_id"])) == 1
    for link in (
        {"run_id": other["run_id"]},
        {"superseded_by": other["results"][0]["memory"]["id"]},
    ):
        problem(alice.get("/v1/memories", params={"owner": ALICE, **link}), 404)
        problem(agent.get("/v1/memories", params={"owner": ALICE, **link}), 403)


def test_a_log_can_be_read_from_its_end(agent):
    run_id = ok(agent.chat(*(reply(f"Step {n}.") for n in range(5))))["run_id"]
    logged = agent.items(f"/v1/runs/{run_id}/messages", order="descending", limit=2)
    assert [each["number"] for each in logged] == [5, 4, 3, 2, 1]
