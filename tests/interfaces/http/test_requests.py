import json
import logging
import re
from uuid import UUID

import httpx
import pytest

from memory_api.core.errors import TooFast
from memory_api.interfaces.http.throttle import Throttle
from memory_api.memory import screen
from tests.harness.api import ALICE, ok, problem
from tests.harness.checks import path

KIB = 1024
MARK = "zq7marker text"


def nested(levels):
    return json.loads('{"a":' * levels + "1" + "}" * levels)


def post(client, route, body):
    """As JSON with escapes, which can carry half of an emoji."""
    return client.post(route, content=json.dumps(body))


@pytest.mark.parametrize("authorization", [None, "Bearer", "Bearer msk_unknown", "Basic KEY"])
def test_no_route_under_v1_answers_without_a_key(service, admin, authorization):
    headers = {"Authorization": authorization.replace("KEY", admin.key)} if authorization else {}
    with httpx.Client(
        base_url=service.url, headers=headers, timeout=60, trust_env=False
    ) as stranger:
        for public in ("/healthz", "/readyz", "/docs"):
            assert stranger.get(public).status_code == 200
        routes = [
            (method, re.sub(r"\{.*?\}", "x", route))
            for route, methods in ok(stranger.get("/openapi.json"))["paths"].items()
            for method in methods
            if route.startswith("/v1")
        ]
        assert len(routes) >= 25
        for method, route in routes:
            reply = stranger.request(method, route, content="{")
            problem(reply, 401, "unauthenticated")
            assert reply.headers["www-authenticate"] == "Bearer"


def test_an_unknown_route_or_method_is_a_problem_too(admin):
    problem(admin.get("/v1/nothing"), 404)
    problem(admin.put("/v1/memories"), 405)
    problem(admin.get("/v1/memories/mem_nonsense"), 404)


@pytest.mark.parametrize(
    "text", ["a\0b", "a\ud83d", "<|endoftext|> [SEP]", "'\"\\{,}%s", "😀\u202e"]
)
def test_awkward_text_in_any_field_is_kept_whole_or_refused_by_name(admin, text):
    fields = [
        *({name: text} for name in ("owner", "content", "key", "value")),
        *({name: [text]} for name in ("tags", "subjects", "readers", "purposes", "namespace")),
        *({"provenance": {name: text}} for name in ("ref", "speaker", "episode", "origin")),
        {"metadata": {text: text}},
    ]
    requests = [("/v1/memories", {"owner": ALICE, "content": "Hi."}, field) for field in fields]
    for field in ({"query": text}, {"owners": [text]}, {"filter": {"tags": [text]}}):
        requests.append(("/v1/search", {"owners": [ALICE], "query": "Hi."}, field))
    for name in ("owners", "owner_prefixes", "groups", "purposes"):
        requests.append(("/v1/keys", {"role": "agent", "principal": text[:1]}, {name: [text]}))
    for route, body, field in requests:
        ((name, value),) = field.items()
        reply = post(admin, route, {**body, **field})
        if "\ud83d" in text or ("\0" in text and name in ("tags", "purposes", "filter")):
            assert name in problem(reply, 422)["detail"]
        elif route == "/v1/memories":
            kept = ok(admin.read(ok(reply)["memory"]))[name]
            assert kept.items() >= value.items() if name == "provenance" else kept == value
        elif route == "/v1/keys":
            client = admin.with_key(ok(reply)["key"])
            assert ok(client.get("/v1/whoami"))[name] == value
            ok(client.get("/v1/memories"))
        else:
            ok(reply)


