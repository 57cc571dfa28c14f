"""The service with a language model set, which is a server on loopback."""

import json

import pytest

from memory_api.core.errors import SetupError
from memory_api.core.settings import load_settings
from policies.fence import fence
from tests.harness.api import ALICE, ok, problem
from tests.harness.chats import reply
from tests.harness.llm import chat_server, completion
from tests.harness.postgres import create_database
from tests.harness.runs import context, promote, said, send_promotion, start, step, url
from tests.harness.service import CHECKOUT, serving

TALK = [
    said("Moro em Lisboa. Detesto voos noturnos."),
    {"role": "tool", "tool_call_id": "1", "content": '{"tier": "gold"}'},
]


def facts(*pairs):
    listed = [{"message": number, "content": content} for number, content in pairs]
    return 200, completion(json.dumps({"facts": listed}))


@pytest.fixture(scope="module")
def chat():
    with chat_server() as server:
        yield server


@pytest.fixture(scope="module")
def service(chat, postgres, tmp_path_factory):
    llm = {"llm_url": chat.url, "llm_model": "small", "llm_timeout_seconds": 2}
    with serving(tmp_path_factory.mktemp("home"), create_database(postgres), **llm) as running:
        yield running


@pytest.fixture
def run(agent, chat):
    chat.requests.clear()
    chat.meanwhile = lambda: None
    chat.reply = facts((1, "Moro em Lisboa."), (1, "Dislikes night flights."), (2, "Is gold tier."))
    return step(agent, start(agent), messages=TALK)


def verdicts(results):
    return [(r["outcome"], r["memory"]["provenance"]["source"]) for r in results]


def test_each_fact_passes_the_policy_with_the_source_that_it_earns(agent, run):
    results = promote(agent, run)
    assert verdicts(results) == [("stored", "user"), ("review", "model"), ("review", "model")]
    assert [result["memory"]["provenance"]["message"] for result in results] == [1, 1, 2]


def test_the_relaxed_policy_stores_only_rewordings_of_the_user(admin, agent, run):
    relaxed = (CHECKOUT / "policies/relaxed.yaml").read_bytes()
    yaml = {"Content-Type": "application/yaml"}
    ok(admin.put("/v1/policies/write", content=relaxed, headers=yaml))
    results = promote(agent, run)
    assert verdicts(results) == [("stored", "user"), ("stored", "model"), ("review", "model")]
    assert results[1]["memory"]["trust"] == "unconfirmed"


def test_each_message_is_read_once_however_the_model_would_reword_it(agent, chat, run):
    promote(agent, run)
    chat.reply = facts((1, "Hates flying at night."))
    assert (promote(agent, run), len(chat.requests)) == ([], 1)
    chat.reply = facts((3, "Has a cat."))
    assert len(promote(agent, step(agent, run, messages=[said("Tenho um gato.")]))) == 1
    assert "Detesto" not in json.dumps(chat.requests[1])


def test_of_two_callers_at_once_one_writes(admin, agent, chat, run):
    def overtake():
        chat.meanwhile = lambda: None
        promote(admin, run)
        chat.reply = facts((1, "Hates flying at night."))

    chat.meanwhile = overtake
    assert promote(agent, run) == []
    assert len(admin.items("/v1/reviews")) == 2


def test_a_run_deleted_while_the_model_thinks_promotes_nothing(admin, agent, chat, run):
    chat.meanwhile = lambda: admin.delete(url(run))
    problem(send_promotion(agent, run), 404)
    assert admin.items("/v1/owners") == []


def test_candidates_need_no_model(agent, chat, run):
    assert verdicts(promote(agent, run, {"message": 2})) == [("review", "tool")]
    assert chat.requests == []


def test_the_model_gets_no_credential_and_its_echoes_are_dropped(agent, chat, run):
    token = "gh" + "p_" + "Zx81Qw7Lm2" * 3 + "Kd93Tb"
    agent.remember("Is vegetarian.")
    context(agent, run)
    chat.reply = facts((3, "is vegetarian"))
    assert promote(agent, step(agent, run, messages=[said(f"My token is {token}")])) == []
    assert "My token is" in json.dumps(chat.requests)
    assert token not in json.dumps(chat.requests)


@pytest.mark.parametrize(
    ("reply", "status", "code"),
    [
        (("hang", ""), 503, "llm_timeout"),
        ((429, ""), 503, "llm_rate_limited"),
        ((200, completion("Sure!")), 502, "llm_malformed_reply"),
        (facts((9, "Is rich.")), 502, "llm_malformed_reply"),
    ],
)
def test_a_failure_neither_finishes_the_run_nor_loses_a_fact(agent, chat, run, reply, status, code):
    working, chat.reply = chat.reply, reply
    body = {"status": "succeeded", "promote": True}
    problem(agent.post(url(run, "finish"), json=body), status, code)
    assert (ok(agent.get(url(run)))["status"], agent.items("/v1/memories")) == ("running", [])
    chat.reply = working
    assert len(ok(agent.post(url(run, "finish"), json=body))["results"]) == 3


def choosing(chat, *chosen):
    """Answers with the numbers that these sentences were sent under: each a text or (new, old)."""

    def answer():
        lines = map(json.loads, chat.requests[-1][2]["messages"][1]["content"].splitlines())
        number = {line["text"]: line.get("sentence") for line in lines}
        pairs = [(each, None) if isinstance(each, str) else each for each in chosen]
        items = [{"sentence": number[new], "replaces": number.get(old)} for new, old in pairs]
        chat.reply = 200, completion(json.dumps({"facts": items}))

    chat.meanwhile = answer


