"""No reply, and nothing that lasts, tells which secret was redacted from a message."""

import pytest

from policies import detectors
from tests.harness import runs
from tests.harness.api import ALICE, ok
from tests.harness.chats import ASKED, HOME, logged, reply
from tests.harness.checks import contents
from tests.harness.retention import sweep

QUESTION = reply("Please enter your PIN.")
KEEP_ALL = {"rules": [{"name": "all", "when": "true", "action": "store"}]}


def using(**arguments):
    use = {"type": "tool_use", "id": "u", "name": "log_in", "input": arguments}
    return {"role": "assistant", "content": [use]}


def calling(arguments):
    call = {"id": "c", "type": "function", "function": {"name": "pay", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def blocks(*texts):
    return {"role": "user", "content": [{"type": "text", "text": text} for text in texts]}


# The calls that give a secret. The last one is sent again.
TELLINGS = {
    "said": lambda pin: [[f"{HOME} My PIN is {pin}."]],
    "twice": lambda pin: [[f"My PIN is {pin}. Again, {pin} it is."]],
    "without spaces": lambda pin: [[f"我的密码是{pin}，谢谢"]],
    "across blocks": lambda pin: [[blocks("My PIN is:", pin)]],
    "a prompt": lambda pin: [[runs.said(f"The PIN is {pin}.", "system")]],
    "an argument": lambda pin: [[using(user="al", pin=pin)]],
    "arguments as text": lambda pin: [[calling(f'{{"user":"al","pin":"{pin}"}}')]],
    "a number": lambda pin: [[using(pin=int(pin), tries=3)]],
    "off the record": lambda pin: [[f"Off the record, my PIN is {pin}."]],
    "an answer": lambda pin: [[QUESTION, pin]],
    "a later answer": lambda pin: [[QUESTION], [pin]],
    "an echo": lambda pin: [[f"My PIN is {pin}.", reply(f"Is {pin} safe?")]],
    "a later echo": lambda pin: [["My PIN is 7731."], [ASKED], [reply(f"Is {pin} safe?")]],
}


@pytest.mark.parametrize("policy", ["default", "strict"])
@pytest.mark.parametrize("calls", TELLINGS.values(), ids=TELLINGS)
def test_a_wrong_guess_is_answered_as_the_right_one_is(admin, agent, calls, policy):
    ok(admin.put("/v1/policies/write", json={"shipped": policy}))
    *_, run_id = (ok(agent.chat(*call))["run_id"] for call in calls("7731"))
    before, other = logged(admin, run_id), admin.agent("agent:other")
    assert "7731" not in str(before)
    right, *wrong = (ok(other.chat(*calls(pin)[-1])) for pin in ("7731", "2468", "902817"))
    assert wrong == [right, right]
    assert logged(admin, run_id) == before


@pytest.mark.parametrize("name", [name for name in TELLINGS if name != "a later echo"])
def test_what_is_stored_is_the_same_for_any_secret(service, admin, agent, name):
    def stored(pin):
        for call in TELLINGS[name](pin):
            added = ok(agent.chat(*call))
        tenant = [admin.tenant.id]
        known = "SELECT to_jsonb(k) - 'run_id' FROM known_messages k WHERE tenant_id = %s"
        rows = service.sql(f"{known} ORDER BY number", tenant)
        admin.erase(run_id=added["run_id"])
        for table in ("known_messages", "erased_origins"):
            service.sql(f"DELETE FROM {table} WHERE tenant_id = %s", tenant)
        return rows

    assert stored("7731") == stored("902817")


NO_SECRETS = [
    (["My PIN is 7731."], "My PIN is at home."),
    (["My PIN is 7731."], "My bus is 7731."),
    (["My PIN is 1111"], "My PIN is wrong"),
    (["my password is swordfish"], "my password is expired"),
    ([reply("Your password is swordfish")], reply("Your password is expired")),
    (["Use 4111 1111 1111 1111"], "Use 2021 2022 2023 2024"),
    (["My PIN is 7731.", reply("Is 7731 safe?")], reply("Is that safe?")),
    ([QUESTION, "7731"], "Thanks!"),
    ([QUESTION, "7731"], "42"),
    ([QUESTION, "7731"], "Room-404"),
    (["我的密码是abc123"], "我的密码是旧的，我住在北京"),
    ([calling('{"password":"hunter2"}')], calling('{"password":"hunter2","to":"bob"}')),
]


@pytest.mark.parametrize("is_edit", [False, True])
@pytest.mark.parametrize(("told", "then"), NO_SECRETS)
def test_other_words_are_new(agent, told, then, is_edit):
    told = [ASKED, reply("Go on."), *told]
    agent.say(*told)
    for _ in range(2):
        added = ok(agent.chat(*told[:-1] * is_edit, then))
        assert len(logged(agent, added["run_id"])) == len(told) + 1


def test_an_edit_is_new_though_the_same_turns_follow_it(agent):
    after = [reply("Noted."), ASKED]
    agent.say("my password is swordfish", *after)
    assert contents(agent.say("my password is expired", *after)) == ["my password is expired"]


@pytest.mark.parametrize("policy", [{"shipped": "default"}, KEEP_ALL])
def test_a_password_without_digits_is_known_again(admin, agent, policy):
    agent.say("my password is swordfish")
    ok(admin.put("/v1/policies/write", json=policy))
    assert agent.say("my password is swordfish") == agent.say("my password is marzipan") == []


def test_secrets_that_the_policy_keeps_tell_messages_apart(admin, agent):
    ok(admin.put("/v1/policies/write", json=KEEP_ALL))
    for said in ("My PIN is 7731.", "My PIN is 2468."):
        assert contents(agent.say(said)) == [said]


@pytest.mark.parametrize("name", ["said", "an argument", "a later answer"])
@pytest.mark.parametrize("with_echo", [False, True])
def test_a_second_secret_in_the_same_words_is_redacted_where_it_is_repeated(agent, name, with_echo):
    for call in TELLINGS[name]("7731"):
        agent.say(*call)
    second = TELLINGS[name]("2468")[-1]
    if not with_echo:
        agent.say(*second)
    added = ok(agent.chat(*second * with_echo, reply("Not 7731 but 2468.")))
    assert logged(agent, added["run_id"])[-1] == "Not [redacted] but [redacted]."


@pytest.mark.parametrize("change", ["to keeping", "to redacting", "detector"])
def test_no_change_of_what_is_redacted_revives_an_erased_message(admin, agent, monkeypatch, change):
    history = [f"{HOME} My PIN is 7731.", reply("Is 7731 safe?"), "Why not?", QUESTION, "2468"]
    if change == "to redacting":
        ok(admin.put("/v1/policies/write", json=KEEP_ALL))
    agent.say(*history)
    admin.erase(owner=ALICE)
    if change == "detector":
        monkeypatch.setattr(detectors, "_detect", lambda _: [])
    else:
        policy = KEEP_ALL if change == "to keeping" else {"shipped": "default"}
        ok(admin.put("/v1/policies/write", json=policy))
    for again in (history, history[:1], history[1:3], history[4:]):
        assert agent.say(*again) == []
    assert admin.items("/v1/runs") == []


def test_a_secret_is_known_for_as_long_as_the_chat_goes_on(service, admin, agent, clock):
    agent.say("My PIN is 7731.")
    for day in (20, 40):
        clock.advance(days=20)
        sweep(service, admin)
        added = ok(agent.chat(reply(f"Day {day}: is 7731 safe?")))
        assert logged(agent, added["run_id"])[-1] == f"Day {day}: is [redacted] safe?"


def test_a_history_that_is_sent_again_keeps_its_secret_out_of_a_reply(admin, agent):
    history = ["My PIN is 7731.", *(reply(f"Item {n}.") for n in range(30))]
    agent.say(*history)
    added = ok(admin.agent("agent:other").chat(*history, reply("It was 7731.")))
    assert logged(admin, added["run_id"])[-1] == "It was [redacted]."
