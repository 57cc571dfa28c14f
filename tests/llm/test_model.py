import json
import logging
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memory_api.errors import Problem
from memory_api.llm import Fact, LanguageModel
from memory_api.tokens import count_tokens
from policies.fence import fence

PRIVATE = "I live in Lisbon"
MESSAGES = [
    (3, {"role": "system", "content": "Be kind"}),
    (4, {"role": "user", "content": PRIVATE}),
]


def completion(content, finish_reason="stop"):
    return json.dumps(
        {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}
    )


def facts(**fields):
    return json.dumps({"facts": [{"message": 4, "content": PRIVATE, **fields}]})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        status, reply = self.server.reply
        if status == "hang":
            self.server.finished.wait()
        elif status != "drop":
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply.encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.finished = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def model(server):
    model = LanguageModel(f"http://127.0.0.1:{server.server_port}/v1/", "small", "letmein", 2)
    yield model
    model.close()


@pytest.mark.parametrize("wrapping", ["%s", "```json\n%s\n```", "<think>{hm}</think>Here: %s"])
def test_facts_come_back_citing_their_message(server, model, wrapping):
    server.reply = 200, completion(wrapping % facts())
    assert model.extract_facts(MESSAGES) == [Fact(message=4, content=PRIVATE)]
    ((path, authorization, body),) = server.requests
    assert (path, authorization, body["model"]) == (
        "/v1/chat/completions",
        "Bearer letmein",
        "small",
    )
    sent = json.loads(body["messages"][1]["content"])
    assert sent == {"message": 4, "from": "user", "text": PRIVATE}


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


def test_credentials_and_recalled_text_are_not_sent(server, model):
    token = "gh" + "p_" + "Zx81Qw7Lm2" * 3 + "Kd93Tb"
    server.reply = 200, completion('{"facts": []}')
    model.extract_facts([(1, {"role": "user", "content": f"{fence(PRIVATE)} Mine is {token}"})])
    model.summarize([token], 10)
    sent = json.dumps(server.requests)
    assert "Mine is" in sent
    assert token not in sent
    assert PRIVATE not in sent


def test_a_long_run_is_sent_whole_over_several_requests(server, model):
    server.reply = 200, completion('{"facts": []}')
    model.extract_facts((n, {"role": "user", "content": "word " * 900}) for n in range(30))
    lines = [s for *_, body in server.requests for s in body["messages"][1]["content"].splitlines()]
    assert len(server.requests) > 1
    assert [json.loads(line)["message"] for line in lines] == list(range(30))


def test_a_summary_keeps_to_its_budget(server, model):
    server.reply = 200, completion("Lives in Lisbon. " * 50)
    summary = model.summarize(["word " * 20_000, PRIVATE], 20)
    assert summary.startswith("Lives in Lisbon.")
    assert count_tokens(summary) <= 20
    assert PRIVATE in server.requests[0][2]["messages"][1]["content"]