@pytest.mark.parametrize(
    ("field", "at_limit", "beyond", "status"),
    [
        ("owner", "é" * 256, "é" * 257, 422),
        ("content", "é " * (512 * KIB // 3) + "é", "é " * (512 * KIB // 3) + "é.", 413),
        ("metadata", {"a": " " * (64 * KIB - 8)}, {"a": " " * (64 * KIB - 7)}, 413),
        ("metadata", nested(64), nested(65), 422),
    ],
    ids=["owner", "content", "metadata", "nesting"],
)
def test_a_memory_may_reach_each_limit_but_not_pass_it(admin, field, at_limit, beyond, status):
    body = {"owner": ALICE, "content": "Hi.", "index": False}
    assert ok(post(admin, "/v1/memories", {**body, field: at_limit}))["memory"][field] == at_limit
    assert field in problem(post(admin, "/v1/memories", {**body, field: beyond}), status)["detail"]


@pytest.mark.parametrize(
    ("field", "at_limit", "beyond", "status"),
    [
        ("owners", list("abcdefghijklmnopqrst"), list("abcdefghijklmnopqrstu"), 422),
        ("limit", 200, 201, 422),
        ("query", "tea " * 4 * KIB, "tea " * 4 * KIB + "?", 413),
    ],
    ids=["owners", "limit", "query"],
)
def test_a_search_may_reach_each_limit_but_not_pass_it(admin, field, at_limit, beyond, status):
    body = {"owners": [ALICE], "query": "tea"}
    ok(post(admin, "/v1/search", {**body, field: at_limit}))
    assert field in problem(post(admin, "/v1/search", {**body, field: beyond}), status)["detail"]


def test_too_large_a_batch_or_body_is_refused_even_with_no_declared_length(admin):
    memories = [{"owner": ALICE, "content": "Hi."}] * 501
    problem(post(admin, "/v1/memories/batch", {"memories": memories}), 422)
    problem(admin.post("/v1/memories", content=b" " * (16 * KIB * KIB + 1)), 413)
    problem(admin.post("/v1/memories", content=iter([b" " * KIB * KIB] * 17)), 413)
    assert admin.items("/v1/memories") == []


def test_one_keys_haste_does_not_slow_another():
    throttle = Throttle(per_second=1)
    hasty, patient = UUID(int=1), UUID(int=1 + 2**64)
    throttle.admit(hasty)
    with pytest.raises(TooFast):
        for _ in range(100):
            throttle.admit(hasty)
    throttle.admit(patient)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"null",
        b"[]",
        b"\xff",
        b'{"owner": "a", "content": "b"',
        b'{"owner": "a", "content": "b", "metadata": {"n": NaN}}',
        b'{"owner": "a", "content": "b", "metadata": {"n": 1e999}}',
        b'{"owner": "a", "content": 5}',
        b'{"owner": "a"}',
        b"[" * 100_000,
    ],
    ids=range(10),
)
def test_a_body_that_is_no_memory_gets_422(admin, body):
    assert problem(admin.post("/v1/memories", content=body), 422, "invalid")["errors"]


def test_null_is_no_body(admin):
    null, none = (problem(admin.post("/v1/search", content=body), 422) for body in (b"null", b""))
    assert null == none


def test_neither_a_problem_nor_a_log_repeats_what_was_sent(admin, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.WARNING, "httpx")  # The test's own client.
    caplog.set_level(logging.WARNING, "httpcore")
    caplog.handler.setLevel(logging.DEBUG)
    # The server turns this log off by cutting it from the root, and pytest would listen in anyway.
    logging.getLogger("uvicorn.access").removeHandler(caplog.handler)
    memory = admin.remember(MARK, MARK, key=MARK, metadata={MARK: MARK})
    admin.search(MARK, MARK)
    admin.items("/v1/memories", owner=MARK, key=MARK)
    wrong = ("kind", "tags", "metadata", "observed_at", "ttl_seconds", "provenance", MARK)
    replies = [
        *(admin.write(MARK, **{name: MARK}) for name in wrong),
        admin.write(MARK, metadata={MARK: nested(70)}),
        admin.write(MARK, provenance={"derived_from": [MARK]}),
        admin.write(MARK * 40_000),
        admin.agent(owners=[]).write(MARK, MARK),
        admin.post("/v1/memories", content=f'{{"content": {MARK}'),
        post(admin, "/v1/memories", {"metadata": {MARK: "\ud83d"}}),
        post(admin, "/v1/search", {"owners": [MARK], "filter": {"metadata": {f"${MARK}": 1}}}),
        admin.get("/v1/memories", params={"cursor": MARK}),
        admin.get(f"/v1/memories/{MARK}"),
        admin.get(f"/v1/cache/{MARK}", params={"owner": MARK}),
    ]

    def fail(_services, _caller, written):
        raise RuntimeError(written[0].fields["content"])

    monkeypatch.setattr(screen, "screen", fail)
    replies.append(admin.write(MARK))
    ok(admin.delete(path(memory)))
    for reply in replies:
        assert reply.is_error
        assert "zq7marker" not in str(problem(reply, reply.status_code))
    assert "RuntimeError" in caplog.text
    assert "zq7marker" not in caplog.text
    assert admin.key not in caplog.text


def test_a_key_that_was_in_use_is_refused_once_revoked_whatever_else_is_wrong(admin):
    for method, url in (("GET", "/v1/memories?nonsense=1"), ("POST", "/v1/search")):
        made = ok(admin.post("/v1/keys", json={"role": "agent", "principal": "agent:a"}))
        agent = admin.with_key(made["key"])
        for _ in range(2):
            problem(agent.request(method, url, content="{"), 422)
        ok(admin.delete(f"/v1/keys/{made['id']}"), 204)
        for _ in range(2):
            problem(agent.request(method, url, content="{"), 401)
