import json
import logging
import traceback
from dataclasses import replace

import pytest

from memory_api.core.errors import Problem
from memory_api.core.settings import Settings
from memory_api.ml.llm import Fact, LanguageModel, Line
from memory_api.ml.token_count import count_tokens
from tests.harness.llm import chat_server, completion

PRIVATE = "I live in Lisbon"
MESSAGES = [Line(None, "memory", "I live in Porto."), Line(4, "user", PRIVATE, is_choosable=True)]
CHOSEN = Fact(4, PRIVATE, is_chosen=True)


def facts(**fields):
    return json.dumps({"facts": [{"message": 4, "content": PRIVATE, **fields}]})


@pytest.fixture
def server():
    with chat_server() as server:
        yield server


@pytest.fixture
def model(server):
    model = LanguageModel(server.url, "small", "letmein", 2, Settings().llm_prompt_tokens)
    yield model
    model.close()


@pytest.mark.parametrize("wrapping", ["%s", "```json\n%s\n```", "<think>{hm}</think>Here: %s"])
def test_facts_come_back_citing_their_message(server, model, wrapping):
    server.reply = 200, completion(wrapping % facts())
    assert model.extract_facts(MESSAGES) == [CHOSEN]
    ((path, authorization, body),) = server.requests
    assert (path, authorization, body["model"]) == (
        "/v1/chat/completions",
        "Bearer letmein",
        "small",
    )
    sent = json.loads(body["messages"][1]["content"].splitlines()[1])
    assert sent == {"message": 4, "sentence": 2, "from": "user", "text": PRIVATE}


@pytest.mark.parametrize(
    ("reply", "status", "code"),
    [
        (("hang", ""), 503, "llm_timeout"),
        (("drop", ""), 503, "llm_unavailable"),
        ((429, PRIVATE), 503, "llm_rate_limited"),
        ((500, PRIVATE), 503, "llm_unavailable"),
        ((401, PRIVATE), 502, "llm_failed"),
        ((200, PRIVATE), 502, "llm_malformed_reply"),
        ((200, '{"choices": []}'), 502, "llm_malformed_reply"),
        ((200, completion(None)), 502, "llm_malformed_reply"),
        ((200, completion(PRIVATE)), 502, "llm_malformed_reply"),
        ((200, completion(facts(), "length")), 502, "llm_malformed_reply"),
        ((200, completion(facts(message=3))), 502, "llm_malformed_reply"),
        ((200, completion(facts(message=None))), 502, "llm_malformed_reply"),
        ((200, completion(facts(kind=PRIVATE))), 502, "llm_malformed_reply"),
    ],
)
def test_a_failure_is_a_clear_problem_that_leaks_nothing(
    server, model, caplog, reply, status, code
):
    caplog.set_level(logging.DEBUG)
    server.reply = reply
    with pytest.raises(Problem) as caught:
        model.extract_facts(MESSAGES)
    assert (caught.value.status, caught.value.code) == (status, code)
    visible = caplog.text + "".join(traceback.format_exception(caught.value))
    assert "Lisbon" not in visible
    assert "letmein" not in visible


def test_credentials_are_not_sent(server, model):
    token = "gh" + "p_" + "Zx81Qw7Lm2" * 3 + "Kd93Tb"
    server.reply = 200, completion('{"facts": []}')
    model.extract_facts([Line(1, "user", f"Mine is {token}")])
    model.summarize([token], 10)
    sent = json.dumps(server.requests)
    assert "Mine is" in sent
    assert token not in sent


@pytest.mark.parametrize(
    "odd",
    [
        "Is rich.",
        {"sentence": 1},
        {"sentence": 9},
        {"message": 9, "content": "Is rich."},
        {"message": 4, "content": " "},
        {"message": 4, "content": "Is\x00rich."},
        {"message": 4, "content": "Is rich.", "kind": "gossip"},
    ],
)
def test_an_odd_fact_is_skipped(server, model, odd):
    good = {"sentence": 2, "replaces": [1, 2, 7, "x"]}
    server.reply = 200, completion(json.dumps({"facts": [odd, good]}))
    assert model.extract_facts(MESSAGES) == [replace(CHOSEN, replaces=(MESSAGES[0],))]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((400, "the request exceeds the available context size"), "LLM_PROMPT_TOKENS"),
        ((500, "Context size has been exceeded."), "LLM_PROMPT_TOKENS"),
        ((200, completion(facts(), "length")), "LLM_PROMPT_TOKENS"),
        ((200, completion(facts(), "content_filter")), "content filter"),
        ((401, ""), "LLM_API_KEY"),
        ((404, ""), "LLM_MODEL"),
        ((429, '{"error": {"code": "insufficient_quota"}}'), "no credit"),
        ((200, "<html>"), "LLM_URL"),
    ],
)
def test_an_error_names_its_cause(server, model, reply, cause):
    server.reply = reply
    with pytest.raises(Problem, match=cause):
        model.extract_facts(MESSAGES)


def test_a_server_that_refuses_a_schema_is_asked_without_one(server, model):
    def answer():
        refuses = "response_format" in server.requests[-1][2]
        server.reply = (400, "") if refuses else (200, completion(facts()))

    server.meanwhile = answer
    assert model.extract_facts(MESSAGES) == model.extract_facts(MESSAGES) == [CHOSEN]
    assert len(server.requests) == 3


def test_a_long_run_is_sent_in_requests_that_fit_a_small_window(server, model):
    server.reply = 200, completion('{"facts": []}')
    lines = [Line(n // 3, "user", "word " * 90, is_choosable=True) for n in range(60)]
    known = [Line(None, "memory", f"Note {n}. " * 40) for n in range(20)]
    requests = list(model.requests_for([*lines, Line(99, "tool", '"\\' * 9000)], known))
    assert [line for sent in requests for line in sent if line.is_choosable] == lines
    assert requests[-1][-1].message == 99
    for request in requests:
        assert request[0] == known[0]
        model.extract_facts(request)
    model.summarize(["word " * 9000] * 3, 100)
    for *_, body in server.requests:
        assert sum(count_tokens(message["content"]) for message in body["messages"]) <= 2500


def test_a_summary_keeps_to_its_budget(server, model):
    server.reply = 200, completion("Lives in Lisbon. " * 50)
    summary = model.summarize(["word " * 20_000, PRIVATE], 20)
    assert summary.startswith("Lives in Lisbon.")
    assert count_tokens(summary) <= 20
    assert PRIVATE in server.requests[0][2]["messages"][1]["content"]
