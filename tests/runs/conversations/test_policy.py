"""The write policy stands between a conversation and memory, and its log too."""

import json

import pytest

from memory_api.runs.conversations import told_secrets
from retention.fingerprints import keyed
from tests.harness import runs
from tests.harness.api import ALICE, ok
from tests.harness.chats import ASKED, BOTH, DIET, HOME, logged, reply
from tests.harness.checks import contents

CARD = " ".join(["4111", *["1111"] * 3])
SECRET = "".join(["Tr0ub4", "dor&3x"])
CALL = {"id": "call_1", "type": "function", "function": {"name": "pay", "arguments": ""}}
CALL["function"]["arguments"] = json.dumps({"card": CARD})
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,4111111111111111"}}
USE = {"type": "tool_use", "id": "u", "name": "log_in", "input": {"password": SECRET}}
WITH_SECRETS = [
    runs.said(f"{HOME} Can you charge {CARD}?"),
    runs.said(f"The customer's card is {CARD}.", "system"),
    reply(f"I will charge {CARD}."),
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "assistant", "content": [USE]},
    {"role": "tool", "tool_call_id": "call_1", "content": f"Charged {CARD}."},
    {"role": "user", "parts": [{"text": f"Was {CARD} right?"}]},
]


def everything(admin):
    return admin.get("/v1/export", params={"owner": ALICE}).text


@pytest.mark.parametrize("episodes", [True, False])
def test_what_the_policy_redacts_is_redacted_in_every_roles_message(admin, agent, episodes):
    picture = {"role": "user", "content": [IMAGE]}
    added = ok(agent.chat(*WITH_SECRETS, picture, episodes=episodes))
    assert HOME in contents(result["memory"] for result in added["results"])
    assert CARD not in everything(admin) and SECRET not in everything(admin)
    kept = [item["message"] for item in agent.items(f"/v1/runs/{added['run_id']}/messages")]
    assert kept[2] == reply("I will charge [redacted].")
    assert json.loads(kept[3]["tool_calls"][0]["function"]["arguments"]) == {"card": "[redacted]"}
    assert (kept[5]["tool_call_id"], kept[7]) == ("call_1", picture)
    assert agent.say(*WITH_SECRETS, picture) == []


def test_a_secret_across_two_blocks_is_redacted_in_the_log(admin, agent):
    blocks = [{"type": "text", "text": text} for text in ("My password is:", SECRET)]
    agent.say({"role": "user", "content": blocks})
    assert SECRET not in everything(admin) and "My password is" in everything(admin)


def test_a_message_that_the_policy_rejects_is_logged_as_a_placeholder(admin, agent):
    ok(admin.put("/v1/policies/write", json={"shipped": "strict"}))
    added = ok(agent.chat(*WITH_SECRETS, reply("Done."), ASKED))
    outcomes = [(r["outcome"], r["memory"] and r["memory"]["content"]) for r in added["results"]]
    assert outcomes == [("rejected", None), ("stored", HOME), ("rejected", None), ("stored", ASKED)]
    assert logged(agent, added["run_id"]) == [*["[erased]"] * 7, "Done.", ASKED]
    assert CARD not in everything(admin)


def test_a_statement_that_the_policy_rejects_leaves_the_log(admin, agent):
    rule = {"name": "homes", "when": 'kind == "fact" && content.contains("Berlin")'}
    ok(admin.put("/v1/policies/write", json={"rules": [{**rule, "action": "reject"}]}))
    added = ok(agent.chat(BOTH, episodes=False))
    assert [result["outcome"] for result in added["results"]] == ["stored", "rejected"]
    assert logged(agent, added["run_id"]) == [f"{DIET} [erased] {ASKED}"]


@pytest.mark.parametrize("in_one_call", [True, False])
def test_a_secret_that_a_reply_repeats_is_redacted_there_too(admin, agent, in_one_call):
    told = f"My password is {SECRET}"
    if not in_one_call:
        agent.say(told)
    added = ok(agent.chat(told, reply(f"I think {SECRET} looks weak."), assistant=True))
    assert SECRET not in everything(admin)
    assert logged(agent, added["run_id"])[1] == "I think [redacted] looks weak."


def test_a_plain_word_that_is_a_password_stays_in_the_users_other_sentences(agent):
    said = ["My password is marmalade", reply("Why marmalade?"), "I love marmalade."]
    kept = ["My password is [redacted]", "Why [redacted]?", "I love marmalade."]
    assert logged(agent, ok(agent.chat(*said))["run_id"]) == kept


@pytest.mark.parametrize(
    ("question", "answer", "kept"),
    [
        ("What is your wifi password?", SECRET, "[redacted]"),
        ("Please enter your PIN.", "7731", "[redacted]"),
        ("What is your password?", "No.", "No."),
        ("When did you change your password?", "2019", "2019"),
    ],
)
def test_a_secret_that_is_the_whole_answer_is_redacted(agent, question, answer, kept):
    agent.say(ASKED, reply(question))
    added = ok(agent.chat(answer))
    assert logged(agent, added["run_id"])[-1] == kept
    assert contents(result["memory"] for result in added["results"]) in ([kept], [])


@pytest.mark.parametrize("secret", [SECRET, "marmalade"])
def test_a_secret_that_a_later_call_repeats_without_the_history_is_redacted(admin, agent, secret):
    agent.say(f"My password is {secret}")
    agent.say(ASKED)
    use = {**USE, "input": {"text": json.dumps({"typed": secret})}}
    later = [reply(f"Is “{secret}” safe, or {secret}2?"), {"role": "assistant", "content": [use]}]
    added = ok(agent.chat(*later, assistant=True))
    assert logged(agent, added["run_id"])[2] == f"Is “[redacted]” safe, or {secret}2?"
    assert secret not in everything(admin).replace(f"{secret}2", "")


@pytest.mark.parametrize("in_one_call", [True, False])
@pytest.mark.parametrize(
    ("told", "echo"),
    [
        (f"My password is {SECRET}!", SECRET),
        ("My password is marmalade", "Marmalade"),
        ({"role": "assistant", "content": [{**USE, "input": {"password": SECRET}}]}, SECRET),
    ],
    ids=["exclaimed", "capitalized", "in a tool call"],
)
def test_a_secret_is_known_again_however_it_was_first_put(agent, told, echo, in_one_call):
    if not in_one_call:
        agent.say(told)
    added = ok(agent.chat(*[told] * in_one_call, reply(f"{echo} is weak.")))
    assert logged(agent, added["run_id"])[-1] == "[redacted] is weak."


def test_a_long_secret_is_not_hashed_whole_at_each_word(agent, monkeypatch):
    edge, hashed = "-----{} PRIVATE KEY-----", []
    agent.say("\n".join([edge.format("BEGIN"), *["MIIEvQIB" * 8] * 50, edge.format("END")]))

    def noting(key, text):
        hashed.append(len(text))
        return keyed(key, text)

    monkeypatch.setattr(told_secrets, "keyed", noting)
    ok(agent.chat(reply("1,,2,, " * 1000)))
    assert 0 < max(hashed) <= 128


def test_nobody_else_can_test_guesses_at_a_secret(admin, agent):
    agent.say(f"My password is {SECRET}")
    for number, other in enumerate((admin.agent("agent:other"), agent.token())):
        guess = f"Guess {number} is {SECRET}."
        (result,) = ok(other.chat(reply(guess), assistant=True))["results"]
        assert result["memory"]["content"] == guess