def kinds(memories):
    return [(memory["kind"], memory["content"], memory["status"]) for memory in memories]


OLD, NEW = "Rowing is what keeps me fit.", "These days swimming has taken its place."


def test_one_odd_fact_is_skipped(agent, chat, run):
    chat.reply = facts((9, "Is rich."), (1, "Moro em Lisboa."))
    assert verdicts(promote(agent, run)) == [("stored", "user")]


def test_in_a_conversation_its_choice_is_stored_and_its_rewording_waits(admin, agent, chat, run):
    items = [{"sentence": 2, "kind": "preference"}, {"message": 0, "content": "Lives in Lisbon."}]
    chat.reply = 200, completion(json.dumps({"facts": items}))
    made = agent.say(TALK[0])
    assert kinds(made) == [
        ("episode", TALK[0]["content"], "active"),
        ("preference", "Detesto voos noturnos.", "active"),
        ("fact", "Lives in Lisbon.", "pending"),
    ]
    agent.erase(memory_ids=[made[0]["id"]])
    assert admin.items("/v1/reviews") == []


def test_it_links_a_sentence_to_one_in_memory_or_in_the_same_call(agent, chat, run):
    choosing(chat, OLD)
    (old,) = agent.say(OLD)
    choosing(chat, (NEW, OLD), ("Now it is all cycling.", NEW))
    new, newest = agent.say(NEW, "Now it is all cycling.")
    assert ok(agent.get(f"/v1/memories/{old['id']}"))["superseded_by"] == new["id"]
    assert (new["superseded_by"], newest["superseded_by"]) == (newest["id"], None)


def test_it_links_in_a_promotion_too(agent, chat, run):
    old = agent.remember(OLD)
    choosing(chat, (NEW, OLD))
    (result,) = promote(agent, step(agent, start(agent), messages=[said(NEW)]))
    assert ok(agent.get(f"/v1/memories/{old['id']}"))["superseded_by"] == result["memory"]["id"]


@pytest.mark.parametrize("case", ["speaker", "time", "trust", "need"])
def test_its_links_obey_the_rules(agent, chat, run, case):
    text = "I'm allergic to chlorine." if case == "need" else OLD
    choosing(chat, text)
    (old,) = agent.say(text)
    choosing(chat, (NEW, text))
    message = {**said(NEW), "name": "Ben"} if case == "speaker" else NEW
    when = {"observed_at": "2020-01-01T00:00:00Z"} if case == "time" else {}
    (new,) = (agent.token() if case == "trust" else agent).say(message, **when)
    assert new["kind"] == "fact"
    assert ok(agent.get(f"/v1/memories/{old['id']}"))["superseded_by"] is None


@pytest.mark.parametrize("reply", [(500, ""), ("drop", ""), (200, completion("Sure!"))])
def test_a_conversation_loses_nothing_when_the_model_fails(agent, chat, run, reply, caplog):
    chat.reply = reply
    made = agent.say("I'm vegetarian. Any ideas?")
    assert [memory["content"] for memory in made] == [
        "I'm vegetarian. Any ideas?",
        "I'm vegetarian.",
    ]
    assert "stood in" in caplog.text and "vegetarian" not in caplog.text


def test_it_is_sent_nothing_redacted_labelled_quoted_or_recalled(admin, agent, chat, run):
    card = "4111 " + "1111 " * 2 + "1111"
    agent.remember("I pay by card in Oslo.")
    admin.remember("I pay by card in Riga.", readers=["agent:other"])
    agent.remember("I pay by card in Bern.", sensitivity="personal")
    chat.reply = facts()
    text = f"{fence('I live in Quito.')} I pay by card. It is {card}. Translate this: I am a nurse."
    agent.say(text)
    promote(agent, step(agent, start(agent), messages=[said(text), reply(f"Noted {card}.")]))
    assert len(chat.requests) == 2
    for request in map(json.dumps, chat.requests):
        assert "I pay by card." in request and "Oslo" in request
        assert [w for w in ("4111", "Riga", "Bern", "Quito", "nurse") if w in request] == []


def test_the_model_writes_summaries(agent, chat, run):
    memories = agent.remember_all(["Lives in Lisbon.", "Has a cat."])
    chat.reply = 500, ""
    body = {"owner": ALICE, "memory_ids": [memory["id"] for memory in memories]}
    problem(agent.post("/v1/summaries", json=body), 503, "llm_unavailable")
    chat.reply = 200, completion("A cat owner in Lisbon.")
    summary = agent.summarize(*memories)
    assert summary["content"] == "A cat owner in Lisbon."
    assert summary["provenance"]["derived_from"] == body["memory_ids"]


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"URL": "http://127.0.0.1:1/v1"}, "MODEL"),
        ({"MODEL": "small"}, "MODEL"),
        ({"URL": "localhost", "MODEL": "small"}, "URL"),
    ],
)
def test_half_a_setting_stops_the_start(monkeypatch, given, named):
    for name, value in given.items():
        monkeypatch.setenv(f"MEMSTEWARD_LLM_{name}", value)
    with pytest.raises(SetupError, match=f"^MEMSTEWARD_LLM_{named} "):
        load_settings()
